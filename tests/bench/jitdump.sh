#!/usr/bin/env bash
# Converting a tape whose jitdump has 50,000 methods, each with a line table, and ten times as many.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "Converting generated code"
need_sampling
build generator generator.c
for methods in 50000 500000; do
    rec -q -F 10000 -- ./generator dump many "$methods" >written
    xargs rm <written
    for _ in $(seq "$rounds"); do
        measure "$methods" conv
    done
    echo "$methods methods, $(report '[.rows[] | select(.symbol | startswith("method_"))] | length' -l) of them sampled"
    show "  seconds" "$methods.wall"
    show "  CPU seconds" "$methods.cpu"
    show "  MiB" "$methods.mib"
done
