#!/usr/bin/env bash
# Files that earlier releases wrote still open, whole.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

declare -A call_graphs=([v1]="fp dwarf" [v2]="fp dwarf auto")

# expect_whole FOLDER PROFILE
expect_whole() {
    rpt --export folded "$2" | diff -u "$1/expected.folded" -
    expect_equal "its state" "$(report '"\(.info.complete) \(.info.samples)"' "$2")" \
        "true $(awk '{ n += $NF } END { print n }' "$1/expected.folded")"
    expect_equal "the hottest line" "$(report '.rows[0].file' --lines "$2")" stacks32.c
    expect_equal "the recordings" \
        "$(report '[.info.recordings[].call_graph] | join(" ")' --info "$2")" "${call_graphs[${1##*/}]}"
}

test_a_tape_of_each_version_converts() {
    local folder
    for folder in "$source_dir"/tests/samples/v*; do
        conv --strict "$folder/data.zst"
        expect_whole "$folder" data.profile
    done
}

test_a_profile_of_each_version_opens() {
    local folder
    for folder in "$source_dir"/tests/samples/v*; do
        expect_whole "$folder" "$folder/data.profile"
    done
}

run_tests "$@"
