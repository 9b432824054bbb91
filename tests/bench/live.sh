#!/bin/bash
# What rpt --live costs for one busy core, beside perf top, and how soon it shows names.
# RINGTAPE_MINUTES=20 follows its memory for that long instead.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/terminal.bash
. "$source_dir/tests/scenarios/terminal.bash"

begin_benchmark "rpt --live"
need tmux python3
need_sampling
build split split.c
printf '%s\n' 'import json, re' 'while True:' \
    '    re.findall(r"\d+", json.dumps([{"a": i, "b": str(i)} for i in range(1000)]))' >busy.py

family_of() {
    local child
    echo "$1"
    for child in $(pgrep -P "$1"); do
        family_of "$child"
    done
}

# The CPU time of the program in the terminal and of all that it has started, in ticks.
ticks_so_far() {
    local pid
    for pid in $(family_of "$(terminal_pid)"); do
        sed 's/.*) //' "/proc/$pid/stat" 2>/dev/null || true
    done | awk '{ sum += $12 + $13 + $14 + $15 } END { print sum }'
}

# watch NAME FUNCTION COMMAND...
watch() {
    local name=$1 function=$2 began=$EPOCHREALTIME ticks
    shift 2
    open_terminal "$@"
    wait_for_screen "$function"
    note "$name.first" "$(calculate "$EPOCHREALTIME - $began")"
    sleep 10 # until the window is full
    began=$EPOCHREALTIME ticks=$(ticks_so_far)
    sleep 10
    note "$name.cpu" "$(calculate \
        "100 * ($(ticks_so_far) - $ticks) / $(getconf CLK_TCK) / ($EPOCHREALTIME - $began)")"
    close_terminal
}

# compare_on NAME FUNCTION COMMAND...
compare_on() {
    local name=$1 function=$2
    shift 2
    start "$@"
    sleep 0.5
    for _ in $(seq "$rounds"); do
        watch "$name" "$function" rpt --live --pid "$started"
        ! command -v perf >/dev/null || watch "$name-perf" "$function" perf top -g -F 999 -p "$started"
    done
    kill "$started"
    if command -v perf >/dev/null; then
        compare "$name: seconds until names show" "$name.first" "perf top -g" "$name-perf.first"
        compare "$name: percent of a core, with rec and conv" "$name.cpu" "perf top -g" "$name-perf.cpu"
    else
        show "$name: seconds until names show" "$name.first"
        show "$name: percent of a core, with rec and conv" "$name.cpu"
    fi
}

follow_memory() {
    local minute pid
    start python3 busy.py
    open_terminal env TMPDIR="$PWD" rpt --live --pid "$started"
    echo "minute: resident KiB of each process; KiB of files"
    for minute in $(seq "$1"); do
        press $((minute % 8 + 1))
        sleep 60
        printf '%s:' "$minute"
        for pid in $(family_of "$(terminal_pid)"); do
            ps -o comm=,rss= -p "$pid" | awk '$1 != "conv" { printf " %s %s", $1, $2 }' || true
        done
        echo "; $(du -s -k ringtape-live-* 2>/dev/null | cut -f 1)"
    done
    close_terminal
}

if [ -n "${RINGTAPE_MINUTES:-}" ]; then
    follow_memory "$RINGTAPE_MINUTES"
else
    [ "${1:-C}" != C ] || compare_on C sixty ./split 3600000
    [ "${1:-python3}" != python3 ] || compare_on python3 'Py[A-Z]' python3 busy.py
fi
