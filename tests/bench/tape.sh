#!/usr/bin/env bash
# Bytes on the tape and the recorder's own CPU time, against perf record -z at the same rate and
# stack size: the peer of auto is perf with dwarf. Neither side stores binaries.
# Arguments pick among the workloads.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

rounds=${RINGTAPE_ROUNDS:-3}
seconds=${RINGTAPE_SECONDS:-2}
call_graphs=${RINGTAPE_CALL_GRAPHS:-none fp auto dwarf}
need_sampling
need perf g++ /usr/bin/python3 /usr/bin/time
begin_benchmark "Tape size and rec's CPU time"

stack_bytes=65528
export CCACHE_DISABLE=1

# note_recording NAME FILE SAMPLES: the recorder's CPU time is all of it less the command's.
note_recording() {
    local all_s command_s
    all_s=$(tail -n 1 "series/$1.cpu")
    command_s=$(awk '{ print $1 + $2 }' command_time)
    note "$1.bytes" "$(calculate "$(stat -c %s "$2") / $3")"
    note "$1.own" "$(calculate "($all_s - $command_s) * 10000 / $3")"
    rm "$2"
}

# record_both NAME CALL_GRAPH COMMAND...: records the command, or $server while that runs.
record_both() {
    local name=$1-$2 ours=(--call-graph "$2") theirs=()
    [ "$2" != fp ] || theirs=(-g)
    [[ $2 != dwarf && $2 != auto ]] || theirs=(--call-graph "dwarf,$stack_bytes" -m 16M)
    if [ -n "$server" ]; then
        ours+=(-p "$server")
        theirs+=(-p "$server")
    fi
    shift 2
    # shellcheck disable=SC2016 # for the inner shell
    set -- bash -c 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null; } 2>command_time' bash "$@"

    measure "$name" rec --bundle none -F 999 "${ours[@]}" -- "$@"
    note_recording "$name" data.zst "$(tail -n 1 err | tr -d , | cut -d ' ' -f 2)"
    measure "perf-$name" perf record -q -z -N -B --no-bpf-event -e cpu-clock -F 999 "${theirs[@]}" \
        -o perf.data -- "$@"
    note_recording "perf-$name" perf.data "$(perf report --stats -i perf.data 2>/dev/null |
        awk '/SAMPLE events/ && !done++ { print $3 }')"
}

# compare_on NAME COMMAND...
compare_on() {
    local name=$1 call_graph
    shift
    for call_graph in $call_graphs; do
        for _ in $(seq "$rounds"); do
            record_both "$name" "$call_graph" "$@"
        done
        compare "$name, $call_graph: bytes a sample" "$name-$call_graph.bytes" \
            perf "perf-$name-$call_graph.bytes"
        compare "$name, $call_graph: CPU seconds a 10,000 samples" "$name-$call_graph.own" \
            perf "perf-$name-$call_graph.own"
    done
}

[ $# -gt 0 ] || set -- python3 g++ redis postgres
for workload; do
    server=
    case $workload in
    python3) compare_on python3 /usr/bin/python3 "$workloads/busy.py" "$seconds" ;;
    g++) compare_on g++ g++ -O1 -c "$workloads/large_source.cc" ;;
    redis | postgres)
        "start_$workload"
        "load_$workload" 3600
        compare_on "$workload" sleep "$seconds"
        kill -- "-$started" "-$server"
        ;;
    *) fail "there is no workload $workload" ;;
    esac
done
