#!/bin/bash
# conv --store and rpt --store, on ClickHouse servers that each test starts for itself.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/history.bash"
. "$(dirname "$0")/clickhouse.bash"
. "$(dirname "$0")/runtimes.bash"

make_usual_fleet() {
    make_fleet tapes --hosts 3 --files 3 --samples 1500 --slow-host 2 --spike 12 --waits
}

expect_answers_of_the_files() {
    expect_seeded_answers tapes "--store $store" "$@"
    for question in --outliers '--details --host web3' '--export callgrind --host web1' \
        '--symbols --base-label version=1' '--threads --event off-cpu --tid 200' \
        "--tree --hide-kernel --time ${day}T12:11,12:12 --base-time 12:00,12:10" '--hosts --host web2 --base-host web1'; do
        # shellcheck disable=SC2086 # they are words
        expect_same_answer tapes "--store $store" $question
    done
}

# The queries of the manual's page give rows, and its first counts what rpt does.
expect_example_queries_to_run() {
    local query
    awk -v RS='```' '/^sql/ { sub(/^sql\n/, ""); printf "%s%c", $0, 0 }' "$source_dir/doc/store-schema.md" |
        sed 's/ringtape\./profiles./g' >queries
    : >counts
    while IFS= read -r -d '' query; do
        sql "$query" >rows || fail "$query: $(cat rows)"
        expect_match rows .
        awk '{ sum += $2 } END { print sum }' rows >>counts
    done <queries
    expect_between "example queries" "$(wc -l <counts)" 3 10
    expect_equal "the first one's samples" "$(head -n 1 counts)" "$(report .info.selected_samples -q tapes)"
}

test_a_cluster_answers_as_the_files_do() {
    need_clickhouse
    start_clickhouse_cluster
    make_usual_fleet
    make_fleet more --hosts 24 --first-host 10 --samples 10
    expect_status 0 conv --store "$store" --cluster fleet tapes
    expect_match err 'loaded [0-9,]+ samples from 9 files'
    export CLICKHOUSE_USER=reader CLICKHOUSE_PASSWORD=$reader_password
    expect_answers_of_the_files 1 24
    expect_example_queries_to_run
    unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
    store=$(cat shard-2/url)/profiles
    conv -q --store "$store" more
    for shard in shard-1 shard-2; do
        expect_between "loads on $shard" "$(sql 'SELECT count() FROM profiles.loads_local' "$shard")" 1 32
    done
    expect_equal "stacks, which hosts share wherever their kernels lie" \
        "$(sql "SELECT uniqExact(id) FROM profiles.symbols WHERE name = 'sys_call0'")" 1
}

test_a_current_engine_answers_as_the_files_do() {
    local module=$tools_dir/chdb/node_modules/chdb
    need node curl
    grep -q 'define HAVE_LIBCURL' "$build_dir/config.h" || skip "it was built without libcurl"
    [ -d "$module" ] || skip "chdb is not installed"
    mkdir shard-1
    start node "$source_dir/tests/scenarios/chdb_server.js" "$module" "$PWD/shard-1" >shard-1/url
    wait_until test -s shard-1/url
    store=$(cat shard-1/url)/profiles
    expect_between "its version" "$(sql 'SELECT version()' | cut -d . -f 1)" 25 99
    make_usual_fleet
    conv -q --store "${store}2" tapes
    expect_same_answer tapes "--store ${store}2" --tree
    conv -q --store "$store" --cluster fleet tapes
    expect_status 0 conv --store "$store" tapes
    expect_match err '9 there already'
    expect_answers_of_the_files 2 12
    expect_example_queries_to_run
    conv -q --store "$store" --keep 1d
    expect_equal "rows after their time" "$(sql 'SELECT count() FROM profiles.samples')" 0
}

