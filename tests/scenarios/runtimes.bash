# For the scenarios on --runtimes.
# shellcheck disable=SC2154 # lib.bash sets build_dir, started and rec_pid

need_bpf() {
    need_root
    grep -q '^#define HAVE_BPF' "$build_dir/config.h" || skip "rec is built without libbpf"
    [ -r /sys/kernel/btf/vmlinux ] || skip "this kernel has no BTF"
}

# start_ready COMMAND...: starts it as $target, and waits until it has printed "ready".
start_ready() {
    : >ready
    start "$@" >ready
    target=$started
    wait_until grep -q ready ready
}

end_target() {
    kill -KILL -- "-$target"
    wait "$target" 2>/dev/null || true
}

# attach_and_stop_often PID: each third recorder is killed. Leaves their BPF programs' ids in "ids".
attach_and_stop_often() {
    local round rounds=${RINGTAPE_ATTACHES:-100}
    for ((round = 0; round < rounds; round++)); do
        start_rec rec --runtimes --pid "$1" --bundle symbols -o "often.zst"
        sed -n 's/^prog_id:\t//p' /proc/"$rec_pid"/fdinfo/* >>ids 2>/dev/null || true
        sleep "0.0$((round % 7))"
        if ((round % 3)); then
            stop_rec
        else
            kill -KILL "$rec_pid"
            wait "$rec_pid" 2>/dev/null || true
        fi
        rm -f often.zst*
    done
    kill -0 "$1" || fail "the target has ended"
}
