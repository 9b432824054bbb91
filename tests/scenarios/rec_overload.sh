#!/bin/bash
# More records than rec can take.
. "$(dirname "$0")/rec.bash"

# expect_all_faults_counted METHOD STEPS_AFTER [WORD...]: rec is stopped while the target takes
# 30,000 faults. With no steps after those, no later record makes the kernel report the loss.
expect_all_faults_counted() {
    local method=$1 after=$2 most=30050
    shift 2
    build steps steps.c
    rm -f ready go flooded resumed finished
    # shellcheck disable=SC2086 # several steps
    start ./steps touch:ready wait:go faults:30000 touch:flooded $after wait:never
    wait_until test -e ready
    start_rec "$@" rec --method "$method" -e page-faults --period 1 --ring-size 64K --pid "$started"
    pause_rec
    touch go
    wait_until test -e flooded
    kill -CONT "$rec_pid"
    if [ -n "$after" ]; then
        wait_until tape_has 1 '^chunk samples'
        touch resumed
        wait_until test -e finished
    fi
    stop_rec
    expect_match rec.log 'warning: .*% of samples were lost because rings were full'
    conv -q
    # Events on CPUs lose other processes' faults too.
    [ "$method" = inherit ] || most=1e12
    expect_between "kept and lost" "$(report '.info.samples + .info.lost')" 30000 "$most"
}

test_kept_and_lost_add_up_after_rec_was_stopped() {
    need_sampling
    expect_all_faults_counted inherit "wait:resumed faults:10 touch:finished"
}

test_a_loss_at_the_very_end_is_counted() {
    need_sampling
    expect_all_faults_counted inherit ""
}

test_a_loss_at_the_very_end_is_counted_before_linux_6_0() {
    need_sampling
    mock_old_kernel
    expect_all_faults_counted inherit "" "${old_kernel[@]}"
}

test_losses_under_a_filter_are_an_upper_bound() {
    need_root
    expect_all_faults_counted cpu ""
    expect_match rec.log 'at most [0-9,]+ lost'
}

test_a_snapshot_soon_makes_up_for_lost_side_band() {
    need_sampling
    build steps steps.c
    cp steps later
    # shellcheck disable=SC2016 # for the inner shell
    start taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" sh -c \
        './steps touch:ready wait:go maps:3000; ./later touch:flooded wait:resumed second:200; true'
    wait_until test -e ready
    start_rec rec --ring-size 64K --call-graph fp --pid "$started"
    pause_rec
    touch go
    wait_until test -e flooded
    kill -CONT "$rec_pid"
    wait_until tape_has 1 'path: ".*/later"'
    touch resumed
    await_rec
    expect_match rec.log 'warning: [0-9,]+ side-band records were lost'
    conv -q
    expect_burnt second 200 --comm later
    expect_between "time in doubt" "$(report .info.doubt_ns)" 1 1e12
}

run_tests "$@"
