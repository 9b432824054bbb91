#!/bin/bash
# Functions, lines and inline chains of large real programs, against llvm-symbolizer's.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

# compare FILE FILE_WITH_SYMBOLS COUNT: that many addresses, evenly spread over its code.
compare() {
    local count=$3
    need llvm-symbolizer
    readelf -S "$2" >sections 2>/dev/null || skip "$1 has no debug file here"
    grep -q debug_info sections || skip "$1 has no DWARF here"
    spread_addresses "$1" "$count" >addresses
    describe "$1" <addresses >ours
    llvm-symbolizer --output-style=JSON --no-demangle --obj="$1" <addresses >theirs
    nm "$2" >symbols
    jq -r -n --rawfile ours ours --rawfile symbols symbols \
        -f "$source_dir/tests/scenarios/symbolizer.jq" theirs >differences
    cut -f 1 differences | sort | uniq -c
    expect_no_match differences '^UNEXPLAINED'
    expect_between "addresses with equal answers" "$(grep -c '^equal' differences)" $((count / 2)) "$count"
    expect_between "addresses in inlined code" "$(awk -F '\t' 'NF > 4' ours | wc -l)" $((count / 10)) "$count"
}

test_libc_is_described_as_llvm_symbolizer_does() {
    local libc id
    libc=$(realpath "$(cc -print-file-name=libc.so.6)")
    id=$(build_id_of "$libc")
    compare "$libc" "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" 10000
}

# gcc's sanitizer runtime is a megabyte of optimized C++, and Debian does not strip it.
test_large_cplusplus_library_is_described_as_llvm_symbolizer_does() {
    local library
    need gcc
    library=$(realpath "$(gcc -print-file-name=libasan.so)")
    compare "$library" "$library" 10000
}

test_templates_from_clang_are_described_as_llvm_symbolizer_does() {
    need clang++
    CC=clang++ build program names/templates.cc -std=c++17 -Wl,--build-id
    compare program program 1500
}

run_tests "$@"
