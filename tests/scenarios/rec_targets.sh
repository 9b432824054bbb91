#!/bin/bash
# Commands, processes, cgroups and the whole system, on hosts of several kinds.
. "$(dirname "$0")/rec.bash"

methods() {
    [ "$(id -u)" != 0 ] || echo cpu
    echo inherit
}

test_a_commands_status_is_passed_on() {
    need_sampling
    expect_status 7 rec sh -c 'exit 7'
    expect_match err '^rec: recording'
    tail -n 1 err >last
    expect_match last 'samples?, 0 lost, .*B\. Next: conv data.zst$'
    # shellcheck disable=SC2016 # for the inner shell
    expect_status 137 rec sh -c 'kill -KILL $$'
    expect_status 3 env --ignore-signal=CHLD rec sh -c 'exit 3'
}

test_a_command_that_cannot_start_leaves_files_alone() {
    need_sampling
    echo precious >data.zst
    expect_status 127 rec no-such-program
    expect_match err 'cannot run no-such-program: No such file'
    expect_status 126 rec ./data.zst
    expect_status 1 rec -o missing/tape touch ran
    expect_equal "the files" "$(echo *)" "data.zst err out"
    expect_equal "the old tape" "$(cat data.zst)" precious
}

test_a_command_inherits_nothing_from_rec() {
    need_sampling
    local look='ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -a; nice; cat'
    ulimit -S -n 256
    echo input | bash -c "$look" >bare
    echo input | rec -q bash -c "$look" >recorded
    diff bare recorded
}

test_a_commands_output_stays_out_of_a_piped_tape() {
    need_sampling
    rec -o - echo hello 2>err | conv -q -
    expect_match err '^hello$'
    expect_equal complete "$(report .info.complete)" true
}

test_closed_standard_streams_do_not_end_up_in_the_tape() {
    need_sampling
    rec true <&- >&- 2>&-
    conv -q --strict
}

test_a_command_is_sampled_from_its_exec() {
    need_sampling
    for method in $(methods); do
        rec -q --method "$method" -e page-faults --period 1 true
        conv -q
        expect_equal processes "$(report '[.rows[].process] | join(" ")' --processes)" true
        expect_equal "samples without a mapping" "$(report '.info.unnamed_by.no_mapping // 0')" 0
    done
}

test_several_pids_with_their_descendants_count_once_each() {
    need_sampling
    build steps steps.c
    for method in $(methods); do
        rm -f go ready
        start sh -c './steps touch:ready wait:go first:200; ./steps second:200; true'
        local parent=$started
        start ./steps wait:go first:200
        wait_until test -e ready
        start_rec rec --method "$method" --pid "$parent" "$started" "$(pgrep -P "$parent")" "$parent"
        ./steps second:100
        touch go
        await_rec
        conv -q
        expect_burnt first 400
        expect_burnt second 200
    done
}

test_more_pids_than_the_descriptor_limit_can_be_recorded() {
    need_root
    local pids=()
    for _ in $(seq 120); do
        start sleep 600
        pids+=("$started")
    done
    expect_status 0 prlimit --nofile=100: rec --bundle none --pid "${pids[@]}" true
    expect_match err 'limit on descriptors is raised to'
}

test_cpu_time_has_children_that_exited_and_nothing_from_before() {
    need_sampling
    build steps steps.c
    for method in $(methods); do
        rm -f go ready finished
        start sh -c './steps first:300; ./steps touch:ready wait:go
            for i in 1 2 3 4 5 6; do ./steps second:100; done; ./steps touch:finished wait:never'
        wait_until test -e ready
        start_rec rec --method "$method" --pid "$started"
        touch go
        wait_until test -e finished
        stop_rec
        conv -q
        expect_share "milliseconds charged" "$(report '.info.charged_ns / 1e6')" 540 700
    done
}

test_workers_are_named_after_the_main_thread_has_exited() {
    need_sampling
    build steps steps.c
    for method in $(methods); do
        rm -f go leave
        start ./steps leave: wait:go first:200
        local before=$started
        start ./steps wait:leave leave: wait:go second:200
        local after=$started
        wait_until is_in_state "$before" Z
        start_rec rec --method "$method" --pid "$before,$after"
        touch leave
        wait_until is_in_state "$after" Z
        touch go
        await_rec
        conv -q
        expect_burnt first 200
        expect_burnt second 200
    done
}

test_names_come_by_build_id_without_a_bundle() {
    need_sampling
    build steps steps.c
    start ./steps touch:ready wait:go first:200
    wait_until test -e ready
    start_rec rec --bundle none --pid "$started"
    wait_until tape_has 1 "build_id: $(readelf -n steps | sed -n 's/.*Build ID: //p')"
    touch go
    await_rec
    conv -q
    expect_burnt first 200
}

test_a_later_process_has_its_arguments_on_the_tape() {
    need_sampling
    build steps steps.c
    # shellcheck disable=SC2016 # for the inner shell
    start_rec rec --arguments sh -c './steps first:50 wait:"go $((6 * 7))"; true'
    wait_until tape_has 1 'arguments: .*wait:go 42'
    touch "go 42"
    await_rec
}

test_duration_stops_rec_and_a_command_beside_a_target_only_times_it() {
    need_sampling
    start sleep 600
    expect_status 0 rec --duration 100ms --pid "$started"
    expect_match err 'warning: no samples: .*--off-cpu'
    expect_status 0 rec --duration 100ms sleep 600
    build steps steps.c
    expect_status 0 rec --pid "$started" ./steps first:100
    expect_match err ' 0 samples'
    kill -0 "$started"
}

