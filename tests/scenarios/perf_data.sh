#!/bin/bash
# conv reads what perf wrote, and finds in it what perf report finds.
. "$(dirname "$0")/lib.bash"

set_up() {
    need perf
    need_sampling
    # perf keeps its cache of binaries in the home folder.
    export HOME=$PWD
    build program split.c
    # Without this, perf 6.1 asks for kernel chains, which newer kernels refuse to a user.
    chains=()
    [ "$(id -u)" = 0 ] || chains=(--user-callchains)
}

perf_record() {
    perf record -q -e cpu-clock -F 5000 "${chains[@]}" "$@"
}

perf_samples() {
    perf report -i "$1" --stats 2>/dev/null | awk '$1 == "SAMPLE" { print $3; exit }'
}

# Sums lines of "SAMPLES<tab>KEY". The kernel is one image, with its modules and BPF programs.
sum_by_key() {
    awk -F '\t' 'NF { sum[$2 ~ /^(\[|bpf_)/ && $2 !~ /^\[vdso/ ? "kernel" : $2] += $1 }
        END { for (key in sum) print key, sum[key] }' | sort
}

# perf_counts KEYS FILE
perf_counts() {
    perf report -i "$2" --stdio -q --no-children -g none -t $'\t' -F "sample,$1" 2>/dev/null |
        sed -E 's/ *\t */\t/g; s/^ +//; s/ +$//; s/\t\[.\] / /' | sum_by_key
}

# Functions are compared in the program only: elsewhere each tool has its own rules for aliases,
# and for code without a symbol.
expect_the_same_as_perf() {
    local own_functions='^program (sixty|thirty|ten) '
    conv --strict -o perf.profile "$1"
    expect_between samples "$(report .info.samples perf.profile)" 500 1000000
    report '.rows[] | "\(.samples)\t\(.image)"' perf.profile | sum_by_key >images
    report '.rows[] | "\(.samples)\t\(.image) \(.symbol)"' --symbols perf.profile | sum_by_key >functions
    diff <(perf_counts dso "$1") images
    diff <(perf_counts dso,sym "$1" | grep -E "$own_functions") <(grep -E "$own_functions" functions)
    expect_match functions '^program sixty '
}

test_public_recordings_give_the_counts_of_their_manifest() {
    local folder=$shared_data/perf-data file samples checked=0
    [ -e "$folder/MANIFEST.tsv" ] || skip "the public recordings are not here"
    while IFS=$'\t' read -r file samples _; do
        conv -q -o public.profile "$folder/$file" 2>/dev/null
        expect_equal "$file" "$(report .info.samples public.profile 2>/dev/null)" "$samples"
        checked=$((checked + 1))
    done < <(tail -n +2 "$folder/MANIFEST.tsv")
    expect_between files "$checked" 1 1000
}

test_a_file_with_child_processes_equals_perf_report() {
    set_up
    perf_record -g sh -c './program 250 & env ./program 250; wait'
    expect_the_same_as_perf perf.data
    rpt --info >info
    expect_match info 'perf [0-9]'
    expect_match info "^Target +sh -c './program"
}

test_a_compressed_file_equals_perf_report() {
    set_up
    perf_record -z ./program 250
    expect_the_same_as_perf perf.data
}

test_a_pipe_equals_perf_report() {
    set_up
    perf_record -o - ./program 250 | tee piped.data | conv -
    expect_the_same_as_perf piped.data
    expect_equal "samples from the pipe" "$(report .info.samples data.profile)" "$(perf_samples piped.data)"
}

test_a_process_that_was_already_running_equals_perf_report() {
    set_up
    start ./program 600000
    wait_until grep -q libc "/proc/$started/maps"
    perf_record -p "$started" ./program 500
    expect_the_same_as_perf perf.data
    expect_equal process "$(report '.rows[0].process' --processes perf.profile)" program
}

test_samples_without_times_follow_the_order_of_the_file() {
    set_up
    perf_record --per-thread --no-timestamp env ./program 250
    expect_the_same_as_perf perf.data
}

test_each_event_keeps_its_own_samples() {
    set_up
    perf_record -e page-faults/period=1/u ./program 250
    conv perf.data
    perf report --stats 2>/dev/null |
        awk '/ stats:$/ { event = $1 } $1 == "SAMPLE" && event != "Aggregated" { print event, $3 }' >expected
    expect_equal events "$(wc -l <expected)" 2
    diff expected <(report '.info.events[] | "\(.name) \(.samples)"')
}

