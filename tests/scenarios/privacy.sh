#!/bin/bash
# What a tape holds of a program's memory and arguments: by default, only what names its code.
. "$(dirname "$0")/rec.bash"
. "$(dirname "$0")/stacks.bash"

sample_bytes() {
    conv --dump "$1" | sed -n -E 's/^chunk samples .* bytes=([0-9]+) .* samples=([0-9]+).*/\1 \2/p' |
        awk '{ bytes += $1; samples += $2 } END { print bytes / samples }'
}

test_random_bytes_in_stack_registers_and_heap_do_not_reach_the_tape() {
    local mode content
    need_sampling
    build secretive secretive.c -fomit-frame-pointer
    for mode in auto fp dwarf; do
        for content in zeros random; do
            rec -q -F 2000 -e cpu-clock:u --call-graph $mode -o $content.zst ./secretive $content
        done
        if [ $mode = dwarf ]; then
            expect_between "bytes a sample, unmasked" "$(sample_bytes random.zst)" 1000 1e9
        else
            # One word of the three registers would add 8.
            expect_between "bytes a sample under $mode" "$(sample_bytes random.zst)" 1 \
                "$(jq -n "$(sample_bytes zeros.zst) + 1.5")"
        fi
    done
}

test_only_unmasked_stacks_are_announced() {
    need_sampling
    expect_status 0 rec true
    expect_no_match err unmasked
    expect_status 0 rec --call-graph dwarf true
    expect_match err 'unmasked stack memory'
}

test_masking_a_dwarf_tape_afterwards_changes_next_to_no_stack() {
    local tape
    need_sampling
    need /usr/bin/python3
    rec -q -F 3000 --call-graph dwarf -o raw.zst /usr/bin/python3 "$workloads/busy.py" 1
    "$build_dir/tests/mask-tape" raw.zst masked.zst
    for tape in raw masked; do
        conv -q -o $tape.profile $tape.zst
        rpt -q --export samples --format json $tape.profile | jq -c '[.time_ns, .stack]' | sort >$tape
    done
    comm -13 raw masked >changed
    expect_between "changed stacks of $(wc -l <raw)" "$(wc -l <changed)" 0 $(($(wc -l <raw) / 1000))
    expect_equal "those that were not just cut" "$(grep -c -v -F '[truncated]' changed || true)" 0
}

test_an_ordinary_user_gets_whole_stacks_of_a_running_python() {
    need_user_sampling
    need /usr/bin/python3
    cp "$workloads/busy.py" .
    start "${as_user[@]}" /usr/bin/python3 busy.py 30
    wait_until grep -q python "/proc/$started/comm"
    "${as_user[@]}" rec -q --duration 1s --pid "$started"
    convert_and_fold
    expect_stacks 99 '' '^_start;'
}

test_rotated_and_saved_files_have_whole_masked_stacks() {
    local option file
    need_sampling
    build secretive secretive.c -fomit-frame-pointer
    for option in '--rotate 150ms' '--keep-last 1s'; do
        rm -f ./*.zst
        # shellcheck disable=SC2086 # an option and its value
        rec -q -F 2000 $option ./secretive random
        file=$(printf '%s\n' ./*.zst | head -n 2 | tail -n 1)
        expect_between "bytes a sample, of 4,096 random ones" "$(sample_bytes "$file")" 1 20
        conv -q -o data.profile "$file"
        fold_stacks
        expect_stacks 99 'hold;' '^_start;.*;main;hold;'
    done
}

test_vector_and_plain_masks_agree_on_arm64() {
    need aarch64-linux-gnu-gcc qemu-aarch64
    CC=aarch64-linux-gnu-gcc build compare compare_masks.c -static "$source_dir"/record/mask/{stack_mask,code_ranges}.c
    qemu-aarch64 ./compare
}

test_arguments_stay_off_the_tape_unless_they_are_asked_for() {
    need_sampling
    need /usr/bin/python3
    cp "$workloads/busy.py" .
    start /usr/bin/python3 -u busy.py 30 --password=hush1 hush2
    wait_until grep -q python "/proc/$started/comm"
    rec -q --duration 200ms --pid "$started"
    rec -q --append sh -c '/usr/bin/python3 busy.py 0.1 hush3; true' hush4
    zstd -q -d -c data.zst >unpacked
    expect_no_match unpacked hush
    conv -q
    report '.rows[].command' --processes >commands
    expect_match commands '^python3 busy.py$'
    rec -q --arguments --duration 200ms --pid "$started"
    report '.rows[].command' -q --processes data.zst >commands
    expect_match commands 'hush1 hush2$'
}

test_a_title_that_a_process_wrote_over_its_arguments_stays_off_the_tape() {
    need_sampling
    need perl
    # shellcheck disable=SC2016 # for Perl
    start perl -e '$0 = "server: worker of hush"; open my $f, ">", "/proc/self/comm"; syswrite $f, "perl";
        open $f, ">", "ready"; 1 while 1'
    wait_until test -e ready
    rec -q --duration 200ms --pid "$started"
    zstd -q -d -c data.zst >unpacked
    expect_no_match unpacked hush
    expect_equal "the process" "$(report '.rows[0].process' -q --processes data.zst)" perl
}

run_tests "$@"
