#!/bin/bash
# Scenarios that change the kernel's settings and CPUs, and so run only in a guest of run.sh.
. "$(dirname "$0")/guest.bash"

# set_cpus 0|1 CPU...: offline or online.
set_cpus() {
    local online=$1 cpu
    shift
    for cpu; do
        echo "$online" >"/sys/devices/system/cpu/cpu$cpu/online"
    done
}

take_offline() {
    at_exit set_cpus 1 "$@"
    set_cpus 0 "$@"
}

# It spends time both in its own code and in the kernel's.
busy=(dd if=/dev/zero of=/dev/null bs=4k count=60000 status=none)

# on_cpus CPU...: a shell command that is busy on each in turn.
on_cpus() {
    echo "for cpu in $*; do taskset -c \$cpu ${busy[*]}; done"
}

# with_capabilities LIST COMMAND...: as an ordinary user who has them.
with_capabilities() {
    local list=$1
    shift
    setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps="$list" --ambient-caps="$list" "$@"
}

# record COMMAND...: runs a rec command line, with its messages in err, and converts the tape.
record() {
    rm -f data.zst
    expect_status 0 "$@"
    conv -q
    expect_between "samples of dd" "$(report '.info.selected_samples' --comm dd)" 10 1e9
    expect_equal "complete" "$(report .info.complete)" true
}

method() {
    report '.info.recordings[0].method' --info
}

kernel_samples() {
    report '[.rows[] | select(.image == "[kernel]") | .samples] | add // 0'
}

sampled_cpus() {
    report '[.rows[].cpu] | sort | join(" ")' --cpus --comm dd
}

expect_kernel_names() {
    rpt --export folded --comm dd "$@" >stacks
    expect_match stacks ';vfs_read;'
}

test_paranoid_0_and_less_let_a_user_record_cpus() {
    local level
    for level in -1 0; do
        set_kernel perf_event_paranoid "$level"
        record "${as_user[@]}" rec -- "${busy[@]}"
        expect_equal "the method" "$(method)" cpu
        expect_kernel_names
        record "${as_user[@]}" rec --system-wide -- "${busy[@]}"
    done
}

test_paranoid_1_gives_a_user_the_kernel_but_no_cpus() {
    set_kernel perf_event_paranoid 1
    record "${as_user[@]}" rec -- "${busy[@]}"
    expect_equal "the method" "$(method)" inherit
    expect_kernel_names
    expect_status 1 "${as_user[@]}" rec --system-wide true
    expect_match err 'perf_event_paranoid is 1'
    expect_match err 'perf_event_paranoid=0'
}

test_paranoid_1_gives_a_user_the_stacks_of_waits() {
    set_kernel perf_event_paranoid 1
    expect_status 0 "${as_user[@]}" rec --off-cpu sleep 0.3
    conv -q
    rpt --export folded --event off-cpu >stacks
    expect_match stacks 'nanosleep.* [0-9]{6,}$'
}

# Only about a tenth of dd's time is in user code, so it runs for longer here.
test_paranoid_2_gives_a_user_only_user_code() {
    local user_samples
    record rec -F 249 -- "${busy[@]}" count=600000
    user_samples=$(($(report .info.selected_samples) - $(kernel_samples)))
    set_kernel perf_event_paranoid 2
    record "${as_user[@]}" rec -F 249 -- "${busy[@]}" count=600000
    expect_between "user samples" "$(report .info.selected_samples)" $((user_samples / 2)) $((user_samples * 2))
    expect_match err 'only user code.*perf_event_paranoid is 2'
    expect_equal "kernel samples" "$(kernel_samples)" 0
}

test_paranoid_2_yields_to_cap_perfmon() {
    set_kernel perf_event_paranoid 2
    record with_capabilities +perfmon,+syslog rec --system-wide -- "${busy[@]}"
    expect_kernel_names
}