# Prints the milliseconds that all CPUs have spent: idle, and in all.
cpu_ms() {
    awk '$1 == "cpu" { print ($5 + $6) * 10, ($2 + $3 + $4 + $5 + $6 + $7 + $8 + $9) * 10 }' /proc/stat
}

test_idle_cpus_give_no_samples_when_the_target_is_a_process() {
    need_root
    local idle_before all_before idle all
    read -r idle_before all_before < <(cpu_ms)
    rec -q --method cpu --bundle none sleep 1 2>/dev/null
    read -r idle all < <(cpu_ms)
    idle=$((idle - idle_before)) all=$((all - all_before))
    [ "$idle" -gt 500 ] || skip "it needs an idle CPU"
    expect_between "samples that rec read and dropped" \
        "$(conv --dump | awk '$1 == "samples_filtered:" { n = $2 } END { print n + 0 }')" \
        0 $((all - idle * 3 / 4))
}

test_rec_suggests_a_cgroup_when_it_drops_most_of_what_it_reads() {
    need_root
    build steps steps.c
    start sleep 600
    local options=(-e page-faults --period 1 --call-graph none --ring-size 8M --pid "$started")
    expect_status 0 rec "${options[@]}" --method cpu ./steps faults:20000
    expect_match err '100% of the samples read were of other processes.* --cgroup'
    expect_status 0 rec "${options[@]}" --method inherit ./steps faults:20000
    expect_no_match err cgroup
}

test_system_wide_has_processes_from_before_and_after_the_start() {
    need_root
    build steps steps.c
    start ./steps touch:ready wait:go first:200 touch:finished wait:never
    local early=$started
    wait_until test -e ready
    start_rec rec "${affordable_stacks[@]}" --system-wide
    touch go
    start ./steps second:200 wait:finished
    wait "$started"
    stop_rec
    conv -q
    expect_burnt first 200 --pid "$early"
    expect_burnt second 200 --pid "$started"
}

test_a_cgroup_has_what_moves_in_or_starts_below_it_and_nothing_else() {
    make_cgroup
    build steps steps.c
    start ./steps touch:ready wait:go first:200 wait:seen touch:finished
    local mover=$started
    wait_until test -e ready
    start_rec rec --arguments --cgroup "/${cgroup##*/}"
    mkdir "$cgroup/inner"
    echo "$mover" >"$cgroup/inner/cgroup.procs"
    touch go
    ./steps second:100
    # shellcheck disable=SC2016 # for the inner shell
    sh -c 'echo $$ >"$0/cgroup.procs"; exec ./steps second:200' "$cgroup"
    wait_until tape_has 1 'arguments: .*wait:seen'
    touch seen
    wait "$mover"
    remove_cgroup "$cgroup"
    await_rec
    conv -q
    expect_burnt first 200
    expect_burnt second 200
    report '.rows[].cgroup' --cgroups >cgroups
    expect_match cgroups "/${cgroup##*/}/inner$"
    expect_share coverage "$(report '.info.coverage // 1')" 0.8 1.2
}

test_rec_works_inside_a_container() {
    need_namespaces
    build steps steps.c
    start ./steps second:600000
    unshare --mount --pid --fork --mount-proc rec -q --system-wide ./steps first:200
    conv -q
    expect_burnt first 200
    expect_equal "samples of the program outside" "$(samples_in second)" 0
}

# start_rec_on_cpus CPU ARGUMENT...: rec believes that the file "online" lists the host's CPUs.
start_rec_on_cpus() {
    echo "$1" >online
    shift
    start_rec taskset -c "$(cat online)" unshare --mount sh -c \
        'mount --bind online /sys/devices/system/cpu/online && exec rec "$@"' - "$@"
}

test_exactly_the_online_cpus_are_recorded() {
    need_namespaces
    need_two_cpus
    build steps steps.c
    start_rec_on_cpus 1 sh -c 'taskset -c 0 ./steps first:100; taskset -c 1 ./steps second:200'
    await_rec
    conv -q
    expect_equal CPUs "$(report '[.rows[].cpu] | join(" ")' --cpus)" 1
}

test_a_cpu_that_comes_online_is_recorded() {
    need_namespaces
    need_two_cpus
    build steps steps.c
    for method in $(methods); do
        rm -f go ready
        start taskset -c 1 ./steps touch:ready wait:go first:200 touch:finished wait:never
        wait_until test -e ready
        start_rec_on_cpus 0 --method "$method" --pid "$started"
        printf 0-1 1<>online
        wait_until grep -q 'CPU 1 came online' rec.log
        touch go
        wait_until rm finished 2>/dev/null
        stop_rec
        conv -q
        expect_burnt first 200 --cpu 1
    done
}

test_every_target_works_without_what_came_after_linux_4_18() {
    need_sampling
    mock_old_kernel
    build steps steps.c
    "${old_kernel[@]}" rec -q --call-graph dwarf --stack-size 8K ./steps first:200
    conv -q
    expect_burnt first 200
    tape_has 1 'read_format' && fail "the mock let PERF_FORMAT_LOST through"
    start ./steps touch:ready wait:go leave: second:200
    wait_until test -e ready
    start_rec "${old_kernel[@]}" rec --pid "$started"
    touch go
    await_rec
    conv -q
    expect_burnt second 200
    [ "$(id -u)" = 0 ] || return 0
    make_cgroup
    # shellcheck disable=SC2016 # for the inner shell
    "${old_kernel[@]}" rec -q --cgroup "$cgroup" \
        sh -c 'echo $$ >"$0/cgroup.procs"; exec ./steps first:200' "$cgroup"
    conv -q
    expect_burnt first 200
}

run_tests "$@"
