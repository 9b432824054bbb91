#!/bin/bash
# What the bundle costs for real servers: bytes in the tape, and rec's CPU time and memory.
. "$(dirname "$0")/lib.bash"

# attach NAME PID: the same moment of the idle server, with each kind of bundle.
attach() {
    local name=$1 pid=$2 level round
    for ((round = 0; round < rounds; round++)); do
        for level in none symbols full; do
            measure "$name.$level" rec --bundle "$level" --pid "$pid" --duration 100ms -o "$level.zst"
            note "$name.$level.kib" "$(calculate "($(stat -c %s "$level.zst") - $(stat -c %s none.zst)) / 1024")"
        done
    done
    # shellcheck disable=SC2046 # one word for each file
    note "$name.files" "$(du -cLk $(awk '$2 ~ /x/ && $6 ~ /^\// { print $6 }' "/proc/$pid/maps" | sort -u) |
        awk 'END { print $1 }')"
    show "$name: its binaries, KiB" "$name.files"
    for level in symbols full; do
        show "$name: --bundle $level, KiB" "$name.$level.kib"
    done
    for level in none symbols; do
        show "$name: rec's CPU seconds, $level" "$name.$level.cpu"
        show "$name: rec's peak MiB, $level" "$name.$level.mib"
    done
}

begin_benchmark "The bundle's cost"
need_sampling

if command -v redis-server >/dev/null; then
    start redis-server --port 0 --unixsocket "$PWD/redis.socket" --save '' >/dev/null
    wait_until test -e redis.socket
    attach Redis "$started"
else
    echo "skipped: Redis is not installed"
fi

postgres=$(find /usr/lib/postgresql -name postgres -type f 2>/dev/null | sort | tail -n 1)
[ -n "$postgres" ] || skip "PostgreSQL is not installed"
"${as_user[@]}" "${postgres%/*}/initdb" --no-sync --auth=trust cluster >/dev/null
start "${as_user[@]}" "$postgres" -D cluster -k "$PWD" -c listen_addresses= 2>postgres.log
wait_until grep -q 'ready to accept' postgres.log
attach PostgreSQL "$started"
kill -QUIT "$started"
wait "$started" || true
