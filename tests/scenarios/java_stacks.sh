#!/bin/bash
# Stacks of JVMs that were started with no special flag, and that rec attaches to.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/runtimes.bash"
. "$(dirname "$0")/java.bash"

plain_scenes=(calls natives exceptions indirect)

use_jdk_for_stacks() {
    need_x86_64
    need_agent
    use_jdk "$1"
}

# record_main TICKS REC_OPTION...: for that much CPU time of the main thread, whose stacks it folds.
record_main() {
    local ticks=$1
    shift
    main=$(main_thread)
    start_rec rec -F 2000 --jvm --pid "$jvm" "$@"
    let_run "$jvm/task/$main" "$ticks"
    stop_rec
    expect_undisturbed_jvm
    conv -q
    rpt -q --tid "$main" --export folded >stacks
}

# expect_known_paths LEAST_PERCENT: of exact stacks. None may be wrong.
expect_known_paths() {
    local samples exact wrong
    read -r samples exact wrong < <(awk -f "$source_dir/tests/scenarios/java_paths.awk" \
        "$workloads/paths.calls" stacks 2>inexact)
    grep '^wrong' inexact || sort -k 2 -n -r inexact | cut -c -200 | awk 'NR <= 3'
    expect_between "the samples" "$samples" 100 1e12
    expect_equal "the number of wrong stacks" "$wrong" 0
    expect_between "the exact share" "$exact" "$1" 100
}

check_known_paths() {
    use_jdk_for_stacks "$1"
    start_java "${java[@]}" "${@:2}" Paths "${plain_scenes[@]}"
    record_main 80
    expect_known_paths 99
    expect_match stacks ';JavaMain;.*;Paths\.main;Paths\.calls;Paths\.descend;Paths\.climb;Paths\.descend'
    expect_match stacks ';Paths\.measure;java\.io\.File\.length;.*;Java_java_io_UnixFileSystem_getLength'
    expect_match stacks ';Paths\.pass;Paths\.fail;.*;JVM_FillInStackTrace'
}

test_jdk_8_gives_exact_stacks() {
    check_known_paths 8
}

test_jdk_11_gives_exact_stacks() {
    check_known_paths 11
}

test_jdk_17_gives_exact_stacks() {
    check_known_paths 17
}

test_jdk_21_gives_exact_stacks() {
    check_known_paths 21
}

test_jdk_25_gives_exact_stacks() {
    check_known_paths 25
}

# Their interpreted frames differ most.
test_interpreted_methods_give_exact_stacks() {
    check_known_paths 8 -Xint
    check_known_paths 25 -Xint
}

# Their code caches are swept in different ways.
test_no_stack_is_wrong_while_code_is_deoptimised_and_classes_are_unloaded() {
    local release
    for release in 8 25; do
        use_jdk_for_stacks "$release"
        start_java "${java[@]}" Paths unloading deoptimising
        record_main 80
        expect_known_paths 80
        expect_match stacks ';Paths\.useEven;Paths[$]Even\.applyAsLong'
        expect_match stacks ';Paths\.useOdds;Paths[$]Odds\.applyAsLong'
        expect_match stacks ';Paths[$]Optimist\.run;Paths[$]Optimist\.outer;Paths[$]Optimist\.inner;Paths\.betray;Paths\.spin'
    done
}

test_warm_javac_has_whole_stacks_and_the_compilers_keep_theirs() {
    slow_test
    use_jdk_for_stacks 17
    start_java "${java[@]}" Javac 3 -d . "$workloads/Chain.java"
    record_main 50
    expect_between "the whole stacks with names" "$(awk '{ all += $NF }
        /;JavaMain;.*;Javac\.main[; ]/ && !/;Interpreter[; ]|generated code/ { whole += $NF }
        END { print 100 * whole / all }' stacks)" 95 100
    rpt -q --export folded >stacks
    expect_match stacks ';thread_native_entry;.*;CompileBroker::compiler_thread_loop;.*Compil'
}

# JDK 8 is too slow at making jmethodIDs for so many methods, and the agent goes another way.
test_jdk_8_with_many_methods_names_interpreted_frames() {
    use_jdk_for_stacks 8
    start_java "${java[@]}" -Xint Paths crowd unloading
    record_main 30
    expect_known_paths 99
    expect_match stacks ';Paths\.useOdds;Paths[$]Odds\.applyAsLong;Paths[$]Odds\.work'
}

# line_of TEXT: in Paths.java.
line_of() {
    grep -n -F -e "$1" "$workloads/Paths.java" | cut -d : -f 1
}

test_interpreted_method_has_lines_and_annotated_source() {
    use_jdk_for_stacks 17
    start_java "${java[@]}" -Xint Paths exceptions
    record_main 30
    expect_equal "the hottest line" "$(report '.rows[0] | "\(.file):\(.line)"' -q --lines --image '*jit*')" \
        "Paths.java:$(line_of '(value >>> 7)')"
    rpt -q --annotate Paths.spin --source-dir "$workloads" >listing
    expect_match listing '^ *[0-9.]+%? .*value >>> 7'
}

test_method_is_one_row_in_all_tiers() {
    use_jdk_for_stacks 17
    start_java "${java[@]}" -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Paths*::*' Paths unloading
    record_main 50
    # Each new class starts in the interpreter, and is compiled to another address.
    expect_equal "its rows" "$(report '[.rows[] | select(.symbol | test("Odds.work"))] | length' -q --symbols)" 1
    rpt -q --annotate Paths\$Odds.work --source-dir "$workloads" >listing
    expect_equal "its listings" "$(grep -c 'Odds.work in ' listing)" 1
}

test_waits_have_java_frames() {
    need_bpf
    use_jdk_for_stacks 21
    start_java "${java[@]}" Paths waiting calls
    record_main 5 --off-cpu
    rpt -q --tid "$main" --event off-cpu --export folded >stacks
    expect_match stacks ';JavaMain;.*;Paths\.main;Paths\.waiting;Paths\.nap;java\.lang\.Thread\.sleep;.*JVM_Sleep'
    expect_known_paths 95
}

test_each_rotated_file_has_its_own_names() {
    local tape
    use_jdk_for_stacks 11
    start_java "${java[@]}" Paths "${plain_scenes[@]}"
    main=$(main_thread)
    start_rec rec -F 2000 --jvm --pid "$jvm" --rotate 1h
    let_run "$jvm/task/$main" 30
    kill -USR2 "$rec_pid"
    wait_until has_files 2 'data-*.zst'
    let_run "$jvm/task/$main" 30
    stop_rec
    for tape in data-*.zst; do
        conv -q -o one.profile "$tape"
        rpt -q --tid "$main" --export folded one.profile >stacks
        expect_known_paths 97
    done
}

run_tests "$@"
