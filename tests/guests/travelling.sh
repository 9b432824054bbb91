#!/bin/bash
# The tapes that kernel.sh made in a guest, converted on this machine, which has none of its files.
. "$(dirname "$0")/../scenarios/lib.bash"

test_a_guests_tape_gives_the_same_stacks_here() {
    local mode
    for mode in fp dwarf; do
        conv -q "$RINGTAPE_GUEST_RESULTS/$mode.zst"
        rpt --export folded "$mode.profile" | diff "$RINGTAPE_GUEST_RESULTS/$mode.folded" - ||
            fail "the stacks by $mode differ"
    done
}

run_tests "$@"
