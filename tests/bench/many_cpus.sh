#!/usr/bin/env bash
# How many busy CPUs one recorder can serve at 999 Hz, going by samples of g++ in simulated rings.
# The pump and the output thread are one each; there is a packer for every 32 CPUs.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

rounds=${RINGTAPE_ROUNDS:-3}
begin_benchmark "CPUs that one core of rec can serve"
need_sampling
need g++
export CCACHE_DISABLE=1
make -s -C "$build_dir" tests/many-cpus >/dev/null

for mode in none fp auto dwarf; do
    masked=()
    [[ $mode != fp && $mode != auto ]] || masked=(masked)
    rec -q --bundle none --call-graph "${mode/auto/dwarf}" g++ -O1 -c "$workloads/large_source.cc"
    for _ in $(seq "$rounds"); do
        "$build_dir/tests/many-cpus" data.zst "${masked[@]}" >served
        read -r pump output packer <served
        note "$mode.pump" "$pump"
        note "$mode.output" "$output"
        note "$mode.packer" "$packer"
    done
    show "$mode: the pump" "$mode.pump"
    show "$mode: the output thread" "$mode.output"
    show "$mode: each packer" "$mode.packer"
done
