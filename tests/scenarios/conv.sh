#!/usr/bin/env bash
# conv's command line.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

record_split() {
    need_sampling
    [ -e split ] || build split split.c
    rec -q "$@" ./split 250
}

samples_in() {
    report .info.samples "$@"
}

test_the_profile_is_private_and_named_after_the_first_input() {
    mkdir tapes
    record_split -o tapes/web.1.zst
    expect_status 0 conv tapes/web.1.zst
    expect_equal "its mode" "$(stat -c %a web.1.profile)" 600
    expect_equal "standard output" "$(cat out)" ""
    expect_match err '^conv: wrote [0-9,]+ samples .* rpt --symbols web.1.profile$'
    expect_status 0 conv -q tapes/web.1.zst
    expect_equal "messages with -q" "$(cat err)" ""
}

test_only_a_profile_of_another_recording_is_kept_as_old() {
    record_split
    conv -q
    conv -q
    [ ! -e data.profile.old ] || fail "converting again made data.profile.old"
    cp data.profile first
    record_split
    conv -q
    cmp first data.profile.old
}

test_session_dir_holds_the_default_files() {
    record_split --session-dir runs
    conv -q --session-dir runs
    [ ! -e data.profile ] || fail "it wrote to the current folder"
    expect_share sixty "$(percent_of sixty --session-dir runs)" 50 70
}

test_several_tapes_make_one_profile_and_a_repeat_counts_once() {
    record_split -o a.zst
    record_split -o b.zst
    conv -q a.zst
    conv -q b.zst
    conv -q -o both.profile b.zst a.zst b.zst
    expect_equal samples "$(samples_in both.profile)" \
        $(($(samples_in a.profile) + $(samples_in b.profile)))
    cat a.zst b.zst | conv -q -
    expect_equal "the rows from a pipe" "$(report .rows -l data.profile)" "$(report .rows -l both.profile)"
}

test_the_profile_is_the_same_for_any_number_of_jobs() {
    record_split -F 10000 --call-graph dwarf
    conv -q -j 1 -o one.profile
    conv -q -j 5 -o five.profile
    cmp one.profile five.profile
}

test_a_first_interrupt_converts_what_has_arrived() {
    record_split
    mkfifo pipe
    exec 3<>pipe
    start sh -c 'exec conv - <pipe'
    cat data.zst >&3
    # Once SIGINT (bit 1) is blocked, conv is reading.
    wait_until grep -q '^SigBlk:.*2$' "/proc/$started/status"
    kill -INT "$started"
    wait "$started"
    expect_equal samples "$(samples_in)" "$(conv --dump | grep -c '^  SAMPLE ')"
}

test_check_and_strict_fail_on_a_cut_tape_that_otherwise_converts() {
    local last_totals
    record_split
    expect_status 0 conv --check
    expect_match out '^data.zst: ok, [0-9]+ samples'
    expect_status 0 conv --strict -o whole.profile
    last_totals=$(conv --dump | awk '/^chunk/ { at = $3 } /closed: 1/ && !first { first = at } END { print first }')
    head -c $((${last_totals#offset=} + 10)) data.zst >cut.zst
    expect_status 1 conv --check cut.zst
    expect_match err 'cut.zst is damaged and unfinished'
    expect_status 1 conv --strict cut.zst
    [ ! -e cut.profile ] || fail "--check or --strict left a profile"
    expect_status 0 conv cut.zst
    expect_match err '^conv: warning: cut.zst is damaged'
    expect_equal complete "$(report .info.complete cut.profile)" false
    expect_equal samples "$(samples_in cut.profile)" "$(samples_in whole.profile)"
}

test_dump_shows_every_kind_of_chunk_and_ends_quietly_in_a_closed_pipe() {
    local kind
    record_split -F 5000
    expect_status 0 conv --dump
    for kind in header side-band samples bundle totals; do
        expect_match out "^chunk $kind "
    done
    expect_match out '^  COMM .* exec name="split"'
    expect_match out '^  MMAP2 .* path=".*/split"'
    { conv --dump 2>err || true; } | head -n 1 >first
    expect_equal messages "$(cat err)" ""
}

test_wrong_usage_exits_2_and_a_missing_file_1() {
    expect_status 2 conv --jobs 0
    expect_status 2 conv --check --dump
    expect_status 2 conv --stirct
    expect_match err 'did you mean --strict'
    expect_status 1 conv
    expect_match err '^conv: cannot open data.zst: No such file'
    record_split
    cp data.zst before
    expect_status 2 conv -o data.zst
    cmp before data.zst
}

test_a_progress_bar_appears_only_on_a_terminal_that_takes_it() {
    need script
    record_split
    TERM=xterm script -q -e -c conv terminal >/dev/null
    expect_match terminal 'conv: (samples|names) \[#*'
    TERM=xterm NO_COLOR=1 script -q -e -c conv terminal >/dev/null
    expect_no_match terminal $'\e'
}

run_tests "$@"