test_real_recordings_keep_their_lines_code_and_events() {
    need_clickhouse
    need_sampling
    own_home
    start_one_clickhouse
    build program split.c
    rec -q -e cpu-clock,page-faults --off-cpu ./program 300
    conv -q
    conv -q --store "$store"
    for question in '--symbols --inlines --inclusive' --lines --details --tree '--annotate --assembly' \
        --threads '--event page-faults --symbols' '--event wall --tree' '--export folded'; do
        # shellcheck disable=SC2086 # they are words
        expect_same_answer data.profile "--store $store" $question
    done
    for page in --html '--export pprof' '--export svg'; do
        # shellcheck disable=SC2086 # they are words
        rpt -q $page -o written --store "$store"
        gzip -dcf written >text
        expect_match text main
    done
    for question in --cpus '--cpu 0' '--export samples' '--export firefox' '--export speedscope' --waits \
        --wakers '--field fd=1' '--time 1s,2s' '--step 10s' data.profile; do
        # shellcheck disable=SC2086 # they are words
        expect_status 2 rpt $question --store "$store"
        expect_match err 'store'
    done
    expect_status 1 conv --store "$store" data.profile
    expect_match err 'load the tapes'
}

test_an_interpreter_s_frames_fold_as_they_do_in_a_file() {
    need_clickhouse
    need_bpf
    need /usr/bin/python3
    own_home
    start_one_clickhouse
    rec -q --runtimes /usr/bin/python3 -c 'import time
def counting():
    for _ in range(100000): pass
while time.process_time() < 1.5: counting()'
    conv -q
    conv -q --store "$store"
    for question in --tree '--tree --interpreter-frames' '--timeline --step 1m' '--hosts -i counting'; do
        # shellcheck disable=SC2086 # they are words
        expect_same_answer data.profile "--store $store" $question
    done
    expect_between "samples in the Python function" "$(samples_of --hosts -i counting --store "$store")" 100 3000
}

test_threads_that_share_a_name_are_one_row() {
    need_clickhouse
    start_one_clickhouse
    make_fleet tapes
    conv -q --store "$store" tapes
    expect_equal "the threads" "$(report '[.rows[] | [.thread, .tid]] | @text' -q --threads --store "$store")" \
        '[["worker",null],["io",105],["cron",200]]'
    expect_same_answer tapes "--store $store" --symbols --pid 200 --tid 200
    expect_status 1 rpt --tid 101 --store "$store"
    expect_match err 'called worker'
    expect_status 0 rpt --idle --time "$day 12:01:10,12:02:10" --store "$store"
    expect_match out "^Window: +$day 12:01:00 to 12:03:00"
    expect_match out '1,200 samples'
    expect_status 1 rpt --time "$day 13:00" --store "$store"
    expect_match err "its recordings are from $day 12:00:00 to 12:10:00"
    sql 'INSERT INTO profiles.samples SELECT * FROM profiles.samples LIMIT 1'
    expect_status 0 rpt --store "$store"
    expect_match out 'but 6,000 were loaded'
}

has_claimed_rows() {
    [ "$(sql 'SELECT min(sum_rows) FROM profiles.loads')" = "$1" ]
}

test_the_page_of_a_large_fleet_has_less_detail_and_all_samples() {
    local samples
    need_clickhouse
    start_one_clickhouse
    make_fleet tapes --hosts 3 --length 2h
    conv -q --store "$store" tapes
    samples=$(report .info.selected_samples -q tapes 2>/dev/null | sed -E 's/([0-9]{3})$/,\1/')
    for rows in 1000000 9000000; do
        sql "ALTER TABLE profiles.loads UPDATE sum_rows = $rows WHERE 1"
        wait_until has_claimed_rows "$rows"
        expect_status 0 rpt --html --store "$store"
        expect_match err "added up by name$([ "$rows" = 1000000 ] && echo '\.' || echo ', over all the time')"
        expect_match out "$samples of cpu-clock"
        expect_match out '"subtitle": ?"3 hosts'
    done
    expect_status 0 rpt --html --store "$store" --host web1,web2 --base-host web3 --fail-above 50
    expect_match out '"scaling": ?"[^"]*web3, scaled by'
}

