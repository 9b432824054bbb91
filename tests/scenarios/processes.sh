#!/usr/bin/env bash
# Processes and threads whose right answer is known, on the real kernel.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

record() {
    need_sampling
    rec -q -F 4000 "${affordable_stacks[@]}" "$@" >printed
    conv -q
}

build_two_libraries() {
    build lives lives.c
    build liba.so burner_library.c -shared -fPIC -DNAME=in_aaa
    build libb.so burner_library.c -shared -fPIC -DNAME=in_bbb
}

expect_one_to_two() {
    expect_share "$1" "$(percent_of "$1")" 28 38
    expect_share "$2" "$(percent_of "$2")" 60 71
}

expect_one_address() {
    expect_equal "the number of addresses that the libraries had" "$(sort -u printed | wc -l)" 1
}

expect_split() {
    local pair
    for pair in sixty=60 thirty=30 ten=10; do
        expect_share "${pair%=*}" \
            "$(report ".rows[] | select(.symbol == \"${pair%=*}\").percent" --symbols)" \
            $((${pair#*=} - 3)) $((${pair#*=} + 3))
    done
    expect_equal "samples out" "$(report '[.rows[].samples] | add' --symbols --idle)" \
        "$(conv --dump | grep -c '^  SAMPLE ')"
}

test_a_60_30_10_split_is_reported_within_3_points() {
    need_sampling
    build split split.c
    rec -F 4999 -e cpu-clock:u ./split 1500
    conv
    expect_split
}

test_an_ordinary_user_gets_the_same_split() {
    need_user_sampling
    build split split.c
    "${as_user[@]}" rec -F 4999 -e cpu-clock:u ./split 1500
    conv
    expect_split
}

test_child_keeps_mappings_that_parent_replaces() {
    build_two_libraries
    record sh -c './lives fork-and-remap ./liba.so ./libb.so | cat'
    expect_one_address
    expect_one_to_two in_bbb in_aaa
}

test_two_libraries_at_one_address_are_told_apart_by_time() {
    build_two_libraries
    record ./lives swap-libraries ./liba.so ./libb.so
    expect_one_address
    expect_one_to_two in_aaa in_bbb
}

test_each_side_of_an_exec_has_its_own_names() {
    local through
    build aaa lives.c -no-pie -DNAME=in_aaa
    build bbb lives.c -no-pie -DNAME=in_bbb
    expect_equal "B's address" "$(nm bbb | grep in_bbb | cut -d' ' -f1)" \
        "$(nm aaa | grep in_aaa | cut -d' ' -f1)"
    for through in "" env "taskset $(taskset -p $$ | sed 's/.* //')"; do
        # shellcheck disable=SC2086 # a command with its arguments
        record ./aaa burn-and-exec 1 $through ./bbb burn-and-exec 2
        expect_one_to_two in_aaa in_bbb
        expect_equal "the processes" \
            "$(report '[.rows[] | select(.percent > 20) | .process] | join(" ")' --processes)" "bbb aaa"
        expect_equal "in_aaa in bbb" "$(percent_of in_aaa --comm bbb)" 0
    done
}

main_thread_has_exited() {
    grep -q '^State:.*zombie' "/proc/$1/status"
}

test_workers_are_named_when_the_main_thread_left_before_the_attach() {
    local method
    need_sampling
    build lives lives.c
    for method in auto inherit; do
        rm -f go
        start ./lives outlive-main-thread go
        wait_until main_thread_has_exited "$started"
        start_rec rec -F 4000 --method "$method" --pid "$started"
        touch go
        wait "$rec_pid"
        conv -q
        expect_between "own_code with $method" "$(percent_of own_code)" 85 100
        expect_equal "the process" "$(report '.rows[0].process' --processes)" lives
    done
}

test_workers_are_named_when_the_main_thread_leaves_after_the_attach() {
    build lives lives.c
    record ./lives outlive-main-thread .
    expect_between own_code "$(percent_of own_code)" 90 100
}

