#!/bin/bash
# The page, in Chromium. The tests are in tests/page/page.test.js.
. "$(dirname "$0")/lib.bash"

skip() {
    echo "1..0 # SKIP $*"
    exit 0
}

need node chromium
[ -d "$source_dir/tests/page/node_modules" ] || skip "it needs: npm ci --prefix tests/page"
work_dir=$(mktemp -d /tmp/ringtape-test-XXXXXX)
trap 'rm -rf "$work_dir"' EXIT
cd "$work_dir" || exit
PATH=$build_dir:$build_dir/tests:$PATH \
    node --test-reporter=tap ${1:+"--test-name-pattern=$1"} "$source_dir/tests/page/page.test.js"
