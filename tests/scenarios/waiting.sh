#!/usr/bin/env bash
# rec --off-cpu, on a program that measures its own waits.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

# expect_waits FILTER_TEMPLATE...: each kind of wait is within 5%; KIND stands for its name.
expect_waits() {
    local kind us
    expect_equal "the kinds of wait" "$(wc -l <truth)" 3
    while read -r kind us; do
        expect_share "$kind, as a share of its $us us" "$(
            rpt -q --event off-cpu --export folded "${@//KIND/$kind}" |
                awk -v truth="$us" '{ n += $NF } END { print n / truth }'
        )" 0.95 1.05
    done <truth
}

test_waiting_time_is_charged_to_the_stack_that_blocked() {
    local method
    need_root
    build waits waits.c
    for method in cpu inherit; do
        rec -q --off-cpu --call-graph dwarf --method "$method" ./waits >truth
        conv -q
        expect_waits --focus '^wait_for_KIND$'
    done
}

test_an_ordinary_user_gets_waiting_time_by_thread_and_is_told_what_is_missing() {
    need_user_sampling
    build waits waits.c
    "${as_user[@]}" rec --off-cpu ./waits >truth 2>rec.log
    conv -q
    expect_waits --comm KIND
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -lt 2 ] || expect_match rec.log 'stack'
}

test_a_thread_that_never_runs_waits_for_the_whole_recording() {
    need_sampling
    start sleep 60
    wait_until grep -q '^sleep$' "/proc/$started/comm"
    wait_until grep -q '^State:.*sleeping' "/proc/$started/status"
    rec -q --off-cpu --duration 500ms --pid "$started"
    conv -q
    expect_between "its wait, in seconds" "$(report '.info.selected_weight / 1e9' --event off-cpu)" 0.48 3
}

run_tests "$@"
