#!/bin/bash
# soak.sh [MINUTES]: records a churning server with rotation, 20 minutes by default. Memory and
# descriptors must stay flat, and no sample may be lost or doubled where files meet.
. "$(dirname "$0")/scenarios/lib.bash"
. "$(dirname "$0")/scenarios/faults.bash"

minutes=${1:-20}

# The median of a column over one third of the readings. The first third is for warming up.
third() {
    local lines
    lines=$(($(wc -l <usage) / 3))
    sed -n "$((lines * ($1 - 1) + 1)),$((lines * $1))p" usage | cut -d ' ' -f "$2" | sort -n |
        sed -n "$((lines / 2 + 1))p"
}

# Each page fault is a sample, so that the true count is known exactly.
test_a_long_run_with_rotation_stays_flat_and_counts_each_sample_once() {
    need_sampling
    build server soak_server.c
    start_rec rec --rotate 10s -e cpu-clock,page-faults:1 ./server $((minutes * 60))
    while sleep 1 && [ ! -e touched ]; do
        echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$rec_pid/status")" \
            "$(find "/proc/$rec_pid/fd" -mindepth 1 | wc -l)" >>usage
    done 2>/dev/null
    expect_rec_status 0
    tail -n 1 rec.log
    expect_between "KiB of memory, from $(third 2 1)" "$(third 3 1)" 1 $(($(third 2 1) + 1024))
    expect_between "descriptors, from $(third 2 2)" "$(third 3 2)" 1 $(($(third 2 2) + 2))

    local file sum=0 files=(data-*.zst)
    expect_between files "${#files[@]}" $((minutes * 6 - 1)) $((minutes * 6 + 2))
    expect_between "bytes of a late file" "$(stat -c %s "${files[-3]}")" 1 \
        $(($(stat -c %s "${files[1]}") * 2))
    rm server
    for file in "${files[@]}"; do
        convert --strict "$file"
        expect_equal "samples lost in $file" "$(info lost)" 0
        sum=$((sum + $(touches)))
    done
    expect_equal "page faults, file by file" "$sum" "$(cat touched)"
    convert --strict "${files[@]}"
    expect_equal "page faults of all files" "$(touches)" "$(cat touched)"
    echo "$sum page faults, each sampled and named once"
}

touches() {
    report '[.rows[] | select(.symbol == "touch_page") | .samples] | add // 0' \
        --symbols --event page-faults tape.profile
}

run_tests long_run
