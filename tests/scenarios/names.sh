#!/bin/bash
# Names from the symbols and DWARF of every toolchain.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

linkers=(bfd gold lld mold)

need_toolchains() {
    need gcc clang ld.gold ld.lld ld.mold
}

# name_at FILE ADDRESS: the function that holds a hexadecimal address.
name_at() {
    describe "$1" <<<"$2" | awk -F '\t' 'NF > 1 { print $(NF - 2) }'
}

# address_of FILE SYMBOL
address_of() {
    nm "$1" | awk -v name="$2" '$3 == name { print $1 }'
}

# name_near FILE SYMBOL OFFSET
name_near() {
    name_at "$1" "$(printf %x $((16#$(address_of "$1" "$2") + $3)))"
}

# callee_of FILE FUNCTION: the name of the last thing that it calls.
callee_of() {
    name_at "$1" "$(llvm-objdump --disassemble-symbols="$2" --no-show-raw-insn "$1" |
        awk '$2 ~ /^(call[lq]?|bl)$/ { target = $3 } END { print target }')"
}

build_symbols() {
    echo "${CC:-cc} $*"
    build symbols.so names/symbols.c -shared -fPIC -nostdlib -Wl,--build-id -w "$@"
}

expect_stubs() {
    expect_equal "the first stub" "$(callee_of symbols.so calls_first)" first_import@plt
    expect_equal "the second stub" "$(callee_of symbols.so calls_second)" second_import@plt
}

expect_labels() {
    expect_equal "the end of a label" "$(name_near symbols.so sized_function -1)" bare_label
    expect_equal "the middle of a label" "$(name_near symbols.so bare_label 12)" bare_label
    expect_equal "a label in a function" "$(name_near symbols.so inner_label 0)" sized_function
    expect_equal "the gap after a function" "$(name_near symbols.so last_label -1)" ""
    expect_equal "the end of the section" "$(name_near symbols.so last_label 15)" last_label
    [ "$(name_near symbols.so last_label 16)" != last_label ] || fail "a label leaves its section"
}

