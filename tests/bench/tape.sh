#!/bin/bash
# Bytes on the tape and the recorder's own CPU time, against perf record -z at the same rate and
# stack size. Neither side stores binaries.
. "$(dirname "$0")/lib.bash"

rounds=${RINGTAPE_ROUNDS:-3}
need_sampling
need perf g++ /usr/bin/python3 /usr/bin/time
begin_benchmark "Tape size and rec's CPU time"

stack_bytes=65528

# note_recording NAME FILE SAMPLES: the recorder's CPU time is all of it less the workload's.
note_recording() {
    local all_s workload_s
    all_s=$(tail -n 1 "series/$1.cpu")
    workload_s=$(awk '{ print $1 + $2 }' workload_time)
    note "$1.bytes" "$(calculate "$(stat -c %s "$2") / $3")"
    note "$1.own" "$(calculate "($all_s - $workload_s) * 10000 / $3")"
}

# record_both NAME CALL_GRAPH COMMAND...
record_both() {
    local name=$1-$2 ours=(--call-graph "$2") theirs=()
    [ "$2" != fp ] || theirs=(-g)
    [ "$2" != dwarf ] || theirs=(--call-graph "dwarf,$stack_bytes" -m 16M)
    [ "$2" != dwarf ] || ours+=(--stack-size "$stack_bytes")
    shift 2
    # shellcheck disable=SC2016 # for the inner shell
    set -- bash -c 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null; } 2>workload_time' bash "$@"

    measure "$name" rec --bundle none -F 999 "${ours[@]}" "$@"
    note_recording "$name" data.zst "$(tail -n 1 err | tr -d , | cut -d ' ' -f 2)"
    measure "perf-$name" perf record -q -z -N -B -e cpu-clock -F 999 "${theirs[@]}" -- "$@"
    note_recording "perf-$name" perf.data \
        "$(perf report --stats 2>/dev/null | awk '/SAMPLE events/ && !done++ { print $3 }')"
}

for _ in $(seq "$rounds"); do
    for call_graph in none fp dwarf; do
        record_both python3 "$call_graph" /usr/bin/python3 "$workloads/busy.py" 2
        record_both g++ "$call_graph" g++ -O1 -c "$workloads/large_source.cc"
    done
done
for name in {python3,g++}-{none,fp,dwarf}; do
    compare "$name: bytes a sample" "$name.bytes" perf "perf-$name.bytes"
done
for name in {python3,g++}-dwarf; do
    compare "$name: CPU seconds for 10,000 samples" "$name.own" perf "perf-$name.own"
done
