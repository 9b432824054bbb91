# For tests of the waits that BPF records.

need_wakers() {
    need_root
    grep -q 'define HAVE_BPF 1' "${build_dir:?}/config.h" || skip "this build has no BPF"
    grep -a -q btf_trace_sched_exit_tp /sys/kernel/btf/vmlinux 2>/dev/null ||
        skip "wakers need Linux 6.16 with BTF"
}

# is_asleep_in PID THREAD_NAME WCHAN_REGEX
is_asleep_in() {
    local task
    for task in /proc/"$1"/task/*; do
        [ "$(cat "$task/comm" 2>/dev/null)" = "$2" ] && grep -q -s -E "$3" "$task/wchan" && return
    done
    return 1
}
