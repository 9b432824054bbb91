#!/bin/bash
# rpt on real recordings, and in pipes, files and terminals.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

# profile_of NAME COMMAND...: makes NAME.profile.
profile_of() {
    local name=$1
    shift
    need_sampling
    rec -q -o "$name.zst" "$@"
    conv -q "$name.zst"
}

split_profile() {
    build split split.c
    profile_of data -F 4000 ./split 250
}

test_symbols_have_four_columns_and_add_up_to_all_samples() {
    split_profile
    rpt --symbols >table
    expect_match table '^samples +percent +image +symbol$'
    expect_match table '^ *[0-9]+ +[0-9]+\.[0-9]{2} +split +sixty$'
    expect_equal "the sum of the rows" "$(rpt -l -n | awk '{ sum += $1 } END { print sum }')" \
        "$(report .info.samples)"
    expect_equal "the sum in CSV" \
        "$(rpt -l -n --format csv | awk -F, '{ sum += $1 } END { print sum }')" \
        "$(report .info.samples)"
}

test_profiles_can_come_through_pipes() {
    split_profile
    rpt --export samples -n data.profile data.profile >expected
    # shellcheck disable=SC2002 # a redirection would be a file
    cat data.profile | rpt --export samples -n --time 0, - <(cat data.profile) >actual
    cmp expected actual
}

test_a_closed_pipe_ends_quietly() {
    split_profile
    # The reader has gone before rpt writes.
    exec 3> >(true)
    wait $!
    rpt --symbols -q 2>err >&3
    expect_no_match err 'pipe|write'
}

test_a_write_that_fails_leaves_the_old_report() {
    split_profile
    echo old >samples.csv
    expect_status 1 bash -c 'ulimit -f 4 && exec rpt --export samples -o samples.csv'
    expect_match err 'cannot write samples.csv: File too large'
    expect_equal "the old report" "$(cat samples.csv)" old
    expect_equal "what is left" "$(find . -name '*samples*' -o -name '.ringtape*')" ./samples.csv
    expect_status 1 rpt -o /dev/full
    expect_match err 'No space left'
}

test_colour_is_for_terminals_and_obeys_no_color() {
    need script
    split_profile
    TERM=xterm NO_COLOR='' script -qec 'rpt -l' /dev/null >coloured
    expect_match coloured $'\033\\[31m'
    TERM=xterm NO_COLOR=1 script -qec 'rpt -l' /dev/null >plain
    rpt -l >>plain
    expect_no_match plain $'\033'
}

test_the_hot_line_is_annotated_after_its_source_has_moved() {
    mkdir old
    cp "$workloads/hot_line.c" old
    workloads=$PWD/old build hot_line hot_line.c
    profile_of data -F 4000 ./hot_line
    mv old new
    rpt --annotate spin >missing
    expect_match missing 'Cannot find the source file .*/old/hot_line.c'

    local hottest='[.rows[] | select(.kind == "source")] | max_by(.samples) | .text'
    report "$hottest" --annotate spin --source-map "$PWD/old=new" >line
    expect_match line 'the hot line'
    rpt --annotate spin --source-dir new >fresh
    expect_no_match fresh 'may not be'

    echo '/* changed */' >>new/hot_line.c
    touch -d '+1 minute' new/hot_line.c
    rpt --annotate spin --source-dir new >stale
    expect_match stale 'new/hot_line.c may not be the source that was compiled'
}

test_instructions_are_where_objdump_has_them() {
    need objdump
    grep -q 'define HAVE_CAPSTONE' "$build_dir/config.h" || skip "this build has no capstone"
    split_profile
    rpt --annotate sixty --assembly --format json >listing
    jq -r '.rows[] | select(.kind == "instruction") | .address[2:]' listing >ours
    objdump --disassemble=sixty --no-show-raw-insn split |
        sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p' >theirs
    cmp ours theirs
    expect_equal "the samples of its instructions" \
        "$(jq '[.rows[] | select(.kind == "instruction") | .samples] | add' listing)" \
        "$(report '.rows[] | select(.symbol == "sixty") | .samples' -l)"
}

test_the_limit_passes_another_build_and_fails_a_slower_run() {
    build old split.c -O1
    build new split.c
    profile_of old -F 4000 -e cpu-clock:u ./old 500
    profile_of same -F 4000 -e cpu-clock:u ./new 500
    profile_of slower -F 4000 -e cpu-clock:u ./new 1000
    expect_status 0 rpt --diff old.profile --fail-above 40 same.profile
    expect_status 3 rpt --diff old.profile --fail-above 40 slower.profile
    expect_match out ' grew +new +sixty$'
}

run_tests "$@"
