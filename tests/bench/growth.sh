#!/usr/bin/env bash
# How conv's time and memory grow, on generated tapes.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "Growth of conv"
make -s -C "$build_dir" tests/make-tape >/dev/null

# grow WHAT "CPUS PROCESSES MAPPINGS SAMPLES" "THE SAME, TENFOLD"
grow() {
    local size
    # shellcheck disable=SC2086 # four numbers
    "$build_dir/tests/make-tape" $2 >small.zst
    # shellcheck disable=SC2086
    "$build_dir/tests/make-tape" $3 >large.zst
    for _ in $(seq "$rounds"); do
        for size in small large; do
            measure "$1.$size" conv -q --strict "$size.zst"
        done
    done
    compare "ten times the $1: seconds" "$1.small.wall" tenfold "$1.large.wall"
    compare "ten times the $1: MiB" "$1.small.mib" tenfold "$1.large.mib"
}

grow processes "64 10000 8 100000" "64 100000 8 100000"
grow mappings "64 1 100000 100000" "64 1 1000000 100000"
grow samples "64 100 8 2000000" "64 100 8 20000000"

for _ in $(seq "$rounds"); do
    measure two conv -q --strict -j 2 large.zst
    measure one conv -q --strict -j 1 large.zst
done
compare "20 million samples on two cores: seconds" two.wall "on one" one.wall

"$build_dir/tests/make-tape" 256 100000 8 100000000 >large.zst
measure huge conv -q --strict large.zst
show "256 CPUs, 100,000 processes, 1e8 samples: s" huge.wall
show "256 CPUs, 100,000 processes, 1e8 samples: MiB" huge.mib
