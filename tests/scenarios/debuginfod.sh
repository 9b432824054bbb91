#!/bin/bash
# Downloads from a real debuginfod. It listens on every address, so it gets a network of its own.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

port=8002

# serve FOLDER: starts the server as $server; "${beside_server[@]}" COMMAND... runs in its network.
serve() {
    local own_users=() join_users=()
    need debuginfod debuginfod-find unshare nsenter ip
    grep -q '^#define HAVE_DEBUGINFOD' "$build_dir/config.h" || skip "this build has no debuginfod"
    [ "$(id -u)" = 0 ] || own_users=(--map-root-user) join_users=(--user --preserve-credentials)
    unshare "${own_users[@]}" --net true 2>/dev/null || skip "it needs a network namespace"

    start unshare "${own_users[@]}" --net sh -c "ip link set lo up && : >network_is_up &&
        exec debuginfod -F -d index.sqlite -p $port $1" >server.log 2>&1
    server=$started
    wait_until test -e network_is_up
    beside_server=(nsenter --target "$server" "${join_users[@]}" --net
        env "DEBUGINFOD_URLS=http://127.0.0.1:$port" "DEBUGINFOD_CACHE_PATH=$PWD/cache" no_proxy='*')
}

# server_has KIND FILE
server_has() {
    rm -rf probe
    "${beside_server[@]}" DEBUGINFOD_CACHE_PATH="$PWD/probe" DEBUGINFOD_RETRY_LIMIT=0 \
        debuginfod-find "$1" "$(build_id_of "$2")" >/dev/null 2>&1
}

test_debug_file_and_binary_are_downloaded() {
    build_stripped program
    profile --bundle none ./program
    expect_offsets program
    mkdir served
    mv program program.debug served
    serve served
    wait_until server_has debuginfo program.full
    wait_until server_has executable program.full

    "${beside_server[@]}" conv 2>conv.log
    expect_match conv.log 'downloading program \([0-9.]+ KiB\)'
    expect_match conv.log 'downloading the debug file of program \([0-9.]+ KiB\)'
    expect_no_match conv.log warning
    expect_named program
    expect_equal "the innermost function" "$(report '.rows[0].symbol' --symbols --inlines)" inner_step

    "${beside_server[@]}" conv 2>conv.log
    expect_no_match conv.log downloading
    expect_named program

    "${beside_server[@]}" env -u DEBUGINFOD_URLS conv 2>conv.log
    expect_offsets program
}

test_silent_server_times_out_once_and_the_cache_still_serves() {
    build_stripped program
    build_stripped other -DFIRST_VALUE=5
    profile sh -c './program; ./other'
    mkdir served
    mv program.debug served
    serve served
    wait_until server_has debuginfo program
    "${beside_server[@]}" debuginfod-find debuginfo "$(build_id_of program)"
    kill -STOP "$server"

    "${beside_server[@]}" DEBUGINFOD_TIMEOUT=1 timeout 60 conv 2>conv.log
    expect_equal "the warnings" "$(grep -c 'debuginfod at .* timed out after 1 s' conv.log)" 1
    expect_named program
    expect_offsets other
}

run_tests "$@"
