#!/usr/bin/env bash
# How many busy CPUs one recorder can serve at 999 Hz, going by simulated rings.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "CPUs that one core of rec can serve"
make -s -C "$build_dir" tests/many-cpus >/dev/null

for mode in flat fp dwarf; do
    for _ in $(seq "$rounds"); do
        "$build_dir/tests/many-cpus" "$mode" >served
        read -r pump output <served
        note "$mode.pump" "$pump"
        note "$mode.output" "$output"
    done
    show "$mode: the pump" "$mode.pump"
    show "$mode: packing and writing" "$mode.output"
done