test_copied_stacks_are_unwound_without_frame_pointers() {
    set_up
    build program split.c -fomit-frame-pointer
    perf_record -F 1000 -z --call-graph dwarf ./program 250
    conv perf.data
    rpt --export folded >stacks
    expect_match stacks '^program;_start;.*;main;sixty[; ]'
}

test_a_rebuilt_program_is_named_from_perfs_cache_or_not_at_all() {
    set_up
    perf_record ./program 250
    # The cache holds a hard link, so the file is replaced and not overwritten.
    rm program
    build program split.c -O1 -Dsixty=renamed
    conv perf.data
    expect_share "named from the cache" "$(percent_of sixty --image program)" 50 70
    rm -r .debug
    conv perf.data
    rpt --symbols >symbols
    expect_no_match symbols 'sixty|renamed|thirty'
}

test_a_cut_file_gives_its_whole_samples() {
    set_up
    # On one CPU, the mappings come before the samples.
    perf_record taskset -c "$(taskset -c -p $$ | sed 's/.*[ ,-]//')" ./program 250
    head -c "$(($(stat -c %s perf.data) / 2))" perf.data >cut.data
    expect_status 1 conv --strict cut.data
    conv cut.data
    expect_between samples "$(report .info.samples)" 100 "$(($(perf_samples perf.data) - 1))"
    expect_equal complete "$(report .info.complete)" false
    expect_match <(rpt --info 2>&1) 'mappings may lie behind the cut'
    conv -q perf.data
    rpt --info perf.profile >whole 2>&1
    expect_no_match whole 'behind the cut'
    rm perf.profile
    expect_equal "the hottest function" "$(report '.rows[0].symbol' --symbols)" sixty
}

has_grown() {
    [ "$(stat -c %s perf.data 2>/dev/null || echo 0)" -gt 200000 ]
}

test_the_file_of_a_perf_that_was_killed_converts() {
    set_up
    start perf record -q -e cpu-clock -F 5000 "${chains[@]}" -g -m 8 ./program 600000
    wait_until has_grown
    kill -KILL -- "-$started"
    wait "$started" || true
    conv perf.data
    expect_equal unfinished "$(report .info.unfinished)" true
    expect_match <(report .info.event) '^cpu-clock'
    expect_equal "the hottest function" "$(report '.rows[0].symbol' --symbols)" sixty
}

# record_the_kernel OPTION...: leaves in cut.data a recording of a process that reads zeros.
record_the_kernel() {
    need_root
    grep -q '^f.* _text$' /proc/kallsyms || skip "the kernel's addresses are hidden"
    start dd if=/dev/zero of=/dev/null bs=1M
    wait_until grep -q libc "/proc/$started/maps"
    perf_record "$@" -p "$started" sleep 0.3 || skip "perf cannot record with: $*"
    # The header has the records' offset and size, and perf describes the host behind them.
    head -c "$(od -A n -t u8 -j 40 -N 16 perf.data | awk '{ print $1 + $2 }')" perf.data >cut.data
}

hottest_in_the_kernel() {
    conv -q "$1" 2>/dev/null
    report '.rows[0].symbol' --symbols --image '[kernel]' "${1%.data}.profile"
}

test_a_cut_file_gets_kernel_names_only_while_a_process_proves_the_boot() {
    set_up
    [ "$(cat /proc/sys/kernel/randomize_va_space)" != 0 ] || skip "addresses are not random"
    record_the_kernel
    hottest_in_the_kernel perf.data >whole
    expect_no_match whole '^\['
    diff whole <(hottest_in_the_kernel cut.data)
    kill "$started"
    wait "$started" || true
    expect_match <(hottest_in_the_kernel cut.data) '^\[kernel'
    expect_match <(rpt cut.profile) 'which kernel ran'
}

test_a_cut_file_gets_kernel_names_by_the_build_id_in_its_mappings() {
    set_up
    record_the_kernel --buildid-mmap
    kill "$started"
    wait "$started" || true
    hottest_in_the_kernel cut.data >hottest
    expect_match hottest '^[a-z_]'
}

run_tests "$@"
