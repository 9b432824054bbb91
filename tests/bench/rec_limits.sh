#!/usr/bin/env bash
# How fast rec starts and stops, and the highest rate that it can take with --call-graph dwarf.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

rounds=${RINGTAPE_ROUNDS:-3}
begin_benchmark "The limits of rec"
need_root
need perf /usr/bin/python3
build steps steps.c
build turnover turnover.c

# time_start_and_stop NAME PID [WORD...]: milliseconds until sampling is live, and from SIGINT on.
time_start_and_stop() {
    local name=$1 pid=$2 began line
    shift 2
    rm -f messages data.zst*
    mkfifo messages
    began=$EPOCHREALTIME
    start sh -c 'exec "$@" 2>messages' - "$@" rec --pid "$pid"
    {
        while read -r line && [[ $line != 'rec: recording'* ]]; do :; done
        note "$name.start" "$(calculate "($EPOCHREALTIME - $began) * 1000")"
        began=$EPOCHREALTIME
        kill -INT "$started"
        wait "$started"
    } <messages
    note "$name.stop" "$(calculate "($EPOCHREALTIME - $began) * 1000")"
}

# start_and_stop NAME LABEL [WORD...]: on the process that was last started, which it then ends.
start_and_stop() {
    local name=$1 label=$2 pid=$started
    shift 2
    for _ in $(seq "$rounds"); do
        time_start_and_stop "$name" "$pid" "$@"
    done
    kill -- "-$pid"
    show "$label: ms to start" "$name.start"
    show "$label: ms to stop" "$name.stop"
}

start ./steps threads:5000 touch:ready wait:never
wait_until test -e ready
start_and_stop idle "5,000 idle threads"
for kind in pool relay forks; do
    start ./turnover "$kind" "$kind"
    ./turnover wait "$kind" 1
    start_and_stop "$kind" "$kind"
    start "${as_user[@]}" ./turnover "$kind" "user-$kind"
    "${as_user[@]}" ./turnover wait "user-$kind" 1
    start_and_stop "user-$kind" "$kind, as a user" "${as_user[@]}"
done

pids=()
for _ in $(seq "$(nproc)"); do
    start /usr/bin/python3 "$workloads/busy.py" 600
    pids+=("$started")
done
pid_list=$(IFS=, && echo "${pids[*]}")

# lost_by_rec HZ, and the same with perf: print the samples that a short recording loses.
lost_by_rec() {
    rec --bundle none --call-graph dwarf -F "$1" --pid "$pid_list" sleep 0.7 2>&1 | tr -d , |
        sed -n 's/^rec: [0-9]* samples[a-z ]*\([0-9]*\) lost.*/\1/p'
}

lost_by_perf() {
    perf record -q -z -B -N --no-bpf-event -e cpu-clock -F "$1" --call-graph dwarf,65528 \
        -o perf.data -p "$pid_list" sleep 0.7 2>/dev/null
    perf report --stats -i perf.data 2>/dev/null | awk '$1 ~ /^LOST/ { n += $3 } END { print n + 0 }'
}

for _ in $(seq "$rounds"); do
    for tool in rec perf; do
        highest=0
        for hz in 250 500 1000 2000 4000 8000 16000 32000; do
            [ "$("lost_by_$tool" "$hz")" = 0 ] || break
            highest=$hz
        done
        note "$tool.highest" "$highest"
    done
done
compare "dwarf on python3: perf's highest Hz, no loss" perf.highest rec rec.highest
