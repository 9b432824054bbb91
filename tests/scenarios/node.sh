#!/bin/bash
# Node.js under --runtimes.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/stacks.bash"

# The files that are left of the runtime whose pid is in "pid".
left_files() {
    local pid
    pid=$(cat pid)
    compgen -G "/tmp/perf-$pid.map" || true
    find . -name 'jit-*.dump' -o -name 'isolate-*.log'
}

# shellcheck disable=SC2016 # for the inner shell
with_pid=(sh -c 'echo $$ >pid; exec "$@"' sh)

test_command_needs_no_flag_and_leaves_no_file() {
    need_sampling
    need node
    rec -q --runtimes -F 4000 "${with_pid[@]}" node --no-turbo-inlining "$workloads/chain.js" 0.6
    expect_equal "what is left" "$(left_files)" ""
    convert_and_fold
    expect_stacks 99 ';inner;' '^_start;.*;outer;middle;inner;'
    expect_equal "the rows of inner, which ran in three tiers" \
        "$(report '[.rows[] | select(.symbol | test("inner"))] | length' -l --top all)" 1
    rpt --lines >lines
    expect_match lines 'chain\.js:4\b'
}

test_real_program_has_whole_stacks_with_names() {
    local compiler=$source_dir/tests/page/node_modules/typescript/bin/tsc
    need_sampling
    need node "$compiler"
    rec -q --runtimes node "$compiler" -p "$source_dir/tests/page" >/dev/null || true
    convert_and_fold
    expect_stacks 97 . '^(?!.*\[(?:truncated|unnamed|unknown|ambiguous))'
    expect_stacks 97 ';checkSourceFile;' ';executeCommandLine;.*;checkSourceFile;'
}

test_users_own_options_are_kept() {
    need_sampling
    need node
    NODE_OPTIONS=--stack-trace-limit=77 rec -q --runtimes node -p Error.stackTraceLimit >out
    expect_match out '^77$'
    NODE_OPTIONS=--perf-basic-prof rec -q --runtimes "${with_pid[@]}" node -p process.env.NODE_OPTIONS >out
    at_exit rm -f "/tmp/perf-$(cat pid).map"
    expect_match out '^--perf-basic-prof$'
    [ -e "/tmp/perf-$(cat pid).map" ] || fail "the map that the user asked for is gone"
    rec -q --runtimes "${with_pid[@]}" node --perf-prof -e 0
    at_exit rm -f "/tmp/perf-$(cat pid).map"
    [ -e "jit-$(cat pid).dump" ] || fail "the jitdump that the user asked for is gone"
}

test_files_of_children_and_workers_are_removed_too_and_no_others() {
    need_sampling
    need node
    mkdir elsewhere
    touch jit-1.dump
    rec -q --runtimes node -e '
        const { execFileSync } = require("child_process");
        const pid = execFileSync("node", ["-p", "process.pid"], { cwd: "elsewhere" });
        require("fs").writeFileSync("pid", pid.toString());
        new (require("worker_threads").Worker)("0", { eval: true });'
    expect_equal "what is left" "$(left_files)" ./jit-1.dump
}

test_folder_that_cannot_be_written_still_gives_names() {
    need_root
    need_user_sampling
    need node
    mkdir -m 755 closed
    cp "$workloads/chain.js" closed
    (cd closed && "${as_user[@]}" rec -q --runtimes -o ../data.zst node --no-turbo-inlining chain.js 0.4)
    convert_and_fold
    expect_stacks 95 ';inner;' ';outer;middle;inner;'
}

test_running_process_without_flags_is_told_how_to_start() {
    local option
    need_sampling
    need node
    start node "$workloads/chain.js" 60
    for option in --runtimes --callgraph; do
        rec "$option" --pid "$started" --duration 0.3s 2>err
        expect_equal "the lines about it" "$(grep -c Node.js err)" 1
        expect_match err "is Node.js, and names none of its JavaScript functions. Start it with NODE_OPTIONS='--perf-basic-prof"
    done
    rec node -e 0 2>err
    expect_match err 'is Node.js; add --runtimes'
}

run_tests "$@"