# load_until_killed ORDER CONV_ARGUMENT...: fails if the loader was done first.
load_until_killed() {
    local status=0
    echo "$1" >orders
    # shellcheck disable=SC2016 # for the inner shell
    { bash -c 'echo $$ >victim && exec "$@"' conv conv -q --store "$proxied" "${@:2}"; } 2>err || status=$?
    rm orders
    [ "$status" = 0 ] || expect_equal "the loader's status, with $(cat err)," "$status" 137
    [ "$status" != 0 ]
}

test_a_loader_that_is_killed_at_any_step_counts_nothing_twice() {
    local step loaded=0 kills=0 stored
    need_clickhouse
    start_clickhouse_cluster
    start_proxy
    for step in 'CREATE DATABASE' '.stacks_local (' '.about_local (' '.about (' 'CREATE VIEW' '.about_local (version'; do
        load_until_killed "after $step" --cluster fleet || fail "there is no step '$step'"
    done
    conv -q --store "$store" --cluster fleet
    for moment in after within; do
        for ((step = 1; ; step++)); do
            # Another day each time, so that every table gets rows.
            rm -rf tapes
            make_fleet tapes --samples 300 --stacks 20 --start $((1714564800 + loaded * 86400 / 300))
            load_until_killed "$moment $step" tapes && kills=$((kills + 1)) || step=-1
            stored=$(samples_of --store "$store" 2>err) || stored=0
            [ "$stored" = "$loaded" ] || expect_equal "samples after '$moment $step'" "$stored" $((loaded + 300))
            conv -q --store "$store" tapes
            loaded=$((loaded + 300))
            [ "$step" != -1 ] || break
            [ "$moment" = after ] || step=$((step == 1 ? $(grep -c '' steps) - 7 : step))
        done
        [ -e steps ] || tac requests | sed '/system.settings/q' >steps
    done
    expect_between "kills" "$kills" 20 60
    expect_equal "samples in the end" "$(samples_of --store "$store")" "$loaded"
    expect_between "rows of attempts that never finished" \
        "$(sql 'SELECT sum(samples) FROM profiles.samples')" $((loaded + 300)) $((loaded * 2))
    expect_same_answer tapes "--store $store" --tree --time "@$((1714564800 + (loaded / 300 - 1) * 86400)),"
}

test_loaders_at_once_count_nothing_twice() {
    local loaders=() loader
    need_clickhouse
    start_clickhouse_cluster
    make_fleet tapes --hosts 2 --files 2 --samples 1000
    for shard in 1 2 1 2; do
        start conv -q --store "$(cat "shard-$shard/url")/profiles" --cluster fleet tapes
        loaders+=("$started")
    done
    for loader in "${loaders[@]}"; do
        wait "$loader"
    done
    expect_equal "samples" "$(samples_of --store "$store")" 4000
    expect_same_answer tapes "--store $store" --tree
}

