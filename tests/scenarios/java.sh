#!/bin/bash
# Attaching to JVMs that were started with no special flag, and the agent's life in them.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/bundle.bash"
. "$(dirname "$0")/java.bash"

exact_frames=(-Xbatch -XX:+PreserveFramePointer -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Chain::*')

start_jvm() {
    start_java "$@" -XX:+UseSerialGC Chain alpha
}

# has_jit_files COUNT: whether the tape so far has that many processes' maps or jitdumps.
has_jit_files() {
    sleep 0.2
    dump
    [ "$(grep -B 6 'from_jvm' dumped | grep ' pid:' | sort -u | wc -l)" -ge "$1" ]
}

# record_jvm REC_OPTION...: until the JVM has given names, and has run a little longer.
record_jvm() {
    start_rec rec -F 2000 --pid "$jvm" "$@"
    wait_until has_jit_files 1
    let_run "$jvm" 20
    stop_rec
    conv -q
    rpt -q --export folded >stacks
}

# named_percent [RPT_ARGUMENT...]: the share of the workload's methods in all generated code.
named_percent() {
    report '[.rows[] | select(.image | test("\\[jit\\]|anon"))] |
        100 * (map(select(.symbol | startswith("Chain.")).samples) | add // 0) / (map(.samples) | add)' \
        -q --symbols "$@"
}

expect_exact_chain() {
    expect_between "the exact chains" "$(awk '
        /Chain\.alpha/ { all += $NF }
        /;Chain\.outer;Chain\.middle;Chain\.inner;Chain\.alpha[; ]/ { exact += $NF }
        END { print 100 * exact / all }' stacks)" 99 100
}

test_jvm_that_refuses_the_agent_gives_its_map_and_rec_says_so() {
    use_jdk 21
    start_jvm "${java[@]}" -XX:-EnableDynamicAgentLoading "${exact_frames[@]}"
    record_jvm --jvm
    expect_equal "the warnings" "$(grep -c "process $jvm gives only the names .*Compiler.perfmap" rec.log)" 1
    expect_between alpha "$(percent_of 'Chain.alpha' --image '*jit*')" 95 100
    expect_exact_chain
    expect_undisturbed_jvm
}

test_without_the_agent_and_frame_pointers_the_advice_names_the_flag() {
    use_jdk 21
    start_jvm "${java[@]}" -XX:-EnableDynamicAgentLoading
    record_jvm --jvm
    expect_match rec.log 'stacks end at the first Java method'
    expect_between "the named share" "$(named_percent)" 95 100
    rpt --info >info 2>&1
    expect_match info 'PreserveFramePointer'
    expect_no_match info 'JVM.*dwarf'
}

test_frame_pointers_give_exact_chains_without_a_stack_copy() {
    need_agent
    use_jdk 11
    start_jvm "${java[@]}" "${exact_frames[@]}"
    record_jvm --jvm --call-graph fp
    expect_exact_chain
}

test_agent_on_the_command_line_gives_lines_and_inlined_methods() {
    local release
    need_agent
    for release in 8 25; do
        use_jdk "$release"
        start_jvm "${java[@]}" "-agentpath:$agent"
        record_jvm
        expect_no_match rec.log 'add --jvm'
        expect_match stacks ';Chain\.inner;Chain\.alpha [0-9]+$'
        expect_between "the share of alpha's loop" "$(report \
            '[.rows[] | select(.file == "Chain.java" and .line >= 14 and .line <= 15).percent] | add' \
            -q --lines --inlines --image '*jit*')" 90 100.1
        expect_undisturbed_jvm
    done
}

test_agent_that_rec_loaded_ends_with_the_recording_and_serves_the_next() {
    need_agent
    use_jdk 11
    start_jvm "${java[@]}"
    record_jvm --jvm
    wait_until test ! -e "/tmp/jit-$jvm.dump"
    record_jvm --jvm
    expect_between "the named share" "$(named_percent)" 95 100
}

attach_and_stop() {
    start rec -q -F 100 --pid "$jvm" --jvm --duration 20ms -o "again-$1.zst" 2>again.log
    if (($1 % 3 == 0)); then
        sleep "0.0$((RANDOM % 10))"
        kill -KILL "$started" 2>/dev/null || true
        wait "$started" 2>/dev/null || true
    else
        wait "$started"
    fi
    rm -f "again-$1.zst"
}

agent_has_left() {
    [ -z "$(files_left_in_tmp)" ] && ! grep -q "jit-$jvm.dump" "/proc/$jvm/maps" &&
        ! grep -q -s ringtape-agent "/proc/$jvm"/task/*/comm
}

# A third of the recorders are killed, at any stage. Now and then the agent gets time to leave.
test_hundred_attaches_leave_the_jvm_unharmed() {
    local round
    slow_test
    need_agent
    use_jdk 21
    start_java nice "${java[@]}" Paths calls waiting unloading waiting
    RANDOM=1
    for ((round = 0; round < 100; round++)); do
        attach_and_stop "$round"
        ((round % 20 != 19)) || sleep 0.3
    done
    record_jvm --jvm
    expect_match stacks ';Paths\.main;Paths\.\w+;Paths'
    wait_until agent_has_left
    expect_equal "the copies of the agent" "$(grep -c 'r-xp.*ringtape-jvmti' "/proc/$jvm/maps")" 1
    [ ! -e "/tmp/jit-$jvm.dump" ] || fail "the jitdump was left"
    expect_undisturbed_jvm
}

test_rec_suggests_the_option_and_leaves_the_jvm_alone() {
    use_jdk 21
    start_jvm "${java[@]}"
    rec --pid "$jvm" --duration 100ms 2>rec.log
    expect_match rec.log "process $jvm is a JVM; add --jvm"
    [ ! -e "/tmp/.java_pid$jvm" ] || fail "the JVM was attached to"
    expect_undisturbed_jvm
}

test_jvm_that_forbids_attaching_is_not_signalled() {
    use_jdk 21
    start_jvm "${java[@]}" -XX:+DisableAttachMechanism
    rec --pid "$jvm" --jvm --duration 100ms 2>rec.log
    expect_match rec.log 'no names for its Java methods: .*DisableAttachMechanism'
    expect_undisturbed_jvm
}

test_process_that_maps_libjvm_but_does_not_catch_the_signal_survives() {
    need_sampling
    build loader loader.c
    build libjvm.so named.c -shared -fPIC
    start_gated ./loader file ./libjvm.so
    start_rec rec --pid "$target" --jvm
    wait_until grep -q "does not catch SIGQUIT" rec.log
    finish_recording
    wait "$target"
}

test_without_the_agent_each_rotated_file_has_a_map_from_its_end() {
    use_jdk 21
    # With one tier, nothing but beta is compiled once the workload is warm.
    start_jvm "${java[@]}" -XX:-EnableDynamicAgentLoading -XX:TieredStopAtLevel=1 "${exact_frames[@]}"
    start_rec rec -F 2000 --pid "$jvm" --jvm --rotate 1h
    wait_until test -s "/tmp/perf-$jvm.map"
    touch turn
    let_run "$jvm" 10
    kill -USR2 "$rec_pid"
    wait_until has_files 2 'data-*.zst'
    let_run "$jvm" 10
    stop_rec
    for tape in data-*.zst; do
        conv -q -o one.profile "$tape"
        expect_between "the named share" "$(named_percent one.profile)" 90 100
        expect_between "the share of beta" "$(percent_of Chain.beta -q one.profile)" 5 100
    done
}

test_jvm_of_another_user_in_a_container_is_asked_as_that_user() {
    need_mount_namespace
    need_agent
    use_jdk 8
    # shellcheck disable=SC2016 # for the container's shell
    start_jvm unshare --mount --pid --fork --mount-proc sh -ec \
        'mount -t tmpfs tmp /mnt; mkdir /mnt/work /mnt/jdk; mount --bind . /mnt/work; mount --bind "$0" /mnt/jdk
        cd /mnt/work; mount -t tmpfs tmp /tmp; exec "$@"' "$tools_dir/jdk8" "${as_user[@]}" /mnt/jdk/bin/java "${java[@]:1}"
    jvm=$(pgrep -P "$jvm")
    record_jvm --jvm
    expect_between "the named share" "$(named_percent)" 95 100
    [ "$(uname -m)" != x86_64 ] || expect_match stacks ';JavaMain;.*;Chain\.main;'
    expect_equal "what the JVM printed" "$(cat jvm.log)" ''
}

# start_pinned RELEASE METHOD: in the namespace, as $jvm.
start_pinned() {
    use_jdk "$1"
    rm -f "$2.warm"
    start "${inside[@]}" taskset -c "$(taskset -c -p $$ | grep -o '[0-9]*$')" "${java[@]}" -XX:+UseSerialGC Chain "$2"
    wait_until test -e "$2.warm"
    jvm=$(pgrep -P "$started")
    inner_pids+=("$(awk '/^NSpid/ { print $NF }' "/proc/$jvm/status")")
}

test_several_jvms_before_and_after_a_system_wide_recording_each_have_their_names() {
    local i inner_pids=() absent=(beta alpha beta)
    need_mount_namespace
    need_agent
    # With a /tmp of its own, since its pids clash with the host's.
    # shellcheck disable=SC2016 # for the namespace's shell
    start_gated unshare --mount --pid --fork --mount-proc sh -ec 'mount -t tmpfs tmp /tmp; mkdir "$0"
        mount --no-canonicalize --bind .. "$0"; touch ready; exec sleep infinity' "$suite_dir"
    inside=(nsenter --target "$(pgrep -P "$target")" --mount --pid --wd)
    start_pinned 8 alpha
    start_rec "${inside[@]}" rec -F 500 --system-wide --jvm sh -c 'until [ -e go ]; do sleep 0.1; done'
    start_pinned 21 beta
    start_pinned 11 alpha
    wait_until has_jit_files 3
    let_run "$jvm" 30
    finish_recording
    conv -q
    for i in 0 1 2; do
        expect_between "the share of JVM $i with names" "$(report \
            '100 - 100 * .info.unnamed / .info.selected_samples' -q --pid "${inner_pids[i]}")" 95 100
        expect_equal "its ${absent[i]}" "$(percent_of "Chain.${absent[i]}" -q --pid "${inner_pids[i]}")" 0
    done
}

run_tests "$@"
