#!/bin/bash
# Whatever goes wrong on the host, the samples so far survive, and the report says what is missing.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/faults.bash"

test_kill_9_loses_at_most_the_last_second() {
    start_stages
    start_rec rec --pid "$target"
    local before_ms used_ms
    before_ms=$(cpu_ms "$target")
    burn 1600
    used_ms=$(($(cpu_ms "$target") - before_ms))
    kill -KILL "$rec_pid"
    expect_rec_status 137
    rm stages
    convert data.zst
    expect_between "samples at 999 Hz in $used_ms ms" "$(info samples)" $((used_ms - 1000)) 100000
    expect_equal complete "$(info complete)" false
    expect_mostly early
    expect_status 1 conv --strict data.zst
}

test_syncs_come_while_recording_and_a_slow_one_holds_nothing_up() {
    start_stages
    build_fault
    # The first sync is the folder's.
    start_rec with_fault sync 2 hang rec --pid "$target" --bundle none
    wait_until test -e reached
    touch late
    wait_until has_late_samples
    rm reached
    stop_rec
    convert --strict data.zst
    expect_equal lost "$(info lost)" 0
}

has_late_samples() {
    burn 200
    convert data.zst
    [ "$(percent_of late tape.profile)" != 0 ]
}

test_a_failed_sync_fails_the_run() {
    need_sampling
    build_fault
    expect_status 1 eval '(with_fault sync 2 fail rec true)'
    expect_match err 'data.zst.*Input/output error'
}

test_a_torn_or_zero_filled_tail_costs_only_itself() {
    start_stages
    start_rec rec --pid "$target"
    burn 300
    stop_rec
    convert data.zst
    local whole
    whole=$(info samples)

    { cat data.zst && head -c 65536 /dev/zero; } >zeros.zst
    convert zeros.zst
    expect_equal "samples before zeros" "$(info samples)" "$whole"

    # A new recording after a torn one, as --append makes after a power cut.
    { head -c -30 data.zst && head -c 4096 /dev/zero; } >torn.zst
    touch late
    start_rec rec --pid "$target" --append -o torn.zst
    burn 300
    stop_rec
    convert torn.zst
    expect_between "samples of both runs" "$(info samples)" $((whole + 200)) 100000
    expect_between "late" "$(percent_of late tape.profile)" 5 95
}

# What rec.log must say, after which the recorded command still runs and data.zst converts.
expect_clean_failure() {
    expect_rec_status 1
    expect_match rec.log "$1"
    target=$(cat pid)
    burn 50
    touch 'done'
    zstd -q -t data.zst
    convert data.zst
    expect_equal complete "$(info complete)" false
    expect_mostly early
}

# With its changing stack, this writes 3 MB for each second of CPU time.
heavy=(--call-graph dwarf --stack-size 40K --bundle none -F 500)
# shellcheck disable=SC2016 # for the inner shell
stages_command=(sh -c 'echo $$ >pid; exec ./stages')

test_a_file_size_limit_stops_rec_and_not_the_command() {
    need_sampling
    build stages stages.c
    start_rec prlimit --fsize=4000000 rec "${heavy[@]}" "${stages_command[@]}"
    expect_clean_failure 'File too large'
}

test_a_full_disk_stops_rec_and_not_the_command() {
    need_root
    need_sampling
    unshare --mount true || skip "it needs a mount namespace"
    build stages stages.c
    mkdir small
    # shellcheck disable=SC2016 # for the inner shell
    start_rec unshare --mount sh -c 'mount -t tmpfs -o size=4m tmpfs small || exit 9
        rec -o small/data.zst "$@"; status=$?; cp small/data.zst .; exit $status' \
        sh "${heavy[@]}" "${stages_command[@]}"
    expect_clean_failure 'No space left on device'
}

test_a_closed_pipe_stops_rec_and_not_the_command() {
    need_sampling
    build stages stages.c
    mkfifo pipe
    start dd if=pipe of=cut.zst bs=1000 count=4000 iflag=fullblock status=none
    start_rec sh -c 'exec "$@" >pipe' sh rec -o - "${heavy[@]}" "${stages_command[@]}"
    expect_rec_status 1
    expect_match rec.log 'standard output.*Broken pipe'
    target=$(cat pid)
    burn 50
    convert cut.zst
    expect_mostly early
}

# Leaves rec behind a full pipe, whose other end is descriptor 9.
start_stalled_rec() {
    start_stages
    mkfifo pipe
    exec 9<>pipe
    start_rec rec --pid "$target" -o pipe --call-graph dwarf --stack-size 40K "$@" 9>&-
    # The queue, the packers and the rings hold up to 3,500 samples of 32 KiB between them.
    burn 2500
}

test_a_stalled_output_costs_samples_that_are_counted() {
    start_stalled_rec -F 4000 --bundle none
    exec 8<pipe 9>&-
    cat <&8 >data.zst &
    stop_rec
    wait $!
    convert data.zst
    expect_between lost "$(info lost)" 500 1000000
    expect_between samples "$(info samples)" 500 1000000
    rpt --info tape.profile >info
    expect_match info 'output'
}

test_rec_gives_up_on_a_stalled_output_after_ten_seconds() {
    start_stalled_rec
    local signalled=$SECONDS
    kill -TERM "$rec_pid"
    expect_rec_status 1
    expect_between "seconds until rec gave up" $((SECONDS - signalled)) 9 30
    expect_match rec.log 'gave up on the output: it has stalled'
}

test_rec_gives_up_on_a_stalled_output_at_a_second_signal() {
    start_stalled_rec
    kill -INT "$rec_pid"
    kill -TERM "$rec_pid"
    expect_rec_status 1
    expect_match rec.log 'gave up on the output at a second signal'
}

