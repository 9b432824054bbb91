#!/bin/bash
# One file is enough: what the bundle holds, whatever happens to the binaries and whatever they are.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/bundle.bash"

build_ids=('-Wl,--build-id' '-Wl,--build-id=none')

delete() { rm subject; }
replace() { cp impostor new && mv new subject; }
rename() { mv subject old && cp impostor subject; }
overwrite() { dd if=impostor of=subject conv=notrunc status=none; }

fresh_subject() {
    rm -f subject data.*
    cp original subject
}

test_tape_converts_alike_in_an_empty_root() {
    need_root
    ! sanitized || skip "the sanitizers need /proc"
    build_pair -shared -fPIC -fomit-frame-pointer -g0
    build loader loader.c -fomit-frame-pointer -g0
    touch go
    rec -q -F 4000 --call-graph dwarf ./loader file ./original
    mkdir root
    # shellcheck disable=SC2046 # one word for each library
    cp --parents --dereference $(ldd "$(command -v conv)" | grep -o '/[^ ]*') root
    cp "$(command -v conv)" data.zst root
    chroot root /conv -q data.zst
    conv -q
    rpt --symbols --inclusive --format csv root/data.profile >there
    rpt --symbols --inclusive --format csv data.profile >here
    diff here there
    rpt --export folded root/data.profile >stacks
    expect_match stacks '^loader;_start;__libc_start_main;.*;main;run;work;original [0-9]+$'
    expect_between original "$(percent_of original root/data.profile)" 95 100
}

test_program_that_changes_before_conv_keeps_its_names() {
    local id change
    need_sampling
    for id in "${build_ids[@]}"; do
        build_pair "$id"
        fresh_subject
        rec -q -F 2000 ./subject
        for change in overwrite replace delete; do
            $change
            expect_original
        done
    done
}

test_library_that_changes_during_the_recording_keeps_its_names() {
    local id change
    need_sampling
    build loader loader.c
    for id in "${build_ids[@]}"; do
        build_pair -shared -fPIC "$id"
        for change in delete replace overwrite; do
            fresh_subject
            rm -f ready go
            start_rec rec -F 2000 ./loader file ./subject
            wait_until is_bundled subject
            $change
            finish_recording
            expect_original
        done
    done
}

test_library_that_is_overwritten_after_the_attach_keeps_its_names() {
    need_sampling
    build loader loader.c
    build_pair -shared -fPIC
    fresh_subject
    start_gated ./loader file ./subject
    start_rec rec -F 2000 --pid "$target"
    wait_until is_bundled subject
    overwrite
    finish_recording
    expect_original
}

test_library_that_changed_before_the_attach_keeps_its_names() {
    local id change
    need_root
    build loader loader.c
    for id in "${build_ids[@]}"; do
        build_pair -shared -fPIC "$id"
        for change in delete replace rename; do
            fresh_subject
            start_gated ./loader file ./subject
            $change
            start_rec rec -F 2000 --pid "$target"
            finish_recording
            expect_original
        done
    done
}

test_library_that_was_overwritten_before_the_attach_gives_no_names() {
    local id
    need_sampling
    build loader loader.c
    for id in "${build_ids[@]}"; do
        build_pair -shared -fPIC "$id"
        fresh_subject
        start_gated ./loader file ./subject
        sleep 0.03 # a process's start is known to 10 ms
        overwrite
        start_rec rec -F 2000 --pid "$target"
        finish_recording
        expect_offsets_and_a_warning 'subject.*written to after process'
    done
}

test_ordinary_user_has_names_of_a_replaced_program_but_no_wrong_ones_of_a_library() {
    need_user_sampling
    build_pair
    fresh_subject
    start_gated "${as_user[@]}" ./subject wait
    replace
    start_rec "${as_user[@]}" rec -F 2000 --pid "$target"
    finish_recording
    expect_original

    build loader loader.c
    build_pair -shared -fPIC
    fresh_subject
    start_gated "${as_user[@]}" ./loader file ./subject
    replace
    start_rec "${as_user[@]}" rec -F 2000 --pid "$target"
    finish_recording
    expect_offsets_and_a_warning 'subject.*another file has taken its place'
}

test_two_programs_in_one_inode_each_have_their_names() {
    need_sampling
    build_pair -Wl,--build-id=none
    fresh_subject
    start_rec rec -F 2000 bash -c './subject wait; cat impostor >subject; rm go; ./subject wait'
    wait_until is_bundled subject
    touch go
    wait_until has_two_subjects
    finish_recording
    delete
    conv -q
    expect_share original "$(percent_of original --comm subject)" 42 58
    expect_share impostor "$(percent_of impostor --comm subject)" 42 58
}

