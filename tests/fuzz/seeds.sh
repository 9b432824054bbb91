#!/bin/bash
# seeds.sh TARGET: fills the current folder with inputs for a fuzz target, made by the tools on the
# PATH and by the workloads of the tests.
. "$(dirname "$0")/../scenarios/lib.bash"
set -eu

seeds=$PWD
suite_dir=$(mktemp -d)
trap 'rm -rf "$suite_dir"' EXIT
cd "$suite_dir"

# Small ones, because the fuzzer's speed depends on it.
make_tapes() {
    local small=(-q -e cpu-clock:u -F 300)
    build tiny tiny.c -static -nostartfiles -e begin
    rec "${small[@]}" -o flat.zst --bundle none --call-graph none -e page-faults:20:0:0:1 ./tiny
    rec "${small[@]}" -o inherit.zst --bundle none --method inherit --off-cpu ./tiny
    rec "${small[@]}" -o waits.zst --bundle none --stack-size 256 --off-cpu sh -c 'sleep 0.002; sleep 0.002'
    env -i "$(command -v rec)" "${small[@]}" -o dwarf.zst --bundle none --call-graph dwarf ./tiny
    rec "${small[@]}" -o flight.zst --bundle none --keep-last 20ms --label a=b ./tiny
    rec "${small[@]}" -o bundle.zst --call-graph dwarf --stack-size 256 ./tiny
    rec "${small[@]}" -o full.zst --bundle full ./tiny
    rec "${small[@]}" -o rotated --bundle none --rotate 20ms ./tiny
    printf '%s\n' rotated-* | head -n 2 | xargs cat >segments.zst
    rm rotated-*
}

