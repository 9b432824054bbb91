#!/bin/bash
# Pages of a folder of tapes, and of a store: the command at their foot gives their counts.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/history.bash"
. "$(dirname "$0")/clickhouse.bash"

need_browser() {
    need node chromium
    [ -d "$source_dir/tests/page/node_modules" ] || skip "it needs: npm ci --prefix tests/page"
}

# expect_pages_to_agree SOURCE...: the words that name it.
expect_pages_to_agree() {
    rpt -q --html -o whole.html "$@"
    rpt -q --html -o window.html --time "$day 12:04,12:26" --comm 'work*' "$@"
    rpt -q --html -o base.html --time "$day 12:20,12:25" --base-time 12:00,12:10 "$@"
    PATH=$PATH:$build_dir/tests node "$source_dir/tests/page/follow.js" whole.html window.html base.html
}

test_the_page_of_a_folder_gives_commands_with_dates() {
    need_browser
    make_fleet tapes --hosts 2 --files 3 --samples 500 --stacks 30 --spike 12 --waits
    find tapes -type f | sort | sed -n '2p; 5p' | xargs rm
    expect_pages_to_agree tapes
    grep -q -E '"gaps":\[\[[0-9.,e+]*\]\]' whole.html || fail "the missing files are not one gap"
}

test_the_page_of_a_store_works_on_sums_by_the_minute() {
    need_browser
    need_clickhouse
    start_one_clickhouse
    make_fleet tapes --hosts 2 --files 3 --samples 500 --stacks 30 --spike 12 --waits \
        --start "$(date -d "$day 12:00:17" +%s)"
    conv -q --store "$store" tapes
    expect_pages_to_agree --store "$store"
}

run_tests "$@"
