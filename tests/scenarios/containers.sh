#!/bin/bash
# Names for processes in other mount, pid, user and cgroup namespaces, and after those are gone.
# shellcheck disable=SC2016 # many commands are for a shell in a container
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/bundle.bash"

# "${sandbox[@]}" COMMAND...: where the host has ./subject, the container has ./original.
prepare_sandbox() {
    need bwrap
    cp impostor subject
    sandbox=(bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc --bind "$PWD" "$PWD"
        --ro-bind "$PWD/original" "$PWD/subject")
    "${as_user[@]}" "${sandbox[@]}" true 2>/dev/null || skip "user namespaces are not permitted"
}

# "${overlaid[@]}" COMMAND...: runs it in ./merged, an overlay of ./lower and a tmpfs.
prepare_overlay() {
    need_mount_namespace
    grep -q overlay /proc/filesystems || skip "this kernel has no overlay file system"
    mkdir -p lower layers merged
    overlaid=(unshare --mount --pid --fork --mount-proc sh -ec '
        mount -t tmpfs layers layers
        mkdir layers/upper layers/work
        mount -t overlay -o lowerdir=lower,upperdir=layers/upper,workdir=layers/work overlay merged
        exec "$@"' sh)
}

make_cgroup() {
    need_root
    local root
    root=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { found = $2 } $3 == "cgroup2" { unified = $2 }
        END { print found ? found : unified }' /proc/mounts)
    cgroup=$(mktemp -d "${root:-/nonexistent}/ringtape-test-XXXXXX") || skip "no cgroup can be made"
    at_exit wait_until rmdir "$cgroup"
}

test_container_has_its_own_names_where_the_host_has_another_binary() {
    local id
    need_sampling
    for id in -Wl,--build-id -Wl,--build-id=none; do
        build_pair "$id"
        prepare_sandbox
        rec -q -F 2000 "${sandbox[@]}" ./subject
        rm original
        expect_original --comm subject
    done
}

test_ordinary_user_attaches_to_their_own_container() {
    need_user_sampling
    build_pair
    prepare_sandbox
    start_gated "${as_user[@]}" "${sandbox[@]}" ./subject wait
    start_rec "${as_user[@]}" rec -F 2000 --pid "$target"
    finish_recording
    rm original
    expect_original --comm subject
    expect_equal "the inner pid" "$(report '.rows[0].inner_pid' --processes)" 2
}

test_overlay_gives_names_from_either_layer_after_its_container_has_exited() {
    local id
    prepare_overlay
    for id in -Wl,--build-id -Wl,--build-id=none; do
        build lower/low named.c "$id"
        build high named.c "$id" -O1
        rec -q -F 2000 "${overlaid[@]}" sh -c 'mv high merged; merged/low; merged/high; sleep "$0"' \
            $((slowness / 10))
        rm lower/low
        expect_original --comm low
        expect_original --comm high
    done
}

test_attaching_to_an_overlay_gives_names_and_the_inner_pid() {
    prepare_overlay
    build loader loader.c
    build lower/subject named.c -shared -fPIC -Wl,--build-id=none
    start_gated "${overlaid[@]}" ./loader file merged/subject
    start_rec rec -F 2000 --pid "$target"
    finish_recording
    rm lower/subject
    expect_original --comm loader
    expect_equal "the inner pid" "$(report '.rows[0].inner_pid' --processes)" 1
}

# The process runs on in the lower layer's file, which nothing leads to any more.
test_library_that_an_overlay_has_copied_up_gives_no_wrong_names() {
    prepare_overlay
    build loader loader.c
    build_pair -shared -fPIC
    mv original lower/subject
    start_gated "${overlaid[@]}" ./loader file merged/subject
    sleep 0.03 # a process's start is known to 10 ms
    cp -p impostor "/proc/$target/cwd/merged/subject"
    start_rec rec -F 2000 --pid "$target"
    finish_recording
    expect_offsets_and_a_warning subject
}

test_process_in_a_chroot_has_the_symbols_of_the_debug_file_there() {
    need_root
    need objcopy
    mkdir -p jail/bin jail/usr/lib/debug/bin jail/store
    build original named.c -static
    objcopy --only-keep-debug original jail/store/subject.debug
    objcopy --strip-all --add-gnu-debuglink=jail/store/subject.debug original jail/bin/subject
    ln -s /store/subject.debug jail/usr/lib/debug/bin/subject.debug
    rm original
    start_rec rec -F 2000 chroot jail /bin/subject wait
    wait_until is_bundled subject.debug
    touch jail/go
    finish_recording
    rm -r jail
    expect_original --comm subject
}

test_container_that_starts_and_exits_in_a_recorded_cgroup_has_names() {
    make_cgroup
    build_pair
    prepare_sandbox
    start_rec rec -F 2000 --cgroup "$cgroup"
    start_gated sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$cgroup" "${sandbox[@]}" ./subject wait
    wait_until is_bundled subject
    touch go
    wait "$target"
    stop_rec
    rm original
    expect_original --comm subject
    report '.rows[0] | "\(.process) \(.inner_pid) \(.cgroup)"' --processes >top
    expect_match top "^subject 2 .*/${cgroup##*/}\$"
}

test_process_that_moves_into_the_recorded_cgroup_has_names() {
    make_cgroup
    build subject named.c
    start_gated ./subject wait
    rm subject
    start_rec rec -F 2000 --cgroup "$cgroup" sh -c 'until [ -e done ]; do sleep 0.05; done'
    echo "$target" >"$cgroup/cgroup.procs"
    touch go
    wait "$target"
    touch 'done'
    finish_recording
    expect_original --pid "$target"
}

test_reports_group_and_filter_by_cgroup() {
    make_cgroup
    build_pair
    mkdir "$cgroup/first" "$cgroup/second"
    at_exit wait_until rmdir "$cgroup/first" "$cgroup/second"
    rec -q -F 2000 sh -c 'echo $$ >"$0/first/cgroup.procs"; ./original
        echo $$ >"$0/second/cgroup.procs"; ./impostor' "$cgroup"
    expect_original --cgroup "*/${cgroup##*/}/first"
    expect_between "the second cgroup" \
        "$(report '.rows[] | select(.cgroup | endswith("/second")).percent' --cgroups)" 40 60
}

test_rec_inside_a_container_names_what_is_inside() {
    prepare_overlay
    build lower/subject named.c
    "${overlaid[@]}" rec -q -F 2000 --system-wide merged/subject
    rm lower/subject
    expect_original --comm subject
    expect_between "its pid" "$(report '.rows[0].pid' --processes --comm subject)" 2 20
}

run_tests "$@"