seeds_tape() {
    make_tapes
    cp ./*.zst "$seeds"
    gzip -c flat.zst >"$seeds/flat.gz"
    zstd -q flat.zst -o "$seeds/twice.zst"
    zstd -q -d flat.zst -o "$seeds/unpacked"
}

seeds_tape_sealed() {
    make_tapes
    zstd -q -d ./*.zst --output-dir-flat "$seeds"
    # As from another boot, or conv would read this kernel's symbols again and again.
    LC_ALL=C sed -i "s/$(head -c 8 /proc/sys/kernel/random/boot_id)-/00000000-/g" "$seeds"/*
}

seeds_tape_parts() {
    seeds_tape
}

seeds_event_fields() {
    printf '%s\n' 'a:b/fields,field=path,weight=n/' 'field:int n; offset:8; size:8; signed:0;' \
        'field:__data_loc char[] path; offset:4; size:4;' 'field:char c[4]; offset:0; size:4;' >"$seeds/tracepoint"
    printf 'uprobe:./a/b:f/weight=arg1:int/,{x,y}:u' >"$seeds/uprobe"
}

seeds_typed_time() {
    local text count=0
    for text in '03:05,+10m' 'yesterday 3:05pm' '2023-10-29T02:30:00.5+02:00,Mon 02:30 CET' '-1h30m to now' \
        '20240501T120000Z,@1714564900' '2 days ago..24:00 Europe/Berlin' '1.5s,'; do
        count=$((count + 1))
        printf %s "$text" >"$seeds/$count"
    done
}

# What a real server answers to the questions of store_answers.c. Without one, only the first answer.
seeds_store_answers() {
    local question number=0
    printf '\0\5\0\0\0\0\0\0\x70\0' >"$seeds/time"
    # shellcheck source=../scenarios/clickhouse.bash
    . "$source_dir/tests/scenarios/clickhouse.bash"
    [ -n "$clickhouse_server" ] || return 0
    started_groups=()
    cleanups=()
    at_exit rm -rf "$suite_dir"
    trap end_test EXIT
    export no_proxy='*'
    start_one_clickhouse
    start_proxy
    build tiny tiny.c -static -nostartfiles -e begin
    for _ in 1 2 3; do
        rec -q -e cpu-clock:u -F 300 --bundle full --off-cpu --append ./tiny
    done
    conv -q --store "$store"
    for question in '--tree --idle' --html '--timeline --focus=a' '--outliers --idle' '--threads --event=wall' \
        '--annotate --assembly'; do
        printf %b "\\$number" >answers
        # shellcheck disable=SC2086 # they are words
        rpt -q --store "$proxied" -o /dev/null $question 2>/dev/null || true
        cp answers "$seeds/$((number++))"
    done
}

seeds_profile() {
    local tape
    make_tapes
    for tape in *.zst; do
        conv -q "$tape" -o - | zstd -d >"$seeds/${tape%.zst}"
    done
}

seeds_unwind_rules() {
    local flag
    for flag in -O0 -O2 -mstackrealign; do
        build stacks stacks.c "$flag" -ldl 2>/dev/null || continue
        objcopy -O binary --only-section=.eh_frame stacks "$seeds/eh_frame$flag"
    done
    objcopy -O binary --only-section=.eh_frame_hdr stacks "$seeds/eh_frame_hdr"
}

seeds_runtime_code() {
    local version
    for version in 10 12 13; do
        printf '\1\0\0\0\1\0\4\0\10\0\1\1%b\0\0\0fa.py\200\0\330\4\10\350\101\2' "\\$version" >"$seeds/code$version"
    done
    printf '\x55\x41\x57\x53\x48\x83\xec\x20\x48\x8d\x6c\x24\x30\x48\x83\xc4\x20\x5b\x41\x5f\x5d\xc3' >"$seeds/method"
    printf 'JS:*get size file:///srv/my app/index.js:12:15' >"$seeds/node"
    printf 'class [System.Runtime]System.Random [Chain] Shop.Chain::Make(int32)[OptimizedTier1OSR]' >"$seeds/dotnet"
}

seeds_perf_map() {
    local scene
    build generator generator.c
    for scene in turns untidy many; do
        ./generator map "$scene" 20 &
        wait $!
        mv "/tmp/perf-$!.map" "$seeds/$scene"
    done
}

seeds_jitdump() {
    local scene
    build generator generator.c
    for scene in turns move untidy frame many; do
        ./generator dump "$scene" 20
        mv jit-*.dump "$seeds/$scene"
    done
}

seeds_jvm_code() {
    local kind methods='\x16\x00LC;.\x00C\x00\x01\x80\x01m()V\x00\x10\x1f\x01\x00\x02' ranges='\x0a\x0a\x00\x01\x01\x00\x02\x00\x01\x01\x08'
    local code='\x19\x55\x48\x83\xec\x10\xe8\x00\x10\x00\x00\x90\x90\x85\x00\x7f\xfa\x48\x8b\xec\xc9\x58\x50\x41\x55\xc3'
    for kind in 1 2 3 4; do
        printf '%b' "\\x00\\x0$kind\\x20\\x00\\x05\\x18\\x14\\x7f\\x08" "$methods$ranges$code" \
            '\x0a\x01\x30\x00\x40\x80\x0a\x01\x40\x00\x0a\x01\x40\x80\x60\x80\x70\x80\x0a\x01' >"$seeds/kind$kind"
    done
}

seeds_task_delta() {
    local zeros='\x00\x00\x00\x00' id='\x07\x00\x00\x00'
    local fork="$id\\x00\\x00\\x40\\x00$id$id$id$id$id$zeros$id$id$id$zeros$zeros$zeros$id$zeros"
    printf '%b' "$fork$fork" >"$seeds/plain"
    printf '%b' "\\x04\\x10\\x00\\x00\\x00\\x00\\x08\\x00\\x03\\x00\\x01\\x02\\x02\\x10\\x02$fork" >"$seeds/coded"
}

seeds_bundler_reply() {
    printf '\x0a\x02no\x10\x08' >"$seeds/failure"
    printf '\x18\x01\x3a\x1f\x0a\x100123456789abcdef\x12\x02id\x42\x07a.debug' >"$seeds/facts"
    printf '\x42\x04\x08\x40\x10\x07\x48\x01' >"$seeds/position"
}

seeds_bundled_elf() {
    build "$seeds/library" named.c -g0 -shared -fPIC -Wl,-z,noseparate-code
    build "$seeds/stripped" named.c -s -Wl,-z,noseparate-code
    build "$seeds/narrow" stacks32.c -g0 -m32 -nostdlib -static -Wl,-z,noseparate-code ||
        echo "no 32-bit seed: this compiler cannot build one"
}

seeds_elf_names() {
    local small=(-w -shared -fPIC -nostdlib '-Wl,-z,noseparate-code,-z,norelro')
    build symbols names/symbols.c "${small[@]}"
    build vdso names/vdso.c "${small[@]}" -s
    build dwarf4 names/library.c "${small[@]}" -gdwarf-4
    build dwarf5 names/inlined.c "${small[@]}" -ffunction-sections -fvisibility=hidden -emain \
        -Wl,--gc-sections -gz
    build go names/go_table.c "${small[@]}" -g0
    objcopy --only-keep-debug --strip-debug symbols table
    xz table
    objcopy --strip-all --add-section .gnu_debugdata=table.xz symbols mini
    cp symbols vdso dwarf4 dwarf5 go mini "$seeds"
}

seeds_perf_data() {
    local record=(perf record -q -N -F 300 -e cpu-clock:u)
    printf 'PERFILE2\x10\0\0\0\0\0\0\0' >"$seeds/empty"
    command -v perf >/dev/null || return 0
    build tiny tiny.c -static -nostartfiles -e begin
    "${record[@]}" -o "$seeds/flat" ./tiny
    "${record[@]}" -o "$seeds/packed" -z -g -e faults:u ./tiny
    "${record[@]}" -o "$seeds/dwarf" --call-graph dwarf,64 ./tiny
    "${record[@]}" -o - ./tiny >"$seeds/piped"
}

"seeds_$1"
