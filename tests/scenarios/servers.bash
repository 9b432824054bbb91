# Debian's Redis and PostgreSQL on loopback, under load from clients that reconnect. Each start_*
# function sets $server to the pid to record. The loads end by themselves.
# shellcheck disable=SC2154 # the other variables are from lib.bash

free_port() {
    local port
    for port in $(shuf -i 20000-32000 -n 50); do
        if ! grep -q ":$(printf %04X "$port") " /proc/net/tcp; then
            echo "$port"
            return
        fi
    done
    fail "found no free port"
}

redis_answers() {
    redis-cli -h 127.0.0.1 -p "$port" ping >/dev/null 2>&1
}

start_redis() {
    need redis-server redis-cli redis-benchmark
    port=$(free_port)
    start redis-server --bind 127.0.0.1 --port "$port" --save '' --logfile redis.log
    server=$started
    wait_until redis_answers
}

# load_redis SECONDS
load_redis() {
    start timeout "$1" redis-benchmark -h 127.0.0.1 -p "$port" -q -l -k 0 -c 8 -P 200 -r 100000 \
        -n 100000 -t set,get,lpush,lpop,sadd >load.log 2>&1
}

start_postgres() {
    postgres_bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin 2>/dev/null | sort -V | tail -n 1)
    need "$postgres_bin/postgres" "$postgres_bin/pgbench"
    port=$(free_port)
    "${as_user[@]}" "$postgres_bin/initdb" -D database -U bench -A trust --no-sync >postgres.log
    start "${as_user[@]}" "$postgres_bin/postgres" -D database -h 127.0.0.1 -p "$port" -k '' -F \
        -c shared_memory_type=mmap -c dynamic_shared_memory_type=mmap >>postgres.log 2>&1
    # shellcheck disable=SC2034 # for the caller
    server=$started
    wait_until "$postgres_bin/pg_isready" -q -h 127.0.0.1 -p "$port" -U bench -d postgres
    "$postgres_bin/pgbench" -h 127.0.0.1 -p "$port" -U bench -q -i postgres >>postgres.log 2>&1
}

# load_postgres SECONDS
load_postgres() {
    start "$postgres_bin/pgbench" -h 127.0.0.1 -p "$port" -U bench -n -C -c 4 -T "$1" postgres \
        >load.log 2>&1
}
