#!/usr/bin/env bash
# The kinds, lengths and wakers of waits, on workloads that know them.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=wakers.bash
. "$(dirname "$0")/wakers.bash"

build_stalls() {
    need_wakers
    build stalls stalls.c -fomit-frame-pointer
}

# record_scenes SCENE...
record_scenes() {
    rec -q --off-cpu ./stalls "$@" >truth
    conv -q
    expect_equal "the lost samples" "$(report .info.lost -q)" 0
}

# expect_total SCENE [RPT_ARGUMENT...]: the time waited is within 5% of what the scene measured.
expect_total() {
    local scene=$1
    shift
    [ $# != 0 ] || set -- --comm "$scene"
    expect_share "$scene, as a share of the truth" "$(report \
        ".info.selected_weight / 1000 / $(awk -v scene="$scene" '$1 == scene { print $2 }' truth)" \
        -q --event off-cpu --focus '^time_us$' "$@")" 0.95 1.05
}

# expect_cause SCENE CONDITION: it holds for 95% of the time that the scene was blocked. Whether it
# also lacked a CPU depends on the machine.
expect_cause() {
    expect_between "the share of $1 with $2" "$(report "
        [.rows[] | select(.kind != \"cpu\")] | (map(select($2).weight) | add // 0) / (map(.weight) | add)" \
        -q --waits --focus "^wait_for_$1\$")" 0.95 1
}

woken_in() {
    echo ".waker_thread == \"holder\" and .waker_stack[1] == \"start_thread\" and any(.waker_stack[]; . == \"end_$1\")"
}

test_each_wait_has_its_kind_its_waker_and_its_length() {
    local scene
    build_stalls
    record_scenes mutex condition pipe socket sleep child chain
    for scene in mutex condition pipe socket sleep child chain; do
        expect_total $scene
    done
    expect_cause mutex ".kind == \"lock\" and .stack[-1] == \"pthread_mutex_lock\" and $(woken_in mutex)"
    expect_cause condition ".kind == \"lock\" and $(woken_in condition)"
    expect_cause pipe ".kind == \"pipe\" and $(woken_in pipe)"
    expect_cause socket ".kind == \"network\" and $(woken_in socket)"
    expect_cause sleep '.kind == "sleep" and .waker == "timer" and .waker_tid == null'
    expect_cause child '.kind == "child" and .waker == "thread" and .waker_pid != .pid'
    expect_between "the sleeps" "$(report '.rows | length' --waits --wait-kind sleep --comm sleep)" 190 200
    expect_equal "the chain" "$(report '.rows[0] | [.chain[], .origin_symbol] | join(" ")' \
        --wakers --wait-kind lock --focus wait_for_chain)" "holder culprit end_link"
    rpt --event off-cpu --tree --show-kernel >tree
    expect_match tree ' __schedule$'
    expect_no_match tree bpf
}

test_fsync_waits_for_the_disk() {
    build_stalls
    [ "$(stat -f -c %T .)" != tmpfs ] || skip "the folder is on no disk"
    record_scenes fsync
    expect_total fsync
    expect_cause fsync '.kind == "disk" and .waker_tid == null'
    expect_between "its wake-ups from outside" "$(report \
        '[.rows[] | select(.waker == "interrupt" or .waker == "process")] | length' -q --waits --wait-kind disk)" 3 1e9
}

test_a_thread_that_lacks_a_cpu_waits_for_that_and_its_wall_time_is_its_life() {
    build_stalls
    record_scenes cpu
    expect_total cpu --comm cpu --wait-kind cpu
    expect_share "its running and waiting, in seconds" \
        "$(report '.info.selected_weight / 1e9' --event wall --focus '^wait_for_cpu$')" 0.57 0.7
    expect_equal "what is throttled" "$(report .info.wait_kinds_ns.throttled --waits)" 0
}

test_throttling_by_a_cgroup_is_told_from_a_lack_of_cpus() {
    local folder=/sys/fs/cgroup/cpu/ringtape-test-$$ limit=cpu.cfs_quota_us
    build_stalls
    [ -e /sys/fs/cgroup/cpu/$limit ] || folder=/sys/fs/cgroup/ringtape-test-$$ limit=cpu.max
    mkdir "$folder" 2>/dev/null || skip "no cgroup can be made"
    at_exit rmdir "$folder"
    [ -e "$folder/$limit" ] || skip "cgroups have no limits on CPU time"
    echo 5000 >"$folder/$limit"
    # shellcheck disable=SC2016 # the inner shell expands them
    rec -q --off-cpu sh -c 'echo $$ >"$0/cgroup.procs"; exec ./stalls cpu' "$folder" >truth
    conv -q
    expect_between "the throttled share" \
        "$(report '.info.wait_kinds_ns | .throttled / .cpu' --waits --comm cpu,rival)" 0.6 1
    rpt --waits --comm cpu,rival --wait-kind cpu >out
    expect_match out '^Kinds: +cpu .* throttled by a cgroup'
    expect_match out 'ms  throttled '
}

test_short_waits_are_sampled_with_true_weights() {
    build_stalls
    record_scenes short
    expect_total short
    expect_cause short ".kind == \"pipe\" and $(woken_in short)"
    expect_between "the waits kept of 15,000" \
        "$(report '.rows | length' --waits --focus wait_for_short)" 200 7500
}

test_past_the_budget_totals_hold_and_the_longest_wait_is_there() {
    build_stalls
    [ "$(nproc)" -le 8 ] || skip "this host's budget is too large"
    rec --off-cpu ./stalls crowd >truth 2>rec.log
    conv -q
    expect_match rec.log 'waits a second, so at times'
    expect_match rec.log ' 0 lost'
    expect_total crowd
    expect_equal "the longest sleep" \
        "$(report '.rows[0] | "\(.thread) \(.weight == .duration_ns)"' -q --waits --idle --wait-kind sleep)" \
        "longest true"
}

start_deadlock() {
    start ./stalls deadlock pool
    wait_until is_asleep_in "$started" left futex
    wait_until is_asleep_in "$started" right futex
}

# Its two threads come first, each waiting to the end.
expect_deadlock() {
    expect_equal "the first two rows" "$(report '[.rows[:2][] |
        "\(.thread) \(.kind) \(.open) \(.stack[-2:] | join(" "))"] | sort | join(", ")' -q --waits)" \
        "left lock true take_left_first pthread_mutex_lock, right lock true take_right_first pthread_mutex_lock"
}

test_a_deadlock_shows_its_two_threads_ahead_of_idle_workers() {
    build_stalls
    rec -q --off-cpu --duration 1s ./stalls deadlock pool || true
    conv -q
    expect_deadlock
    rpt --event off-cpu --symbols >out
    expect_match out '^Idle: .* in wait_for_pool'
    expect_match out ' stalls +take_left_first$'
    expect_no_match out 'schedule$'
    expect_equal "the idle workers in JSON" \
        "$(report '[.rows[] | select(.thread == "worker")] | length' --event off-cpu --threads)" 20
}

test_a_deadlock_from_before_the_recording_is_in_each_rotated_file_and_counts_once() {
    local files
    build_stalls
    start_deadlock
    start_rec rec --off-cpu --pid "$started" --rotate 300ms -o hang
    wait_until has_files 3 'hang-*.zst'
    stop_rec
    files=(hang-*.zst)
    conv -q -o data.profile "${files[1]}"
    expect_deadlock
    conv -q -o data.profile "${files[@]}"
    expect_deadlock
    expect_between "its wait, as a share of the recording" "$(report \
        '.info.selected_weight / 1e9 / .info.duration_s' --event off-cpu --comm left)" 0.999 1.001
}

test_a_waker_outside_the_target_leaves_only_kernel_frames() {
    local target
    build_stalls
    cp "$(command -v dd)" hush_hush
    mkfifo pipe
    exec 3<>pipe
    start sh -c 'exec ./stalls input <pipe 3<&-'
    target=$started
    wait_until is_asleep_in "$target" input pipe
    start_rec rec --off-cpu --pid "$target"
    ./hush_hush if=/dev/zero of=pipe bs=1 count=1 status=none
    wait_until is_asleep_in "$target" input pipe
    stop_rec
    conv -q
    expect_equal "the waker" "$(report '.rows | map(select(.began_earlier))[0] |
        "\(.waker) \(.waker_tid) \(any(.waker_stack[]; test("pipe_write"))) \(.waker_stack == .waker_kernel_stack)"' \
        --waits --comm input --wait-kind pipe)" "process null true true"
    expect_equal "the processes" "$(report '[.rows[].pid] | join(" ")' --event off-cpu --processes)" "$target"
    zstd -q -d -c data.zst >unpacked
    expect_no_match unpacked hush_hush
}

test_wakers_have_the_ids_of_the_recorders_pid_namespace() {
    build_stalls
    need unshare
    unshare --pid --fork --mount-proc rec -q --off-cpu ./stalls mutex >truth
    conv -q
    expect_cause mutex "$(woken_in mutex) and .waker_tid < 100"
}

test_the_waits_of_a_cgroup_and_of_the_whole_system_have_wakers() {
    local folder
    build_stalls
    folder=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/ringtape-test-$$
    mkdir "$folder" 2>/dev/null || skip "no cgroup of version 2 can be made"
    at_exit rmdir "$folder"
    # shellcheck disable=SC2016 # the inner shell expands them
    rec -q --off-cpu --cgroup "$folder" sh -c 'echo $$ >"$0/cgroup.procs"; exec ./stalls mutex' "$folder" >truth
    conv -q
    expect_total mutex
    expect_cause mutex "$(woken_in mutex)"
    cp stalls "own-$$"
    rec -q --off-cpu --bundle none --system-wide "./own-$$" pipe >truth
    conv -q
    rm data.zst*
    expect_total pipe --comm "own-$$"
}

test_without_bpf_kinds_remain_and_rec_says_what_is_missing() {
    need_root
    build stalls stalls.c
    rec --off-cpu --method inherit --call-graph dwarf ./stalls mutex pipe >truth 2>rec.log
    conv -q
    expect_match rec.log 'without their wakers'
    expect_total mutex
    expect_cause mutex '.kind == "lock" and .waker == null'
    expect_cause pipe '.kind == "pipe"'
}

test_without_bpf_a_deadlock_from_before_the_recording_has_its_stacks_and_its_place_in_the_kernel() {
    need_root
    build stalls stalls.c -fomit-frame-pointer
    start_deadlock
    rec -q --off-cpu --method inherit --duration 300ms --pid "$started"
    conv -q
    expect_deadlock
    expect_equal "where it sleeps" "$(report '.rows[0].kernel_stack | join(" ")' -q --waits)" \
        "$(cat "/proc/$started/task/$(report '.rows[0].tid' -q --waits)/wchan")"
}

test_a_user_who_may_sample_but_not_load_bpf_burdens_only_the_target() {
    need_root
    [ "$(cat /proc/sys/kernel/unprivileged_bpf_disabled 2>/dev/null)" != 0 ] || skip "anyone may load BPF"
    "${as_user[0]}" --inh-caps +perfmon --ambient-caps +perfmon "${as_user[@]:1}" \
        rec --off-cpu sleep 0.1 2>rec.log
    conv -q
    expect_match rec.log 'without their wakers: .*(CAP_BPF|without BPF)'
    expect_match rec.log 'method inherit'
}

run_tests "$@"
