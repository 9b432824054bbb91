#!/bin/bash
# Samples stand for what they should, whatever the program's rhythm and whoever recorded them.
. "$(dirname "$0")/rec.bash"

test_a_loop_in_step_with_the_rate_gets_its_true_shares_and_time() {
    local method hz
    need_root
    build in_step in_step.c
    for method in cpu inherit; do
        for hz in 999 1000 4000; do
            watch_steal rec -q --method $method -F $hz ./in_step $hz 700
            conv -q
            expect_share "early, at $hz Hz by $method" \
                "$(report '.rows[] | select(.symbol == "early") | .total_percent' -l --inclusive)" 23 37
            expect_coverage 0.93 1.07
        done
    done
}

test_members_of_a_group_that_perf_sampled_by_its_leader_weigh_their_counts() {
    need_root
    need perf
    build steps steps.c
    perf record -q -N -g -F 2000 -e '{cpu-clock,page-faults}:S' -o perf.data ./steps faults:30000 first:150 second:150
    conv -q -o data.profile perf.data
    expect_between "page faults" "$(report .info.selected_weight -q --event page-faults)" 30000 31000
    expect_between "those under the last function" \
        "$(report '[.rows[] | select(.symbol == "second") | .total_weight] | add // 0' -q -l --inclusive --event page-faults)" 0 10
}

test_merged_coverage_is_that_of_the_summed_times() {
    local file sampled=0 charged=0
    need_sampling
    build steps steps.c
    rec -q --rotate 300ms ./steps first:700
    rec -q -F 3000 -o data-other.zst ./steps second:200
    for file in data-*.zst; do
        conv -q -o "$file.profile" "$file"
        sampled=$((sampled + $(report .info.sampled_ns -q "$file.profile")))
        charged=$((charged + $(report .info.charged_ns -q "$file.profile")))
    done
    conv -q -o all.profile data-*.zst
    expect_equal "conv's sums" "$(report '"\(.info.sampled_ns) \(.info.charged_ns)"' -q all.profile)" "$sampled $charged"
    expect_equal "rpt's sums" "$(report '"\(.info.sampled_ns) \(.info.charged_ns)"' -q data-*.profile)" "$sampled $charged"
}

test_a_command_that_failed_gets_no_verdict() {
    need_sampling
    build steps steps.c
    rec -q -o base.zst sh -c './steps first:150'
    expect_status 1 rec -q -o failed.zst sh -c './steps first:400; false'
    expect_status 1 rpt --diff base.zst --fail-above 10 failed.zst
    expect_match err 'cannot compare: .*failed, with status 1'
    expect_equal "the verdict" "$(report .total.verdict -q --diff base.zst failed.zst)" none
}

run_tests "$@"
