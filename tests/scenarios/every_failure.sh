#!/bin/bash
# Fails the Nth write, open and allocation of each tool. It must then say why and exit 1, or do
# without and be right. Allocations are many, so they go in strides unless RINGTAPE_THOROUGH is set.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/faults.bash"

# try_every CALL CHECK COMMAND...: CHECK runs after each attempt, with its exit status.
try_every() {
    local call=$1 check=$2 at=1 tried=0 status
    shift 2
    [ "$call" != alloc ] || ! sanitized || skip "a sanitizer has its own allocator"
    build_fault
    while :; do
        rm -rf reached results
        mkdir results
        echo old >results/old
        status=0
        (ulimit -t 20 && with_fault "$call" "$at" fail "$@") >out 2>err || status=$?
        [ -e reached ] || break
        [ "$status" -le 1 ] || fail "$call $at: $1 ended with $status: $(cat err)"
        expect_no_match err 'Sanitizer|runtime error'
        [ "$status" = 0 ] || grep -q "^$1: " err || fail "$call $at: $1 gave no reason: $(cat err)"
        [ "$call" != write ] || [ -s err ] || fail "write $at: $1 did not notice"
        "$check" "$status" || fail "$call $at: $check failed after exit $status: $(cat err)"
        tried=$((tried + 1))
        at=$((at + 1))
        [ "$call" != alloc ] || [ -n "${RINGTAPE_THOROUGH:-}" ] || at=$((at + at / 16))
    done
    expect_equal "the exit status without a fault" "$status" 0
    expect_between "faults tried among $((at - 1)) calls" "$tried" 1 1000000
}

# It is small, so that there are few calls, and quick.
build_brief() {
    need_sampling
    build brief brief.c
}

rec_left_a_good_tape() {
    if [ "$1" = 0 ]; then
        conv -q --check --strict results/old >/dev/null
    elif [ -e results/old.old ]; then
        grep -q -x old results/old.old &&
            { [ ! -s results/old ] || conv -q -o /dev/null results/old 2>/dev/null; }
    else
        only_the_old_output_is_there
    fi
}

rotation_left_good_tapes() {
    [ "$1" != 0 ] || conv -q --check --strict results/*.zst >/dev/null
}

try_rec() {
    build_brief
    try_every "$1" rec_left_a_good_tape rec -q -o results/old -e cpu-clock:u ./brief
}

test_rec_survives_each_failed_write() { try_rec write; }
test_rec_survives_each_failed_open() { try_rec open; }
test_rec_survives_each_failed_allocation() { try_rec alloc; }

test_rotation_survives_each_failed_write() {
    build_brief
    try_every write rotation_left_good_tapes \
        rec -q --session-dir results --rotate 20ms --keep-files 2 -e cpu-clock:u ./brief
}

test_a_flight_recorder_survives_each_failed_write() {
    build_brief
    try_every write rec_left_a_good_tape rec -q -o results/old --keep-last 1s -e cpu-clock:u ./brief
}

record_brief() {
    build_brief
    rec -q -e cpu-clock:u -F 10000 --call-graph dwarf ./brief
    conv -q data.zst
    rpt --symbols --format json data.profile >whole.json
    rpt --html -o whole.html data.profile
}

only_the_old_output_is_there() {
    [ "$(ls -A results)" = old ] && [ "$(cat results/old)" = old ]
}

# The last lines are printed once the profile is in place, and they take memory too.
only_the_summary_is_missing() {
    grep -q 'out of memory' err && cmp results/old data.profile && grep -q -x old results/old.old
}

# Names may be missing, but no sample is, and no name has gained any.
conv_left_a_right_profile_or_none() {
    [ "$1" = 0 ] || { only_the_old_output_is_there || only_the_summary_is_missing; return; }
    rpt -q --symbols --format json results/old | jq -e --slurpfile whole whole.json '
        ($whole[0].rows | map({key: .symbol, value: .samples}) | from_entries) as $most
        | .info.samples == $whole[0].info.samples
          and all(.rows[]; (.symbol | test("\\+0x|^\\[")) or .samples <= ($most[.symbol] // 0))
    ' >/dev/null
}

try_conv() {
    record_brief
    try_every "$1" conv_left_a_right_profile_or_none conv -q -o results/old data.zst
}

test_conv_survives_each_failed_write() { try_conv write; }
test_conv_survives_each_failed_open() { try_conv open; }
test_conv_survives_each_failed_allocation() { try_conv alloc; }

rpt_left_the_right_page_or_none() {
    [ "$1" = 0 ] || { only_the_old_output_is_there; return; }
    cmp results/old whole.html
}

try_rpt() {
    record_brief
    try_every "$1" rpt_left_the_right_page_or_none rpt -q --html -o results/old data.profile
}

test_rpt_survives_each_failed_write() { try_rpt write; }
test_rpt_survives_each_failed_open() { try_rpt open; }
test_rpt_survives_each_failed_allocation() { try_rpt alloc; }

run_tests "$@"
