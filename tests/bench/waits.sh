#!/usr/bin/env bash
# What recording waits costs a pair of processes that switch all the time, as the target and as a
# neighbour of it, and how fast the file grows. An argument sets the steps of work in a round.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

need_root
need perf unshare
# perf needs tracefs, which is mounted where nobody else sees it.
# shellcheck disable=SC2016 # the inner shell expands them
[ -e /sys/kernel/tracing/events ] ||
    exec unshare --mount sh -c 'mount -t tracefs tracefs /sys/kernel/tracing && exec "$0" "$@"' "$0" "$@"
begin_benchmark "Recording waits"
build turns turns.c
build stalls stalls.c
start sleep 3600
idler=$started

# Sets $round_us and $switches.
play() {
    echo >&4
    read -r round_us switches <&3
}

under_rec() {
    start_rec rec --off-cpu --bundle none --pid "$2"
    play
    stop_rec
    note "$1.us" "$round_us"
    note "$1.kib" "$(calculate "$(stat -c %s data.zst) / 1024")"
    note "$1.lost" "$(report .info.lost -q data.zst 2>/dev/null)"
}

under_perf() {
    rm -f control answers perf.data
    mkfifo control answers
    start perf record -q -N -B -e sched:sched_switch -g -p "$2" --control fifo:control,answers 2>perf.log
    echo ping >control
    read -r _ <answers
    play
    kill -INT "$started"
    wait "$started" || true
    note "$1.us" "$round_us"
    note "$1.kib" "$(calculate "$(stat -c %s perf.data) / 1024")"
}

# slowdown NAME: against the mean of the runs just before and after.
slowdown() {
    local before=$bare_us
    play
    bare_us=$round_us
    note "$1.percent" "$(calculate "200 * $(tail -n 1 "series/$1.us") / ($before + $bare_us) - 100")"
}

# measure_pair STEPS
measure_pair() {
    local pair tool
    converse ./turns "$1"
    wait_until pgrep -P "$started" >/dev/null
    pair=$started,$(pgrep -P "$started")
    play
    bare_us=$round_us
    for _ in $(seq "$rounds"); do
        note switches "$switches"
        for tool in rec perf; do
            "under_$tool" "$tool.target" "$pair"
            slowdown "$tool.target"
            "under_$tool" "$tool.neighbour" "$idler"
            slowdown "$tool.neighbour"
        done
    done
    exec 3<&- 4>&-
    show "switches a second" switches
    compare "  the target is slower by, %" rec.target.percent perf perf.target.percent
    compare "  a neighbour is slower by, %" rec.neighbour.percent perf perf.neighbour.percent
    compare "  KiB a second" rec.target.kib perf perf.target.kib
    show "  samples lost" rec.target.lost
    rm series/*
}

for steps in ${1:-0 30000}; do
    measure_pair "$steps"
done
rec -q --off-cpu --bundle none ./stalls crowd >/dev/null 2>&1
note crowd "$(calculate "$(stat -c %s data.zst) / 1024 / $(report '.info.duration_s' -q data.zst 2>/dev/null)")"
show "2,000 threads that wait 20 ms: KiB a second" crowd
