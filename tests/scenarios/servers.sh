#!/usr/bin/env bash
# Real servers under load, recorded by Ringtape and by perf at the same time.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=servers.bash
. "$(dirname "$0")/servers.bash"

# perf records every CPU, because its --pid would miss the start of each short-lived child. The
# rates differ, so that neither timer keeps landing in the other's interrupt.
record_with_both() {
    need perf
    watch_steal perf record -q -N -B -a -e cpu-clock -F 1801 -o perf.data -- \
        rec -F 1999 --duration 4s --pid "$server"
    conv
}

# Each of the top 15 named functions of either tool is within sampling error.
compare_with_perf() {
    local pids
    rpt -q --symbols --format json | jq -r '.rows[] | "\(.samples) \(.symbol)"' >ours
    pids=$(report '[.rows[].pid] | join(" ")' -q --processes)
    # perf keeps the compiler's suffixes, such as .constprop.0, and libc's symbol versions.
    perf report -i perf.data --stdio -q -n --sort pid,symbol 2>/dev/null | awk -v pids=" $pids " '
        index(pids, " " ($3 + 0) " ") { sub(/[.@].*/, "", $5); n[$5] += $2 }
        END { for (f in n) if (f != "") print n[f], f }' | sort -rn >theirs
    expect_between "lost samples" "$(report .info.lost -q)" 0 0
    expect_coverage 0.9 1.15
    awk -v top=15 '
        { n[FILENAME, $2] += $1; total[FILENAME] += $1 }
        $2 !~ /0x|^\[/ && rank[FILENAME]++ < top { hot[$2] }
        END {
            a = total["ours"]; b = total["theirs"]
            for (f in hot) {
                x = n["ours", f]; y = n["theirs", f]; pooled = (x + y) / (a + b)
                z = (x / a - y / b) / sqrt(pooled * (1 - pooled) * (1 / a + 1 / b))
                printf "%6.2f%% %6.2f%% %5.1f %s\n", 100 * x / a, 100 * y / b, z, f
            }
        }' ours theirs | sort -rn >comparison
    echo "Ringtape, perf, and their difference in standard errors:"
    cat comparison
    expect_between "the functions compared" "$(wc -l <comparison)" 15 30
    # libc gives one function several names, and perf picks another of them.
    expect_equal "the functions that differ" \
        "$(awk '($3 > 4.5 || $3 < -4.5) && $1 + 0 > 0 && $2 + 0 > 0 { print $4 }' comparison)" ""
    expect_between "the functions that only one of them names" \
        "$(awk '$1 + 0 == 0 || $2 + 0 == 0' comparison | wc -l)" 0 6
}

test_redis_has_the_top_functions_that_perf_finds() {
    need_root
    start_redis
    load_redis 60
    record_with_both
    compare_with_perf
}

test_postgres_with_reconnecting_clients_has_the_top_functions_that_perf_finds() {
    need_root
    start_postgres
    load_postgres 60
    record_with_both
    compare_with_perf
    expect_between "the backends seen" "$(report '.rows | length' -q --processes)" 20 1e9
}

run_tests "$@"
