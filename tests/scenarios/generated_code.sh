#!/bin/bash
# Names and stacks in generated code: perf maps, jitdumps, and the runtimes that write them.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/stacks.bash"

# generate FORMAT SCENE [REC_OPTION...]. The JIT file is gone before the conversion.
generate() {
    need_sampling
    [ -e generator ] || build generator generator.c
    rec -q -F 4000 "${@:3}" -- ./generator "$1" "$2" >written
    xargs rm <written
    convert_and_fold
    rpt --info >info
}

# record_runtime MODE COMMAND...: removes the JIT files that it leaves in /tmp.
record_runtime() {
    local mode=$1
    shift
    need_sampling
    # shellcheck disable=SC2016 # for the inner shell
    rec -q -F 2000 --call-graph "$mode" -- sh -c 'echo $$ >pid; exec "$@"' sh "$@"
    rm -f "/tmp/perf-$(cat pid).map" "/tmp/jit-$(cat pid).dump" jit-*.dump
    convert_and_fold
}

expect_turns_of_one_to_two() {
    expect_share first "$(percent_of first --image 'generator*jit*')" 28 39
    expect_share second "$(percent_of second --image 'generator*jit*')" 61 72
}

test_jitdump_tells_two_functions_at_one_address_apart_by_time() {
    generate dump turns
    expect_turns_of_one_to_two
    expect_stacks 99 'first;|second;' ';main;(take_turns;)?run;(first|second);'
    rpt --lines >lines
    expect_match lines 'script.js:11'
    expect_match lines 'script.js:22'
}

test_jitdump_stamps_may_be_the_tscs() {
    need_x86_64
    generate tsc turns
    expect_turns_of_one_to_two
}

test_perf_map_names_code_by_when_its_line_appeared() {
    generate map turns
    expect_share first "$(percent_of first)" 10 36
    expect_share second "$(percent_of second)" 45 70
    expect_equal "the image" "$(report '.rows[0].image' -l)" 'generator [jit]'
    expect_equal "samples of the first after one of the second" "$(rpt --export samples --format json |
        jq -s 'sort_by(.time_ns) | map(.symbol) | (rindex("first") > index("second"))')" false
}

test_moved_code_takes_its_name_along() {
    generate dump move
    expect_share mover "$(percent_of mover)" 42 55
}

test_name_survives_mprotect_and_growth() {
    local format
    for format in map dump; do
        generate "$format" protect
        expect_between survivor "$(percent_of survivor)" 90 100
    done
}

test_code_in_a_memfd_that_is_mapped_twice_is_named() {
    local format
    for format in map dump; do
        generate "$format" memfd
        expect_between mirrored "$(percent_of mirrored)" 85 100
    done
}

test_forked_child_keeps_the_names_as_of_the_fork() {
    generate map fork
    expect_between inherited "$(percent_of inherited)" 90 100
    generate dump fork
    expect_share inherited "$(percent_of inherited)" 42 55
    expect_share later "$(percent_of later)" 42 55
}

test_untidy_map_has_good_lines_read_and_bad_ones_counted() {
    generate map untidy
    expect_share "with prefix" "$(percent_of 'with prefix')" 27 39
    expect_share "with spaces in it" "$(percent_of 'with spaces in it')" 27 39
    expect_none 'cut sh'
    expect_match info '2 bad lines'
}

test_unwind_record_gives_the_caller_of_code_without_a_frame() {
    need_x86_64
    generate dump frame --call-graph dwarf
    expect_stacks 100 'ruled;' '^_start;.*;main;(describe_frame;)?run;ruled;'
}

test_runtime_in_a_container_is_found_by_its_inner_pid() {
    local format
    need_root
    unshare --pid --fork --mount true || skip "namespaces are not allowed"
    build generator generator.c -static
    for format in map dump; do
        rec -q -F 4000 -- unshare --pid --fork --mount sh -c \
            "mount -t tmpfs none /tmp && exec ./generator $format turns" >written
        expect_match written '-1\.'
        convert_and_fold
        expect_between second "$(percent_of second)" 55 100
    done
}

test_node_has_names_and_chains_from_both_of_its_flags() {
    local flag mode
    need node
    for flag in --perf-basic-prof --perf-prof; do
        for mode in fp dwarf; do
            record_runtime "$mode" node "$flag" --no-turbo-inlining "$workloads/chain.js" 0.4
            expect_stacks 99 ';inner;' ';outer;middle;inner;|(Builtins_Interpreter\w+;){2}inner;'
            expect_between "the share of inner" \
                "$(report '[.rows[] | select(.symbol == "inner") | .percent] | add' -l)" 40 100
        done
    done
    rpt --lines >lines
    expect_match lines 'chain\.js:4\b'
}

test_python_functions_appear_among_the_c_frames() {
    local python=$tools_dir/python/bin/python3 native='(?:(?!py::)[^;]+;)+'
    need "$python"
    record_runtime dwarf "$python" -X perf "$workloads/chain.py" 0.5
    expect_stacks 99.5 'py::inner:' '^_start;.*;py::outer:[^;]+;py::middle:[^;]+;py::inner:'
    fold_stacks --interpreter-frames
    expect_stacks 99.5 'py::inner:' \
        "^_start;${native}py::<module>:[^;]+;${native}py::outer:[^;]+;${native}py::middle:[^;]+;${native}py::inner:"
}

run_tests "$@"
