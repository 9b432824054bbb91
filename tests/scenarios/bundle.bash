# What the scenarios of the bundle and of containers share.

# build_pair [FLAG...]: two builds of named.c, ./original and ./impostor.
build_pair() {
    build original named.c -DNAME=original "$@"
    build impostor named.c -DNAME=impostor "$@"
}

# start_gated COMMAND...: starts a workload as $target, and returns once it waits at its gate.
start_gated() {
    rm -f ready go
    start "$@"
    # shellcheck disable=SC2034,SC2154 # start sets one, and the scenarios read the other
    target=$started
    wait_until test -e ready
}

# Opens the gate, and waits for the rec that ends with its target.
finish_recording() {
    touch go
    # shellcheck disable=SC2154 # start_rec sets it
    wait "$rec_pid" || fail "rec exited with $?: $(cat rec.log)"
}

dump() {
    conv --dump data.zst >dumped 2>/dev/null || true
}

# is_bundled NAME: whether the tape so far has all of the file.
is_bundled() {
    sleep 0.05
    dump
    grep -A 3 '^  files:' dumped | grep -F "/$1\"" >/dev/null
}

# expect_original [RPT_ARGUMENT...]: converts, and finds nearly all the time under the right name.
expect_original() {
    conv -q 2>conv.log
    expect_between original "$(percent_of original "$@")" 95 100
    expect_equal impostor "$(percent_of impostor "$@")" 0
}

# expect_offsets_and_a_warning REGEX
expect_offsets_and_a_warning() {
    conv 2>conv.log
    expect_equal impostor "$(percent_of impostor)" 0
    expect_match conv.log "$1"
}

need_mount_namespace() {
    need_root
    unshare --mount true 2>/dev/null || skip "mount namespaces are not permitted"
}