test_every_compiler_and_linker_gives_the_same_names() {
    local compiler level linker
    need_toolchains
    for compiler in gcc clang; do
        for level in -O0 -O2; do
            CC=$compiler build inlined.o names/inlined.c -c "$level" -ffunction-sections
            for linker in "${linkers[@]}"; do
                echo "$compiler $level $linker"
                "$compiler" -o program inlined.o -fuse-ld="$linker" -Wl,--build-id,--gc-sections
                expect_inline_chain program program
                profile ./program
                expect_named program
                expect_equal "the hottest line" \
                    "$(report '.rows[0] | "\(.file // "" | sub(".*/"; "")):\(.line)"' --lines --inlines)" \
                    "$(line_of inner_step steps.h)"
            done
        done
    done
}

test_static_function_of_a_stripped_library_is_one_row_of_offsets() {
    local start
    need gcc
    CC=gcc build full.so names/library.c -shared -fPIC -fno-toplevel-reorder
    strip -o library.so full.so
    build program names/library_user.c ./library.so
    start=$(addresses_of full.so hidden_function | sed -n 1p)
    profile ./program
    expect_equal "the rows" "$(hottest library.so 2)" "library.so+0x$start exported_function"
    expect_match conv.log 'in library.so and have no name. It is stripped.*--symbol-path'

    mkdir symbols
    cp full.so symbols/library.so
    convert --symbol-path symbols
    expect_equal "the rows" "$(hottest library.so 2)" "hidden_function exported_function"
    expect_no_match conv.log 'library.so'
}

test_hot_stub_is_named_from_the_bundle_alone() {
    need gcc
    CC=gcc build library.so names/library.c -shared -fPIC -Wl,-z,now
    build program names/library_user.c ./library.so
    profile ./program bounce
    rm library.so
    convert data.zst
    rpt --symbols --image library.so >rows
    expect_match rows ' p[io]ng@plt$'
    # _init lies just before the stubs. It runs once, so it may have a sample of its own.
    expect_no_match rows '^ *[0-9,]{2,} .* _init$'
}

test_stubs_of_every_linker_are_named() {
    local linker flags
    need_toolchains
    need llvm-objdump
    need_x86_64
    for linker in "${linkers[@]}"; do
        for flags in "" -Wl,-z,now "-fcf-protection -Wl,-z,ibtplt" -m32 "-m32 -fcf-protection"; do
            [[ $linker != bfd ]] && flags=${flags% -Wl,-z,ibtplt}
            # shellcheck disable=SC2086 # several flags
            CC=gcc build_symbols -fuse-ld="$linker" $flags
            expect_stubs
            [[ $flags == -m32* ]] ||
                expect_equal "the own stub" "$(callee_of symbols.so calls_indirect)" indirect@plt
        done
    done
}

test_label_without_a_size_reaches_the_next_symbol_or_the_end_of_its_section() {
    build_symbols
    expect_labels
}

test_label_in_a_stripped_file_ends_before_the_next_static_function() {
    need gcc
    CC=gcc build full.so names/library.c -shared -fPIC -fno-toplevel-reorder
    strip -o library.so full.so
    expect_equal "the label" "$(name_at library.so "$(address_of full.so exported_label)")" exported_label
    expect_equal "its neighbour" "$(addresses_of full.so hidden_function | chains library.so)" ""
}

test_arm64_files_are_named_on_any_machine() {
    local flags
    need aarch64-linux-gnu-gcc clang ld.lld llvm-objdump
    for flags in "" "-mbranch-protection=standard -Wl,-z,pac-plt"; do
        # shellcheck disable=SC2086 # several flags
        CC=aarch64-linux-gnu-gcc build_symbols $flags
        expect_stubs
        expect_labels
    done
    CC="clang --target=aarch64-linux-gnu" build_symbols -fuse-ld=lld
    expect_stubs
    expect_labels
    CC=aarch64-linux-gnu-gcc build program names/inlined.c -Wl,--build-id
    expect_inline_chain program program
}

test_32_bit_files_have_labels_and_lines() {
    need_x86_64
    build_symbols -m32 -gz
    expect_labels
    addresses_of symbols.so calls_first | chains symbols.so >found
    expect_match found '^calls_first symbols.c:9$'
}

test_aliases_and_folded_functions_have_one_name() {
    local linker
    need_toolchains
    for linker in gold lld mold; do
        CC=clang build_symbols -fuse-ld="$linker" -ffunction-sections -fvisibility=protected -Wl,--icf=all
        expect_equal "the alias" "$(name_near symbols.so __internal_name 1)" public_name
        expect_equal "the second twin" "$(name_near symbols.so twin_b 1)" twin_a
    done
}

test_exported_names_need_no_section_headers() {
    local style address
    need llvm-objcopy
    for style in gnu sysv; do
        build_symbols -Wl,--hash-style="$style"
        llvm-objcopy --strip-sections symbols.so bare.so
        for address in $(nm -D --defined-only symbols.so | awk '/ calls_/ { print $1 }'); do
            expect_equal "the name" "$(name_at bare.so "$address")" "$(name_at symbols.so "$address")"
        done
        expect_equal "the last name" "$(name_at bare.so "$address" | cut -c -6)" calls_
    done
}

test_init_and_fini_are_named_in_a_stripped_file() {
    local function
    build_stripped program
    for function in _init _fini; do
        expect_equal "the name" "$(name_at program "$(address_of program.full $function)")" $function
    done
}

test_body_behind_a_jump_in_the_vdso_takes_the_name_of_the_jump() {
    local body
    need_x86_64
    build full.so names/vdso.c -shared -fPIC -nostdlib -Wl,--build-id,-z,noseparate-code
    strip -o vdso.so full.so
    body=$(addresses_of full.so body | chains vdso.so)
    expect_equal "the body" "$body" "__vdso_clock_gettime :0"
    expect_equal "another's body" "$(addresses_of full.so other_body | chains vdso.so)" ""
}

test_cplusplus_names_are_as_perf_shows_them() {
    local compiler
    need g++ clang++
    for compiler in g++ clang++; do
        CC=$compiler build program names/templates.cc -std=c++17 -Wl,--build-id
        profile ./program
        report '.rows[].symbol' --symbols --image program >names
        report '.rows[].symbol' --symbols --image program --demangle none >symbols
        expect_match names '^shop::Shelf<char, 3>::fill$'
        expect_match names '^shop::returns<long>$'
        expect_match names '^shop::long_name<0, 1, 2, .{1500,}, 399>$'
        expect_match names '^shop::overloaded'
        expect_equal "overloads" "$(grep -c '^_ZN4shop10overloadedE[id]$' symbols)" 2
        rpt --export folded >stacks
        expect_match stacks \
            '::fill;shop::Shelf<char, 3>::fill[^;]*::operator\(\);\(anonymous namespace\)::local_step;middle_step;inner_step [0-9]+$'
        expect_equal "the copy out of line" \
            "$(name_near program _ZN12_GLOBAL__N_110local_stepEm 0)" "(anonymous namespace)::local_step"

        rm program
        convert data.zst
        report '.rows[].symbol' --symbols --image program | diff names -
    done
}

test_rust_names_have_no_hash_in_either_mangling() {
    local mangling
    need rustc
    rustc --version >/dev/null 2>&1 || skip "rustc has no toolchain"
    for mangling in legacy v0; do
        RUSTC_BOOTSTRAP=1 rustc -O -g -Z unstable-options -C symbol-mangling-version="$mangling" \
            -o program "$workloads/names/generics.rs"
        profile ./program
        report '.rows[].symbol' --symbols --image program >names
        expect_match names '^<\[u8[;:] 4(: usize)?\] as generics::Work>::work$'
        expect_match names '^generics(::a_module_[a-z_]+){15}::deepest$'
        rpt --export folded >stacks
        expect_match stacks '[;<]\[u8[^;]+ as generics::Work>::work;generics::spin;generics::step [0-9]+$'
    done
}

test_damaged_go_table_gives_a_warning() {
    local code
    build program names/go_table.c -shared -nostdlib -g0 -Wl,--build-id,-Bsymbolic
    code=$(address_of program code)
    strip program
    expect_equal "the chain" "$(printf %x $((16#$code + 9)) | chains program)" \
        "main.inner main.go:20 < main.outer main.go:10"
    overwrite_section program .gopclntab
    expect_equal "the name" "$(name_at program "$code" 2>warnings)" ""
    expect_match warnings 'program is damaged.*Go table'
}

# build_go NAME [ARGUMENT...]: inlined.go, and any further files, with neither symbols nor DWARF.
build_go() {
    local name=$1 go=$tools_dir/go/bin/go
    shift
    [ -x "$go" ] || skip "Go is not installed"
    CC=cc CGO_CFLAGS="-O2 -g -I$source_dir" GO111MODULE=off GOTOOLCHAIN=local \
        "$go" build -o "$name" "$@" "$workloads/names/inlined.go"
}

expect_go_lines() {
    report '.rows[] | "\(.symbol) \(.file // "" | sub(".*/"; "")):\(.line)"' --lines --inlines >lines
    grep -q -x -F "main.step $(line_of step inlined.go)" lines || fail "no line in: $(cat lines)"
    rpt --export folded >stacks
    expect_match stacks ';main.\(\*counter\).spin;main.step [0-9]+$'
}

test_stripped_go_has_names_lines_and_inlined_calls() {
    CGO_ENABLED=0 build_go program -ldflags='-s -w'
    profile ./program
    expect_go_lines
    rm program
    convert data.zst
    expect_equal "the hottest function" "$(hottest program 1)" 'main.(*counter).spin'
}

test_cgo_has_the_names_of_both_languages() {
    CGO_ENABLED=1 build_go program "$workloads/names/calls_c.go"
    profile ./program
    expect_go_lines
    expect_match lines '^burn_us burn.h:[0-9]+$'
    expect_share "the share of C" "$(percent_of burn_in_c --image program)" 30 70

    strip program
    profile ./program
    rm program
    convert data.zst
    expect_share "the share of Go" "$(percent_of 'main.(*counter).spin' --image program)" 30 70
}

run_tests "$@"
