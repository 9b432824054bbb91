# What the scenarios for Java share. Every --jvm in them reaches only the test's own JVMs: by pid, or
# from inside a pid namespace.
# shellcheck disable=SC2154 # lib.bash sets them

# use_jdk RELEASE: sets $java, and compiles the workloads. 17 is the one on the PATH.
use_jdk() {
    need_sampling
    jdk=$tools_dir/jdk$1
    [ "$1" != 17 ] || jdk=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")
    [ -x "$jdk/bin/javac" ] || skip "JDK $1 is not installed"
    java=("$jdk/bin/java" -XX:-UsePerfData -cp .)
    [ "$1" -lt 21 ] || java+=(-XX:+EnableDynamicAgentLoading)
    if [ ! -e "$suite_dir/classes" ]; then
        mkdir "$suite_dir/classes"
        "$jdk/bin/javac" -J-XX:TieredStopAtLevel=1 -nowarn -Xlint:-options -source 8 -target 8 \
            -d "$suite_dir/classes" "$workloads"/*.java
    fi
    cp "$suite_dir"/classes/* .
}

need_agent() {
    agent=$build_dir/libringtape-jvmti.so
    [ -e "$agent" ] || skip "it was built without a JDK"
}

# start_java COMMAND...: starts it as $jvm, and returns once it has made a file that ends in "warm".
start_java() {
    rm -f ./*warm stop
    start "$@" >jvm.log 2>&1
    jvm=$started
    at_exit rm -f "/tmp/perf-$jvm.map" "/tmp/jit-$jvm.dump" "/tmp/.java_pid$jvm"
    wait_until is_warm
}

is_warm() {
    kill -0 "$jvm" || fail "the JVM ended: $(cat jvm.log)"
    has_files 1 '*warm'
}

# The launcher runs main in the first thread that it starts.
main_thread() {
    find "/proc/$jvm/task" -mindepth 2 -name comm -exec grep -l -x java {} + | cut -d / -f 5 |
        grep -v -x "$jvm" | awk -v pid="$jvm" '{ print ($1 < pid), $1 }' | sort -n -k 1 -k 2 |
        awk 'NR == 1 { print $2 }'
}

cpu_ticks() {
    awk '{ print $14 }' "/proc/$1/stat"
}

# let_run PID TICKS: waits until the process has used that much more CPU time.
let_run() {
    wait_until has_run "$1" $(($(cpu_ticks "$1") + $2))
}

has_run() {
    [ "$(cpu_ticks "$1")" -ge "$2" ]
}

files_left_in_tmp() {
    find /tmp -maxdepth 1 -name ".attach_pid$jvm" -o -name ".ringtape-jvmti-*-$jvm.so"
}

expect_undisturbed_jvm() {
    expect_equal "what the JVM printed" "$(cat jvm.log)" ''
    expect_equal "what was left in /tmp" "$(files_left_in_tmp)" ''
    touch stop
    wait "$jvm"
}
