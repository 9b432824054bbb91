# What the scenarios about names share.

# shellcheck source=lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# describe [--symbol-path DIR] FILE: see tests/tools/describe.c.
describe() {
    "$build_dir/tests/describe" "$@"
}

# profile [REC_OPTION...] COMMAND...: records to data.zst, and converts with messages in conv.log.
profile() {
    need_sampling
    rec -q -F 5000 "$@" 2>rec.log || fail "rec failed: $(cat rec.log)"
    convert data.zst
}

# convert [CONV_OPTION...]
convert() {
    conv "$@" 2>conv.log || fail "conv failed: $(cat conv.log)"
}

# hottest IMAGE COUNT: the names of its hottest functions, on one line.
hottest() {
    report "[.rows[:$2][].symbol] | join(\" \")" --symbols --image "$1"
}

# line_of FUNCTION FILE: "FILE:LINE" of the line that is marked for it in a workload.
line_of() {
    echo "$2:$(grep -n "line of $1\b" "$workloads/names/$2" | cut -d: -f1)"
}

# addresses_of FILE SYMBOL: of each of its bytes.
addresses_of() {
    local start size
    read -r start size < <(nm -S "$1" | awk -v name="$2" '$4 == name { print $1, $2 }')
    # shellcheck disable=SC2046 # one argument for each
    printf '%x\n' $(seq $((16#$start)) $((16#$start + 16#$size - 1)))
}

# spread_addresses FILE COUNT: evenly over its .text section.
spread_addresses() {
    local start size
    read -r start size < <(readelf -SW "$1" | sed 's/^[^]]*]//' | awk '$1 == ".text" { print $3, $5 }')
    awk -v start=$((16#$start)) -v size=$((16#$size)) -v count="$2" \
        'BEGIN { for (i = 0; i < count; i++) printf "0x%x\n", start + int(size * i / count) }'
}

# chains [--symbol-path DIR] FILE: each distinct answer for the addresses on standard input, as
# "FUNCTION FILE:LINE < CALLER FILE:LINE...".
chains() {
    describe "$@" | awk -F '\t' '{
        chain = ""
        for (i = 2; i < NF; i += 3) {
            sub(/.*\//, "", $(i + 2))
            chain = chain (i > 2 ? " < " : "") $i " " $(i + 2)
        }
        print chain
    }' | sort -u
}

# expect_inline_chain ORIGINAL [--symbol-path DIR] FILE: FILE is a form of inlined.c's ORIGINAL.
expect_inline_chain() {
    local original=$1 expected
    shift
    expected="inner_step $(line_of inner_step steps.h) < middle_step $(line_of middle_step steps.h)"
    expected+=" < holder $(line_of holder inlined.c)"
    addresses_of "$original" holder | chains "$@" >found 2>warnings
    grep -q -x -F "$expected" found || fail "'$expected' is not in: $(cat found warnings)"
    expect_equal "chains that end elsewhere" "$(sed '/holder inlined.c:[0-9]*$/d' found)" ""
    expect_no_match found '(^|< ) '
    expect_no_match warnings .
}

build_id_of() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# build_id_path FOLDER FILE: where FILE's debug file belongs in FOLDER. It makes the folders.
build_id_path() {
    local id
    id=$(build_id_of "$2")
    mkdir -p "$1/.build-id/${id:0:2}"
    echo "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# build_stripped NAME [FLAG...]: inlined.c as NAME.full, NAME.debug, and NAME with no symbols.
build_stripped() {
    local name=$1
    shift
    build "$name.full" names/inlined.c -Wl,--build-id "$@"
    objcopy --only-keep-debug "$name.full" "$name.debug"
    strip -o "$name" "$name.full"
}

expect_named() {
    expect_equal "the hottest functions of $1" "$(hottest "$1" 2)" "holder exported_burner"
}

expect_offsets() {
    hottest "$1" 2 >names
    expect_match names "^$1\\+0x[0-9a-f]+ $1\\+0x[0-9a-f]+\$"
}

# overwrite_section FILE SECTION: fills the start of it with bytes that mean nothing.
overwrite_section() {
    local offset
    offset=$(readelf -SW "$1" 2>/dev/null | sed 's/^[^]]*]//' | awk -v name="$2" '$1 == name { print $4 }')
    printf '\001\376\375%.0s' {1..200} | dd of="$1" bs=1 seek=$((16#$offset)) conv=notrunc status=none
}
