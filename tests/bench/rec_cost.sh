#!/usr/bin/env bash
# What rec costs at its defaults: its own CPU time and memory.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

rounds=${RINGTAPE_ROUNDS:-3}
begin_benchmark "The cost of rec at its defaults"
need_root
build split split.c
build turnover turnover.c

# These two start no process, since that would wake rec.
mkfifo silence
pause() {
    read -r -t "$1" <>silence || true
}

read_rec_cpu_ns() {
    local file ns
    rec_cpu_ns=0
    for file in "/proc/$rec_pid"/task/*/schedstat; do
        read -r ns _ <"$file"
        rec_cpu_ns=$((rec_cpu_ns + ns))
    done
}

# watch NAME LABEL: rec's share of a core, over two flushes at a time, and its memory beside rings.
watch() {
    local before
    for _ in $(seq "$rounds"); do
        pause 0.2
        read_rec_cpu_ns
        before=$rec_cpu_ns
        pause 1.7
        read_rec_cpu_ns
        note "$1.percent" "$(calculate "($rec_cpu_ns - $before) / 1.7e7")"
        note "$1.mib" "$(awk '/^[0-9a-f]+-/ { ring = /perf_event/ } /^Rss:/ && !ring { sum += $2 }
            END { print sum / 1024 }' "/proc/$rec_pid/smaps")"
    done
    show "$2: % of a core" "$1.percent"
    show "$2: MiB" "$1.mib"
}

# steady NAME LABEL PID: once rec's start is over.
steady() {
    start_rec rec --pid "$3"
    sleep 4
    watch "$1" "$2"
}

start ./split 600000
busy=$started
steady busy "one busy core, after 4 s" "$busy"
# Until then, rec reads the target's CPU time more than once a second.
sleep 23
watch settled "one busy core, after 32 s"
stop_rec

start sleep 600
steady neighbour "an idle target beside it" "$started"
stop_rec
kill -- "-$busy"

start ./turnover pool count
steady pool "threads without pause" "$started"
stop_rec
