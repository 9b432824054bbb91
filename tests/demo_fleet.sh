#!/usr/bin/env bash
# ./dev demo fleet: finds the one host of five that runs a slower build, in a ClickHouse of two shards.
# shellcheck source=bench/lib.bash
. "$(dirname "$0")/bench/lib.bash"
# shellcheck source=scenarios/clickhouse.bash
. "$(dirname "$0")/scenarios/clickhouse.bash"

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

enter_scratch_folder
need_clickhouse
unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
export no_proxy='*'
echo "Starting two shards of ClickHouse on loopback."
start_clickhouse_cluster

mkdir 1.0 1.1 tapes
build 1.0/shop shop.c
build 1.1/shop shop.c -DSLOW_LOOKUP
began=$(date +%s)
for host in web1 web2 web3 web4 web5; do
    version=1.0
    [ "$host" != web4 ] || version=1.1
    echo "Recording version $version of a shop for 2 s, under the host name $host."
    rec -q -F 1999 --label "version=$version" "$version/shop" 2
    "$build_dir/tests/copy-tape" data.zst "$host" "$began" >"tapes/data-$host-$(date -u -d "@$began" +%Y%m%dT%H%M%SZ).zst"
done

step conv --store "$store" --cluster fleet --keep 30d tapes
step conv --store "$store" tapes
step rpt --no-pager --store "$store" --cores --top 4
step rpt --no-pager --store "$store" --outliers
step rpt --no-pager --store "$store" --label version=1.1 --base-label version=1.0 --top 3
mkdir -p "$source_dir/.build/demo"
rpt -q --store "$store" --host web4 --base-host '*' --html -o "$source_dir/.build/demo/fleet.html"

found=$(report '.rows[0] | "\(.host), in \(.symbol)"' -q --store "$store" --outliers)
expect_equal "the slower host" "$found" "web4, in find_price"
printf '\nThe slower host is %s. A flame graph of it against the rest is .build/demo/fleet.html.\n' "$found"
