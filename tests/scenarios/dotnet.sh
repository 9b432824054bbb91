#!/bin/bash
# .NET under --runtimes.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/stacks.bash"
. "$(dirname "$0")/runtimes.bash"

dotnet_root=$tools_dir/dotnet/lib/dotnet
dotnet=$dotnet_root/dotnet
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

build_chain() {
    local libraries=("$dotnet_root"/packs/Microsoft.NETCore.App.Ref/*/ref/*/System.{Runtime,Console}.dll)
    need_sampling
    need "$dotnet"
    [ -e "$suite_dir/Chain.dll" ] ||
        "$dotnet" "$dotnet_root"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:"$suite_dir/Chain.dll" \
            "${libraries[@]/#/-r:}" "$workloads/Chain.cs"
    cp "$suite_dir/Chain.dll" .
    echo '{"runtimeOptions": {"rollForward": "Major",
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' >Chain.runtimeconfig.json
}

expect_chain() {
    convert_and_fold
    expect_stacks 99.5 ';Shop.Chain.Inner;' \
        '^dotnet\+.*;coreclr_execute_assembly;(?:libcoreclr[^;]+;)+Shop.Chain.Main;Shop.Chain.Outer;Shop.Chain.Middle\((?:int32|string)\);Shop.Chain.Inner;(?!Shop)'
    expect_stacks 97 'IntroSort' ';Shop.Chain.Main;Shop.Chain.Tidy;.*Sort;.*IntroSort'
    expect_stacks 97 . '^(?!.*\[(?:truncated|unnamed|unknown|ambiguous))'
    expect_equal "complaints about the bundle" "$(conv 2>&1 | grep -c "left out" || true)" 0
    expect_equal "the rows of Inner, which ran in several tiers" \
        "$(report '[.rows[] | select(.symbol | test("Inner"))] | length' -l --top all)" 1
}

expect_no_files() {
    expect_equal "what is left" "$(compgen -G "/tmp/*-$1.[dm][ua][mp]*" || true)" ""
}

test_command_has_exact_stacks_in_each_tier_and_leaves_no_file() {
    build_chain
    # shellcheck disable=SC2016 # for the inner shell
    rec -q --runtimes -F 4000 sh -c 'echo $$ >pid; exec "$@"' sh "$dotnet" Chain.dll 1.5 >/dev/null
    expect_no_files "$(cat pid)"
    expect_chain
}

test_running_process_is_asked_and_then_left_as_it_was() {
    build_chain
    mkdir own_tmp
    start_ready env TMPDIR="$PWD/own_tmp" "$dotnet" Chain.dll 60
    rec --pid "$target" --duration 0.1s 2>err
    expect_match err 'is .NET; add --runtimes'
    sleep 0.5
    rec -q --runtimes -F 4000 --pid "$target" --duration 1s
    expect_no_files "$target"
    expect_no_match "/proc/$target/maps" 'jit-[0-9]+\.dump'
    expect_chain
}

test_process_of_another_user_in_a_container_is_asked_too() {
    need_root
    build_chain
    mkdir runtime
    # shellcheck disable=SC2016 # for the inner shell
    start_ready unshare --pid --fork --mount --mount-proc sh -c 'mount --bind "$1" runtime &&
        mount --rbind . /mnt && mount -t tmpfs none /tmp && shift && exec "$@"' sh "$dotnet_root" \
        "${as_user[@]}" env -C /mnt runtime/dotnet Chain.dll 60
    sleep 0.5
    rec -q --runtimes -F 4000 --pid "$target" --duration 1s
    expect_chain
}

test_process_without_its_socket_is_named_with_the_cause() {
    build_chain
    slow_test
    start_ready env DOTNET_EnableDiagnostics=0 "$dotnet" Chain.dll 60
    start_rec rec --runtimes --pid "$target"
    wait_until grep -q 'no names for its .NET methods: it has no diagnostics socket' rec.log
    stop_rec
}

test_each_rotated_file_has_its_own_names() {
    local tape
    build_chain
    start_ready env TMPDIR="$PWD" "$dotnet" Chain.dll 60
    start_rec rec --runtimes --pid "$target" --rotate 1s
    wait_until has_files 3 'data-*.zst'
    stop_rec
    tape=$(compgen -G 'data-*.zst' | sort | sed -n 2p)
    mv "$tape" data.zst
    expect_chain
}

test_many_attaches_and_kills_leave_it_running() {
    build_chain
    slow_test
    start_ready env TMPDIR="$PWD" "$dotnet" Chain.dll 600
    at_exit rm -f "/tmp/jit-$target.dump" "/tmp/perf-$target.map"
    attach_and_stop_often "$target"
    rec -q --runtimes -F 4000 --pid "$target" --duration 1s
    expect_chain
}

run_tests "$@"