test_a_tape_that_grows_or_overlaps_another_counts_once() {
    need_clickhouse
    need_sampling
    start_one_clickhouse
    make_fleet whole
    head -c 60000 whole/*.zst >cut.zst
    conv -q --store "$store" cut.zst 2>err
    expect_between "samples of the cut tape" "$(samples_of --store "$store")" 100 5000
    conv -q --store "$store" - <"$(echo whole/*.zst)"
    conv -q --store "$store" cut.zst whole
    expect_equal "samples of the whole one" "$(samples_of --store "$store")" 6000

    build program split.c
    start ./program 600000
    mkdir dumps
    start_rec rec --pid "$started" --keep-last 2s --session-dir dumps
    for count in 1 2 3; do
        sleep 1.1
        kill -USR2 "$rec_pid"
        wait_until has_files "$count" 'dumps/data-*.zst'
    done
    stop_rec
    for dump in $(find dumps -name '*.zst' | sort -r); do
        conv -q --store "${store}2" "$dump"
    done
    conv -q -o all.profile dumps/*.zst
    expect_equal "samples of the dumps" "$(samples_of --store "${store}2")" "$(samples_of all.profile)"
    expect_status 0 conv --store "${store}2" dumps
    expect_match err '4 there already'

    mkdir tapes
    start_rec rec --pid "$$" --rotate 1h --session-dir tapes
    wait_until test -s "$(echo tapes/*.zst)"
    expect_status 0 conv --store "$store" tapes
    expect_match err 'from 0 files .* 1 still being written'
    stop_rec
    expect_status 0 conv --store "$store" tapes
    expect_match err 'from 1 file '
}

test_a_shard_that_is_down_is_an_error_and_the_loader_catches_up() {
    need_clickhouse
    start_clickhouse_cluster
    make_fleet tapes --hosts 4 --samples 500
    conv -q --store "$store" --cluster fleet tapes
    stop_clickhouse shard-2
    make_fleet tapes --hosts 4 --first-host 5 --samples 500
    sha256sum tapes/* >sums
    for user in default lenient; do
        CLICKHOUSE_USER=$user expect_status 1 rpt --store "$store"
        expect_match err 'a shard is down'
        expect_no_match out .
    done
    expect_status 1 conv --store "$store" tapes
    expect_match err 'a shard is down'
    expect_status 1 conv --store "$(cat shard-2/url)/profiles" tapes
    expect_match err 'check that ClickHouse runs'
    sha256sum --quiet -c sums
    launch_clickhouse shard-2
    wait_until clickhouse_is_up shard-2
    expect_status 0 conv --store "$store" tapes
    expect_match err 'from 4 files .* 4 there already'
    expect_equal "samples" "$(samples_of --store "$store")" 4000
}

test_old_days_are_dropped_on_every_shard_and_stay_out() {
    local midnight=$(($(date +%s) / 86400 * 86400))
    need_clickhouse
    start_clickhouse_cluster
    make_fleet tapes --hosts 6 --samples 100 --start $((midnight - 9 * 86400))
    make_fleet tapes --samples 1000 --start $((midnight - 86400 - 300))
    conv -q --store "$store" --cluster fleet tapes
    expect_equal "samples" "$(samples_of --store "$store")" 1600
    expect_same_answer tapes "--store $store" --tree --time "@$((midnight - 86400 - 120)),+4m"
    expect_status 2 conv --store "$store" --keep 5
    conv -q --store "$store" --keep 5d
    expect_equal "samples that are kept" "$(samples_of --store "$store")" 1000
    for table in loads samples series tasks stacks frames symbols; do
        expect_equal "old $table" "$(sql "SELECT count() FROM profiles.$table WHERE day < today() - 7")" 0
    done
    expect_status 0 conv --store "$store" tapes
    expect_match err '1 there already; 6 older than the store keeps'
    expect_status 1 conv --store "$store" --cluster other
    expect_match err 'was made for the cluster fleet'
    expect_status 1 conv --store "${store}2" --cluster other
    expect_match err "knows no cluster 'other'"
}

test_a_server_that_fails_gives_a_clear_error() {
    need_clickhouse
    start_one_clickhouse
    start_proxy
    make_fleet tapes --samples 500
    expect_status 1 rpt --store "$store"
    expect_match err 'has no tables'
    echo 'full .samples (day, hour' >orders
    expect_status 1 conv --store "$proxied" tapes
    expect_match err 'its disk is full'
    rm orders
    conv -q --store "$proxied" tapes
    while IFS=: read -r order message; do
        echo "$order" >orders
        expect_status 1 rpt --store "$proxied" --store-timeout 2s
        expect_match err "$message"
        expect_no_match out .
    done <<'EOF'
hang system.settings:did not answer in time
cut .samples WHERE:cannot talk to
page SELECT:makes no sense
EOF
    expect_equal "samples" "$(samples_of --store "$store")" 500

    sql 'INSERT INTO profiles.about (version) VALUES (2)'
    expect_status 1 rpt --store "$store"
    expect_match err 'has version 2 of the schema'
    expect_status 1 conv --store "$store" tapes
    expect_match err 'has version 2 of the schema'
    sql 'CREATE TABLE default.samples (value Float64) ENGINE = Memory'
    expect_status 1 conv --store "${store%/*}/default" tapes
    expect_match err "has a table 'samples' of another program"
}

test_passwords_stay_secret_and_certificates_are_checked() {
    need_clickhouse
    need openssl
    start_one_clickhouse
    make_fleet tapes --samples 500
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out own.pem \
        -subj /CN=store -addext subjectAltName=IP:127.0.0.1 2>/dev/null
    cat key.pem own.pem >proxy.pem
    start_proxy
    local secure=https://writer@${proxied#http://}
    export CLICKHOUSE_PASSWORD=$writer_password
    SSL_CERT_FILE='' CURL_CA_BUNDLE='' expect_status 1 conv --store "$secure" tapes
    expect_match err 'certificate'
    export SSL_CERT_FILE=$PWD/own.pem
    expect_status 1 conv --store "${secure/127.0.0.1/127.0.0.2}" tapes
    expect_match err 'certificate'
    [ ! -e requests ] || fail "a request went to a server that was not trusted"
    conv -V --store "$secure" tapes 2>seen
    rpt -V --html --store "$secure" >>seen 2>&1
    CLICKHOUSE_PASSWORD=wrong-p@ss expect_status 1 rpt --store "$secure"
    expect_match err 'CLICKHOUSE_PASSWORD'
    cat err >>seen
    for url in "${secure/writer/writer:p@ss}" "$secure?password=p@ss"; do
        expect_status 2 rpt --store "$url"
        cat err >>seen
    done
    cat requests >>seen
    expect_no_match seen 'p@ss|p%40ss'

    unset CLICKHOUSE_PASSWORD
    echo "machine 127.0.0.1 login reader password $reader_password" >.netrc
    mv .netrc netrc
    export NETRC=$PWD/netrc
    expect_equal "samples for a reader" "$(samples_of --store "$store")" 500
    make_fleet tapes --first-host 2
    expect_status 1 conv --store "$store" tapes
    expect_match err 'needs one who may write'
}

test_the_timer_s_service_loads_the_recorder_s_folder() {
    local command
    need_clickhouse
    need systemd-analyze
    sed "s|@CONV@|$(command -v conv)|" "$source_dir/convert/store/ringtape-store.service.in" >ringtape-store.service
    cp "$source_dir/convert/store/ringtape-store.timer" .
    expect_status 0 systemd-analyze verify --man=no ./ringtape-store.service ./ringtape-store.timer
    expect_no_match err 'ringtape-store'
    start_one_clickhouse
    make_fleet state/ringtape --files 2
    command=$(sed -n "s|%S|$PWD/state|; s/^ExecStart=//p" ringtape-store.service)
    RINGTAPE_STORE=$store "${as_user[@]}" sh -c "$command"
    expect_equal "samples" "$(samples_of --store "$store")" 12000
    if readelf -d "$(command -v rec)" | grep curl; then
        fail "rec links libcurl"
    fi
}

test_names_stay_data() {
    local odd=$'o\'d"d\\`\xff;--'
    need_clickhouse
    start_one_clickhouse
    start_proxy
    make_fleet tapes --hosts 3 --samples 500 --odd-names
    conv -q --store "$proxied" tapes
    for option in "--host=web2$odd" "--comm=$odd" "--label=zone=$odd" "--focus=o'd\"d"; do
        expect_same_answer tapes "--store $proxied" --processes "$option"
        expect_between "rows for $option" "$(wc -l <one)" 4 20
    done
    expect_same_answer tapes "--store $proxied" --tree
    expect_no_match requests 'd"d|web[0-9]'
    expect_status 2 rpt --store "$proxied%60"
    expect_status 2 conv --store "$proxied" --cluster "$odd"
}

run_tests "$@"
