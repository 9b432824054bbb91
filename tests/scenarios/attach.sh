#!/bin/bash
# Attaching to targets whose tasks come and go, and sampling them truly.
. "$(dirname "$0")/rec.bash"

# start_turnover KIND [WORD...]
start_turnover() {
    build turnover turnover.c
    start "${@:2}" ./turnover "$1" count
    "${@:2}" ./turnover wait count 1
}

# expect_attaches COUNT METHOD [WORD...]: the words run rec. Every task takes a page fault, so an
# attach has succeeded if it has a sample for each task that began after it.
expect_attaches() {
    local attempt line samples
    for attempt in $(seq "$1"); do
        "${@:3}" rec --method "$2" --pid "$started" -e page-faults --period 1 --call-graph none \
            --bundle none --ring-size 2M -o - ./turnover wait count 60 >tape 2>log ||
            fail "attach $attempt failed: $(cat log)"
        while read -r line; do samples=${line#rec: }; done <log
        samples=${samples%% *}
        [ "${samples//,/}" -ge 44 ] || fail "attach $attempt missed tasks: $(cat log)"
    done
    zstd -q -t tape
}

# attach_many_times KIND [WORD...]: the words run both the target and rec.
attach_many_times() {
    start_turnover "$@"
    expect_attaches "${RINGTAPE_ATTACHES:-200}" auto "${@:2}"
}

test_root_attaches_200_times_to_a_pool() {
    need_root
    attach_many_times pool env
}

test_root_attaches_200_times_to_a_relay() {
    need_root
    attach_many_times relay env
}

test_root_attaches_200_times_to_a_forking_parent() {
    need_root
    attach_many_times forks env
}

test_a_user_attaches_200_times_to_a_pool() {
    need_user_sampling
    attach_many_times pool "${as_user[@]}"
}

test_a_user_attaches_200_times_to_a_relay() {
    need_user_sampling
    attach_many_times relay "${as_user[@]}"
}

test_a_user_attaches_200_times_to_a_forking_parent() {
    need_user_sampling
    attach_many_times forks "${as_user[@]}"
}

test_a_relay_is_caught_by_a_rec_that_came_too_late_for_40_threads_in_a_row() {
    need_sampling
    preload latecomer
    start_turnover watched-relay env
    expect_attaches 5 inherit "${preloaded[@]}" LATE_FOR="$started"
}

# [hz=RATE] [lives=equal] expect_true_time LIFETIME_US TOLERANCE_PERCENT METHOD [WORD...]
expect_true_time() {
    local life_us=$1 tolerance=$2 method=$3 hz=${hz:-999} burnt_ms samples
    shift 3
    build lifetimes lifetimes.c
    rm -f go
    start "$@" ./lifetimes "$life_us" $((4000000 / hz)) ${lives:+"$lives"} >burnt
    wait_until is_in_state "$started" Z
    # A relay inherits every sweep's events, and a user's rings do not hold that many large copies.
    start_rec "$@" rec -F "$hz" --stack-size 4K --method "$method" --pid "$started"
    touch go
    watch_steal await_rec
    conv -q
    burnt_ms=$(cat burnt)
    # The time burnt includes reading the clock, where a stack ends in the C library.
    samples=$(rpt -q --export folded | awk '/;measured[; ]|clock_gettime/ { n += $NF } END { print n + 0 }')
    expect_share "samples, in percent of the time burnt, with $stolen_ms ms stolen" \
        "$(jq -n "$samples * 100000 / $hz / $burnt_ms")" \
        $((100 - tolerance)) "$(jq -n "100 + $tolerance + 100 * $stolen_sampled_ms / $burnt_ms")"
    expect_equal "lost samples" "$(report .info.lost)" 0
}

test_root_samples_threads_of_200_microseconds_within_5_percent() {
    need_root
    expect_true_time 200 5 cpu env
}

test_threads_of_equal_lives_do_not_fall_into_step_with_a_fast_timer() {
    need_root
    hz=1999 lives=equal expect_true_time 200 5 cpu env
    hz=2999 lives=equal expect_true_time 200 5 cpu env
}

test_a_stop_signal_ends_an_attach_to_thousands_of_threads() {
    local status=0
    need_sampling
    build steps steps.c
    preload slow_open
    start ./steps threads:2000 touch:ready wait:never
    wait_until test -e ready
    # Each open takes 20 ms, so the whole attach would take minutes.
    start "${preloaded[@]}" rec --method inherit --pid "$started" 2>rec.log
    wait_until has_files 20 "/proc/$started/fd/*"
    kill -INT "$started"
    wait "$started" || status=$?
    expect_equal "the status" "$status" 1
    expect_match rec.log 'stopped by a signal while attaching'
}

test_a_user_samples_threads_of_30_milliseconds_within_10_percent_and_none_twice() {
    need_user_sampling
    expect_true_time 30000 10 inherit "${as_user[@]}"
}

test_threads_that_inherit_misses_are_warned_of() {
    need_sampling
    build lifetimes lifetimes.c
    touch go
    expect_status 0 rec --method inherit ./lifetimes 200 400
    expect_match err 'warning: samples cover only .*--method cpu'
    # With no sample at all, the cause is still the method.
    expect_status 0 rec --method inherit -F 299 -e cpu-clock:u ./lifetimes 200 800
    expect_match err 'warning: samples cover only .*--method cpu'
}

test_rec_says_which_method_it_took() {
    need_root
    need_user_sampling
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
    expect_status 0 rec true
    expect_match err 'method cpu: .*inherit would'
    expect_status 0 "${as_user[@]}" rec -o user.zst true
    expect_match err 'method inherit: .*cpu would.*CAP_PERFMON'
    expect_match err 'only user code is sampled: perf_event_paranoid is 2'
}

test_a_pid_tape_holds_nothing_of_a_stranger_that_takes_a_childs_pid() {
    need_namespaces
    [ -e /proc/sys/kernel/ns_last_pid ] || skip "the kernel cannot rewind pids"
    build pid_thief pid_thief.c
    cp pid_thief hush_hush
    for method in cpu inherit; do
        rm -f go target
        # shellcheck disable=SC2016 # for the inner shell
        start_rec unshare --pid --fork --mount-proc sh -c '
            SECRET=hush_hush ./pid_thief &
            until [ -s target ]; do sleep 0.01; done
            rec -F 4999 --off-cpu --method "$0" --pid "$(cat target)"' "$method"
        touch go
        await_rec
        zstd -q -d -c data.zst >unpacked
        expect_no_match unpacked hush_hush
        conv -q
        expect_equal "strangers' samples" "$(samples_in in_stranger)" 0
        expect_between "children's samples" "$(samples_in in_child)" 75 1000
    done
}

test_rec_suggests_a_cgroup_when_it_drops_most_samples() {
    need_root
    build steps steps.c
    start sleep 600
    expect_status 0 rec -F 9999 --pid "$started" ./steps first:1300
    expect_match err '100% of the samples read were of other processes.*--cgroup'
}

test_the_defaults_lose_nothing_with_every_cpu_saturated() {
    need_sampling
    [ "$slowness" = 1 ] || skip "an emulated CPU is too slow to mask the stacks of all the others"
    build split split.c
    # shellcheck disable=SC2016 # for the inner shell
    watch_steal rec -q sh -c 'for _ in $(seq "$0"); do ./split 250 & done; wait' $((4 * $(nproc)))
    conv -q --strict
    expect_equal "lost records" "$(report '.info.lost + .info.side_band_lost')" 0
    expect_coverage 0.9 1.1
}

run_tests "$@"
