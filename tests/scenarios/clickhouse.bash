# ClickHouse servers of one's own, on loopback, with their files in the current folder.
# shellcheck disable=SC2154 # lib.bash sets them

clickhouse_server=$(PATH=$PATH:/usr/sbin command -v clickhouse-server || true)
writer_password='p@ss:"word'
reader_password=only-reading

need_clickhouse() {
    need curl python3
    [ -n "$clickhouse_server" ] || skip "clickhouse-server is not installed"
    grep -q 'define HAVE_LIBCURL' "$build_dir/config.h" || skip "it was built without libcurl"
}

# free_ports COUNT: they lie below the ports that clients get.
free_ports() {
    python3 - "$1" <<'EOF'
import random, socket, sys
held = []
while len(held) < int(sys.argv[1]):
    try:
        held.append(socket.create_server(("127.0.0.1", random.randrange(20000, 32000))))
    except OSError:
        pass
print(*(one.getsockname()[1] for one in held))
EOF
}

# clickhouse_user NAME PASSWORD PROFILE
clickhouse_user() {
    echo "<$1><password>$2</password><profile>$3</profile><quota>default</quota>"
    echo "<networks><ip>127.0.0.0/8</ip></networks></$1>"
}

# configure_clickhouse NAME ADDRESS HTTP_PORT TCP_PORT [XML]
configure_clickhouse() {
    mkdir -p "$1"
    cat >"$1/config.xml" <<EOF
<yandex>
<logger><level>warning</level><log>$PWD/$1/server.log</log></logger>
<listen_host>$2</listen_host><http_port>$3</http_port><tcp_port>$4</tcp_port>
<path>$PWD/$1/data/</path><tmp_path>$PWD/$1/data/tmp/</tmp_path>
<users_config>users.xml</users_config><mark_cache_size>268435456</mark_cache_size>
<keep_alive_timeout>1</keep_alive_timeout>
${5:-}
</yandex>
EOF
    cat >"$1/users.xml" <<EOF
<yandex>
<profiles>
<default><background_pool_size>2</background_pool_size></default>
<reading><readonly>1</readonly></reading>
<lenient><skip_unavailable_shards>1</skip_unavailable_shards></lenient>
</profiles>
<users>
$(clickhouse_user default "" default)
$(clickhouse_user writer "$writer_password" default)
$(clickhouse_user reader "$reader_password" reading)
$(clickhouse_user lenient "" lenient)
</users>
<quotas><default/></quotas>
</yandex>
EOF
    echo "http://$2:$3" >"$1/url"
}

# launch_clickhouse NAME: starts it, also for a second time.
launch_clickhouse() {
    start "$clickhouse_server" --config-file="$PWD/$1/config.xml" >"$1/output.log" 2>&1
    echo "$started" >"$1/pid"
}

# clickhouse_is_up NAME: by its data folder, since another program may have taken the port.
clickhouse_is_up() {
    kill -0 "$(cat "$1/pid")" 2>/dev/null || fail "$1 did not start: $(tail -n 5 "$1"/*.log)"
    sql "SELECT data_path FROM system.databases" "$1" 2>/dev/null | grep -F "$PWD/$1/" >/dev/null
}

stop_clickhouse() {
    kill -KILL "$(cat "$1/pid")"
    wait "$(cat "$1/pid")" 2>/dev/null || true
}

# sql QUERY [NAME]
sql() {
    curl -sS --noproxy '*' --fail-with-body --data-binary "$1" "$(cat "${2:-shard-1}/url")/"
}

# start_one_clickhouse: sets $store to a database's URL.
start_one_clickhouse() {
    local http tcp
    read -r http tcp < <(free_ports 2)
    configure_clickhouse shard-1 127.0.0.1 "$http" "$tcp"
    launch_clickhouse shard-1
    wait_until clickhouse_is_up shard-1
    store=$(cat shard-1/url)/profiles
}

# The same for the cluster "fleet". As on real hosts, its two shards share the number of the HTTP port.
start_clickhouse_cluster() {
    local ports shard shards=
    read -r -a ports < <(free_ports 3)
    for shard in 1 2; do
        shards+="<shard><replica><host>127.0.0.$shard</host><port>${ports[shard]}</port></replica></shard>"
    done
    for shard in 1 2; do
        configure_clickhouse "shard-$shard" "127.0.0.$shard" "${ports[0]}" "${ports[shard]}" \
            "<remote_servers><fleet>$shards</fleet></remote_servers>"
        launch_clickhouse "shard-$shard"
    done
    wait_until clickhouse_is_up shard-1
    wait_until clickhouse_is_up shard-2
    # shellcheck disable=SC2034 # for the scenarios
    store=$(cat shard-1/url)/profiles
}

# start_proxy: sets $proxied to the store's URL through it. With a file proxy.pem, it speaks TLS.
start_proxy() {
    local port server_port=${store%/*}
    port=$(free_ports 1)
    start python3 "$source_dir/tests/scenarios/store_proxy.py" "$port" "${server_port##*:}" 2>proxy.log
    wait_until test -e proxy-is-up
    # shellcheck disable=SC2034 # for the scenarios
    proxied=http://127.0.0.1:$port/profiles
}
