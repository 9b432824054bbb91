#!/bin/bash
# The cache of what conv derives from binaries: it may save time, and must change nothing else.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

entries=cache/ringtape/binaries

use_own_cache() {
    export XDG_CACHE_HOME=$PWD/cache
}

# record_compiler TAPE: C++ names, deep stacks, and the C library with its compressed DWARF.
record_compiler() {
    need g++
    need_sampling
    printf '#include <map>\n#include <string>\nstd::map<std::string, int> m{{"%s", 1}};\n' "$1" >in.cc
    rec -q -F 4000 -o "$1" g++ -O1 -c in.cc 2>rec.log || fail "rec failed: $(cat rec.log)"
}

# expect_same_profile TAPE [CONV_OPTION...]: as without a cache, to the byte, and so are the messages.
expect_same_profile() {
    [ -e "$1.expected" ] || {
        RINGTAPE_CACHE_SIZE=0 conv -j 1 -o found.profile "$1" 2>"$1.said"
        mv found.profile "$1.expected"
    }
    conv -o found.profile "$@" 2>said
    cmp found.profile "$1.expected"
    diff <(sort said) <(sort "$1.said")
}

# cache_use CONV_OPTION...: "READ WRITTEN", in entries.
cache_use() {
    conv --verbose -o used.profile "$@" 2>&1 | sed -n 's/.*: read \([0-9]*\) entries and wrote /\1 /p'
}

# Files that have only just been written are keyed in another way.
let_files_settle() {
    sleep 3.1
}

test_profile_is_the_same_with_no_cache_an_empty_one_and_a_full_one() {
    use_own_cache
    record_compiler first.zst
    record_compiler second.zst
    expect_same_profile first.zst
    expect_same_profile first.zst
    expect_same_profile second.zst -j 7
    expect_same_profile second.zst
    expect_same_profile first.zst -j 3
    cache_use second.zst >use
    expect_match use '^[1-9][0-9]* 0$'
}

test_lines_and_inlined_calls_are_the_same_in_any_order_and_from_the_cache() {
    local file round
    use_own_cache
    file=$(command -v conv)
    readelf -SW "$file" | grep debug_info >/dev/null || skip "conv has no debug information"
    spread_addresses "$file" 6000 >addresses
    RINGTAPE_CACHE_SIZE=0 describe "$file" <addresses | sort >expected
    expect_match expected 'cache_get.*cache\.c:[1-9]'
    for round in 1 2 3; do
        awk -v round="$round" 'NR * 7 % 5 == round' addresses | tac | describe "$file" >/dev/null
    done
    tac addresses | describe "$file" | sort | diff - expected
    describe "$file" <addresses | sort | diff - expected
}

test_damaged_entries_cost_only_time() {
    local entry size damage
    use_own_cache
    record_compiler data.zst
    expect_same_profile data.zst
    for damage in middle header cut empty fifo swapped; do
        for entry in "$entries"/*; do
            size=$(stat -c %s "$entry")
            case $damage in
            middle) printf 'wrong' | dd of="$entry" bs=1 seek=$((size / 2)) conv=notrunc status=none ;;
            header) printf '\377%.0s' {1..8} | dd of="$entry" bs=1 seek=16 conv=notrunc status=none ;;
            cut) truncate -s $((size - 16)) "$entry" ;;
            empty) : >"$entry" ;;
            fifo) rm "$entry" && mkfifo "$entry" ;;
            swapped) cp "$entry" this && cp last "$entry" && mv this last ;;
            esac
            [ "$damage" != fifo ] || echo "not an entry" >last
        done
        cp -a cache damaged
        cache_use data.zst >use
        expect_match use '^0 [1-9]'
        rm -r cache
        mv damaged cache
        expect_same_profile data.zst
    done
    : >"$entries/.secret"
    expect_same_profile data.zst
}

test_a_home_that_cannot_be_written_costs_only_time() {
    record_compiler data.zst
    XDG_CACHE_HOME=/proc/none expect_same_profile data.zst
    XDG_CACHE_HOME='' HOME='' expect_same_profile data.zst
    XDG_CACHE_HOME=$PWD/in.cc expect_same_profile data.zst
}

test_cache_is_private_and_one_that_others_can_fill_is_not_used() {
    use_own_cache
    record_compiler data.zst
    (umask 0 && conv -q data.zst)
    has_files 1 "$entries/*"
    expect_equal "what others may touch" "$(find cache/ringtape -perm /077)" ""
    chmod g+w "$entries"
    conv --verbose data.zst 2>log
    expect_match log 'binaries is not used: .*not yours alone'
    expect_no_match log 'read [0-9]+ entries'
}

test_cache_keeps_within_its_size() {
    use_own_cache
    record_compiler data.zst
    conv -q data.zst
    cp "$(command -v conv)" other-conv
    RINGTAPE_CACHE_SIZE=300K ./other-conv -q data.zst
    expect_between "bytes" "$(cat "$entries"/* | wc -c)" 1 $((300 * 1024))
    RINGTAPE_CACHE_SIZE=lots expect_status 2 conv data.zst
    expect_match err RINGTAPE_CACHE_SIZE
    rm -r cache
    RINGTAPE_CACHE_SIZE=0 conv -q data.zst
    [ ! -e cache ] || fail "a cache of no size was made"
}

test_runs_side_by_side_share_a_cache() {
    local i runs
    use_own_cache
    record_compiler data.zst
    RINGTAPE_CACHE_SIZE=0 conv -q -o expected data.zst
    for _ in 1 2; do
        runs=()
        for i in 1 2 3 4 5 6; do
            RINGTAPE_CACHE_SIZE=$((i * 4))M conv -q -o "found.$i" data.zst &
            runs+=($!)
        done
        for i in 1 2 3 4 5 6; do
            wait "${runs[i - 1]}"
            cmp "found.$i" expected
        done
    done
}

test_debug_file_that_comes_or_goes_later_is_noticed() {
    use_own_cache
    build_stripped program
    mkdir symbols
    let_files_settle
    profile ./program
    convert --symbol-path symbols
    expect_offsets program
    cp program.debug "$(build_id_path symbols program)"
    convert --symbol-path symbols
    expect_named program
    rm -r symbols/.build-id
    convert --symbol-path symbols
    expect_offsets program
}

# The second program differs in one name alone, and claims the build id of the first.
test_tape_cannot_put_its_names_into_the_report_on_another() {
    local name
    use_own_cache
    build first names/inlined.c -Wl,--build-id=0x1234567890abcdef
    LC_ALL=C sed 's/holder/forged/g' first >second
    chmod +x second
    need_sampling
    for name in first second; do
        mv "$name" program
        rec -q -F 5000 --bundle full -o "$name.zst" ./program
    done
    rm program
    convert second.zst -o data.profile
    expect_equal "the hottest function" "$(hottest program 1)" forged
    convert first.zst -o data.profile
    expect_named program
}

test_file_that_is_rewritten_in_place_gives_its_new_names() {
    use_own_cache
    build program names/inlined.c -Wl,--build-id
    touch -d 2020-01-01 program
    LC_ALL=C sed 's/inner_step/other_step/g' program >changed
    addresses_of program holder >addresses
    let_files_settle
    describe program <addresses >found
    expect_match found inner_step
    cat changed >program
    touch -d 2020-01-01 program
    for _ in 1 2; do
        describe program <addresses >found
        expect_match found other_step
        expect_no_match found inner_step
        let_files_settle
    done
}

run_tests "$@"
