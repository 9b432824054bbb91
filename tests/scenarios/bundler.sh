#!/bin/bash
# The process that reads the target's files: what it may do, and what its loss costs.
# shellcheck disable=SC2119 # build_pair needs no flags here
. "$(dirname "$0")/rec.bash"
. "$(dirname "$0")/bundle.bash"

# Sets $bundler, once there is one that has confined itself.
find_bundler() {
    bundler=$(pgrep -P "$rec_pid" -x ringtape-bundle) && grep -q '^Seccomp:.2' "/proc/$bundler/status"
}

status_of_bundler() {
    sed -n "s/^$1:\t//p" "/proc/$bundler/status" | xargs
}

test_bundler_has_no_privilege_and_no_descriptor_of_recs() {
    local set
    need_root
    build_pair
    start_gated ./original wait
    SECRET=hush start_rec rec --pid "$target"
    wait_until find_bundler
    wait_until is_bundled original
    expect_equal "its users" "$(status_of_bundler Uid)" '65534 65534 65534 65534'
    expect_equal "its groups" "$(status_of_bundler Gid)$(status_of_bundler Groups)" '65534 65534 65534 65534'
    expect_equal no_new_privs "$(status_of_bundler NoNewPrivs)" 1
    for set in CapInh CapPrm CapEff CapBnd CapAmb; do
        expect_equal $set "$(status_of_bundler $set)" 0000000000000000
    done
    find "/proc/$bundler/fd" -type l -printf '%l\n' | cat - "/proc/$bundler"/{maps,environ} >held
    expect_match held socket
    expect_no_match held 'perf_event|data.zst|hush'
    finish_recording
    expect_original
}

test_no_privileged_process_reads_a_byte_of_the_targets_files() {
    need_root
    need strace
    ! sanitized || skip "a sanitizer cannot work under strace"
    build generator generator.c
    start_gated sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; ./generator map turns >written'
    start_rec strace -f -Y -y -o calls -e trace=read,pread64,readv,preadv,mmap,sendfile,splice \
        rec --bundle full --pid "$target"
    finish_recording
    xargs rm <written
    grep -E '/generator>|/tmp/perf-[0-9]+\.map>' calls >reads
    expect_match reads 'mmap.*/generator>'
    expect_match reads 'pread64.*\.map>'
    expect_equal "the readers" "$(sed -E 's/^[0-9]+<([^>]*)>.*/\1/' reads | sort -u)" ringtape-bundle
}

test_a_bundler_that_is_killed_or_stopped_is_replaced_and_costs_nothing() {
    local signal
    need_sampling
    build_pair
    for signal in KILL STOP; do
        cp original subject
        start_gated sh -c 'touch ready; until [ -e go ]; do sleep 0.05; done; ./subject; true'
        start_rec rec --pid "$target"
        wait_until find_bundler
        kill -$signal "$bundler"
        finish_recording
        rm subject
        expect_original --comm subject
        expect_burnt original 200
        expect_equal "lost samples" "$(report .info.lost)" 0
    done
}

test_files_that_no_bundler_survives_are_listed_and_no_sample_is_lost() {
    need_sampling
    build_pair
    preload doomed_bundler
    "${preloaded[@]}" rec ./original 2>rec.log
    expect_match rec.log 'left [0-9]+ files out of the bundle'
    conv --verbose 2>conv.log
    expect_match conv.log 'left out .*/original: the bundler died'
    expect_equal "lost samples" "$(report .info.lost -q)" 0
    expect_burnt original 200
}

# build_large NAME: a library whose table of symbols takes several chunks, with NAME among them.
build_large() {
    awk 'BEGIN { print ".section .note.GNU-stack, \"\"\n.text"; srand(1); for (i = 0; i < 40000; i++) {
        name = sprintf("filler_%d_%d_%d_%d", i, rand() * 1e9, rand() * 1e9, rand() * 1e9)
        printf ".type %s, %%function\n%s: nop\n.size %s, .-%s\n", name, name, name, name } }' >filler.s
    build "$1" named.c -DNAME="$1" filler.s -g0
}

test_a_damaged_chunk_of_the_bundle_costs_only_what_it_held() {
    local offset named=0 count=0
    need_sampling
    build_large original
    rec -q -o whole.zst ./original
    rm original
    for offset in $(conv --dump whole.zst | awk '/^chunk bundle/ { split($3, word, "="); at = word[2] }
        /^    path: ".*\/original"/ { print at }'); do
        cp whole.zst data.zst
        printf '\377\0\377' | dd of=data.zst bs=1 seek=$((offset + 200)) conv=notrunc status=none
        conv -q 2>conv.log
        expect_match conv.log 'data.zst is damaged'
        report '.rows[].symbol' -q --symbols --image original >symbols
        expect_no_match symbols filler
        count=$((count + 1))
        ! grep -q -x original symbols || named=$((named + 1))
    done
    expect_between "its chunks" "$count" 4 100
    # One chunk has the symbol, and one its name.
    expect_between "the times that the name was kept" "$named" $((count - 2)) "$count"
}

run_tests "$@"
