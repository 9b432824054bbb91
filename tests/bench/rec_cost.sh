#!/usr/bin/env bash
# What rec costs at its defaults: its own CPU time and memory, and the target's slowdown.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

rounds=${RINGTAPE_ROUNDS:-3}
begin_benchmark "The cost of rec at its defaults"
need_root
need perf redis-server redis-benchmark
build split split.c
build turnover turnover.c

rec_cpu_ns() {
    cat /proc/"$rec_pid"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# steady NAME LABEL PID: rec's share of a core once its start is over, and its memory beside rings.
steady() {
    local before
    start_rec rec --pid "$3"
    sleep 4
    for _ in $(seq "$rounds"); do
        before=$(rec_cpu_ns)
        sleep 1.7
        note "$1.percent" "$(calculate "($(rec_cpu_ns) - $before) / 1.7e7")"
        note "$1.mib" "$(awk '/^[0-9a-f]+-/ { ring = /perf_event/ } /^Rss:/ && !ring { sum += $2 }
            END { print sum / 1024 }' "/proc/$rec_pid/smaps")"
    done
    stop_rec
    show "$2: % of a core" "$1.percent"
    show "$2: MiB" "$1.mib"
}

start ./split 600000
busy=$started
steady busy "one busy core" "$busy"
start sleep 600
steady neighbour "an idle target beside it" "$started"
kill -- "-$busy"

start ./turnover pool count
pool=$started
steady pool "threads without pause" "$pool"
kill -- "-$pool"

start redis-server --port 0 --unixsocket "$PWD/redis.socket" --save '' >/dev/null
redis=$started
wait_until test -S redis.socket

# load NAME: the server's CPU time for a fixed number of requests.
load() {
    local before after
    read -r before _ <"/proc/$redis/schedstat"
    redis-benchmark -s redis.socket -q -n 100000 -t get >/dev/null
    read -r after _ <"/proc/$redis/schedstat"
    note "$1" "$(calculate "($after - $before) / 1e9")"
}

for _ in $(seq "$rounds"); do
    load bare
    start_rec rec --pid "$redis"
    sleep 0.5
    load rec
    # The kernel goes on sampling into the rings.
    kill -STOP "$rec_pid"
    load kernel
    kill -CONT "$rec_pid"
    stop_rec
    start perf record -q -z -g -e cpu-clock -F 999 -o perf.data -p "$redis"
    sleep 0.5
    load perf
    kill -INT "$started"
    wait "$started" || true
done
compare "Redis, CPU seconds: under rec" rec bare bare
compare "Redis, CPU seconds: under rec" rec "rec stopped" kernel
compare "Redis, CPU seconds: under rec" rec perf perf
