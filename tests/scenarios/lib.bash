# What every scenario file sources. A file defines functions named test_*, and ends with
# `run_tests "$@"`; its arguments pick tests by a part of their names. Each test runs under
# `set -e` in an empty folder, with rec, conv and rpt on the PATH. The output is TAP.

source_dir=${RINGTAPE_SOURCE:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
build_dir=${RINGTAPE_BUILD:-$source_dir/.build/default}
workloads=$source_dir/tests/workloads
# shellcheck disable=SC2034 # for the scenarios
shared_data=$source_dir/../shared/data
# shellcheck disable=SC2034 # where ./dev puts the runtimes that Debian lacks
tools_dir=${RINGTAPE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/ringtape}
# shellcheck disable=SC2034 # how many times slower than a real machine this one is
slowness=${RINGTAPE_SLOWNESS:-1}
# Emulated CPUs cannot copy stacks at high rates, and the lost samples would skew the shares.
affordable_stacks=()
# shellcheck disable=SC2034 # for the scenarios
[ "$slowness" = 1 ] || affordable_stacks=(--call-graph fp)

export RINGTAPE_TOOLS=$tools_dir
unset DEBUGINFOD_URLS SUDO_UID SUDO_GID RINGTAPE_CACHE_SIZE
export LC_ALL=C.UTF-8

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "$*" >"$suite_dir/skipped"
    exit 77
}

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

need_x86_64() {
    [ "$(uname -m)" = x86_64 ] || skip "it needs x86-64"
}

need_root() {
    [ "$(id -u)" = 0 ] || skip "it needs root"
}

# Skips unless whoever runs the tests may sample their own processes.
need_sampling() {
    [ -e /proc/sys/kernel/perf_event_paranoid ] || skip "this kernel has no perf events"
    [ "$(id -u)" = 0 ] || need_user_sampling
}

need_user_sampling() {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
        skip "perf_event_paranoid lets no ordinary user sample"
}

# For a check that takes long and seldom fails. CI runs it, and so does `./dev test --slow`.
slow_test() {
    [ -n "${RINGTAPE_SLOW_TESTS:-}" ] || skip "it is slow; ./dev test --slow runs it"
}

sanitized() {
    grep -q -e '^CFLAGS = .*-fsanitize' "$build_dir/Makefile"
}

# "${as_user[@]}" COMMAND... runs as an ordinary user, in the same process.
as_user=(env)
# shellcheck disable=SC2034 # for the scenarios
[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/nonexistent)

# build NAME SOURCE [FLAG...]: compiles a file of tests/workloads to ./NAME, with $CC or cc.
build() {
    local name=$1 source=$2
    shift 2
    # shellcheck disable=SC2086 # CC may have arguments
    ${CC:-cc} -D_GNU_SOURCE -O2 -g -fno-omit-frame-pointer -pthread -I"$source_dir" \
        -o "$name" "$workloads/$source" "$@"
}

# start COMMAND...: runs it in the background as $started; it is killed when the test ends.
start() {
    # Job control gives it a process group, and keeps SIGINT from being ignored.
    set -m
    "$@" </dev/null &
    started=$!
    set +m
    started_groups+=("$started")
}

# at_exit COMMAND...: runs when the test ends, the last one first.
at_exit() {
    cleanups=("$(printf '%q ' "$@")" "${cleanups[@]}")
}

# wait_until COMMAND...: polls until it succeeds, for a minute at most.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "timed out waiting for: $*"
        sleep 0.01
    done
}

# has_files COUNT PATTERN: whether at least that many files match.
has_files() {
    [ "$(compgen -G "$2" | wc -l)" -ge "$1" ]
}

# start_rec COMMAND...: starts a rec command line as $rec_pid, with its messages in rec.log, and
# returns once sampling is live.
start_rec() {
    : >rec.log
    start "$@" 2>>rec.log
    rec_pid=$started
    wait_until rec_is_live_or_gone
    grep -q '^rec: recording' rec.log || fail "rec did not start: $(cat rec.log)"
}

