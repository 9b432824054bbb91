#!/usr/bin/env bash
# What recording at the defaults costs the target, and under per-CPU events its neighbours: the
# kernel's sampling, and what the recorder adds if it must share their CPU. slowdown.c has the method.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

seconds=${RINGTAPE_SECONDS:-8}
enter_scratch_folder
printf '\n== Slowdown in percent (paired slices for %s s, with the 95%% interval)\n' "$seconds"
need_root
need perf psql /usr/bin/python3
for cpu in 0 1; do
    taskset -c "$cpu" true || skip "it needs CPU $cpu"
done
make -s -C "$build_dir" tests/slowdown >/dev/null
taskset -p -c 1 $$ >/dev/null

# slowdown LABEL RECORDER...: on the server that takes $request at descriptor 4 and answers at 3.
slowdown() {
    local label=$1
    shift
    start taskset -c 0 "$@" -q -o recording 2>/dev/null
    # Past its start, and the first samples, which make rec read the kernel's symbols.
    sleep 0.5
    "$build_dir/tests/slowdown" "$started" 0.3 "$request" <&3 >&4 2>result || fail "$(cat result)"
    show_slowdown "$label" "$seconds" "$request"
}

# both LABEL PID
both() {
    slowdown "$1: rec" rec --pid "$2"
    slowdown "$1: perf" perf record -z -g -N -B -e cpu-clock -F 999 -p "$2"
}

start_redis
exec 3<>"/dev/tcp/127.0.0.1/$port" 4>&3
printf -v request 'INCR key%s\r\n' {1..50}
both Redis "$server"

start_postgres
converse psql -X -A -t -h 127.0.0.1 -p "$port" -U bench postgres
request=$'select sum(abalance) from pgbench_accounts where aid < 1000;\n'
echo 'select pg_backend_pid();' >&4
read -r backend <&3
both PostgreSQL "$backend"

converse /usr/bin/python3 -u -c 'import json, sys
for line in sys.stdin: print(len(json.loads(json.dumps([{"id": i} for i in range(int(line))]))))'
request=$'500\n'
both python3 "$started"

start sleep 600
idle=$started
slowdown "a neighbour: rec" rec --pid "$idle"
slowdown "a neighbour: rec with fp" rec --call-graph fp --pid "$idle"