test_a_reused_pid_is_two_processes() {
    need_root
    build lives lives.c
    if ! unshare --pid --fork --mount-proc rec -q -F 4000 ./lives reuse-pid 2>rec.log; then
        ! grep -q -E '^clone3: (Function not implemented|Argument list too long)' rec.log ||
            skip "clone3 cannot choose a child's pid here"
        fail "$(cat rec.log)"
    fi
    conv -q
    expect_one_to_two first_owner second_owner
    expect_equal "the processes with pid 500" \
        "$(report '[.rows[] | select(.pid == 500) | .percent / 33.3 | round] | join(" ")' --processes)" "2 1"
}

test_a_process_has_its_full_name_and_its_threads_have_theirs() {
    build a-program-with-a-long-name lives.c
    record ./a-program-with-a-long-name name-threads worker-1 worker-2 supervisor
    expect_equal "the processes" "$(report '[.rows[].process] | join(" ")' --processes)" \
        a-program-with-a-long-name
    expect_equal "the threads" \
        "$(report '[.rows[] | select(.percent > 20) | .thread] | sort | join(" ")' --threads)" \
        "supervisor worker-1 worker-2"
}

test_odd_thread_names_keep_their_totals_on_one_valid_line() {
    local total view
    build lives lives.c
    record ./lives name-threads 'a b 12' 'x;y' $'new\nline' $'\e[31mred' $'half \xe2\x82' last
    total=$(report .info.samples)
    expect_equal "the busy threads" "$(report '[.rows[] | select(.percent > 10)] | length' --threads)" 6
    rpt --threads -n -q >table
    expect_equal "lines" "$(wc -l <table)" "$(report '.rows | length' --threads)"
    expect_equal "the table's total" "$(awk '{ n += $1 } END { print n }' table)" "$total"
    rpt --export folded >stacks
    expect_equal "the folded total" "$(awk '{ n += $NF } END { print n }' stacks)" "$total"
    expect_no_match stacks '^x;y'
    rpt --threads --format csv >values
    for view in table stacks values; do
        iconv -f UTF-8 -t UTF-8 "$view" >/dev/null
    done
    expect_no_match table $'\e'
}

test_a_system_wide_recording_drops_no_sample() {
    need_root
    build split split.c
    record --system-wide -- sh -c './split 250; sleep 0.2'
    expect_equal "samples out" "$(report '[.rows[].samples] | add' --processes --idle)" \
        "$(conv --dump | grep -c '^  SAMPLE ')"
    expect_share sixty "$(percent_of sixty --comm split)" 55 65
}

# shares PROFILE [FILTER...]: "program samples" for the programs of a build.
shares() {
    report '.rows | group_by(.process)[] | "\(.[0].process) \(map(.samples) | add)"' --processes "$@"
}

test_a_parallel_build_has_the_same_shares_as_a_command_and_system_wide() {
    local i pids
    need_root
    need make
    for i in $(seq 16); do
        cp "$workloads/lives.c" "part$i.c"
    done
    # One build, seen by both recorders at once.
    rec -q -F 2000 "${affordable_stacks[@]}" --system-wide -o system.zst -- \
        rec -q -F 1999 "${affordable_stacks[@]}" -o command.zst \
        make -s -j4 CFLAGS="-O2 -D_GNU_SOURCE -I$source_dir" part{1..16}.o
    conv -q command.zst
    conv -q system.zst
    pids=$(report '[.rows[].pid] | unique | join(",")' --processes command.profile)
    shares command.profile >as_command
    shares system.profile --pid "$pids" >filtered
    cat as_command filtered
    expect_between "cc1's samples" "$(awk '$1 == "cc1" { print $2 }' as_command)" 300 1e9
    expect_share "the largest difference, in standard errors" "$(awk '
        { n[FILENAME, $1] = $2; total[FILENAME] += $2; programs[$1] }
        END {
            a = total["as_command"]; b = total["filtered"]
            for (p in programs) {
                x = n["as_command", p]; y = n["filtered", p]; pooled = (x + y + 1) / (a + b + 2)
                z = (x / a - y / b) / sqrt(pooled * (1 - pooled) * (1 / a + 1 / b))
                if (z * z > worst * worst) worst = z
            }
            print worst + 0
        }' as_command filtered)" -4 4
}

run_tests "$@"
