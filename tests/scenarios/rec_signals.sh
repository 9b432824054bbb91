#!/bin/bash
# Stopping rec, and what a recorded command notices of it.
. "$(dirname "$0")/rec.bash"

test_each_stop_signal_ends_a_busy_recording_cleanly() {
    local signal kind=(pool relay forks)
    need_sampling
    build turnover turnover.c
    for signal in INT TERM HUP; do
        start ./turnover "${kind[0]}" count
        local target=$started
        kind=("${kind[@]:1}")
        ./turnover wait count 1
        start_rec env --default-signal rec --pid "$target"
        ./turnover wait count 300
        kill -"$signal" "$rec_pid"
        await_rec
        kill -KILL -- "-$target"
        zstd -q -t data.zst
        conv -q --strict
        expect_equal "the stop" "$(report '.info.recordings[0].stop_reason' --info)" "SIG$signal"
    done
}

test_sighup_is_ignored_under_nohup() {
    need_sampling
    start sleep 600
    start_rec nohup rec --pid "$started"
    kill -HUP "$rec_pid"
    stop_rec
    conv -q
    expect_equal "the stop" "$(report '.info.recordings[0].stop_reason' --info)" SIGINT
}

# The command exits with 40 plus the number of signals that it got.
start_counting_command() {
    need_sampling
    build steps steps.c
    start_rec rec ./steps signals:
    wait_until test -e ready
}

test_a_signal_to_rec_reaches_the_command_once() {
    start_counting_command
    kill -TERM "$rec_pid"
    expect_status 41 wait "$rec_pid"
}

test_a_signal_to_the_process_group_reaches_the_command_once() {
    start_counting_command
    kill -INT -- "-$rec_pid"
    expect_status 41 wait "$rec_pid"
    conv -q --strict
}

test_ctrl_c_reaches_the_command_once() {
    need_sampling
    need script
    build steps steps.c
    mkfifo keys
    exec 3<>keys
    start sh -c 'script -q -e -c "exec rec ./steps signals:" /dev/null <keys >screen'
    wait_until test -e ready
    printf '\003' >&3
    expect_status 41 wait "$started"
}

test_a_second_signal_leaves_a_deaf_command_running() {
    need_sampling
    start_rec rec sh -c 'trap "" INT; touch ready; exec sleep 600'
    wait_until test -e ready
    kill -INT "$rec_pid"
    wait_until grep -q 'waiting for sh to exit' rec.log
    conv -q --strict
    kill -INT "$rec_pid"
    expect_status 1 wait "$rec_pid"
    kill -0 "$(sed -n 's/.*runs on, as process \([0-9]*\).*/\1/p' rec.log)"
}

run_tests "$@"