has_two_subjects() {
    dump
    [ "$(grep -A 3 '^  files:' dumped | grep -c '/subject"')" = 2 ]
}

test_copies_of_one_program_are_bundled_once() {
    local id
    need_sampling
    for id in "${build_ids[@]}"; do
        build subject-1 named.c "$id"
        cp subject-1 subject-2
        rec -q -F 2000 sh -c './subject-1; ./subject-2'
        rm subject-*
        dump
        expect_equal copies "$(grep -A 3 '^  files:' dumped | grep -c /subject-)" 1
        expect_original --comm subject-2
    done
}

test_library_in_a_memfd_has_names() {
    local id
    need_user_sampling
    build loader loader.c
    for id in "${build_ids[@]}"; do
        build original named.c -shared -fPIC "$id"
        start_gated "${as_user[@]}" ./loader memfd original
        rm original
        start_rec "${as_user[@]}" rec -F 2000 --pid "$target"
        finish_recording
        expect_original
    done
}

test_files_are_found_after_the_main_thread_has_exited() {
    need_root
    build loader loader.c
    build subject named.c -shared -fPIC
    start_gated ./loader thread ./subject
    wait_until grep -q '^State:.Z' "/proc/$target/status"
    delete
    start_rec rec -F 2000 --pid "$target"
    finish_recording
    expect_original
}

test_program_without_sections_is_bundled_whole() {
    need_sampling
    build subject named.c -fomit-frame-pointer
    # e_shnum and e_shstrndx
    printf '\0\0\0\0' | dd of=subject bs=1 seek=60 conv=notrunc status=none
    rec -q -F 2000 --call-graph dwarf ./subject
    delete
    conv -q
    rpt --export folded >stacks
    expect_match stacks '__libc_start_main;.*;subject\+0x[0-9a-f]+ [0-9]{3}$'
}

test_symbols_of_an_installed_debug_file_travel_along() {
    local id
    need_sampling
    need objcopy
    for id in "${build_ids[@]}"; do
        build_pair "$id"
        mkdir -p .debug
        objcopy --only-keep-debug original .debug/subject.debug
        objcopy --strip-all --add-gnu-debuglink=.debug/subject.debug original subject
        objcopy --only-keep-debug impostor subject.debug # which is looked at first
        rec -q -F 2000 ./subject
        rm -r subject* .debug original impostor
        expect_original
    done
}

test_full_bundle_has_lines_and_code_and_the_default_has_neither() {
    need_sampling
    build subject named.c
    rec -q -F 2000 -o symbols.zst ./subject
    rec -q -F 2000 -o full.zst --bundle full ./subject
    delete
    conv -q symbols.zst
    conv -q full.zst
    rpt --lines --image subject full.profile >lines
    expect_match lines 'burn\.h:[0-9]+'
    if grep -q 'define HAVE_CAPSTONE' "$build_dir/config.h"; then
        rpt --annotate original --assembly full.profile >code
        expect_match code '\<ret'
    fi
    rpt --lines --image subject symbols.profile >lines
    expect_no_match lines 'burn\.h'
    zstd -q -d -c symbols.zst >unpacked
    expect_no_match unpacked 'workloads/named\.c'
}

test_full_bundle_has_what_dwz_moved_out_of_a_debug_file() {
    need_sampling
    need objcopy dwz
    build_pair
    objcopy --only-keep-debug original original.debug
    objcopy --only-keep-debug impostor impostor.debug
    dwz -m common.debug original.debug impostor.debug
    objcopy --strip-all --add-gnu-debuglink=original.debug original subject
    rec -q -F 2000 --bundle full ./subject
    rm subject original impostor ./*.debug
    conv -q
    rpt --export folded >stacks
    expect_match stacks ';original;burn_us [0-9]{3}$'
}

test_without_a_bundle_names_come_from_the_same_build_only() {
    need_sampling
    build_pair
    fresh_subject
    start_gated ./subject wait
    start_rec rec -F 2000 --bundle none --pid "$target"
    finish_recording
    zstd -q -d -c data.zst >unpacked
    expect_no_match unpacked 'original|clock_gettime'
    expect_original
    replace
    expect_offsets_and_a_warning subject
}

test_go_program_keeps_its_names() {
    local go=$tools_dir/go/bin/go
    need_sampling
    [ -x "$go" ] || skip "Go is not installed"
    CGO_ENABLED=0 GOCACHE=$tools_dir/go-cache "$go" build -ldflags='-s -w' -o subject "$workloads/chain.go"
    rec -q -F 2000 ./subject
    delete
    conv -q
    expect_between "the share with names" "$(report \
        '[.rows[] | select(.symbol | test("^(main|runtime)\\.")).percent] | add' -l --image subject)" 95 100.1
}

test_vdso_of_a_32_bit_process_is_bundled_too() {
    need_root
    { build narrow stacks32.c -m32 -nostdlib -static && ./narrow; } 2>/dev/null ||
        skip "32-bit programs do not run here"
    start_rec rec ./narrow
    finish_recording
    dump
    expect_equal "the vdsos" "$(grep -A 3 '^  files:' dumped | grep -c '\[vdso\]')" 2
}

test_only_kernel_symbols_near_samples_are_bundled_and_they_name_every_sample() {
    need_root
    ! grep -q -m 1 '^0*0 T _stext' /proc/kallsyms || skip "the kernel hides its addresses"
    rec -q -F 4000 dd if=/dev/zero of=/dev/null bs=64 count=400000 status=none
    dump
    expect_between "the symbols" "$(grep -c '^  kernel_symbols:' dumped)" 5 8000
    sed -n '/^  kernel_symbols:/,+3s/^    name: "\([^.]*\).*"/\1/p' dumped | sort -u >bundled
    conv -q
    report '.rows[] | select(.image == "[kernel]").symbol' --symbols --inclusive |
        cut -d . -f 1 | sort -u >shown
    expect_between "the functions" "$(wc -l <shown)" 3 8000
    expect_equal "what is shown but not bundled" "$(comm -23 shown bundled)" ''
}

test_hidden_kernel_addresses_are_explained() {
    need_mount_namespace
    printf '0000000000000000 T _stext\n0000000000000000 t schedule\n' >kallsyms
    unshare --mount sh -c 'mount --bind kallsyms /proc/kallsyms &&
        exec rec -F 4000 dd if=/dev/zero of=/dev/null bs=64 count=200000 status=none' 2>rec.log
    expect_match rec.log 'kptr_restrict is [0-9], so /proc/kallsyms shows no addresses'
    dump
    expect_match dumped 'reason: .*kptr_restrict'
}

test_short_recording_of_a_small_program_is_small() {
    need_sampling
    build subject named.c
    rec -q ./subject
    expect_between bytes "$(stat -c %s data.zst)" 1000 400000
}

test_rotated_files_drop_programs_that_are_long_gone() {
    need_sampling
    build_pair
    start_rec rec --rotate 1h bash -c './original; exec ./impostor wait'
    wait_until test -e ready
    rotate_and_keep_the_last
    rm original impostor
    is_bundled impostor
    ! is_bundled original || fail "the last file still has a program that had exited"
    conv -q
    expect_between impostor "$(percent_of impostor)" 90 100
}

test_later_rotated_files_keep_a_deleted_library_that_is_out_of_reach() {
    need_user_sampling
    build loader loader.c
    build subject named.c -shared -fPIC
    start_rec "${as_user[@]}" rec -F 2000 --rotate 1h ./loader file ./subject
    wait_until eval 'cp data-*.zst data.zst; is_bundled subject'
    delete
    rotate_and_keep_the_last
    expect_original
}

rotate_and_keep_the_last() {
    local files
    for files in 2 3; do
        kill -USR2 "$rec_pid"
        wait_until has_files "$files" 'data-*.zst'
    done
    finish_recording
    # shellcheck disable=SC2012 # the names are plain
    mv "$(ls -t data-*.zst | head -n 1)" data.zst
}

# record_planted COMMAND: records an ordinary user's runtime, whose perf map COMMAND has made as $map.
record_planted() {
    need_root
    build loader loader.c
    build original named.c -shared -fPIC
    echo '1000 10 secret-content' >secret
    chmod 600 secret
    start_gated "${as_user[@]}" ./loader generate ./original
    map=/tmp/perf-$target.map
    at_exit rm -f "$map"
    eval "$1"
    start_rec rec -F 2000 --pid "$target"
    finish_recording
    expect_original
    zstd -q -d -c data.zst >unpacked
    dump
}

# shellcheck disable=SC2016 # for record_planted
test_jit_file_that_is_a_symbolic_link_is_refused() {
    record_planted 'chown 65534 secret; ln -s "$PWD/secret" "$map"'
    expect_no_match unpacked secret-content
    expect_match dumped 'reason: .*not a regular file'
}

# shellcheck disable=SC2016 # for record_planted
test_jit_file_that_is_a_hard_link_is_refused() {
    record_planted 'chown 65534 secret; ln secret "$map"'
    expect_no_match unpacked secret-content
    expect_match dumped 'reason: .*2 hard links'
}

# shellcheck disable=SC2016 # for record_planted
test_jit_file_of_another_user_is_refused() {
    record_planted 'cp secret "$map"'
    expect_no_match unpacked secret-content
    expect_match dumped 'reason: .*belongs to user 0'
}

# shellcheck disable=SC2016 # for record_planted
test_jit_file_that_is_a_fifo_is_refused() {
    record_planted '"${as_user[@]}" mkfifo "$map"'
    expect_match dumped 'reason: .*not a regular file'
}

# shellcheck disable=SC2016 # for record_planted
test_sparse_jit_file_is_read_up_to_its_hole() {
    record_planted 'install -o 65534 secret "$map"; truncate -s 1T "$map"'
    expect_match unpacked secret-content
    expect_between "the unpacked bytes" "$(stat -c %s unpacked)" 1 20000000
}

# shellcheck disable=SC2016 # for record_planted
test_jit_file_of_an_earlier_process_is_left_out() {
    record_planted 'install -o 65534 secret "$map"; touch -d "1 minute ago" "$map"'
    expect_no_match unpacked secret-content
}

tape_has() {
    sleep 0.05
    zstd -q -d -c data.zst >unpacked 2>/dev/null || true
    grep -a -q -F "$1" unpacked
}

test_perf_map_is_followed_as_it_appears_grows_and_is_written_anew() {
    need_sampling
    build loader loader.c
    build original named.c -shared -fPIC
    start_gated ./loader generate ./original
    start_rec rec --pid "$target"
    map=/tmp/perf-$target.map
    at_exit rm -f "$map"
    echo '1000 10 first-line' >"$map"
    wait_until tape_has first-line
    echo '2000 10 second-line' >>"$map"
    wait_until tape_has second-line
    echo '3000 10 third-line-that-is-longer-than-both-of-the-others' >"$map"
    wait_until tape_has '3000 10 third-line'
    rm "$map"
    echo '4000 10 fourth-line' >"$map"
    wait_until tape_has fourth-line
    finish_recording
    tape_has first-line
    expect_equal "copies of the first line" "$(grep -a -o first-line unpacked | wc -l)" 1
}

test_runtime_that_has_exited_before_rec_looks_has_its_names() {
    local format
    need_sampling
    build generator generator.c
    for format in map dump; do
        rm -f go written
        start_rec rec -F 1000 --call-graph fp sh -c "until [ -e go ]; do sleep 0.05; done; ./generator $format turns >list; mv list written"
        kill -STOP "$rec_pid"
        touch go
        wait_until test -e written
        kill -CONT "$rec_pid"
        finish_recording
        xargs rm <written
        conv -q
        # Both lines of the map came at once, and either may have been meant.
        [ $format = map ] || expect_share second "$(percent_of second --comm generator)" 55 100
        expect_between "the share that has a name, or several" \
            "$(report '1 - (.info.unnamed_by.generated // 0) / .info.selected_samples' -q)" 0.95 1
    done
}

test_sparse_binary_costs_only_its_tables_or_is_left_out() {
    need_sampling
    build subject named.c
    truncate -s 50G subject
    rec -q -F 2000 --bundle full ./subject
    delete
    expect_original

    build subject named.c -Wl,--build-id=none
    truncate -s 50G subject
    rec -q -F 2000 ./subject
    delete
    expect_offsets_and_a_warning 'subject.*50.* GiB would have to be read'
}

test_fifo_in_the_place_of_a_library_is_not_opened() {
    need_user_sampling
    build loader loader.c
    build subject named.c -shared -fPIC
    start_gated "${as_user[@]}" ./loader file ./subject
    delete
    mkfifo subject
    start_rec "${as_user[@]}" rec -F 2000 --pid "$target"
    finish_recording
    expect_offsets_and_a_warning 'subject.*not a regular file'
}

test_hung_mount_costs_only_its_own_files() {
    need_mount_namespace
    build hanging_mount hanging_mount.c
    build loader loader.c
    build library named.c -shared -fPIC -DNAME=stranded
    build original named.c
    mkdir mount
    start unshare --mount sh -c './hanging_mount mount library; touch mounted hang'
    local server=$started
    wait_until test -e mounted
    [ ! -e hang ] || skip "FUSE is not available"
    start_gated nsenter --mount="/proc/$server/ns/mnt" --wd="/proc/$server/cwd" ./loader file mount/library
    local stranded=$target
    start_gated ./original wait
    touch hang

    # A signal ends it while it waits for the mount.
    start_rec rec --pid "$stranded"
    stop_rec
    zstd -q -t data.zst

    start_rec rec -F 2000 --pid "$stranded,$target"
    wait_until eval 'dump; grep -q "reason: .*does not answer" dumped'
    wait_until is_bundled original
    touch go
    wait "$target"
    stop_rec
    rm original
    expect_original --pid "$target"
}

run_tests "$@"
