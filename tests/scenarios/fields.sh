#!/usr/bin/env bash
# The fields of tracepoints, and uprobes, on a program that spends known numbers of bytes.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=wakers.bash
. "$(dirname "$0")/wakers.bash"

# Runs a command with tracefs mounted, where no other sees it.
with_tracefs() {
    unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing ||
        mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' sh "$@"
}

need_tracepoints() {
    need_root
    need unshare
    with_tracefs test -e /sys/kernel/tracing/events/syscalls/sys_enter_write ||
        skip "this kernel has no tracepoints of system calls"
    build spender spender.c -fomit-frame-pointer
}

need_uprobes() {
    need_wakers
    [ -e /sys/bus/event_source/devices/uprobe ] || skip "this kernel has no uprobes"
    build spender spender.c -fomit-frame-pointer
}

# weights [RPT_ARGUMENT...]: of the three spenders, with all that they call.
weights() {
    report '[.rows[] | select(.symbol | test("^spend_(small|in_)"))] | sort_by(.symbol) |
        map(.total_weight) | join(" ")' -q --symbols --inclusive "$@"
}

test_bytes_written_are_weighed_grouped_and_filtered_by_their_fields() {
    need_tracepoints
    with_tracefs rec -q -e syscalls:sys_enter_write/fields,weight=count/ ./spender 100
    conv -q
    expect_equal "the bytes" "$(weights)" "30000 100000 2400"
    expect_equal "the calls" "$(weights --event syscalls:sys_enter_write --weight events)" "100 100 100"
    expect_equal "the large ones" "$(weights --field 'count>=300' --field fd=3-9)" "30000 100000"
    expect_equal "the sizes" "$(rpt -q -n --group-by count --format csv | cut -d , -f 1,3,4 | xargs)" \
        "100,100000,1000 100,30000,300 100,2400,24"
    expect_equal "the folded bytes" "$(rpt -q --export folded | awk '{ n += $NF } END { print n }')" 132400
    expect_status 1 rpt --weight size
    expect_match err "no field 'size'; it has fd, count$"
}

test_text_is_recorded_only_if_it_is_named() {
    need_tracepoints
    mv spender hush_hush
    with_tracefs rec -q --call-graph none --bundle none -e syscalls:sys_enter_write/fields/ \
        -e sched:sched_process_exec/fields/ env ././hush_hush 10
    conv --dump data.zst >dump
    zstd -q -d -c data.zst >unpacked
    expect_no_match unpacked QQQQQQ
    expect_match dump 'name: "old_pid"'
    expect_no_match dump 'name: "(buf|filename|__)'
    with_tracefs rec -q -e sched:sched_process_exec/field=filename/ env ././hush_hush 10
    conv -q
    expect_equal "the programs" "$(report '[.rows[].filename] | join(" ")' --group-by filename \
        --field 'filename!=*env')" ././hush_hush
}

test_a_uprobe_tells_who_calls_malloc_and_for_how_many_bytes() {
    need_uprobes
    rec -q -e uprobe:libc:malloc/weight=arg1/ ./spender 100
    conv -q
    expect_equal "the bytes" "$(weights)" "30000 100000 2400"
    expect_equal "the largest" "$(report '.rows[0].arg1' -q --group-by arg1)" $((1 << 30))
}

test_a_uprobe_that_fires_too_often_keeps_true_weights_and_the_one_huge_call() {
    local child thread small
    need_uprobes
    rec -e uprobe:./spender:spend/weight=arg1/,uprobe:./spender:allocate/weight=arg1/ ./spender 60000 2>rec.log
    conv -q
    expect_match rec.log ' 0 lost'
    read -r child thread small < <(weights)
    expect_between "the child's bytes" "$child" 15300000 20700000
    expect_between "the thread's" "$thread" 51000000 69000000
    expect_between "the small ones" "$small" 1150000 1730000
    expect_equal "the huge call" "$(report .info.selected_weight -q --event uprobe:./spender:allocate)" $((1 << 30))
}

# The first byte of the function spend in the process.
first_byte() {
    local base offset
    base=$(awk -F - '/spender$/ { print $1; exit }' "/proc/$1/maps")
    offset=$(nm spender | awk '$3 == "spend" { print $1 }')
    dd if="/proc/$1/mem" bs=1 count=1 skip=$((16#$base + 16#$offset)) status=none | od -A n -t x1
}

has_first_byte() {
    [ "$(first_byte "$1")" = "$2" ]
}

start_waiting_spender() {
    start sh -c 'exec ./spender 100 wait <pipe'
    wait_until is_asleep_in "$started" spender pipe
}

test_a_uprobe_on_a_pid_spares_other_processes_and_is_gone_after_kill_9() {
    local target neighbour byte
    need_uprobes
    mkfifo pipe
    exec 3<>pipe
    start_waiting_spender
    neighbour=$started
    start_waiting_spender
    target=$started
    byte=$(first_byte "$target")
    start_rec rec -e uprobe:spender:spend --pid "$target"
    ! has_first_byte "$target" "$byte" || fail "there is no probe"
    has_first_byte "$neighbour" "$byte" || fail "the neighbour has a probe too"
    kill -KILL "$rec_pid"
    wait_until has_first_byte "$target" "$byte"
    kill "$neighbour"
    wait "$neighbour" || true
    start_rec rec -e uprobe:spender:spend/weight=arg1/ --pid "$target"
    echo >&3
    wait "$target"
    stop_rec
    conv -q
    expect_equal "the bytes of its threads" "$(weights --pid "$target")" "100000 2400"
}

test_a_uprobe_that_cannot_be_placed_says_why() {
    need_uprobes
    expect_status 1 rec -e uprobe:./spender:spned ./spender
    expect_match err 'has no function spned'
    expect_status 1 rec -e uprobe:libc:strlen ./spender
    expect_match err 'several versions of strlen'
    expect_status 1 rec -e uprobe:./absent:main ./spender
    expect_match err 'cannot open ./absent'
    echo text >text
    expect_status 1 rec -e uprobe:./text:main ./spender
    expect_match err 'not a 64-bit program or library'
    expect_status 2 rec -e uprobe:libc:malloc/weight=size/ ./spender
    expect_match err 'weight=arg1'
    expect_status 1 "${as_user[@]}" rec -e uprobe:libc:malloc ./spender
    expect_match err 'needs root'
    [ ! -e data.zst ] || fail "a tape was written"
}

run_tests "$@"
