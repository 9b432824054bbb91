#!/bin/bash
# store.sh [HOSTS [STACKS]]: an hour of a made fleet, with 100,000 samples from each host, in a
# ClickHouse of two shards on this machine. The tapes are made, loaded and deleted 100 hosts at a time.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/clickhouse.bash
. "$(dirname "$0")/../scenarios/clickhouse.bash"
# shellcheck source=history.bash
. "$(dirname "$0")/history.bash"

hosts=${1:-1000}
stacks=${2:-5000}
samples=100000
group=100

begin_benchmark "a store with $hosts hosts, $((hosts * samples)) samples and $stacks stacks"
need_clickhouse
make -s -C "$build_dir" tests/make-fleet >/dev/null
unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
export TZ=UTC no_proxy='*'
start_clickhouse_cluster
conv -q --store "$store" --cluster fleet

servers_cpu() {
    awk -v ticks="$(getconf CLK_TCK)" '{ sum += $14 + $15 } END { print sum / ticks }' \
        "/proc/$(cat shard-1/pid)/stat" "/proc/$(cat shard-2/pid)/stat"
}

total() {
    awk '{ sum += $1 } END { print sum }' "series/$1"
}

# on_shards QUERY: the sum of its one number.
on_shards() {
    echo $(($(sql "$1" shard-1) + $(sql "$1" shard-2)))
}

# One loader for each core, as hosts would come side by side.
for ((first = 1; first <= hosts; first += group)); do
    mkdir tapes
    "$build_dir/tests/make-fleet" tapes --first-host "$first" --hosts $((hosts - first < group ? hosts - first + 1 : group)) \
        --length 1h --samples "$samples" --stacks "$stacks" --hz 19 --slow-host 7
    find tapes -type f >list
    measure load xargs -a list -P "$(nproc)" -n $(((group + $(nproc) - 1) / $(nproc))) conv -q --jobs 1 --store "$store"
    rm -r tapes
done
until [ "$(on_shards 'SELECT count() FROM system.merges')" = 0 ]; do
    sleep 1
done
millions=$(calculate "$hosts * $samples / 1e6")
expect_equal "the samples in the store" "$(report .info.selected_samples -q --idle --store "$store" 2>/dev/null)" \
    $((hosts * samples))
echo "Loading, with the conversion: $(calculate "$millions / $(total load.wall)") million samples a second"
echo "  CPU seconds for a million: conv $(calculate "$(total load.cpu) / $millions")," \
    "the servers $(calculate "$(servers_cpu) / $millions")"
show "  a loader's memory: MiB" load.mib

bytes_of() {
    on_shards "SELECT toUInt64(sum(bytes_on_disk)) FROM system.parts WHERE active AND table IN ($1)"
}
echo "Bytes a sample, beside the stacks:" \
    "$(calculate "$(bytes_of "'samples_local', 'loads_local', 'tasks_local', 'series_local'") / $millions / 1e6")"
echo "  in $(sql 'SELECT count() FROM profiles.samples') rows; the $(sql 'SELECT uniqExact(id) FROM profiles.stacks')" \
    "stacks with their frames and names take $(bytes_of "'stacks_local', 'frames_local', 'symbols_local'") bytes"

# ask LABEL RPT_ARGUMENT...
ask() {
    local before
    for _ in $(seq "$rounds"); do
        before=$(servers_cpu)
        measure "$1" rpt -q --store "$store" --time '2024-05-01 12:00,13:00' "${@:2}"
        note "$1.server" "$(calculate "$(servers_cpu) - $before")"
    done
    printf '%-32s %-22s CPU: rpt %s, the servers %s\n' "$1: seconds" "$(spread "$1.wall")" \
        "$(median "$1.cpu")" "$(median "$1.server")"
}

ask "a flame graph" --export svg -o flame.svg
ask "the page" --html -o page.html
ask "one host's page" --html -o page.html --host web7
ask "the timeline" --timeline
ask "the odd hosts" --outliers --format json
expect_equal "the odd hosts" "$(jq -r '[.rows[].host] | unique | join(" ")' out)" web7

# Real stacks are more varied. Their samples lie in one minute, so the server spreads them over an hour.
need_sampling
record_real_hour
conv -q --store "${store%/*}/real" real.zst
real_samples=$(sql 'SELECT sum(samples) FROM real.samples')
sql 'CREATE TABLE real.spread AS real.samples'
sql 'INSERT INTO real.spread (day, hour, minute, attempt, series, task, stack, samples)
    SELECT day, hour, drawn, attempt, series, task, stack, count() FROM (
        SELECT *, toUInt8(cityHash64(stack, minute, arrayJoin(range(samples))) % 60) AS drawn FROM real.samples)
    GROUP BY day, hour, drawn, attempt, series, task, stack'
real_bytes() {
    sql "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'real' AND table IN ($1)"
}
echo "Redis and Python, $real_samples samples of $(sql 'SELECT count() FROM real.stacks') stacks:" \
    "$(calculate "$(real_bytes "'spread'") / $real_samples") bytes a sample in $(sql 'SELECT count() FROM real.spread') rows," \
    "and $(real_bytes "'stacks', 'frames', 'symbols'") bytes for the stacks"
