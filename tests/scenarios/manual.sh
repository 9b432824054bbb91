#!/bin/bash
# The manual's commands work. The blocks of a page that open with ```sh run in order in one folder,
# where ./program and ./server burn some CPU time and $PID is a busy process.
. "$(dirname "$0")/lib.bash"

pages=("$source_dir/README.md" "$source_dir"/doc/*.md)

# blocks PAGE KIND_REGEX
blocks() {
    awk -v opening="^ *\`\`\`($2)\$" '/^ *```/ { inside = $0 ~ opening; next } inside' "$1"
}

shorten_waits() {
    sed -E 's/(--duration[ =])[0-9.]+[a-z]*/\1300ms/g; s/\bsleep [0-9.]+[a-z]*/sleep 0.3/g'
}

run_page() {
    need_sampling
    blocks "$1" sh | shorten_waits >page.sh
    ! grep -q -w perf page.sh || need perf
    ! grep -q -E 'sudo |--system-wide|rec .*-s |--cgroup' page.sh || need_root
    build program split.c
    cp program server
    start ./server 600000
    # A pipe into head ends its writer early, so the page runs without pipefail, as a user's would.
    HOME=$PWD PID=$started timeout 300 bash -e -x -c 'sudo() { "$@"; }; . ./page.sh' >out 2>err ||
        fail "$(tail -n 20 err)"
}

for page in "${pages[@]}"; do
    name=$(basename "$page" .md)
    [ -z "$(blocks "$page" sh)" ] ||
        eval "test_the_commands_of_${name//[^A-Za-z0-9]/_}_run() { run_page $(printf %q "$page"); }"
done

# "TOOL OPTION" for each long option that a page gives to a tool, in a block or between backquotes.
# rec's options end at the first word that is neither an option nor the value of one.
# shellcheck disable=SC2016 # the backquotes are Markdown
options_shown() {
    grep -o -E '(^|[`$|(; ])(rec|conv|rpt) [^`|;#&]*' "$1" | sed -E 's/^[^a-z]*//' |
        awk -v valued="$(grep -o 'values\[-[^]]*\]' "$build_dir/rec.bash" | xargs)" '{
            for (i = 2; i <= NF && $i != "--"; i++)
                if (match($i, /^--[a-z][a-z-]*/))
                    print $1, substr($i, 1, RLENGTH)
                else if ($1 == "rec" && $i !~ /^-/ && !index(valued, "[" $(i - 1) "]"))
                    break
        }'
}

test_every_option_in_the_manual_exists() {
    for page in "${pages[@]}"; do
        options_shown "$page" || true
    done | sort -u >shown
    expect_between "options in the manual" "$(wc -l <shown)" 20 1000
    while read -r tool option; do
        # The second word is no option, so that nothing runs, whether or not the first takes it.
        "$tool" "$option" --no-such-thing --no-such-thing >/dev/null 2>err </dev/null || true
        expect_no_match err "(unknown|ambiguous) option $option\$"
    done <shown
}

run_tests "$@"
