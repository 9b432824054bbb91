#!/bin/bash
# Events on the real kernel, and the command lines that OProfile's users bring.
. "$(dirname "$0")/lib.bash"

set_up() {
    need_sampling
    build program split.c
}

has_counters() {
    ! rec --list-events cycles | grep '^Hardware counters: none' >/dev/null
}

test_operfs_command_lines_work() {
    set_up
    rec -e CPU_CLK_UNHALTED:4000000 --lazy-conversion --session-dir=runs ./program 500
    conv --session-dir=runs
    rpt --symbols --session-dir=runs >symbols
    expect_match symbols ' sixty$'
    # Half a second at anything from 0.5 to 6 GHz.
    expect_between samples "$(report .info.samples --session-dir=runs)" 60 800

    rec --verbose=debug ./program 250
    rec --verbose debug,misc --separate-thread --separate-cpu --callgraph --append ./program 250

    start ./program 600000
    start_rec rec --events=CPU_CLK_UNHALTED:100000000:0:1:1 --pid "$started"
    ./program 500
    stop_rec
    conv
    expect_between "samples of the running process" "$(report .info.samples)" 1 100000
}

test_without_counters_cycles_fall_back_and_the_report_says_so() {
    set_up
    ! has_counters || skip "this host has counters"
    rec -e cycles:u ./program 250 2>rec.log
    expect_match rec.log 'cannot count cycles:u, so cpu-clock takes its place'
    conv
    rpt >report.txt
    expect_match report.txt 'cannot count cycles:u'
    expect_equal event "$(report .info.event)" cpu-clock:u
    expect_status 1 rec -e instructions ./program
    expect_match err 'no hardware counters'
}

test_a_period_gives_a_sample_at_every_nth_event() {
    need_sampling
    build faults faults.c
    rec -e page-faults:100,cpu-clock ./faults calm now
    conv
    # Of 40,000 faults. A period may be left unfinished, or be shared with other processes.
    expect_between samples "$(report .info.selected_samples)" 200 600
    expect_between "their weight" "$(report .info.selected_weight)" 20000 60000
}

test_a_tracepoint_is_sampled_and_counted() {
    need_root
    need unshare
    with_tracefs=(unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing ||
        mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"' sh)
    "${with_tracefs[@]}" test -e /sys/kernel/tracing/events/sched/sched_process_exec ||
        skip "this kernel has no tracepoints"
    "${with_tracefs[@]}" rec -e sched:sched_process_exec env env env true
    conv
    expect_equal samples "$(report .info.samples)" 4
    "${with_tracefs[@]}" rec --count -e 'sched:sched_process_ex*' --format csv env env true >counts.csv
    expect_match counts.csv ',sched:sched_process_exec,3,'
    expect_match counts.csv ',sched:sched_process_exit,1,'
}

test_the_list_starts_with_the_cpu_and_the_default_and_all_on_it_works() {
    need_sampling
    rec --list-events >list
    expect_match <(sed -n 1p list) '^CPU type: .'
    expect_match <(sed -n 2p list) '^Default event: cpu-clock'
    expect_equal "the default" "$(rec --get-default-event)" cpu-clock
    mapfile -t names < <(sed -n -E '/^(Software|Hardware|Cache|OProfile).*:$/,/^$/s/^  ([^ ]+).*/\1/p' list)
    expect_between events "${#names[@]}" 10 200
    rec --check-events "${names[@]}" >encodings
    expect_match encodings '^page-faults: type=1 config=0x2 freq=999$'
}

test_another_cpus_events_can_be_looked_up() {
    grep -q 'define HAVE_LIBPFM' "$build_dir/config.h" || skip "this build lacks libpfm4"
    [ "$(uname -m)" = x86_64 ] || skip "libpfm4 knows only this architecture's CPUs"
    rec --cpu-type skl --list-events BR_MISP_RETIRED >list
    expect_match list '^CPU type: Intel Skylake'
    expect_match list ':NEAR_TAKEN \(0x20\)'
    expect_status 2 rec --cpu-type z80
    expect_match err 'skl'
}

test_a_misspelt_event_gets_a_suggestion_and_starts_nothing() {
    expect_status 2 rec -e page-fualts touch started
    expect_match err 'did you mean page-faults\?'
    expect_equal files "$(echo *)" "err out"
}

run_tests "$@"
