#!/bin/bash
# The tapes that kernel.sh made in a guest, converted on this machine, which has none of its files.
. "$(dirname "$0")/../scenarios/lib.bash"

# The frames of the program and of the kernel. This machine may have debug files that name more of
# the guest's libc.
without_libc() {
    grep -o -E ';(main;(sixty|thirty|ten) |(asm_|entry_|el0t_).* )[0-9]+$' | sort
}

test_a_guests_tape_gives_the_same_stacks_here() {
    local mode
    for mode in fp auto dwarf; do
        conv -q "$RINGTAPE_GUEST_RESULTS/$mode.zst"
        rpt --export folded "$mode.profile" | without_libc >here
        expect_match here '^;main;sixty [0-9]+$'
        without_libc <"$RINGTAPE_GUEST_RESULTS/$mode.folded" | diff - here || fail "the stacks by $mode differ"
    done
}

run_tests "$@"
