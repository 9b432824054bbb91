#!/bin/bash
# Runs the libFuzzer targets in this folder under ASan and UBSan, one after another.
#
#   run.sh [TARGET|all] [SECONDS] [LIBFUZZER_OPTION...]
#   run.sh --brief [TARGET]
#
# SECONDS is CPU time for each target, 600 by default; the corpus grows from run to run. --brief is
# a fixed number of runs from a fixed seed, for CI.
# An input that fails is saved in .build/fuzz/findings; `.build/fuzz/fuzz-TARGET FILE` replays it.
set -euo pipefail

unset DEBUGINFOD_URLS
export RINGTAPE_CACHE_SIZE=0
source_dir=$(cd "$(dirname "$0")/../.." && pwd)
fuzz_dir=$source_dir/.build/fuzz
sanitizers=address,undefined
flags=(-O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all)

make_variable() {
    make -s --no-print-directory --eval "print-variable: ; @echo $1" print-variable
}

build_libraries() {
    [ -x "$source_dir/configure" ] || (cd "$source_dir" && autoreconf -i)
    [ -e Makefile ] || "$source_dir/configure" -q CC=clang \
        CFLAGS="${flags[*]} -fsanitize=fuzzer-no-link,$sanitizers"
    make -s -j"$(nproc)" all >/dev/null
}

# The tools share some names, so a target links only with the tool whose headers it includes.
# shellcheck disable=SC2016,SC2046 # make expands the variables, into many words
build_target() {
    local tool=convert source=$source_dir/tests/fuzz/$1.c headers
    headers=$(cd "$source_dir" && clang -MM -MG -I. "tests/fuzz/$1.c" | tr -s ' ' '\n')
    ! grep -q '^record/' <<<"$headers" || tool=record
    ! grep -q '^report/' <<<"$headers" || tool=report
    clang "${flags[@]}" -fsanitize=fuzzer,$sanitizers -std=gnu11 -pthread -I. \
        $(make_variable '$(AM_CPPFLAGS)') -o "fuzz-$1" "$source" \
        $(make_variable "\$(${tool}_libs) \$(LIBS)")
}

# stop_when_spent PID: libFuzzer's own limit is wall time, which says little on a busy machine.
stop_when_spent() {
    local stat limit=$((seconds * $(getconf CLK_TCK)))
    while read -r -a stat 2>/dev/null <"/proc/$1/stat"; do
        [ $((stat[13] + stat[14])) -lt "$limit" ] || kill -USR1 "$1" 2>/dev/null || true
        sleep 0.5
    done
}

# run_target TARGET LIBFUZZER_OPTION...
run_target() {
    local target=$1
    shift
    build_target "$target"
    rm -rf "seeds/$target"
    mkdir -p "seeds/$target" "corpus/$target" findings
    (cd "seeds/$target" && PATH=$fuzz_dir:$PATH "$source_dir/tests/fuzz/seeds.sh" "$target") >/dev/null
    # ASan's own memory comes on top of the 1 GiB that the tools allow themselves.
    "./fuzz-$target" -timeout=20 -malloc_limit_mb=1024 -rss_limit_mb=2560 -close_fd_mask=3 \
        -print_final_stats=1 -artifact_prefix="findings/$target-" "$@" "seeds/$target" >"$target.log" 2>&1 &
    local fuzzer=$!
    stop_when_spent "$fuzzer"
    if wait "$fuzzer"; then
        echo "$target: $(grep -o 'cov: [0-9]*' "$target.log" | tail -n 1)," \
            "$(awk '/^stat::number_of_executed_units/ { print $2 }' "$target.log") runs"
    else
        grep -v '^#[0-9]' "$target.log" | tail -n 60
        echo "$target: FAILED; the log is $fuzz_dir/$target.log"
        return 1
    fi
}

brief=false
[ "${1:-}" != --brief ] || { brief=true && shift; }
targets=("${1:-all}")
seconds=${2:-600}
[ "${targets[0]}" != all ] || mapfile -t targets < <(basename -s .c "$source_dir"/tests/fuzz/*.c)
[ -e "$source_dir/tests/fuzz/${targets[0]}.c" ] || {
    echo "no such target; there are: $(basename -s .c "$source_dir"/tests/fuzz/*.c | xargs)" >&2
    exit 2
}

mkdir -p "$fuzz_dir"
cd "$fuzz_dir"
build_libraries
status=0
for target in "${targets[@]}"; do
    options=("${@:3}" "corpus/$target")
    ! $brief || options=(-seed=1 -runs=3000 -max_total_time=20 "$(mktemp -d -p "$fuzz_dir" brief-XXXX)")
    # In the background, where a failing step still ends it.
    run_target "$target" "${options[@]}" &
    wait $! || status=1
    rm -rf "$fuzz_dir"/brief-*
done
exit "$status"
