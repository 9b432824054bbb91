#!/bin/bash
# A folder of dated tapes as a database, and the views over time and hosts.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/history.bash"

test_a_window_converts_only_its_tapes_and_only_once() {
    make_fleet tapes --files 6
    expect_status 0 rpt --symbols --idle --time "$day 12:15,12:25" tapes
    expect_match err 'converting 2 of the 6 tapes'
    expect_match out "^Window: +$day 12:15:00 to 12:25:00 UTC"
    expect_match out '^Event: .* 6,000 samples'
    expect_match out '^Target: +the whole system'
    mv out first
    expect_status 0 rpt --symbols --idle --time "$day 12:15,12:25" tapes
    expect_no_match err .
    cmp first out
    expect_equal "files in the folder" "$(find tapes -type f | wc -l)" 6
    expect_equal "the cache's mode" "$(stat -c %a cache/ringtape/profiles)" 700
    expect_equal "one process through all files" "$(report '[.rows[].pid] | @text' -q --processes tapes)" '[100,200]'
    expect_equal "its threads" "$(report '.rows | length' -q --threads --pid 100 tapes)" 5
}

test_a_folder_answers_as_its_tapes_do_together() {
    make_fleet tapes --hosts 3 --files 3 --samples 1500 --slow-host 2
    conv -q -o all.profile tapes/*.zst
    for question in --symbols '--tree --focus checksum' --threads --cpus --timeline --cores --outliers \
        "--hosts --time ${day}T12:09:30,12:20:10" '--symbols --time 5m,11m --host web1' \
        "--symbols --global-percent --host web2 --time ${day}T12:05,12:06"; do
        # shellcheck disable=SC2086 # they are words
        expect_same_answer tapes all.profile $question
    done
}

test_times_are_local_and_need_no_date() {
    local start=$(($(date +%s) / 60 * 60 - 3600))
    make_fleet tapes --files 6 --start "$start"
    export TZ=XXX-5:30
    expect_equal "two times of day" \
        "$(samples_of --time "$(date -d "@$((start + 300))" +%R),$(date -d "@$((start + 480))" +%R)" tapes)" 1800
    expect_equal "an instant" "$(samples_of --time "$(date -d "@$((start + 600))" '+%F %T')" tapes)" 600
    expect_between "from 30 to 20 minutes ago" "$(samples_of --time -30m,-20m tapes)" 5999 6001
    expect_between "the last 15 minutes" "$(samples_of --time -15m tapes)" 7000 9000
    make_fleet old
    expect_equal "a time of day in a short recording of long ago" "$(samples_of --time 17:31,17:33 old)" 1200
    expect_equal "the same in its tape" "$(samples_of --time 17:31,17:33 old/*.zst)" 1200
    TZ=CET-1CEST,M3.5.0,M10.5.0/3 expect_status 2 rpt --time '2024-10-27 02:30,03:30' tapes
    expect_match err 'ambiguous'
}

test_a_gap_never_looks_like_idleness() {
    make_fleet tapes --files 4 --spike 33
    rm tapes/*T121000Z.zst
    conv -q -o all.profile tapes/*.zst 2>/dev/null
    for source in tapes all.profile; do
        rpt -q --timeline --idle --format json "$source" 2>/dev/null >timeline
        expect_equal "the gap" "$(jq -r '.rows[] | select(.cores == null) | .from + " " + .to' timeline)" \
            "${day}T12:10:00+00:00 ${day}T12:20:00+00:00"
        expect_equal "the other minutes" "$(jq -c '[.rows[].cores // empty | . * 100 | round] | group_by(.) |
            map([.[0], length])' timeline)" '[[50,29],[100,1]]'
    done
    expect_equal "the spike" "$(report '.rows[] | .from + " " + .symbol_1' -q --timeline --top 1 tapes)" \
        "${day}T12:32:00+00:00 compact"
    expect_equal "the peak in a longer step" \
        "$(report '.rows[-1] | [.cores, .peak_cores] | @text' -q --idle --step 10m tapes)" '[0.55,1]'
    expect_status 0 rpt --time "$day 12:05,12:25" tapes
    expect_match out "Nothing was recorded from $day 12:10:00 to 12:20:00 UTC"
    expect_status 1 rpt --time "$day 12:15" tapes
    expect_match err "there is a gap from $day 12:10:00 to 12:20:00"
    expect_equal "cores leave the gap out" \
        "$(report '[.rows[].cores] | add * 100 | round' -q --cores --idle --time "$day 12:05,12:25" tapes)" 50
}

test_a_time_with_only_other_events_is_a_gap() {
    make_fleet tapes --waits --samples 600
    make_fleet tapes --samples 600 --start 1714565400
    expect_equal "minutes with waits, and without a figure" \
        "$(report '[.rows[].threads == null] | group_by(.) | map(length) | @text' -q --timeline --event off-cpu tapes)" '[10,1]'
}

test_two_windows_are_compared_at_equal_lengths() {
    make_fleet tapes --files 4 --spike 33
    rm tapes/*T121000Z.zst
    # The base has 30 minutes, of which 20 were recorded.
    rpt -q --format json --time "$day 12:30,12:40" --base-time 12:00,12:30 tapes >change
    expect_between "the growth" "$(jq .total.growth_percent change)" 9.5 11
    expect_equal "what changed" "$(jq -r '.rows[] | select(.beyond_noise).symbol' change)" compact
    expect_match change 'scaled by 0.5 from 20 min 0 s of recording to 10 min 0 s'
    expect_status 3 rpt -q --time "$day 12:32,12:33" --base-time 12:00,12:10 --fail-above 10 tapes
    expect_status 0 rpt -q --time "$day 12:20,12:23" --base-time 12:00,12:10 --fail-above 10 tapes
    expect_status 1 rpt -q --time "$day 12:20,12:23" --base-time 12:12,12:13 tapes
    expect_match err "the base's window"
    conv -q -o one.profile tapes/*T123000Z.zst
    expect_between "the same in one profile" \
        "$(report .total.growth_percent --time 2m,3m --base-time 4m,9m one.profile)" 98 106
}

test_the_odd_host_is_found_and_even_ones_are_not() {
    make_fleet tapes/a --hosts 6 --slow-host 4
    make_fleet tapes/b --hosts 6 --first-host 7
    make_fleet tapes/c --first-host 13 --samples 9000
    rpt -q --outliers --format json tapes >odd
    expect_equal "the odd hosts" "$(jq -c '[.rows[].host] | unique' odd)" '["web13","web4"]'
    expect_equal "the slow one" "$(jq -r '[.rows[] | select(.host == "web4")][0].symbol' odd)" checksum
    expect_equal "the busy one" "$(jq -r '.rows[] | select(.host == "web13").symbol' odd)" '[all functions]'
    for question in '--base-label version=1' '--label version=2 --base-label version=1' \
        '--host web4 --base-host *' '--host web4 --base-host web7'; do
        read -r -a words <<<"$question"
        rpt -q --format json "${words[@]}" tapes/a tapes/b >change
        expect_equal "the first row of $question" "$(jq -r '.rows[0] | .symbol + " " + .verdict' change)" 'checksum grew'
        expect_between "the growth" "$(jq .total.growth_percent change)" -2 2
    done
    expect_equal "the cores of all" "$(report '[.rows[].cores] | add * 100 | round' -q --cores --idle tapes/a)" 300
    rm -r cache
    expect_status 0 rpt --host web2 tapes
    expect_match err 'converting 1 of the 13 tapes'
    expect_status 1 rpt --host db1 tapes
    expect_match err 'its hosts are: web1, '
}

test_a_copy_of_a_tape_counts_once_and_other_files_are_left_out() {
    make_fleet tapes --files 2
    cp tapes/*T120000Z.zst tapes/copy.zst
    gzip tapes/*T121000Z.zst
    echo text >tapes/notes.zst
    expect_status 0 rpt --idle tapes
    expect_match out '12,000 samples'
    expect_match err 'leaving out tapes/notes.zst'
}

test_a_folder_with_a_profile_is_a_history_only_under_time() {
    make_fleet tapes --files 2
    conv -q -o tapes/first.profile tapes/*T120000Z.zst
    expect_equal "without --time" "$(samples_of tapes)" 6000
    expect_equal "with a time since the start" "$(samples_of --time 5m, tapes)" 3000
    expect_equal "with a date" "$(samples_of --time "$day" tapes)" 12000
}

test_a_piece_of_a_large_tape_is_converted_alone() {
    make_fleet tapes --length 1h --samples 72000
    expect_equal "all that was converted" \
        "$(report '.info.samples / 100 | floor' -q --time "$day 12:21,12:24" tapes)" 60
    expect_equal "its length" "$(report '.info.duration_s / 5 | floor' -q --time "$day 12:22" tapes)" 60
    expect_equal "profiles in the cache" "$(find cache/ringtape/profiles -type f | wc -l)" 1
    conv -q -o all.profile tapes/*.zst
    expect_same_answer tapes all.profile --tree --time "$day 12:20,12:25"
}

test_the_cache_is_bounded_and_mends_itself() {
    make_fleet tapes --files 6
    rpt -q tapes >first
    local size
    size=$(stat -c %s cache/ringtape/profiles/* | sort -n | tail -n 1)
    for profile in cache/ringtape/profiles/*; do
        printf damage | dd of="$profile" bs=1 seek=300 conv=notrunc status=none
    done
    rpt -q tapes | cmp - first
    RINGTAPE_CACHE_SIZE=$((size * 2)) rpt -q --time "$day 12:35" tapes >/dev/null
    expect_between "profiles in the cache" "$(find cache/ringtape/profiles -type f | wc -l)" 1 2
    expect_status 0 rpt --time "$day 12:35" tapes
    expect_no_match err converting
    XDG_CACHE_HOME=/proc/none rpt -q tapes | cmp - first
}

has_samples() {
    [ "$(samples_of --time -1h tapes 2>/dev/null)" -gt "$1" ] 2>/dev/null
}

test_the_open_file_of_a_recorder_is_read_too() {
    need_sampling
    own_home
    build program split.c
    start ./program 600000
    mkdir tapes
    start_rec rec --pid "$started" --rotate 1h --session-dir tapes
    wait_until has_samples 100
    wait_until has_samples "$(samples_of --time -1h tapes)"
    expect_status 0 rpt --symbols --time -1h tapes
    expect_match out ' program +[a-z]'
    expect_no_match out 'incomplete'
    kill -KILL "$rec_pid"
    wait "$rec_pid" || true
    expect_status 0 rpt --symbols --time -1h tapes
    expect_match out 'incomplete'
}

run_tests "$@"
