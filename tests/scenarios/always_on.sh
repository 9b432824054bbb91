#!/bin/bash
# Rotation, the flight recorder, the size bound and --append: every file converts alone.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/faults.bash"

test_each_rotated_file_has_names_and_together_they_count_each_sample_once() {
    start_stages
    start_rec rec --pid "$target" --rotate 300ms -e cpu-clock:u
    wait_until has_files 2 'data-*.zst'
    rm stages
    wait_until has_files 5 'data-*.zst'
    stop_rec
    local file sum=0 files=(data-*.zst)
    [[ ${files[0]} =~ ^data-.+-[0-9]{8}T[0-9]{6}Z\.zst$ ]] || fail "the name is ${files[0]}"
    expect_equal mode "$(stat -c %a "${files[1]}")" 600
    for file in "${files[@]}"; do
        zstd -q -t "$file"
        convert --strict "$file"
        expect_equal "complete, for $file" "$(info complete)" true
        [ "$(info samples)" -lt 20 ] || expect_mostly early
        sum=$((sum + $(info samples)))
    done
    expect_match rec.log " $(sed -E ':a; s/([0-9])([0-9]{3})(,|$)/\1,\2\3/; ta' <<<"$sum") samples"
    convert --strict "${files[@]}" "${files[1]}"
    expect_equal "samples of all files" "$(info samples)" "$sum"
    expect_share coverage "$(info coverage)" 0.8 1.2
}

test_the_next_command_after_rotation_takes_every_file() {
    start_stages
    start_rec rec --pid "$target" --rotate 100ms --bundle none -o 'two words.zst'
    wait_until has_files 3 'two*.zst'
    stop_rec
    eval "set -- $(sed -n 's/.*Next: conv //p' rec.log)"
    expect_equal "its files" "$*" "$(echo two*.zst)"
}

test_short_lived_processes_keep_their_names_across_cuts() {
    need_sampling
    build split split.c
    rec -q -F 5000 --rotate 50ms --bundle none \
        sh -c 'seq 300 | xargs -I{} ./split 0; ./split 250'
    local file
    has_files 3 'data-*.zst'
    for file in data-*.zst; do
        convert --strict "$file"
        rpt --processes --format json tape.profile >processes.json
        expect_no_match processes.json 'unknown'
    done
}

