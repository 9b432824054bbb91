#!/bin/bash
# rpt --live, in a real terminal and on the real kernel.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/terminal.bash"

prepare() {
    need tmux
    need_sampling
    build split split.c
    mkdir -m 777 scratch
    terminal_size=(120 40)
}

open_live() {
    open_terminal env TMPDIR="$PWD/scratch" rpt --live "$@"
}

samples_on_screen() {
    sed -n -E 's/^Event: .*-clock, ([0-9,]+) sample.*/\1/p' screen | tr -d ,
}

has_samples() {
    screen_has '^Event: .*-clock' && [ "$(samples_on_screen)" -ge "$1" ]
}

# Sets $tape.
save() {
    press w
    wait_for_screen 'Saved [0-9,]+ samples in live-.*\.zst'
    tape=$(grep -o 'live-.*\.zst' screen)
    conv -q --check "$tape" >/dev/null
    press C-l
    on_screen screen_lacks Saved
}

scratch_is_empty() {
    [ -z "$(ls scratch)" ]
}

# The supervisor's only child.
rec_pid() {
    pgrep -P "$(pgrep -P "$(terminal_pid)" -x rpt)" -x rec
}

test_a_paused_screen_has_the_figures_of_the_saved_tape() {
    prepare
    start ./split 600000
    open_live --pid "$started" --window 5m --keep-last 5m
    on_screen has_samples 600
    press p
    wait_for_screen '^Paused'
    local paused
    paused=$(samples_on_screen)
    expect_equal "the foot" "$(foot)" "rpt --live --pid $started --window 5m --keep-last 5m --symbols"
    sleep 1.2
    save
    rpt -q -n --symbols "$tape" | plain_rows >printed
    rows_begin printed || fail "$(cat screen printed)"
    expect_equal "the samples while paused" "$(samples_on_screen)" "$paused"
    expect_share "sixty's share" "$(percent_of sixty -q "$tape")" 52 68

    # Lines are found only now, for the same samples.
    press a s
    wait_for_screen 'annotate sixty$'
    wait_for_screen 'for \(unsigned i = 0'
    rpt -q -n --annotate sixty "$tape" | plain_rows >printed
    on_screen rows_are_among printed
    press 6
    wait_for_screen "^ +$paused +100.00 +$started +$started +split"
    press p
    on_screen has_samples $((paused + 1))
    local rec
    rec=$(rec_pid)
    press q
    expect_exit 0
    wait_for_screen "saved $tape"
    has_ended "$rec" || fail "rec runs on"
    scratch_is_empty || fail "files were left: $(ls -R scratch)"
    kill -0 "$started" || fail "the target was ended"
}

test_old_samples_leave_the_window_and_the_disk() {
    prepare
    mkfifo go
    cp split first
    cp split second
    open_live --refresh 200ms --window 600ms --keep-last 1s --processes \
        sh -c './first 600000 & read -r _ <go; kill $!; exec ./second 600000'
    wait_for_screen '^ +[0-9]+ +[0-9.]+ +[0-9]+ +first'
    echo >go
    wait_for_screen '^ +[0-9]+ +100.00 +[0-9]+ +second'
    sleep 2.5
    expect_between "the files" "$(find scratch -name '*.zst' -printf '%i\n' | sort -u | wc -l)" 3 12
    local command
    command=$(pgrep -P "$(rec_pid)" -x second)
    press Enter
    wait_for_screen "symbols --tgid $command "
    wait_for_screen 'second +sixty'
    press q
    expect_exit 0
    wait_until has_ended "$command"
}

test_a_stuck_terminal_costs_no_samples() {
    prepare
    mkfifo go
    # The command also prints more than any pipe holds.
    open_live --refresh 500ms --window 2m --keep-last 2m \
        sh -c 'read -r _ <go; seq 200000; ./split 1500; touch finished; exit 7'
    wait_for_screen '^Event:'
    press C-s
    kill -STOP "$(terminal_pid)"
    echo >go
    wait_until test -e finished
    kill -CONT "$(terminal_pid)"
    press C-q
    wait_for_screen '^Ended.*status was 7'
    save
    expect_equal "the lost samples" "$(report .info.lost -q "$tape")" 0
    expect_share "the milliseconds of split" \
        "$(report '.info.selected_weight / 1e6' -q --comm split "$tape")" 1400 1700
    expect_equal "the samples" "$(samples_on_screen)" "$(report .info.selected_samples -q "$tape")"
    press o
    wait_for_screen '^ *200000$'
    press q q
    expect_exit 7
}

test_nothing_is_left_however_it_ends() {
    prepare
    local signal rec command
    for signal in INT KILL; do
        open_live --refresh 200ms ./split 600000
        wait_for_screen sixty
        rec=$(rec_pid)
        command=$(pgrep -P "$rec" -x split)
        kill "-$signal" "$(terminal_pid)"
        [ "$signal" = KILL ] || expect_exit 130
        wait_until scratch_is_empty
        has_ended "$rec" || fail "rec runs on after SIG$signal"
        wait_until has_ended "$command"
    done
}

test_waits_are_recorded_for_the_screen_that_needs_them() {
    prepare
    need_root
    open_live --refresh 500ms --waits sh -c 'while :; do sleep 0.1; done'
    wait_for_screen '^ *.*[0-9]ms .*sleep'
    wait_for_screen '^rpt --live .*--off-cpu --waits -- sh -c'
    press q
    expect_exit 0
}

test_what_stops_rec_is_shown() {
    prepare
    open_live ./no-such-program
    expect_exit 127
    wait_for_screen 'cannot run ./no-such-program'
    open_live --frequency fast ./split
    expect_exit 2
    wait_for_screen "fast"
    scratch_is_empty || fail "files were left: $(ls -R scratch)"
    expect_status 2 rpt --live
    expect_match err 'give a command, --pid'
    expect_status 2 rpt ./split --live
    expect_match err 'before the command'
    expect_status 2 rpt --runtimes
    expect_match err 'only with --live'
}

run_tests "$@"
