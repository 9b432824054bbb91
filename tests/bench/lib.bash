# What every benchmark sources. It runs in a scratch folder, with rec, conv and rpt on the PATH and
# the helpers of the scenarios at hand. Peers run in turn with Ringtape, $rounds times over.

# shellcheck source=../scenarios/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/../scenarios/lib.bash"

rounds=${RINGTAPE_ROUNDS:-5}

skip() {
    echo "skipped: $*"
    exit 0
}

enter_scratch_folder() {
    set -eu -o pipefail
    started_groups=()
    cleanups=()
    trap end_test EXIT
    suite_dir=$(mktemp -d /tmp/ringtape-bench-XXXXXX)
    at_exit rm -rf "$suite_dir"
    chmod 777 "$suite_dir"
    cd "$suite_dir"
    mkdir series
    PATH=$build_dir:$PATH
    export XDG_CACHE_HOME=$suite_dir/cache
}

# begin_benchmark TITLE
begin_benchmark() {
    enter_scratch_folder
    printf '\n== %s (median of %s, with the range)\n' "$1" "$rounds"
}

# note SERIES VALUE: adds one measurement.
note() {
    echo "$2" >>"$suite_dir/series/$1"
}

# measure NAME COMMAND...: adds to NAME.wall and NAME.cpu (seconds) and NAME.mib (peak memory).
# The command's output is in the files out and err.
measure() {
    local name=$1 wall user system kib TIMEFORMAT='%3R %3U %3S'
    shift
    { time /usr/bin/time -o memory -f %M "$@" >out 2>err; } 2>timing || fail "'$*': $(cat err)"
    read -r wall user system <timing
    kib=$(tail -n 1 memory)
    note "$name.wall" "$wall"
    note "$name.cpu" "$(calculate "$user + $system")"
    note "$name.mib" "$(calculate "$kib / 1024")"
}

# converse COMMAND...: starts it as $started, on descriptors 3 and 4.
converse() {
    rm -f requests replies
    mkfifo requests replies
    start sh -c 'exec "$@" <requests >replies' - "$@"
    exec 4>requests 3<replies
}

calculate() {
    awk "BEGIN { printf \"%.6g\\n\", $1 }"
}

median() {
    sort -g "$suite_dir/series/$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

spread() {
    sort -g "$suite_dir/series/$1" | awk '
        function short(x) { return sprintf(x >= 1000 ? "%.0f" : "%.3g", x) }
        { all[NR] = $1 }
        END { printf "%s (%s-%s)", short(all[int((NR + 1) / 2)]), short(all[1]), short(all[NR]) }'
}

# show LABEL SERIES
show() {
    printf '%-46s %s\n' "$1" "$(spread "$2")"
}

# compare LABEL SERIES PEER_NAME PEER_SERIES: the ratio is the peer's median over ours.
compare() {
    printf '%-46s %-24s %s %-24s ratio %s\n' "$1" "$(spread "$2")" "$3" "$(spread "$4")" \
        "$(awk -v ours="$(median "$2")" -v peer="$(median "$4")" \
            'BEGIN { if (ours > 0) printf "%.2f", peer / ours; else printf "beyond measure" }')"
}

# show_slowdown LABEL SECONDS REQUEST: of the server at descriptors 3 and 4, by the recorder that is
# $started, which it then stops. slowdown.c has the method.
show_slowdown() {
    local kernel kernel_error own own_error
    taskset -c 1 "$build_dir/tests/slowdown" "$started" "$2" "$3" <&3 >&4 2>result
    kill -INT "$started"
    wait "$started" || true
    rm -f recording
    read -r kernel kernel_error own own_error <result
    printf '%-30s the kernel %6s ± %-6s the recorder %6s ± %-6s together %6.2f\n' "$1" \
        "$kernel" "$kernel_error" "$own" "$own_error" "$(calculate "$kernel + $own")"
}
