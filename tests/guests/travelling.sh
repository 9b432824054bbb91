#!/bin/bash
# The tapes that kernel.sh made in a guest, converted on this machine, which has none of its files.
. "$(dirname "$0")/../scenarios/lib.bash"

# This machine may have debug files for the guest's libc, which name more of what calls main.
from_main() {
    sed -n 's/.*;main;/main;/p' | sort
}

test_a_guests_tape_gives_the_same_stacks_here() {
    local mode
    for mode in fp dwarf; do
        conv -q "$RINGTAPE_GUEST_RESULTS/$mode.zst"
        rpt --export folded "$mode.profile" | from_main >here
        expect_match here '^main;sixty [0-9]+$'
        from_main <"$RINGTAPE_GUEST_RESULTS/$mode.folded" | diff - here || fail "the stacks by $mode differ"
    done
}

run_tests "$@"