test_two_signals_do_not_cut_short_an_output_that_works() {
    start_stages
    start_rec rec --pid "$target"
    burn 100
    kill -INT "$rec_pid"
    kill -TERM "$rec_pid" 2>/dev/null || true
    expect_rec_status 0
    convert --strict data.zst
}

test_damage_to_a_large_tape_costs_one_chunk_and_changes_no_name() {
    start_stages
    start_rec rec --pid "$target" --call-graph dwarf --stack-size 40K --bundle none
    burn 500
    touch late
    burn 500
    stop_rec
    convert data.zst
    rpt --symbols --format json tape.profile >whole.json
    local size whole offset
    size=$(stat -c %s data.zst)
    whole=$(info samples)
    RANDOM=5
    for _ in {1..4}; do
        offset=$(((RANDOM * 32768 + RANDOM) % size))
        echo "at byte $offset of $size"
        head -c "$offset" data.zst >cut.zst
        cp data.zst changed.zst
        dd if=data.zst bs=1 skip="$offset" count=1 status=none | tr '\000-\377' '\001-\377\000' |
            dd of=changed.zst bs=1 seek="$offset" conv=notrunc status=none
        expect_only_losses changed.zst
        expect_match conv.log 'damaged'
        expect_between "samples left" "$(info samples)" $((whole / 3)) "$whole"
        expect_status 1 conv --check changed.zst
        [ "$offset" -lt 10000 ] || expect_only_losses cut.zst
    done
}

# No function of the tape has more samples than in whole.json.
expect_only_losses() {
    convert "$1"
    rpt --symbols --format json tape.profile | jq -e --slurpfile whole whole.json '
        ($whole[0].rows | map({key: (.image + .symbol), value: .samples}) | from_entries) as $most
        | (.info.samples == $whole[0].info.samples or .info.complete == false)
          and all(.rows[]; .samples <= ($most[.image + .symbol] // 0))' >/dev/null ||
        fail "$1 has samples that the whole tape has not, or hides its loss"
}

record_briefly() {
    need_sampling
    build brief brief.c
    rec -q -e cpu-clock:u --bundle none ./brief
    conv -q data.zst
}

test_conv_and_rpt_leave_the_old_output_when_their_disk_fills() {
    record_briefly
    mkdir results
    echo old | tee results/data.profile >results/page.html
    # Through a pipe, because the limit would cut the messages too.
    expect_status 1 bash -o pipefail -c \
        'prlimit --fsize=500 conv -o results/data.profile data.zst 2>&1 | cat'
    expect_match out 'File too large'
    expect_status 1 bash -o pipefail -c \
        'prlimit --fsize=500 rpt --html -o results/page.html data.profile 2>&1 | cat'
    expect_match out 'File too large'
    expect_equal "the folder" "$(ls -A results)" $'data.profile\npage.html'
    expect_equal "the old outputs" "$(cat results/* | xargs)" "old old"
    expect_status 1 sh -c 'rpt data.profile >/dev/full'
    expect_match err 'No space left'
}

test_conv_and_rpt_leave_the_old_output_when_killed() {
    record_briefly
    build_fault
    mkdir results
    echo old >results/old
    expect_kills_leave_old conv -o results/old data.zst
    echo old >results/old
    expect_kills_leave_old rpt --html -o results/old data.profile
}

expect_kills_leave_old() {
    local at=1
    while ! { (with_fault write "$at" kill "$@"); } 2>err; do
        rm reached || fail "$1 failed by itself: $(cat err)"
        expect_equal "the folder" "$(ls -A results)" old
        expect_equal "the old output" "$(cat results/old)" old
        at=$((at + 1))
    done
    expect_between "writes of $1" $((at - 1)) 1 1000
    rm -f results/*
}

test_a_tape_that_was_unpacked_or_packed_again_is_read() {
    record_briefly
    rpt --symbols -n data.profile >expected
    zstd -q -d data.zst -o unpacked
    gzip -c data.zst >data.zst.gz
    zstd -q data.zst -o twice.zst
    for file in unpacked data.zst.gz twice.zst; do
        convert --strict "$file"
        rpt --symbols -n tape.profile | diff expected -
    done
}

test_the_wrong_file_is_named_for_what_it_is() {
    record_briefly
    : >empty.zst
    echo 'some text' | zstd -q >other.zst
    expect_status 1 conv empty.zst
    expect_match err 'empty'
    expect_status 1 rpt empty.zst
    expect_match err 'empty'
    expect_status 1 conv -o new.profile data.profile
    expect_match err 'is .*a profile'
    expect_match err 'rpt'
    expect_status 1 conv other.zst
    expect_match err 'other.zst.*(zstd|text)'
    expect_status 1 rec --append -o data.profile true
    expect_match err 'a profile, not a tape'
    expect_equal "profiles" "$(echo ./*.profile)" ./data.profile
}

test_a_file_of_a_newer_version_asks_for_a_newer_release() {
    record_briefly
    local file
    for file in data.zst data.profile; do
        printf '\003' | dd of=$file bs=1 seek=16 conv=notrunc status=none
        # gzip ends with the same CRC-32 that a header has of its other bytes.
        { head -c 20 $file && head -c 80 $file | tail -c 56; } | gzip | tail -c 8 >trailer
        dd if=trailer of=$file bs=1 count=4 seek=20 conv=notrunc status=none
    done
    expect_status 1 conv data.zst
    expect_match err 'version 3'
    expect_status 1 rpt data.profile
    expect_match err 'version 3'
}

run_tests "$@"
