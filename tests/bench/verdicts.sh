#!/usr/bin/env bash
# How often `rpt --diff` is right about real runs, each of which is recorded anew. It is no test,
# because the speed of a machine changes from run to run.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

cases=${RINGTAPE_CASES:-20}

# profile NAME ARGUMENT...
profile() {
    rec -q -F 4000 -o "$1.zst" -- ./chores "${@:2}"
    conv -q -o "$1.profile" "$1.zst"
}

enter_scratch_folder
printf '\n== Verdicts of rpt --diff, in %s cases\n' "$cases"
need_sampling
need jq
build chores chores.c
quiet=0 first=0 caught=0
for _ in $(seq "$cases"); do
    profile base
    profile same
    profile one 100 120
    profile all 120
    [ "$(report 'all(.rows[]; .verdict == "noise")' --diff base.profile same.profile)" != true ] ||
        quiet=$((quiet + 1))
    [ "$(report '.rows[0] | "\(.symbol) \(.verdict)"' --diff base.profile one.profile)" != "search grew" ] ||
        first=$((first + 1))
    rpt --diff base.profile --fail-above 10 all.profile >/dev/null 2>&1 || caught=$((caught + ($? == 3)))
    note samples "$(report .info.samples base.profile)"
done
show "samples in a run" samples
printf '%-46s %s\n' "the same program: nothing is flagged" "$quiet" \
    "one function 20% slower: it comes first" "$first" \
    "all 20% slower: --fail-above 10 fails" "$caught"
