#!/usr/bin/env bash
# Stalls in real servers lead to their cause.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=servers.bash
. "$(dirname "$0")/servers.bash"
# shellcheck source=wakers.bash
. "$(dirname "$0")/wakers.bash"

sql() {
    "$postgres_bin/psql" -X -q -A -t -h 127.0.0.1 -p "$port" -U bench -d postgres "$@"
}

# backend_waits_for TYPE: sets $backend to a client's that does.
backend_waits_for() {
    backend=$(sql -c "select pid from pg_stat_activity
        where wait_event_type = '$1' and backend_type = 'client backend'")
    [ -n "$backend" ]
}

test_a_client_that_waits_for_a_row_lock_leads_to_the_backend_that_held_it() {
    local update='update pgbench_branches set bbalance = 1' holder waiter client
    need_wakers
    start_postgres
    start_rec rec --off-cpu --pid "$server"
    start sql -c begin -c "$update" -c 'select pg_sleep(60)' -c commit -v ON_ERROR_ROLLBACK=on 2>cancelled
    wait_until backend_waits_for Timeout
    holder=$backend
    start sql -c "set deadlock_timeout = '1min'" -c "$update"
    client=$started
    wait_until backend_waits_for Lock
    waiter=$backend
    sleep 0.5
    sql -c "select pg_cancel_backend($holder)" >/dev/null
    wait "$client"
    stop_rec
    conv -q
    expect_equal "its longest wait" "$(report '.rows[0] | "\(.idle) \(.waker_pid) \(
        any(.stack[]; . == "XactLockTableWait")) \(any(.waker_stack[]; . == "CommitTransactionCommand"))"' \
        -q --waits --pid "$waiter")" "false $holder true true"
    expect_equal "what held that one up" "$(report '.rows[0] | "\(.waker_pid) \(.chain | length > 0)"' \
        -q --wakers --pid "$waiter")" "$holder true"
    rpt --waits --top 3 >out
    cat out
    expect_match out "poll +$waiter "
}

# Sets $limit to a file that limits the server's writes to this folder's disk, and $line to what
# goes there, less the bytes a second.
put_server_on_a_slow_disk() {
    local folder=/sys/fs/cgroup/blkio/ringtape-test-$$ device disk
    device=$(findmnt -n -r -o MAJ:MIN -T . | tail -n 1)
    disk=/sys/dev/block/$device
    [ -e "$disk" ] || skip "the folder is on no disk"
    [ ! -e "$disk/partition" ] || device=$(cat "$disk/../dev")
    limit=$folder/blkio.throttle.write_bps_device line="$device "
    if [ ! -d "${folder%/*}" ]; then
        folder=/sys/fs/cgroup/${folder##*/}
        limit=$folder/io.max line="$device wbps="
    fi
    mkdir "$folder" 2>/dev/null || skip "no cgroup can be made"
    at_exit rmdir "$folder"
    [ -e "$limit" ] || skip "cgroups have no limits on disks"
    echo "$server" >"$folder/cgroup.procs"
}

requests() {
    redis-benchmark -p "$port" -q -t set -n 2000 -P 20 -c 4 >>load.log
}

test_the_one_slow_fsync_among_thousands_of_requests_is_the_first_row() {
    need_wakers
    start_redis
    redis-cli -p "$port" config set appendfsync always appendonly yes >/dev/null
    wait_until compgen -G 'appendonlydir/*.base.rdb'
    put_server_on_a_slow_disk
    start_rec rec --off-cpu --pid "$server"
    requests
    echo "${line}100000" >"$limit"
    head -c 40000 /dev/zero | redis-cli -p "$port" -x set slow >/dev/null
    echo "${line}100000000000" >"$limit"
    requests
    # Idle for longer than the stall lasted.
    sleep 1
    stop_rec
    conv -q
    rpt --waits --top 2 | tee out
    expect_equal "the first row" "$(report '.rows[0] |
        "\(.kind) \(.stack[-2:] | join(" ")) \(.duration_ns > 1e8)"' -q --waits)" \
        "disk flushAppendOnlyFile fdatasync true"
    grep -A 1 '^start ' out >first
    expect_match first 'disk .* fdatasync < flushAppendOnlyFile'
}

run_tests "$@"