test_paranoid_3_and_4_refuse_a_user_and_say_why() {
    local level
    for level in 3 4; do
        set_kernel perf_event_paranoid "$level"
        expect_status 1 "${as_user[@]}" rec touch ran
        expect_match err "perf_event_paranoid is $level"
        expect_match err 'sudo.*perf_event_paranoid=2'
        expect_equal "the files that it left" "$(echo *)" "err out"
    done
    record rec -- "${busy[@]}"
    expect_kernel_names
}

# Debian's patch asked for CAP_SYS_ADMIN at first, and takes CAP_PERFMON in some later kernels.
test_paranoid_3_with_cap_perfmon_records_or_says_that_it_is_not_enough() {
    set_kernel perf_event_paranoid 3
    if with_capabilities +perfmon rec true 2>err; then
        record with_capabilities +perfmon rec -- "${busy[@]}"
    else
        expect_match err 'CAP_PERFMON is not enough'
        record with_capabilities +sys_admin rec -- "${busy[@]}"
    fi
}

# Kernel samples stay, without a name, and both rec and rpt say why.
expect_hidden_kernel() {
    expect_match err "kptr_restrict is $1"
    expect_between "kernel samples" "$(kernel_samples)" 5 1e9
    expect_equal "kernel samples without a name" "$(report '.info.unnamed_by.kernel_hidden' --image '[kernel]')" "$(kernel_samples)"
    rpt --info >out
    expect_match out kptr_restrict
}

test_kptr_restrict_1_hides_kernel_names_from_a_user_alone() {
    set_kernel perf_event_paranoid 1
    set_kernel kptr_restrict 1
    record "${as_user[@]}" rec -- "${busy[@]}"
    # Root's conv would find the names in the running kernel.
    rm data.profile
    "${as_user[@]}" conv -q
    expect_hidden_kernel 1
    record rec -- "${busy[@]}"
    expect_kernel_names
}

test_kptr_restrict_2_hides_kernel_names_from_root() {
    set_kernel kptr_restrict 2
    record rec -- "${busy[@]}"
    expect_hidden_kernel 2
}

test_a_small_perf_event_mlock_kb_shrinks_the_rings() {
    set_kernel perf_event_mlock_kb 64
    set_kernel perf_event_paranoid 1
    record prlimit --memlock=0 "${as_user[@]}" rec -- "${busy[@]}" count=600000
    expect_match err 'perf_event_mlock_kb is 64'
    record prlimit --memlock=0 "${as_user[@]}" rec --call-graph dwarf -- sh -c "$(on_cpus 0 1 2 3 4 5 6 7)"
    expect_match err 'lowered to .* to fit rings'
}

test_no_locked_memory_is_refused_with_both_limits() {
    set_kernel perf_event_mlock_kb 0
    expect_status 1 prlimit --memlock=0 "${as_user[@]}" rec true
    expect_match err "8 CPUs.*perf_event_mlock_kb.* 0 KiB.*ulimit -l"
    record prlimit --memlock=0 rec -- "${busy[@]}"
}

test_a_low_perf_event_max_sample_rate_lowers_the_rate() {
    # The kernel takes a new rate only while it may also lower it by itself.
    set_kernel perf_cpu_time_max_percent 99
    set_kernel perf_event_max_sample_rate 500
    record rec -F 4000 -- "${busy[@]}"
    expect_match err '500 Hz, not 4,000 Hz.*perf_event_max_sample_rate'
    expect_equal "a sample's weight" "$(report '.info.selected_weight / .info.selected_samples')" 2000000
}

test_every_one_of_eight_cpus_is_sampled() {
    record rec sh -c "$(on_cpus 0 1 2 3 4 5 6 7)"
    expect_equal "the CPUs" "$(sampled_cpus)" "0 1 2 3 4 5 6 7"
}

test_online_cpus_with_a_gap_are_exactly_those_sampled() {
    local how
    take_offline 1 4 5 6 7
    for how in cpu inherit; do
        record rec --method "$how" sh -c "$(on_cpus 0 2 3)"
        expect_equal "the CPUs" "$(sampled_cpus)" "0 2 3"
        expect_equal "the CPUs in the header" "$(report '.info.recordings[0].cpus | join(" ")' --info)" "0 2 3"
    done
}

