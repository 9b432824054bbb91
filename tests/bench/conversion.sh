#!/usr/bin/env bash
# conversion.sh [WORKLOAD...]: from a recording to a table of functions, beside perf and samply.
#
# Each tool records the same workload at the same rate. With stacks, both tables have totals with
# callees. perf is spared the lines and inlined functions, which Ringtape resolves too. samply only
# unwinds: it leaves names and tables to the browser. It finds no samples in what `perf record -z`
# writes, so it gets a file of its own, of some gigabytes.
#
# "cold" starts with an empty cache, and fills it. "cached" starts with the cache that another
# recording of the workload has left. Each ratio is of samples a second in one round.
#
# A recording without stack copies lasts RINGTAPE_SECONDS, and holds for each busy core what 20
# cores give at rec's default rate. One with them is shorter: perf needs 64 KiB for each sample.
# The workload "short" is g++ for about 10,000 samples. "jvm" has a large C++ library with DWARF,
# if the JDK's debug package is installed, and so has "clang" with its own.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

long_seconds=${RINGTAPE_SECONDS:-30}
call_graphs=${RINGTAPE_CALL_GRAPHS:-none auto}
samply=$(PATH=$PATH:$tools_dir/samply/bin command -v samply || true)
compile="-O2 -c -o large.o $workloads/large_source.cc"
samply_import=("$samply" import --save-only -o samply.json plain.data)

# record WORKLOAD SECONDS RECORDER...
record() {
    local workload=$1 seconds=$2 target
    shift 2
    case $workload in
    python3) target=(-- /usr/bin/python3 "$workloads/busy.py" "$seconds") ;;
    short) target=(-- sh -c "timeout 2.5 sh -c 'while :; do g++ $compile; done' || true") ;;
    g++) target=(-- bash -ec "while ((SECONDS < $seconds)); do g++ $compile; done") ;;
    clang) target=(-- bash -ec "while ((SECONDS < $seconds)); do clang++ $compile; done") ;;
    jvm) target=(-- bash -ec "while ((SECONDS < ($seconds + 1) / 2)); do javac -d . '$workloads'/*.java; done") ;;
    *)
        "load_$workload" "$seconds"
        target=(--pid "$server" -- sleep "$seconds")
        ;;
    esac
    "$@" "${target[@]}" >record.log 2>&1 || fail "$(cat record.log)"
    [ "${target[0]}" != --pid ] || wait "$started" || true
}

# measure_rate SERIES SAMPLES COMMAND...: adds thousands of samples a second, and a CPU second.
measure_rate() {
    measure "$1" "${@:3}"
    note "$1.rate" "$(calculate "$2 / 1000 / $(tail -n 1 "series/$1.wall")")"
    note "$1.cpu_rate" "$(calculate "$2 / 1000 / $(tail -n 1 "series/$1.cpu")")"
}

# show_tool NAME TOOL SAMPLES
show_tool() {
    printf '  %-6s %7d samples in %-21s s, and %-21s s of CPU time, in %4.0f MiB\n' "$2" "$3" \
        "$(spread "$1.$2.wall")" "$(spread "$1.$2.cpu")" "$(median "$1.$2.mib")"
}

# show_ratios NAME OURS PEER
show_ratios() {
    local kind
    for kind in rate cpu_rate; do
        paste "series/$1.$2.$kind" "series/$1.$3.$kind" | awk '{ print $1 / $2 }' >"series/$kind"
    done
    printf '  %s is %s times as fast as %s, and %s by CPU time\n' "$2" "$(spread rate)" "$3" \
        "$(spread cpu_rate)"
}

# run WORKLOAD CALL_GRAPH
run() {
    local name=$1.$2 hz=20000 seconds=$long_seconds peers=(perf) peer ours
    local -A samples
    local perf_options=(-N -m 16M -e cpu-clock) children=--children inclusive=--inclusive
    case $2 in
    none) children=--no-children inclusive='' ;;
    fp) perf_options+=(-g) ;;
    auto | dwarf)
        perf_options+=(--call-graph 'dwarf,65528')
        hz=4000 seconds=$(((seconds + 2) / 3))
        [ -z "$samply" ] || peers+=(samply)
        ;;
    esac
    rm -rf warm
    record "$1" "$seconds" rec -F "$hz" --call-graph "$2"
    XDG_CACHE_HOME=$PWD/warm conv -q 2>/dev/null
    record "$1" "$seconds" rec -F "$hz" --call-graph "$2"
    conv -q 2>/dev/null
    samples[ours]=$(report .info.samples -q 2>/dev/null)
    record "$1" "$seconds" "${perf[@]}" record "${perf_options[@]}" -F "$hz" -z -o perf.data
    samples[perf]=$(perf report --stats -i perf.data 2>/dev/null |
        awk '/SAMPLE events/ && !done++ { print $3 }')
    if [ "${peers[-1]}" = samply ]; then
        record "$1" "$seconds" "${perf[@]}" record "${perf_options[@]}" -F "$hz" -o plain.data
        "${samply_import[@]}" >/dev/null 2>&1
        samples[samply]=$(jq '[.threads[].samples.length] | add' samply.json)
    fi
    for peer in ours "${peers[@]}"; do
        [ "${samples[$peer]:-0}" -gt 0 ] || fail "$peer found no samples"
    done
    # Or the disk would still be busy with those files.
    sync -f .
    for _ in $(seq "$rounds"); do
        rm -rf cache data.profile samply.json
        measure_rate "$name.cold" "${samples[ours]}" sh -c "conv && rpt --symbols $inclusive"
        rm -rf cache data.profile
        cp -a warm cache
        measure_rate "$name.cached" "${samples[ours]}" sh -c "conv && rpt --symbols $inclusive"
        measure "$name.zstd" zstd -q -t data.zst
        measure_rate "$name.perf" "${samples[perf]}" "${perf[@]}" report -i perf.data --stdio --no-inline \
            "$children" -g none --sort dso,symbol
        [ "${peers[-1]}" != samply ] || measure_rate "$name.samply" "${samples[samply]}" "${samply_import[@]}"
    done
    rm -f plain.data
    echo "$1, call graph $2, at $hz Hz"
    for ours in cold cached zstd; do
        show_tool "$name" "$ours" "${samples[ours]}"
    done
    for peer in "${peers[@]}"; do
        show_tool "$name" "$peer" "${samples[$peer]}"
        show_ratios "$name" cold "$peer"
        show_ratios "$name" cached "$peer"
    done
}

begin_benchmark "From a recording to a report"
need_root
need perf jq zstd
perf=(perf --buildid-dir "$PWD/cache")
[ $# -gt 0 ] || set -- short python3 g++ redis postgres clang jvm
for workload; do
    case $workload in redis | postgres) "start_$workload" ;; esac
    for call_graph in $call_graphs; do
        case $workload.$call_graph in short.none | clang.none | jvm.none) continue ;; esac
        run "$workload" "$call_graph"
    done
done
