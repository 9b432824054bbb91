#!/bin/bash
# The flame graph of --export svg, and the lines that --assembly puts instructions under.
. "$(dirname "$0")/lib.bash"

server_profile() {
    need python3
    awk -f "$source_dir/tests/page/server.awk" | "$build_dir/tests/make-profile" data.profile
}

# boxes FILE: "DEPTH SAMPLES NAME" for each, once an XML parser has taken the file, and each box has
# been found to be as wide as its share, and to stand on another.
boxes() {
    python3 - "$1" <<'END'
import re, sys
from xml.etree import ElementTree

svg = '{http://www.w3.org/2000/svg}'
root = ElementTree.parse(sys.argv[1]).getroot()
assert {element.tag[len(svg):] for element in root.iter()} <= {'svg', 'g', 'rect', 'text', 'title'}
boxes = []
for group in root.iter(svg + 'g'):
    name, samples, percent = re.fullmatch(
        r'(.*) \(([0-9,]+) samples?, ([0-9.]+)%.*', group.find(svg + 'title').text).groups()
    x, y, width = (float(group.find(svg + 'rect').get(key)) for key in ('x', 'y', 'width'))
    assert abs(width - 11.8 * float(percent)) < 0.7, name
    depth = round(abs(y - boxes[0][3]) / 17) if boxes else 0
    assert not boxes or any(
        other[0] == depth - 1 and other[1] - 0.02 <= x and x + width <= other[2] + 0.7
        for other in boxes), name
    boxes.append((depth, x, x + width, y))
    if depth:
        print(depth - 1, samples.replace(',', ''), name)
END
}

test_the_boxes_are_the_rows_of_the_tree() {
    server_profile
    local options
    for options in '--tid 101' '--pid 100 --invert'; do
        # shellcheck disable=SC2086 # several words
        rpt -q --export svg $options -t 0.1 -o flame.svg
        boxes flame.svg | sort >drawn
        # shellcheck disable=SC2086
        report '.rows[] | "\(.depth) \(.total_samples) \(.symbol)"' -q --tree --inlines $options -t 0.1 |
            sort | diff - drawn
        expect_between "the boxes" "$(wc -l <drawn)" 5 1000
        expect_match flame.svg "Filter: +${options% --*}"
    done
    expect_match flame.svg 'Warning:.*lost'
}

test_odd_names_stay_text_and_an_empty_selection_is_a_picture() {
    server_profile
    rpt -q --pid 200 -o odd.svg
    boxes odd.svg >drawn
    expect_match drawn 'clear\\x1b'
    printf '%s\n' 'recording <h> ./a&b 1000000 1000 0' 'thread 1 a 1 a' \
        'stack 0 <i> </text><script>%ef%bf%bf]]>&amp; 0' 'sample 1 1000000 0 1 1' |
        "$build_dir/tests/make-profile" markup.profile
    rpt -q markup.profile -o markup.svg
    expect_equal "the box" "$(boxes markup.svg)" '0 1 </text><script>\uffff]]>&amp;'
    rpt -q --export svg --pid 9 data.profile -o empty.svg 2>err
    expect_equal "the boxes" "$(sed 's/ 0.00%/ 100%/' empty.svg >full.svg && boxes full.svg)" ""
    expect_status 2 rpt --export svg -o flame.png
    expect_status 2 rpt --symbols -o flame.svg
}

test_a_diff_is_coloured_by_its_verdicts() {
    local count
    for count in 300 600; do
        {
            printf '%s\n' 'recording h ./a 1000000000 1000 0' 'thread 1 a 1 a' 'stack 0 a slower 0' 'stack 0 a same 0'
            seq -f 'sample %g 1000000 0 1 1' "$count"
            seq -f 'sample %g 1000000 0 1 2' 300
        } | "$build_dir/tests/make-profile" "$count.profile"
    done
    rpt -q --diff 300.profile 600.profile -o diff.svg
    expect_match diff.svg '>slower \(600 samples, 66.67%, \+100.0%, grew\).*fill="#f[0-9a-f][789].[789]."'
    expect_match diff.svg '>same \(300 samples, 33.33%, \+0.0%, noise\).*fill="#dadada"'
}

test_every_instruction_is_under_the_line_that_addr2line_gives() {
    need addr2line
    need_sampling
    grep -q 'define HAVE_CAPSTONE' "$build_dir/config.h" || skip "this build has no capstone"
    local flags
    for flags in '-O2 -gdwarf-4' '-O0 -gdwarf-5'; do
        # shellcheck disable=SC2086 # several words
        build split split.c $flags
        rec -q ./split 100
        rpt -q -n --annotate sixty --assembly data.zst | tail -n +2 | cut -c 26- |
            awk '/^ +[0-9]+ / { line = $1; next } { print $1, line }' >ours
        expect_between "the instructions" "$(wc -l <ours)" 15 500
        cut -d ' ' -f 1 ours | addr2line -e split | sed -E 's/.*:([0-9]+).*/\1/' |
            diff - <(cut -d ' ' -f 2 ours)
    done
}

run_tests "$@"