# expect_covers_cpu_5 REC_ARGUMENT...: rec starts, `change_cpus` runs, and the target moves to CPU 5.
expect_covers_cpu_5() {
    start taskset -c 0 dd if=/dev/zero of=/dev/null bs=4k
    local target=$started
    wait_until grep -q -x dd "/proc/$target/comm"
    start_rec rec -F 99 --pid "$target" "$@"
    change_cpus
    taskset -p -c 5 "$target" >/dev/null
    wait_until tape_has 100 'SAMPLE .* cpu=5 '
    stop_rec
    kill "$target"
    conv -q
    expect_kernel_names --cpu 5
}

test_a_cpu_that_comes_online_is_covered() {
    local how
    change_cpus() {
        set_cpus 1 5
    }
    for how in cpu inherit; do
        take_offline 5
        expect_covers_cpu_5 --method "$how"
    done
}

test_a_cpu_that_goes_offline_and_returns_at_once_is_covered() {
    local how
    change_cpus() {
        take_offline 5
        set_cpus 1 5
    }
    for how in cpu inherit; do
        expect_covers_cpu_5 --method "$how"
    done
}

test_recording_goes_on_when_a_cpu_goes_offline() {
    at_exit set_cpus 1 5
    record rec sh -c "$(on_cpus 5); echo 0 >/sys/devices/system/cpu/cpu5/online; $(on_cpus 2)"
    expect_equal "the CPUs" "$(sampled_cpus)" "2 5"
}

# Writes to a RAM disk, whose driver is a module.
use_module='dd if=/dev/zero of=/dev/ram0 bs=1k count=16000 oflag=direct status=none'

expect_module_names() {
    report '.rows[] | "\(.image) \(.symbol)"' --symbols --inclusive --comm dd >functions
    expect_match functions 'brd.* brd_submit_bio$'
}

test_code_in_a_module_has_its_names() {
    modprobe brd rd_nr=1 rd_size=16384
    at_exit rmmod brd
    record rec sh -c "$use_module"
    expect_module_names
}

test_a_module_that_is_loaded_during_the_recording_has_its_names() {
    at_exit rmmod brd
    record rec sh -c "modprobe brd rd_nr=1 rd_size=16384 && $use_module"
    expect_module_names
}

# travelling.sh converts these tapes outside the guest.
test_stacks_are_whole_by_frame_pointers_and_by_unwinding() {
    local mode flags=()
    [ "$(uname -m)" != aarch64 ] || flags=(-mbranch-protection=pac-ret)
    build fp split.c "${flags[@]}"
    build dwarf split.c "${flags[@]}" -fomit-frame-pointer
    cp dwarf auto
    for mode in fp auto dwarf; do
        rec -q -F 199 --call-graph "$mode" -o "$mode.zst" "./$mode" 1000
        rm "$mode"
        conv -q "$mode.zst"
        rpt --export folded "$mode.profile" >"$mode.folded"
        expect_match "$mode.folded" ';main;sixty [0-9]+$'
        cp "$mode.zst" "$mode.folded" "$RINGTAPE_GUEST_RESULTS"
    done
    expect_match auto.folded '^auto;_start;.*;main;sixty [0-9]+$'
    expect_match dwarf.folded '^dwarf;_start;.*;main;sixty [0-9]+$'
}

test_the_advice_for_cgroups_without_any_controller_works() {
    [ -z "$(cat /sys/fs/cgroup/cgroup.subtree_control)" ] || skip "a controller was enabled before it"
    make_cgroup
    expect_status 1 rec --count --cgroup "$cgroup" true
    expect_match err subtree_control
    expect_status 1 rec --cgroup "$cgroup" true
    sh -c "$(sed -n "s/.*run '\([^']*\)'.*/\1/p" err)"
    expect_status 0 rec --cgroup "$cgroup" true
}

run_tests "$@"
