# What the scenarios about faults and long runs share. Source it after lib.bash.
# shellcheck disable=SC2154 # lib.bash sets them

# Starts tests/workloads/stages.c as $target.
start_stages() {
    need_sampling
    build stages stages.c
    start ./stages
    target=$started
}

# cpu_ms PID: the CPU time that a process has used.
cpu_ms() {
    awk -v hz="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); print int(($12 + $13) * 1000 / hz) }' \
        "/proc/$1/stat"
}

has_used_ms() {
    [ "$(cpu_ms "$1")" -ge "$2" ]
}

# burn MILLISECONDS: waits until $target has used that much more CPU time.
burn() {
    wait_until has_used_ms "$target" $(($(cpu_ms "$target") + $1))
}

# expect_rec_status STATUS: waits for $rec_pid.
expect_rec_status() {
    local status=0
    wait "$rec_pid" || status=$?
    [ "$status" = "$1" ] || fail "rec exited with $status, not $1: $(cat rec.log)"
}

# Converts the tapes to tape.profile.
convert() {
    rm -f tape.profile
    conv -o tape.profile "$@" 2>conv.log || fail "conv $* failed: $(cat conv.log)"
}

# info KEY: from the JSON about tape.profile.
info() {
    report ".info.$1" tape.profile 2>rpt.log
}

# expect_mostly SYMBOL: in tape.profile.
expect_mostly() {
    (expect_between "the share of $1" "$(percent_of "$1" tape.profile 2>rpt.log)" 70 100) ||
        fail "$(rpt --symbols --top 5 tape.profile)"
}

# Builds tests/workloads/fault.c.
build_fault() {
    local flags=()
    ! sanitized || flags=(-DNO_ALLOC)
    build fault.so fault.c -shared -fPIC "${flags[@]}" -ldl
}

# with_fault CALL N HOW COMMAND...: becomes the command. The file "reached" appears with the fault.
with_fault() {
    export FAULT_CALL=$1 FAULT_AT=$2 FAULT_HOW=$3 FAULT_MARK=$PWD/reached
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
    shift 3
    LD_PRELOAD=$PWD/fault.so exec "$@"
}
