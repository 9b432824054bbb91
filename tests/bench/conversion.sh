#!/usr/bin/env bash
# conversion.sh [WORKLOAD...]: from a recording to a table of functions, beside perf and samply.
# Each tool records the same workload at the same rate, and starts with no cache of its own. With
# stacks, both tables have totals with callees. perf is spared the inlined functions, which Ringtape
# resolves too.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/servers.bash
. "$(dirname "$0")/../scenarios/servers.bash"

seconds=${RINGTAPE_SECONDS:-10}
samply=$(PATH=$PATH:$tools_dir/samply/bin command -v samply || true)

# Sets $target to what the recorders are given.
prepare() {
    case $1 in
    python3) target=(-- /usr/bin/python3 "$workloads/busy.py" "$seconds") ;;
    g++)
        target=(-- timeout --foreground "$seconds" sh -c
            "while g++ -O2 -c -o large.o '$workloads/large_source.cc'; do :; done")
        ;;
    *)
        "start_$1"
        target=(--pid "$server" -- sleep "$seconds")
        ;;
    esac
}

# under_load WORKLOAD COMMAND...
under_load() {
    [ "${target[0]}" != --pid ] || "load_$1" "$seconds"
    "${@:2}" >record.log 2>&1 || [ $? = 124 ] || fail "$(cat record.log)"
    [ "${target[0]}" != --pid ] || wait "$started" || true
}

# note_rate SERIES SAMPLES: thousands of samples a second, for the last measurement.
note_rate() {
    note "$1.rate" "$(calculate "$2 / 1000 / $(tail -n 1 "series/$1.wall")")"
    note "$1.cost" "$(calculate "$(tail -n 1 "series/$1.wall") / $2")"
}

# show_peer NAME PEER
show_peer() {
    printf '  %-7s %-22s k samples/s in %4.0f MiB' "$2" "$(spread "$1.$2.rate")" "$(median "$1.$2.mib")"
    [ "$2" = ours ] || printf ': Ringtape is %.1f times as fast' \
        "$(calculate "$(median "$1.$2.cost") / $(median "$1.ours.cost")")"
    echo
}

# run WORKLOAD MODE HZ
run() {
    local name=$1.$2 perf_stacks=() children=--no-children inclusive='' ours theirs peers=(ours perf)
    case $2 in
    fp) perf_stacks=(-g) ;;
    dwarf) perf_stacks=(--call-graph 'dwarf,65528') ;;
    esac
    [ "$2" = none ] || children=--children inclusive=--inclusive
    under_load "$1" rec -F "$3" --call-graph "$2" "${target[@]}"
    under_load "$1" perf --buildid-dir "$PWD/cache" record -N -z -m 16M -e cpu-clock -F "$3" \
        -o perf.data "${perf_stacks[@]}" "${target[@]}"
    conv -q 2>/dev/null
    ours=$(report .info.samples -q 2>/dev/null)
    theirs=$(perf report --stats -i perf.data 2>/dev/null | awk '/SAMPLE events/ && !done++ { print $3 }')
    [ "$2" != dwarf ] || [ -z "$samply" ] || peers+=(samply)
    for _ in $(seq "$rounds"); do
        rm -rf cache data.profile
        measure "$name.ours" sh -c "conv && rpt --symbols $inclusive"
        note_rate "$name.ours" "$ours"
        measure "$name.perf" perf --buildid-dir "$PWD/cache" report -i perf.data --stdio --no-inline "$children" \
            -g none --sort dso,symbol
        note_rate "$name.perf" "$theirs"
        [ ${#peers[@]} = 3 ] || continue
        measure "$name.samply" "$samply" import --save-only -o samply.json perf.data
        note_rate "$name.samply" "$theirs"
    done
    echo "$1, call graph $2, at $3 Hz: $ours samples, and perf's $theirs"
    for peer in "${peers[@]}"; do
        show_peer "$name" "$peer"
    done
}

begin_benchmark "From a recording to a report"
need_root
need perf
[ $# -gt 0 ] || set -- python3 g++ redis postgres
for workload; do
    prepare "$workload"
    run "$workload" none 20000
    run "$workload" fp 20000
    run "$workload" dwarf 4000
done
