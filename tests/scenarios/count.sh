#!/bin/bash
# rec --count, on a program that takes 40,000 page faults.
. "$(dirname "$0")/lib.bash"

set_up() {
    need_sampling
    build faults faults.c -DSTEP_US=$((300 * slowness))
}

# count_of EVENT: its sum over the rows and intervals of counts.json.
count_of() {
    jq -s --arg event "$1" '[.[].rows[] | select(.event == $event) | .count] | add' counts.json
}

expect_all_faults() {
    expect_between "$1" "$(count_of page-faults)" 40000 40600
}

# start_faults COMMAND...: as $target, and returns once its lanes run.
start_faults() {
    start "$@" >faults.log
    target=$started
    wait_until grep -q ready faults.log
}

# start_count COMMAND...: as $counter, and returns once it counts.
start_count() {
    start "$@" --count --format json >counts.json 2>count.log
    counter=$started
    wait_until is_counting_or_gone
    expect_match count.log '^rec: counting'
}

is_counting_or_gone() {
    grep -q '^rec: counting' count.log || ! kill -0 "$counter" 2>/dev/null
}

let_faults_happen() {
    kill -USR1 "$target"
    wait "$target"
}

stop_count() {
    kill -INT "$counter"
    wait "$counter"
}

test_a_command_is_counted_with_its_threads_and_children() {
    set_up
    for mode in pool children; do
        rec --count --format json env ./faults $mode now >counts.json
        expect_all_faults $mode
    done
    expect_between "CPU time in ns" "$(count_of task-clock)" 1e6 1e11
}

test_totals_agree_with_perf_stat() {
    set_up
    need perf
    ! sanitized || skip "rec's own start is too dear under a sanitizer"
    build split split.c
    # One run under both, so that only the tools differ. perf also counts rec's own start.
    perf stat -x, -o perf.csv -e task-clock,page-faults "$(command -v rec)" \
        --count --format json -o counts.json sh -c './faults calm now; ./faults pool now; ./split 1500'
    expect_between "page faults against perf's" \
        "$(awk -F, -v own="$(count_of page-faults)" '/page-faults/ { print own / $1 }' perf.csv)" 0.98 1
    expect_share "CPU time against perf's" \
        "$(awk -F, -v own="$(count_of task-clock)" '/task-clock/ { print own / 1e6 / $1 }' perf.csv)" 0.98 1
}

expect_exact_under_churn() {
    for mode in calm pool relay relay relay children; do
        start_faults "$@" ./faults $mode
        start_count "$@" rec --pid "$target"
        let_faults_happen
        wait "$counter"
        expect_all_faults $mode
    done
}

test_threads_that_come_and_go_are_counted_once() {
    set_up
    expect_exact_under_churn env
}

test_an_ordinary_user_counts_threads_that_come_and_go() {
    set_up
    need_user_sampling
    expect_exact_under_churn "${as_user[@]}"
}

test_threads_are_counted_apart_or_alone() {
    set_up
    start_faults ./faults calm
    start_count rec --pid "$target" --separate-thread -e page-faults
    let_faults_happen
    wait "$counter"
    expect_equal "threads with 5,000 faults" \
        "$(jq '[.rows[] | select(.tid and .count >= 5000 and .count < 5100)] | length' counts.json)" 8

    start_faults ./faults calm
    lanes=$(find "/proc/$target/task" -mindepth 1 -maxdepth 1 ! -name "$target" -printf '%f\n' | sed -n 1,2p)
    start_count rec --thread-list "${lanes/$'\n'/,}" -e page-faults
    let_faults_happen
    wait "$counter"
    expect_between "two threads" "$(count_of page-faults)" 10000 10200
}

test_the_whole_system_is_counted_on_each_cpu() {
    set_up
    need_root
    start_faults ./faults relay
    start_count rec --system-wide --separate-cpu -e page-faults
    let_faults_happen
    stop_count
    expect_between "page faults" "$(count_of page-faults)" 40000 1e12
    expect_equal rows "$(jq '.rows | length' counts.json)" "$(getconf _NPROCESSORS_ONLN)"

    cpu=$(jq '.rows[-1].cpu' counts.json)
    rec --count --cpu-list "$cpu,$cpu" -e cpu-clock --format json sleep 0.2 >counts.json
    expect_share "CPUs' worth of time" "$(jq '.rows[0].count / 1e9 / .info.seconds' counts.json)" 0.5 1.5
}

test_a_cgroup_is_counted() {
    set_up
    need_root
    root=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { first = $2 } $3 == "cgroup2" { second = $2 }
        END { print first ? first : second }' /proc/mounts)
    [ -n "$root" ] || skip "no cgroup hierarchy has perf events"
    group=$root/ringtape-count-$$
    mkdir "$group" 2>/dev/null || skip "cgroups cannot be made here"
    at_exit rmdir "$group"
    start_faults ./faults relay
    echo "$target" >"$group/cgroup.procs"
    start_count rec --cgroup "$group"
    ./faults calm now
    let_faults_happen
    stop_count
    expect_all_faults "only the cgroup"
}

test_intervals_add_up_to_the_total() {
    set_up
    rec --count --interval 5ms --format json ./faults pool now >counts.json
    expect_between intervals "$(wc -l <counts.json)" 2 100000
    expect_all_faults "the sum"

    rec --count --time-interval 20:3 --brief-format -e task-clock sleep 60 >brief.txt
    expect_between "ocount's intervals" "$(grep -c '^timestamp,' brief.txt)" 1 3
    expect_match brief.txt '^task-clock,[0-9]+,100.00$'

    rec --count --interval 20ms --format csv -e cs,faults sleep 0.1 >counts.csv
    expect_equal headers "$(grep -c '^time,event,count,unit,percent_counted$' counts.csv)" 1
}

test_the_commands_status_is_passed_on_and_no_tape_is_written() {
    need_sampling
    expect_status 7 rec --count sh -c 'exit 7'
    expect_match out ' task-clock .* CPUs$'
    echo earlier >totals
    expect_status 127 rec --count -o totals ./absent
    expect_equal "the earlier file" "$(cat totals)" earlier
    expect_equal files "$(echo *)" "err out totals"
}

test_mistakes_are_refused_with_the_way_out() {
    need_sampling
    expect_status 2 rec --interval 1s true
    expect_match err 'only with --count'
    expect_status 2 rec --count 1000 true
    expect_match err 'write --period N'
    expect_status 2 rec --count --separate-cpu true
    expect_match err 'needs --system-wide'
    expect_status 1 rec --count --cpu-list 4000
    expect_match err 'CPU 4000 is not online'
    [ "$(stat -c %u /proc/1)" = 0 ] || skip "process 1 is not root's"
    need_user_sampling
    expect_status 1 "${as_user[@]}" rec --count --pid 1
    expect_match err 'belongs to root'
}

run_tests "$@"
