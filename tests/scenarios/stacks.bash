# Judging folded stacks, for the scenarios on unwinding and on generated code.

# fold_stacks [FILTER...]: writes the stacks of data.profile, without their thread, to "folded".
# shellcheck disable=SC2120 # most callers have no filter
fold_stacks() {
    rpt --export folded "$@" data.profile -o with_threads
    sed 's/^[^;]*;//' with_threads >folded
}

convert_and_fold() {
    conv -q
    fold_stacks
}

# samples_matching REGEX: the samples in "folded" whose stack, with a ";" at its end, matches.
samples_matching() {
    sed -E 's/ ([0-9]+)$/;\t\1/' folded | { grep -a -P -e "$1" || true; } |
        awk -F '\t' '{ sum += $NF } END { print sum + 0 }'
}

# expect_stacks LOWEST_PERCENT AMONG EXPECTED: of the samples that match the regex AMONG, at least
# 20, that share also matches EXPECTED.
expect_stacks() {
    local among right
    among=$(samples_matching "$2")
    right=$(samples_matching "^(?=.*(?:$2))(?=.*?(?:$3))")
    echo "$right of $among in $2"
    if [ "$among" -lt 20 ] || ! awk "BEGIN { exit !($right * 100 >= $among * $1) }"; then
        sed -E 's/ ([0-9]+)$/;\t\1/' folded | grep -a -P -v -e "$3" | grep -a -P -e "$2" |
            sort -t $'\t' -k 2 -n -r | cut -c 1-600 | head -n 8 || true
        fail "$right of $among samples in '$2' match '$3', not $1%"
    fi
}

# expect_none REGEX
expect_none() {
    expect_equal "the number of samples in '$1'" "$(samples_matching "$1")" 0
}