test_keep_files_leaves_the_newest() {
    start_stages
    start_rec rec --pid "$target" --rotate 100ms --keep-files 2 --bundle none --session-dir tapes
    burn 300
    touch late
    burn 600
    stop_rec
    local files=(tapes/*)
    expect_equal files "${#files[@]}" 2
    convert --strict "${files[@]}"
    expect_mostly late
}

test_max_size_stops_a_plain_recording_in_good_order() {
    start_stages
    start_rec rec --pid "$target" --max-size 16K -F 4000
    expect_rec_status 0
    expect_match rec.log 'max-size'
    expect_between bytes "$(stat -c %s data.zst)" 6000 16384
    convert --strict data.zst
    expect_mostly early
}

test_max_size_makes_rotation_delete_the_oldest() {
    start_stages
    start_rec rec --pid "$target" --rotate 1h --max-size 8M --call-graph dwarf --stack-size 40K \
        --bundle none
    local first=(data-*.zst)
    wait_until test ! -e "${first[0]}"
    stop_rec
    expect_between bytes "$(cat data-*.zst | wc -c)" 4000000 8388608
    convert --strict data-*.zst
    expect_equal lost "$(info lost)" 0
}

test_a_flight_recorder_saves_the_last_moments_on_each_signal_and_at_the_stop() {
    start_stages
    start_rec rec --pid "$target" --keep-last 500ms
    burn 700
    has_files 1 '*.zst' && fail "a file was written unasked"
    kill -USR2 "$rec_pid"
    wait_until has_files 1 'data-*.zst'
    rm stages
    touch late
    burn 700
    kill -USR2 "$rec_pid"
    wait_until has_files 2 'data-*.zst'
    stop_rec

    local saved=(data-*.zst) second last
    convert --strict "${saved[0]}"
    expect_mostly early
    convert --strict "${saved[1]}"
    expect_mostly late
    second=$(info samples)
    expect_between samples "$second" 10 690
    expect_equal complete "$(info complete)" true
    convert --strict data.zst
    expect_mostly late
    last=$(info samples)
    # The last two overlap, unless the stop was slow.
    convert --strict "${saved[1]}" data.zst
    expect_between "samples of both" "$(info samples)" "$second" $((second + last))
    expect_equal complete "$(info complete)" true
}

test_append_adds_a_recording() {
    need_sampling
    build split split.c
    rec -q --append ./split 250
    convert data.zst
    local first
    first=$(info samples)
    rec -q --append ./split 250
    [ ! -e data.zst.old ] || fail "the tape was moved aside"
    convert --strict data.zst
    expect_between samples "$(info samples)" $((first + 150)) $((first * 3))
}

test_under_sudo_files_belong_to_the_user() {
    need_root
    need_sampling
    SUDO_UID=65534 SUDO_GID=65533 rec -q --session-dir plain true
    SUDO_UID=65534 SUDO_GID=65533 rec -q --session-dir dated --rotate 1h true
    expect_equal owners "$(stat -c %u:%g plain plain/* dated/* | sort -u)" 65534:65533
}

unit=$source_dir/record/ringtape.service.in

unit_setting() {
    sed -e ':a; /\\$/ { N; s/\\\n//; ba }' "$unit" | sed -n "s/^$1=//p"
}

test_systemd_accepts_the_unit() {
    need systemd-analyze
    sed "s|@REC@|$(command -v rec)|" "$unit" >ringtape.service
    expect_status 0 systemd-analyze verify --man=no ./ringtape.service
    expect_no_match err 'ringtape'
}

test_the_units_capabilities_alone_name_another_users_code_and_the_kernels() {
    need_root
    need_sampling
    local capabilities arguments
    capabilities=-all$(unit_setting AmbientCapabilities | sed 's/ *CAP_/,+/g')
    capabilities=${capabilities,,}
    expect_equal "the bounding set" "$(unit_setting CapabilityBoundingSet)" \
        "$(unit_setting AmbientCapabilities)"
    local as_service=(setpriv --reuid=65533 --regid=65533 --clear-groups --no-new-privs
        --bounding-set="$capabilities" --inh-caps="$capabilities" --ambient-caps="$capabilities")
    "${as_service[@]}" true || skip "root here lacks one of $capabilities"
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
        skip "this perf_event_paranoid asks for CAP_SYS_ADMIN"

    # A program that only its owner can reach, and one that lives in the kernel.
    mkdir -m 700 private
    build private/stages stages.c
    chown -R 65534 private
    start "${as_user[@]}" private/stages
    target=$started
    start "${as_user[@]}" dd if=/dev/urandom of=/dev/null bs=1M
    local in_kernel=$started
    read -r -a arguments <<<"$(unit_setting ExecStart | sed 's|%S/||; s| .RINGTAPE_OPTIONS||')"
    # Without the rate, the test would need many seconds.
    start_rec "${as_service[@]}" rec "${arguments[@]:1}" -F 999
    # On a busy host the bundle takes a while, and a stop would cut it short.
    wait_until service_tape_has_names "$in_kernel"
    stop_rec
}

# Converts without the capabilities, so that all names must come from the tape.
service_tape_has_names() {
    burn 300
    setpriv --reuid=65533 --regid=65533 --clear-groups \
        conv -q -o ringtape/profile ringtape/*.zst 2>conv.log &&
        rpt --symbols -n --top 1 --pid "$target" ringtape/profile 2>rpt.log | grep ' early$' &&
        rpt --symbols -n --pid "$1" ringtape/profile 2>rpt.log | grep -E 'chacha|random|copy_to'
}

test_own_files_outlive_those_that_an_earlier_run_dated_later() {
    local name
    need_sampling
    build steps steps.c
    rec -q --rotate 1h ./steps first:10
    name=$(echo data-*.zst)
    mv "$name" "${name%-*}-29990101T000000Z.zst"
    cp ./*2999*.zst "${name%-*}-29990101T000001Z.zst"
    rec -q --rotate 100ms --keep-files 3 ./steps second:600
    expect_equal "the files, and those of the earlier run" \
        "$(find . -name '*.zst' | wc -l) $(find . -name '*2999*' | wc -l)" '3 0'
}

test_a_tape_that_is_being_written_is_not_replaced() {
    need_sampling
    build steps steps.c
    start_rec rec ./steps wait:go first:100
    expect_status 1 rec true
    expect_match err 'another rec is still writing data.zst'
    touch go
    wait "$rec_pid"
    expect_between first "$(percent_of first -q data.zst)" 50 100
}

test_a_fault_in_a_set_of_files_is_blamed_on_the_file_that_has_it() {
    local files
    need_sampling
    build steps steps.c
    rec -q --rotate 100ms ./steps first:700
    mapfile -t files < <(LC_ALL=C && printf '%s\n' data-*.zst)
    conv --check "${files[@]:1}"
    expect_status 1 conv --check "${files[@]:0:2}" "${files[@]:3}"
    expect_match err "1 of its rotated files is missing, the first after ${files[1]}"
    conv -q -o data.profile "${files[@]:0:2}" "${files[@]:3}"
    expect_equal "its state" "$(report '"\(.info.complete) \(.info.warnings[0].kind)"' -q)" 'false missing_files'
    truncate -s -100 "${files[2]}"
    expect_status 1 conv --strict "${files[@]}"
    expect_match err "^conv: ${files[2]} is damaged"
}

run_tests "$@"
