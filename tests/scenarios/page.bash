# Runs a file of tests/page with Node.js, in an empty folder and with the tools on the PATH.
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

skip() {
    echo "1..0 # SKIP $*"
    exit 0
}

# run_page_tests FILE [PATTERN]: the pattern picks tests by their names.
run_page_tests() {
    need node
    [ -d "$source_dir/tests/page/node_modules" ] || skip "it needs: npm ci --prefix tests/page"
    [ -z "$(need_sampling)" ] || export RINGTAPE_CANNOT_SAMPLE="this user may not sample"
    work_dir=$(mktemp -d /tmp/ringtape-test-XXXXXX)
    trap 'rm -rf "$work_dir"' EXIT
    cd "$work_dir" || exit
    PATH=$build_dir:$build_dir/tests:$PATH \
        node --test-reporter=tap ${2:+"--test-name-pattern=$2"} "$source_dir/tests/page/$1"
}
