#!/bin/bash
# rpt's time on 10 million samples, and its memory when it merges 1,000 hosts.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "rpt"
build fleet ../bench/fleet.c -include "$build_dir/config.h" "$build_dir/libformat.a" -lzstd -lz -lm

# time_view NAME RPT_ARGUMENT...
time_view() {
    local name=$1
    shift
    for _ in $(seq "$rounds"); do
        measure "$name" rpt "$@" host-1.profile
    done
    show "  $*: seconds" "$name.wall"
}

for stacks in 100000 1000000; do
    ./fleet 1 10000000 "$stacks"
    echo "10 million samples of $stacks distinct stacks"
    time_view "symbols-$stacks" --symbols
    show "  --symbols: CPU seconds" "symbols-$stacks.cpu"
    time_view "inclusive-$stacks" --symbols --inclusive
    time_view "threads-$stacks" --threads
    time_view "window-$stacks" --symbols --time 10s,20s
    time_view "tree-$stacks" --tree -t 0.5
done

# merge HOSTS SAMPLES STACKS
merge() {
    local name="merge-$1-$2-$3"
    rm -f host-*.profile
    ./fleet "$@"
    measure "$name" rpt --symbols --format json host-*.profile
    expect_equal "the merged samples" "$(jq '[.rows[].samples] | add' out)" "$(($1 * $2))" >/dev/null
    printf '%-46s %.1f MiB, %.2f s\n' "$1 hosts, $2 samples each, $3 stacks" \
        "$(median "$name.mib")" "$(median "$name.wall")"
}

echo "Merging, once each"
merge 1000 5000 5000
merge 1000 50000 5000
merge 100 50000 5000
merge 100 50000 200000
