# Helpers for the scenarios that are about rec.

# shellcheck source=lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

need_namespaces() {
    need_root
    unshare --mount --pid --fork --mount-proc true 2>/dev/null || skip "it needs namespaces"
}

need_two_cpus() {
    taskset -c 0 true 2>/dev/null || skip "it needs CPU 0"
    taskset -c 1 true 2>/dev/null || skip "it needs CPU 1"
}

# Sets $cgroup to a new cgroup's folder.
make_cgroup() {
    local root
    need_root
    root=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ || $3 == "cgroup2" && !root { root = $2 }
        END { print root }' /proc/self/mounts)
    [ -n "$root" ] || skip "no cgroup hierarchy is mounted"
    cgroup=$(mktemp -d "$root/ringtape-test-XXXXXX") || skip "cgroups are read-only"
    at_exit remove_cgroup "$cgroup"
}

remove_cgroup() {
    [ ! -d "$1" ] || find "$1" -depth -type d -delete
}

# preload NAME: sets $preloaded to the words that run a command with the workload NAME.c in it.
preload() {
    ldd "$(command -v rec)" >/dev/null 2>&1 || skip "rec is static"
    build "$1.so" "$1.c" -shared -fPIC -ldl
    preloaded=(env "LD_PRELOAD=$PWD/$1.so" "ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0")
}

# Sets $old_kernel to the words that run a command as if on Linux 4.18.
mock_old_kernel() {
    preload linux_4_18
    # shellcheck disable=SC2034 # for the scenarios
    old_kernel=("${preloaded[@]}")
}

# samples_in SYMBOL [RPT_ARGUMENT...]: with what it calls, such as interrupts.
samples_in() {
    local symbol=$1
    shift
    report "[.rows[] | select(.symbol == \"$symbol\") | .total_samples] | add // 0" \
        --symbols --inclusive "$@"
}

# expect_burnt SYMBOL MILLISECONDS [RPT_ARGUMENT...]: at the default rate, on however busy a host.
expect_burnt() {
    local symbol=$1 ms=$2
    shift 2
    expect_share "samples in $symbol" "$(samples_in "$symbol" "$@")" $((ms * 3 / 4)) $((ms * 5 / 4))
}

await_rec() {
    wait "$rec_pid" || fail "rec exited with $?: $(cat rec.log)"
}

is_in_state() {
    grep -q "^State:.$2" "/proc/$1/status"
}

# Returns once the signal has taken effect.
pause_rec() {
    kill -STOP "$rec_pid"
    wait_until is_in_state "$rec_pid" T
}

# tape_has COUNT REGEX: whether the dump of data.zst, which may be growing, has that many matches.
tape_has() {
    [ "$(conv --dump data.zst 2>/dev/null | grep -c -E -e "$2")" -ge "$1" ]
}
