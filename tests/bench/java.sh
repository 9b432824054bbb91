#!/usr/bin/env bash
# Java, for each JDK: how many stacks are exact, and what attaching and recording cost the JVM.
# Its arguments pick among: stacks, slowdown, compiling.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=../scenarios/java.bash
. "$(dirname "$0")/../scenarios/java.bash"

seconds=${RINGTAPE_SECONDS:-8}
read -r -a releases <<<"${RINGTAPE_JDKS:-8 11 17 21 25}"
enter_scratch_folder
need_x86_64
need_agent

# fold_main JAVA_ARGUMENT...: attaches once it is warm, and folds the stacks of its main thread.
fold_main() {
    local main
    start_java "${java[@]}" "$@"
    main=$(main_thread)
    rec -q --jvm --pid "$jvm" -F 2999 --duration "$((seconds / 2))s" -o data.zst
    touch stop
    wait "$jvm"
    rpt -q --tid "$main" --export folded data.zst >stacks 2>/dev/null
}

known_paths() {
    fold_main "$@"
    awk -f "$source_dir/tests/scenarios/java_paths.awk" "$workloads/paths.calls" stacks 2>/dev/null |
        awk '{ printf "%-24s", $2 ", " $3 " of " $1 }'
}

whole_javac() {
    fold_main "$@" -d . "$workloads/Paths.java"
    awk '{ all += $NF } /;JavaMain;.*;Javac\.main[; ]/ && !/;Interpreter[; ]|generated code/ { whole += $NF }
        END { printf "%-14.2f", 100 * whole / all }' stacks
}

bench_stacks() {
    local release scenes=(calls natives exceptions indirect)
    printf '\n== Percent of exact stacks, and the number of wrong ones; for javac, of whole ones\n'
    printf '%-8s%-24s%-24s%-24s%-14s%s\n' JDK 'known paths' -Xint 'deopt and unloading' javac 'javac -Xint'
    for release in "${releases[@]}"; do
        use_jdk "$release"
        printf '%-8s' "$release"
        known_paths Paths "${scenes[@]}"
        known_paths -Xint Paths "${scenes[@]}"
        known_paths Paths unloading deoptimising
        whole_javac Javac 20
        whole_javac -Xint Javac 1
        echo
    done
}

# slowdown LABEL RECORDER...: slowdown.c has the method.
slowdown() {
    local label=$1
    shift
    start taskset -c 0 "$@" -q -o recording 2>/dev/null
    sleep 1.5
    show_slowdown "$label" "$seconds" $'300\n'
}

bench_slowdown() {
    local round server
    printf '\n== Slowdown of a warm server on JDK 17, in percent (paired slices, with the 95%% interval)\n'
    need_root
    need perf
    use_jdk 17
    make -s -C "$build_dir" tests/slowdown >/dev/null
    converse taskset -c 1 "${java[@]}" Lines
    server=$started
    at_exit rm -f "/tmp/.java_pid$server"
    for ((round = 0; round < 10000; round++)); do
        echo 300 >&4
        read -r <&3
    done
    slowdown 'rec --jvm' rec --jvm --pid "$server"
    slowdown 'perf -g' perf record -z -g -N -B -e cpu-clock -F 999 -p "$server"
}

# The agent works only when classes are loaded or methods compiled, which a cold javac does flat out.
bench_compiling() {
    local all agent_samples
    printf '\n== The share of the agent in a JVM that is warming up, in percent of its samples\n'
    use_jdk 17
    start_java "${java[@]}" Javac 1 -d . "$workloads/Paths.java"
    rec -q --jvm --pid "$jvm" -F 2999 --duration "${seconds}s" -o data.zst
    touch stop
    wait "$jvm"
    rpt -q --export folded data.zst >stacks
    read -r all agent_samples < <(awk '{ all += $NF } /Jvmti|^ringtape-agent/ { own += $NF }
        END { print all, own }' stacks)
    printf '%-46s %.2f\n' "events and the agent's thread" "$(calculate "100 * $agent_samples / $all")"
}

[ $# -gt 0 ] || set -- stacks slowdown compiling
for name; do
    "bench_$name"
done
