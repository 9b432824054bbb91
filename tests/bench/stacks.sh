#!/usr/bin/env bash
# stacks.sh [WORKLOAD...]: the share of stacks that reach their thread's start, by each method.
# Samples of a task that is exiting are left out, since its stack is gone.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

export CCACHE_DISABLE=1
enter_scratch_folder
PATH=$PATH:$tools_dir/go/bin
need_root
printf '\n== Whole stacks, in percent (one run)\n%-10s %8s %8s %8s\n' '' auto fp dwarf

# whole NAME REC_ARGUMENT...
whole() {
    local mode
    printf '%-10s' "$1"
    for mode in auto fp dwarf; do
        rec -q --call-graph $mode "${@:2}" >out 2>err || fail "$(cat err)"
        conv -q 2>/dev/null
        rpt -q --export folded --ignore '^do_exit$' 2>/dev/null |
            awk '{ all += $NF } !/;\[truncated\]/ { whole += $NF } END { printf " %8.1f", 100 * whole / all }'
    done
    echo
}

[ $# -gt 0 ] || set -- python3 g++ redis postgres go rust clang rustc chromium
for workload; do
    case $workload in
    python3) whole python3 /usr/bin/python3 "$workloads/busy.py" 2 ;;
    g++) whole g++ g++ -O1 -c "$workloads/large_source.cc" ;;
    clang) whole clang clang++ -O1 -c "$workloads/large_source.cc" ;;
    redis | postgres)
        "start_$workload"
        "load_$workload" 3600
        whole "$workload" --pid "$server" --duration 3s
        kill -- "-$started" "-$server"
        ;;
    go)
        GOCACHE=$PWD/cache go build -o chain_go "$workloads/chain.go"
        whole go ./chain_go
        ;;
    rust)
        rustc -O -o chain_rust "$workloads/chain.rs"
        whole rust ./chain_rust
        ;;
    rustc) whole rustc rustc -O "$workloads/names/generics.rs" ;;
    chromium)
        rpt -q --html -o page.html 2>/dev/null
        whole chromium unshare --net chromium --headless --no-sandbox --disable-gpu \
            --user-data-dir=chromium --screenshot "file://$PWD/page.html"
        ;;
    *) fail "there is no workload $workload" ;;
    esac
done
