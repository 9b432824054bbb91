#!/bin/bash
# soak.sh [MINUTES]: records a churning server with rotation, 20 minutes by default. Memory and
# descriptors must stay flat, and no sample may be lost or doubled where files meet.
. "$(dirname "$0")/scenarios/lib.bash"
. "$(dirname "$0")/scenarios/faults.bash"

minutes=${1:-20}

# note_usage NAME PID
note_usage() {
    awk '/^RssAnon/ { print $2 }' "/proc/$2/status" >>"$1.KiB"
    find "/proc/$2/fd" -mindepth 1 | wc -l >>"$1.descriptors"
}

# third FILE N: the median of that third of the readings. The first is for warming up.
third() {
    local lines
    lines=$(($(wc -l <"$1") / 3))
    sed -n "$((lines * ($2 - 1) + 1)),$((lines * $2))p" "$1" | sort -n | sed -n "$((lines / 2 + 1))p"
}

# expect_flat FILE SLACK
expect_flat() {
    expect_between "$1, from $(third "$1" 2)" "$(third "$1" 3)" 1 $(($(third "$1" 2) + $2))
}

# check_files NAME COUNTER: sets $total to what COUNTER gives for all files, and for each in sum.
check_files() {
    local file sum=0 files=("$1"-*.zst)
    expect_flat "$1.KiB" 1024
    expect_flat "$1.descriptors" 2
    expect_between "$1 files" "${#files[@]}" $((minutes * 6 - 1)) $((minutes * 6 + 2))
    expect_between "bytes of a late file" "$(stat -c %s "${files[-3]}")" 1 \
        $(($(stat -c %s "${files[1]}") * 2))
    for file in "${files[@]}"; do
        convert --strict "$file"
        expect_equal "samples lost in $file" "$(info lost)" 0
        sum=$((sum + $($2)))
    done
    convert --strict "${files[@]}"
    total=$($2)
    expect_equal "the sum over $1 files" "$sum" "$total"
}

all_samples() {
    info samples
}

touches() {
    report '[.rows[] | select(.symbol == "touch_page") | .samples] | add // 0' --symbols tape.profile
}

# One recorder runs at the defaults. A second one inside it samples every page fault, because their
# true number is known exactly.
test_a_long_run_with_rotation_stays_flat_and_counts_each_sample_once() {
    need_sampling
    build server soak_server.c
    start_rec rec --rotate 10s -o timer \
        rec -q --rotate 10s -o faults --method inherit -e page-faults:1 ./server $((minutes * 60))
    local inner total
    wait_until has_files 1 'faults-*'
    inner=$(pgrep -P "$rec_pid" -f 'o faults --method inherit' -o)
    while sleep 1 && [ ! -e touched ] && kill -0 "$inner"; do
        note_usage timer "$rec_pid" || break
        note_usage faults "$inner" || break
    done 2>/dev/null
    expect_rec_status 0
    rm server

    check_files timer all_samples
    expect_equal "timer samples" "$total" "$(tail -n 1 rec.log | tr -d , | cut -d ' ' -f 2)"
    check_files faults touches
    expect_equal "page faults" "$total" "$(cat touched)"
    echo "$total page faults, each sampled and named once"
}

run_tests long_run
