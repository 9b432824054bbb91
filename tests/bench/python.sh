#!/usr/bin/env bash
# What reading 20 Python frames costs, beside py-spy at the same rate.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "Python, 20 frames deep"
need_root
spy=$tools_dir/py-spy/bin/py-spy
need "$spy"
make -s -C "$build_dir" tests/slowdown >/dev/null
taskset -p -c 1 $$ >/dev/null

# kernel_microseconds SERIES REC_OPTION...: for each sample, by the paired slices of slowdown.c.
kernel_microseconds() {
    local series=$1 percent
    shift
    start_rec taskset -c 0 rec "$@" --pid "$server" -o recording
    sleep 0.3
    "$build_dir/tests/slowdown" "$rec_pid" 1.5 $'2000\n' <&3 >&4 2>result
    stop_rec
    read -r percent _ <result
    note "$series" "$(calculate "$percent / (100 + $percent) * 1e6 / $paired_rate")"
}

# work SERIES [PROFILER...]: the seconds for a fixed piece of work. The profiler has another CPU.
work() {
    local series=$1 seconds
    shift
    [ $# = 0 ] || start taskset -c 0 "$@" >/dev/null 2>&1
    sleep 0.4
    echo 10000000 >&4
    read -r seconds <&3
    note "$series" "$seconds"
    [ $# = 0 ] || { kill -INT "$started" && wait "$started"; } || true
}

# bytes_a_sample SERIES TAPE: without the bundle.
bytes_a_sample() {
    note "$1" "$(conv --dump "$2" | awk -F '[ =]' '
        /^chunk (samples|side-band) / { bytes += $6; samples += $NF } END { print bytes / samples }')"
}

slowdown_of() {
    paste "$suite_dir/series/alone" "$suite_dir/series/$1" | awk '{ print 100 * ($2 / $1 - 1) }' \
        >"$suite_dir/series/$1.percent"
}

paired_rate=5000
for python in /usr/bin/python3 "$tools_dir/python3.14/bin/python3"; do
    need "$python"
    rm -f series/*
    converse "$python" "$source_dir/tests/bench/twenty_frames.py"
    server=$started
    for ((round = 0; round < rounds; round++)); do
        kernel_microseconds plain_us -F "$paired_rate" --call-graph none
        kernel_microseconds frames_us -F "$paired_rate" --call-graph none --runtimes
        note added_us "$(calculate "$(tail -n 1 series/frames_us) - $(tail -n 1 series/plain_us)")"
        work alone
        work native rec --pid "$server" -o native.zst
        work rec rec --runtimes --pid "$server" -o frames.zst
        work spy "$spy" record --rate 999 --pid "$server" --format raw --output spy.out
        work spy_native "$spy" record --rate 999 --native --pid "$server" --format raw --output spy.out
        work spy_nonblocking "$spy" record --rate 999 --nonblocking --pid "$server" --format raw --output spy.out
        bytes_a_sample native_bytes native.zst
        bytes_a_sample frames_bytes frames.zst
        note added_bytes "$(calculate "$(tail -n 1 series/frames_bytes) - $(tail -n 1 series/native_bytes)")"
    done
    for series in rec spy spy_native spy_nonblocking; do
        slowdown_of "$series"
    done
    "$python" --version
    show "µs that the frames add to a sample" added_us
    show "bytes that they add" added_bytes
    show "bytes a sample in all" frames_bytes
    compare "slowdown in percent, at 999 Hz" rec.percent py-spy spy.percent
    compare "" rec.percent "with --native" spy_native.percent
    compare "" rec.percent "with --nonblocking" spy_nonblocking.percent
done
