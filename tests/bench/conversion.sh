#!/usr/bin/env bash
# conversion.sh [WORKLOAD...]: from a recording to a table of functions, beside perf and samply.
#
# Each tool records the same workload at the same rate, and starts with no cache of its own. With
# stacks, both tables have totals with callees. perf is spared the lines and inlined functions,
# which Ringtape resolves too. samply only unwinds: it leaves names and tables to the browser. It
# finds no samples in what `perf record -z` writes, so it gets a file of its own, of some gigabytes.
#
# A recording without stack copies lasts RINGTAPE_SECONDS, and holds for each busy core what 20
# cores give at rec's default rate. One with them is shorter: perf needs 64 KiB for each sample.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

long_seconds=${RINGTAPE_SECONDS:-30}
call_graphs=${RINGTAPE_CALL_GRAPHS:-none fp auto dwarf}
samply=$(PATH=$PATH:$tools_dir/samply/bin command -v samply || true)
samply_import=("$samply" import --save-only -o samply.json plain.data)

# record WORKLOAD SECONDS RECORDER...
record() {
    local workload=$1 seconds=$2 target
    shift 2
    case $workload in
    python3) target=(-- /usr/bin/python3 "$workloads/busy.py" "$seconds") ;;
    g++)
        target=(-- bash -ec
            "while ((SECONDS < $seconds)); do g++ -O2 -c -o large.o '$workloads/large_source.cc'; done")
        ;;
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

# show_peer NAME PEER SAMPLES
show_peer() {
    printf '  %-6s %7d samples, %-20s k/s, in %4.0f MiB' "$2" "$3" "$(spread "$1.$2.rate")" \
        "$(median "$1.$2.mib")"
    [ "$2" = ours ] || printf ': Ringtape is %.1f times as fast, and %.1f by CPU time' \
        "$(calculate "$(median "$1.ours.rate") / $(median "$1.$2.rate")")" \
        "$(calculate "$(median "$1.ours.cpu_rate") / $(median "$1.$2.cpu_rate")")"
    echo
}

# run WORKLOAD CALL_GRAPH
run() {
    local name=$1.$2 hz=20000 seconds=$long_seconds peers=(ours perf) peer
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
    for peer in "${peers[@]}"; do
        [ "${samples[$peer]:-0}" -gt 0 ] || fail "$peer found no samples"
    done
    # Or the disk would still be busy with those files.
    sync -f .
    for _ in $(seq "$rounds"); do
        rm -rf cache data.profile samply.json
        measure_rate "$name.ours" "${samples[ours]}" sh -c "conv && rpt --symbols $inclusive"
        measure_rate "$name.perf" "${samples[perf]}" "${perf[@]}" report -i perf.data --stdio --no-inline \
            "$children" -g none --sort dso,symbol
        [ "${peers[-1]}" != samply ] || measure_rate "$name.samply" "${samples[samply]}" "${samply_import[@]}"
    done
    rm -f plain.data
    echo "$1, call graph $2, $seconds s at $hz Hz"
    for peer in "${peers[@]}"; do
        show_peer "$name" "$peer" "${samples[$peer]}"
    done
}

begin_benchmark "From a recording to a report"
need_root
need perf jq
perf=(perf --buildid-dir "$PWD/cache")
[ $# -gt 0 ] || set -- python3 g++ redis postgres
for workload; do
    [ "$workload" = python3 ] || [ "$workload" = g++ ] || "start_$workload"
    for call_graph in $call_graphs; do
        run "$workload" "$call_graph"
    done
done
