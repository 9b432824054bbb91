#!/usr/bin/env bash
# From a few seconds of g++, with stack copies, to a report with inlined functions, beside perf.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

perf_limit_s=${RINGTAPE_PERF_LIMIT:-40}
compile=(g++ -O2 -c -o large.o "$workloads/large_source.cc")

begin_benchmark "g++ with inlined functions, from the recording to the report"
need_sampling
need g++
rec -q --call-graph dwarf -- "${compile[@]}"
for _ in $(seq "$rounds"); do
    measure ours sh -c 'conv && rpt --symbols --inlines --inclusive'
done
report '.info | "\(.samples) samples, \(.truncated) truncated"' 2>/dev/null
show "Ringtape, seconds" ours.wall
show "Ringtape, CPU seconds" ours.cpu

need perf
perf record -q -N -z -e cpu-clock -F 999 --call-graph dwarf,65528 -o perf.data -- "${compile[@]}"
# Once, and with a limit: it can take minutes.
measure perf sh -c "timeout $perf_limit_s perf --buildid-dir cache report -i perf.data --stdio --inline \
    --children || { [ \$? = 124 ] && echo 'perf was stopped after $perf_limit_s s' >stopped; }"
compare "seconds" ours.wall perf perf.wall
[ ! -e stopped ] || cat stopped
