#!/bin/bash
# What rec cannot do, and how it makes do with a host's limits.
. "$(dirname "$0")/rec.bash"

need_default_paranoia() {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
}

# expect_refusal REGEX COMMAND...: the regex is matched against both lines, joined.
expect_refusal() {
    local message=$1
    shift
    expect_status 1 "$@"
    tr '\n' ' ' <err >message
    expect_match message "$message"
    [ ! -e data.zst ] || fail "a refused run wrote a tape"
}

test_a_missing_process_a_zombie_and_a_thread_are_told_apart() {
    need_sampling
    build steps steps.c
    expect_refusal 'there is no process 4194304.*pgrep' rec --pid 4194304
    start ./steps threads:1 touch:ready wait:never
    wait_until test -e ready
    local thread
    thread=$(find "/proc/$started/task" -mindepth 1 -maxdepth 1 ! -name "$started" -printf %f)
    expect_refusal "$thread is a thread of process $started.*--pid $started" rec --pid "$thread"
    start sh -c './steps wait:go & echo $! >zombie; exec sleep 600'
    wait_until grep -q -x sleep "/proc/$started/comm"
    touch go
    wait_until is_in_state "$(cat zombie)" Z
    expect_refusal "has exited, and its parent $started" rec --pid "$(cat zombie)"
}

test_another_users_process_is_refused_with_its_owner() {
    need_root
    need_default_paranoia
    start sleep 600
    expect_refusal "process $started: it belongs to root, and you are nobody.*as root, or with sudo" \
        "${as_user[@]}" rec --pid "$started"
}

test_a_process_that_is_not_dumpable_is_refused_and_such_a_descendant_is_noted() {
    need_default_paranoia
    build steps steps.c
    start "${as_user[@]}" sh -c './steps hide: touch:ready wait:never; true'
    wait_until test -e ready
    expect_refusal 'not dumpable.*sudo' "${as_user[@]}" rec --pid "$(pgrep -P "$started")"
    expect_status 0 "${as_user[@]}" rec --pid "$started" true
    expect_match err "1 of the target's descendants"
}

test_what_needs_privileges_names_the_paranoid_level() {
    need_default_paranoia
    expect_refusal '--system-wide needs .*is 2, .*0 or less.*sudo' "${as_user[@]}" rec -s
    expect_refusal '--method cpu needs' "${as_user[@]}" rec --method cpu true
    expect_refusal 'cpu-clock:k: sampling the kernel .*paranoid=1' \
        "${as_user[@]}" rec -e cpu-clock:k true
}

test_root_in_a_user_namespace_is_told_that_it_does_not_count() {
    need_default_paranoia
    unshare --map-root-user true 2>/dev/null || skip "it needs user namespaces"
    expect_refusal 'outside this user namespace' unshare --map-root-user rec -s
}

test_a_seccomp_filter_is_named() {
    need_sampling
    build without_perf_events without_perf_events.c
    ./without_perf_events true || skip "the kernel has no seccomp filters"
    expect_refusal 'a seccomp filter.*--cap-add PERFMON' ./without_perf_events rec true
}

test_a_missing_cgroup_is_refused() {
    need_sampling
    expect_refusal 'no cgroup' rec --cgroup /no/such/cgroup
    expect_refusal 'no cgroup' rec --cgroup ../../../../tmp
}

test_namespaces_that_would_give_wrong_names_are_refused() {
    need_namespaces
    ASAN_OPTIONS=detect_leaks=0 expect_refusal '--mount-proc' unshare --pid --fork rec true
    unshare --time true 2>/dev/null || return 0
    expect_refusal 'time namespace' unshare --time --fork --monotonic 1000 rec true
}

test_the_descriptor_limit_is_raised_or_named() {
    need_default_paranoia
    build steps steps.c
    start "${as_user[@]}" ./steps threads:100 touch:ready wait:never
    wait_until test -e ready
    expect_refusal 'limit of 64 descriptors.*ulimit -H -n' \
        prlimit --nofile=64:64 "${as_user[@]}" rec --pid "$started" true
    [ "$(ulimit -H -n)" -gt $((300 * $(getconf _NPROCESSORS_ONLN))) ] || return 0
    expect_status 0 prlimit --nofile=64: "${as_user[@]}" rec --pid "$started" true
    expect_match err 'limit on descriptors is raised to'
}

# A user of its own, whose allowance of locked memory no other test draws on.
become_poor_user() {
    need_root
    need_default_paranoia
    [ "$(cat /proc/sys/kernel/perf_event_mlock_kb)" = 516 ] || skip "perf_event_mlock_kb is not 516"
    local uid=$((70000 + BASHPID))
    as_poor_user=(prlimit --memlock=0:0 setpriv --reuid="$uid" --regid="$uid" --clear-groups)
}

test_small_rings_lower_the_defaults_of_dwarf() {
    become_poor_user
    build steps steps.c
    expect_status 0 "${as_poor_user[@]}" rec --call-graph dwarf ./steps first:400
    expect_match err 'rings hold 256 KiB a CPU.*perf_event_mlock_kb is 516'
    expect_match err 'rate is lowered to 249 Hz'
    expect_match err 'stack copies are lowered to 16'
    conv -q
    expect_burnt main 100
}

test_spent_locked_memory_is_refused_with_its_numbers() {
    become_poor_user
    start "${as_poor_user[@]}" sleep 600
    local target=$started
    wait_until grep -q -x sleep "/proc/$target/comm"
    while "${as_poor_user[@]}" rec -q -o /dev/null true 2>/dev/null; do
        start_rec "${as_poor_user[@]}" rec -o /dev/null --pid "$target"
    done
    expect_refusal "locked memory; perf_event_mlock_kb .* 516 KiB.*ulimit -l.*CAP_IPC_LOCK" \
        "${as_poor_user[@]}" rec true
}

test_a_rate_above_the_hosts_limit_is_lowered() {
    need_sampling
    expect_status 0 rec -F 100000000 --call-graph none true
    expect_match err 'not 100,000,000 Hz.*perf_event_max_sample_rate'
}

run_tests "$@"