rec_is_live_or_gone() {
    grep -q '^rec: recording' rec.log || ! kill -0 "$rec_pid" 2>/dev/null
}

stop_rec() {
    kill -INT "$rec_pid" 2>/dev/null || true
    wait "$rec_pid" || fail "rec exited with $?: $(cat rec.log)"
}

# expect_status STATUS COMMAND...: runs it with its output in the files out and err.
expect_status() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [ "$status" = "$expected" ] || fail "'$*' exited with $status, not $expected: $(cat err)"
}

# expect_equal WHAT ACTUAL EXPECTED
expect_equal() {
    [ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
}

# expect_between WHAT ACTUAL LOW HIGH
expect_between() {
    echo "$1: $2 ($3 to $4)"
    awk -v x="$2" -v low="$3" -v high="$4" \
        'BEGIN { exit !(x ~ /^-?[0-9.]/ && x + 0 >= low && x + 0 <= high) }' ||
        fail "$1 is '$2', not between $3 and $4"
}

# expect_share WHAT ACTUAL LOW HIGH: the same for a share of time that was measured by sampling. The
# host of a virtual machine can skew that by taking the CPU away, so see may_retry.
expect_share() {
    (expect_between "$@") || { touch "$suite_dir/share-missed" && exit 1; }
}

stolen_ticks() {
    awk '$1 == "cpu" { print $9 }' /proc/stat
}

# watch_steal COMMAND...: sets $stolen_ms to the CPU time that a VM's host took away meanwhile.
# That time is not charged, but the sampling timer runs on in it, and about a fifth of it gives
# samples. $stolen_sampled_ms, a quarter of it, is what an upper bound may allow for them.
watch_steal() {
    local before
    before=$(stolen_ticks)
    "$@"
    stolen_ms=$((($(stolen_ticks) - before) * 1000 / $(getconf CLK_TCK)))
    stolen_sampled_ms=$((stolen_ms / 4))
}

# expect_coverage LOW HIGH, after watch_steal.
expect_coverage() {
    expect_share "coverage, with $stolen_ms ms stolen" "$(report .info.coverage -q)" "$1" \
        "$(report "$2 + $stolen_sampled_ms * 1e6 / .info.charged_ns" -q)"
}

# expect_match FILE REGEX
expect_match() {
    grep -a -q -E -e "$2" "$1" || fail "'$2' is not in $1: $(head -n 40 "$1")"
}

expect_no_match() {
    [ -e "$1" ] || fail "$1 does not exist"
    ! grep -a -q -E -e "$2" "$1" || fail "'$2' is in $1: $(grep -a -E -e "$2" "$1" | head -n 10)"
}

# report FILTER RPT_ARGUMENT...: a jq filter over rpt's JSON.
report() {
    local filter=$1
    shift
    rpt --format json "$@" | jq -r "$filter"
}

# percent_of SYMBOL [RPT_ARGUMENT...]: its share of the time in user space. The kernel's share is left
# out, because interrupts and switches count as the thread's, and the machine decides how many come.
percent_of() {
    local symbol=$1
    shift
    rpt --symbols --format json "$@" | jq --arg symbol "$symbol" '
        [.rows[] | select(.image != "[kernel]")] |
        (map(select(.symbol == $symbol).percent) | add // 0) as $own |
        if $own > 0 then $own / (map(.percent) | add) * 100 else 0 end'
}

end_test() {
    local status=$? group cleanup
    set +e
    trap - ERR
    for group in "${started_groups[@]}"; do
        kill -KILL -- "-$group" 2>/dev/null
        wait "$group" 2>/dev/null
    done
    for cleanup in "${cleanups[@]}"; do
        eval "$cleanup"
    done
    exit "$status"
}

run_test() (
    started_groups=()
    cleanups=()
    trap end_test EXIT
    trap 'echo "FAILED: line $LINENO: $BASH_COMMAND" >&2' ERR
    set -eEu -o pipefail
    # Tests that act as an ordinary user write here too.
    mkdir -m 777 "$suite_dir/work"
    cd "$suite_dir/work"
    "$1"
)

# A sanitizer's report, in the test's output or in a log that it kept.
has_finding() {
    find "$suite_dir/log" "$suite_dir/work" -maxdepth 1 -type f -size -1024k -print0 |
        xargs -0 grep -a -q -s -E '[A-Za-z]+Sanitizer|runtime error: '
}

# may_retry STOLEN_TICKS SECONDS: whether the test that just failed gets a second try. A race, a count
# or a name never does. A measured share does if the host took over 1% of a CPU's time meanwhile.
may_retry() {
    [ -e "$suite_dir/share-missed" ] && ! has_finding &&
        [ $((100 * $1)) -gt $((($2 + 1) * $(getconf CLK_TCK))) ]
}

try_test() {
    local ticks began=$SECONDS
    ticks=$(stolen_ticks)
    run_test "$1" >"$suite_dir/log" 2>&1 </dev/null
    status=$?
    ticks=$(($(stolen_ticks) - ticks))
    if [ "$status" != 0 ] && may_retry "$ticks" $((SECONDS - began)); then
        tail -n 1 "$suite_dir/log" | sed "s/^/# first try of ${1#test_}, with $ticks ticks stolen: /"
        rm -rf "$suite_dir/work"
        run_test "$1" >"$suite_dir/log" 2>&1 </dev/null
        status=$?
    fi
    rm -f "$suite_dir/share-missed"
}

# keep_evidence NAME: saves the log and the tapes of a failed test, since a race may never show again.
# A recording of the whole system tells of other people's processes, and is not kept.
keep_evidence() {
    local folder tape
    folder=${RINGTAPE_GUEST_RESULTS:-$build_dir}/failed-tests/$(basename "$0" .sh)-$1
    rm -rf "$folder"
    mkdir -p "$folder" 2>/dev/null && cp "$suite_dir/log" "$folder/output.txt" || return 0
    while IFS= read -r -d '' tape; do
        conv --dump "$suite_dir/work/$tape" 2>/dev/null | grep -a '^  target' |
            awk '/^  target_kind: 2$/ { whole_system = 1 } END { exit whole_system || !NR }' &&
            (cd "$suite_dir/work" && cp --parents "$tape" "$folder")
    done < <(find "$suite_dir/work" -xdev -type f -name '*.zst*' -size -200M -printf '%P\0' | head -z -n 50)
    echo "# FAILED: its log and tapes are in $folder"
}

run_tests() {
    local name number=0 failures=0 status began tool
    suite_dir=$(mktemp -d /tmp/ringtape-test-XXXXXX)
    trap 'rm -rf "$suite_dir"' EXIT
    chmod 755 "$suite_dir"
    # Copies, because an ordinary user may not reach the build folder.
    mkdir "$suite_dir/bin"
    for tool in rec conv rpt; do
        [ ! -e "$build_dir/$tool" ] || cp "$build_dir/$tool" "$suite_dir/bin"
    done
    PATH=$suite_dir/bin:$PATH
    export XDG_CACHE_HOME=$suite_dir/cache

    for name in $(compgen -A function test_); do
        [ $# = 0 ] || grep -q -F -f <(printf '%s\n' "$@") <<<"$name" || continue
        number=$((number + 1))
        began=$SECONDS
        try_test "$name"
        if [ "$status" = 77 ] && [ -e "$suite_dir/skipped" ]; then
            echo "ok $number ${name#test_} # SKIP $(cat "$suite_dir/skipped")"
        elif [ "$status" = 0 ]; then
            echo "ok $number ${name#test_}"
        else
            echo "not ok $number ${name#test_}"
            failures=$((failures + 1))
            keep_evidence "${name#test_}"
        fi
        tail -n 60 "$suite_dir/log" | sed 's/^/# /'
        echo "# $((SECONDS - began)) s"
        rm -rf "$suite_dir/work" "$suite_dir/skipped"
    done
    echo "1..$number"
    [ "$failures" = 0 ]
}
