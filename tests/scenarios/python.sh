#!/bin/bash
# Python's frames under --runtimes.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/stacks.bash"
. "$(dirname "$0")/runtimes.bash"

debian_python=/usr/bin/python3
python_3_12=$tools_dir/python/bin/python3

python_of() {
    case $1 in
    debian) echo "$debian_python" ;;
    3.12) echo "$python_3_12" ;;
    *) echo "$tools_dir/python$1/bin/python3" ;;
    esac
}

# attach SECONDS COMMAND...: records a program that is running already.
attach() {
    need "$2"
    start_ready "${@:2}"
    rec -q --runtimes -F 4000 --pid "$target" --duration "$1s"
    end_target
    convert_and_fold
}

# The functions of paths.py in each stack must be the start of one of these.
known_paths() {
    local path
    for path in plain by_callback\;key consume\;produce in_loop\;handler\;helper \
        construct\;__init__ 大小\;größe by_exec\;made_by_exec in_child; do
        echo "<module>;main;$path;burn;leaf;"
    done
    echo "_bootstrap;in_thread;burn;leaf;"
}

# Prints the samples in "folded" that are exact, and then all.
count_exact_stacks() {
    known_paths | awk -F ';' '
        NR == FNR {
            for (i = 1; i < NF; i++) { known[$i]; start = i == 1 ? $i : start ";" $i; starts[start] }
            next
        }
        {
            count = $0; sub(/.* /, "", count); sub(/ [0-9]+$/, ""); path = ""
            for (i = 1; i <= NF; i++) {
                name = $i; sub(/ \(.*/, "", name); sub(/^(Thing|Thread)\./, "", name)
                # asyncio has constructors too, and libc has no part in this.
                if (name == "__init__" && path !~ /construct$/ || name == "main" && path == "") continue
                if (name in known || name ~ /^\[(trunc|unread)/) path = path == "" ? name : path ";" name
            }
            all += count
            if (path in starts) exact += count
            else print count, path >"inexact"
        }
        END { print exact + 0, all + 0 }' - folded
}

expect_known_paths() {
    local exact all name
    : >inexact
    read -r exact all < <(count_exact_stacks)
    sort -n -r inexact | head -n 5
    expect_between "$1: samples" "$all" 500 1000000
    expect_between "$1: exact stacks in 1,000" "$((exact * 1000 / all))" 995 1000
    for name in plain key produce helper __init__ größe made_by_exec in_thread in_child; do
        expect_between "$1: samples in $name" "$(samples_matching "${name}[^;]*;burn;")" 3 1000000 >/dev/null
    done
}

test_each_version_has_exact_stacks_with_lines_at_their_native_place() {
    local version native='(?:(?!by_callback|key|burn)[^;]+;)*' evaluator='(?:_PyEval_EvalFrameDefault[^;]*|python3.11\+0x\w+);'
    need_bpf
    for version in debian 3.8 3.9 3.10 3.11 3.12 3.13 3.14; do
        attach 1.2 "$(python_of "$version")" "$workloads/paths.py"
        expect_known_paths "$version"
        rpt --lines --image '[python]' --top all --format json >lines.json
        expect_equal "$version: the lines of burn" "$(jq -c '[.rows[] | select(.symbol == "burn").line] |
            unique - [12, 13, 16, 0, null]' lines.json)" '[14,15]'
        fold_stacks --interpreter-frames
        expect_stacks 99 ';key;' ";by_callback;${native}${evaluator}${native}[^;]+;key;(?:burn;(?:leaf;)?)?$evaluator"
    done
}

test_each_instruction_has_the_line_that_python_gives_it() {
    local version right all
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14; do
        need "$(python_of "$version")"
        "$(python_of "$version")" "$workloads/line_tables.py" >tables
        read -r right all < <("$build_dir/tests/python-lines" tables)
        expect_between "$version: instructions" "$all" 10000 1000000
        expect_equal "$version: those with the right line" "$right" "$all"
    done
}

test_code_that_comes_and_goes_is_never_mixed_up() {
    local version
    need_bpf
    for version in debian 3.8 3.10 3.12 3.14; do
        attach 0.5 "$(python_of "$version")" "$workloads/paths.py" churn
        expect_stacks 100 ';inner_' ';churn;outer_(\d+);inner_\1;'
        expect_stacks 99.5 ';burn;' ';churn;outer_\d+;inner_\d+;burn;'
        # shellcheck disable=SC2016 # for jq
        expect_equal "$version: functions with another's file or line" "$(report '[.rows[] |
            select(.symbol | test("^inner_")) | (.symbol[6:] | tonumber) as $number |
            select(.file != "made_\($number)" or .line != $number % 7 + 1)] | length' \
            --symbols --inclusive --debug-info --top all)" 0
    done
}

test_interpreters_frames_are_folded_away_unless_they_are_asked_for() {
    need_bpf
    need "$debian_python"
    rec -q --runtimes -F 4000 "$debian_python" "$workloads/chain.py" 0.5
    convert_and_fold
    expect_stacks 99.5 ';inner;' '^_start;(?:__libc_\w+;)+<module>[^;]*;outer;middle;inner;'
    expect_share inner "$(percent_of inner)" 85 100
    expect_equal "the time of inner itself" "$(percent_of inner --interpreter-frames)" 0
    fold_stacks --interpreter-frames
    expect_stacks 99.5 ';inner;' ';Py_RunMain;.*;outer;.*;middle;inner;.'
    rpt --annotate inner >listing
    expect_match listing '^ *[0-9,]+ .*total \+= i % 7'
}

test_frames_come_with_any_kind_of_native_stack() {
    local options
    need_bpf
    need "$python_3_12"
    for options in "--call-graph none" "--call-graph fp" "--call-graph dwarf" "--method inherit"; do
        # shellcheck disable=SC2086 # they are words
        rec -q --runtimes -F 4000 $options "$python_3_12" -X perf "$workloads/chain.py" 0.3
        convert_and_fold
        expect_stacks 99.5 'inner' '<module>[^;]*;outer;middle;inner;'
        expect_none 'py::inner'
        conv --dump data.zst | sed -n 's|^ *path: "\(/tmp/perf-[0-9]*.map\)"|\1|p' | sort -u | xargs rm
    done
}

test_library_in_a_program_of_another_name_is_read_too() {
    local library
    need_bpf
    library=$(compgen -G '/usr/lib/*/libpython3.*.so.1.0' | head -n 1) || skip "libpython3 is not installed"
    echo 'int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }' |
        cc -x c -s -o server - -x none "$library"
    attach 0.7 ./server "$workloads/paths.py"
    expect_known_paths embedded
}

test_virtual_environment_in_a_container_is_read_too() {
    need_bpf
    need "$python_3_12" unshare
    "$python_3_12" -m venv --without-pip --copies venv
    attach 0.7 unshare --pid --fork --mount --mount-proc venv/bin/python "$workloads/paths.py"
    expect_known_paths container
}

test_deep_stack_is_whole_up_to_the_limit_and_marked_beyond_it() {
    local version
    need_bpf
    for version in 3.9 3.13; do
        attach 0.2 "$(python_of "$version")" "$workloads/paths.py" deep 900
        expect_stacks 100 ';burn;' '<module>[^;]*;deep;(?:descend;){901}burn;'
        attach 0.2 "$(python_of "$version")" "$workloads/paths.py" deep 1100
        expect_stacks 100 ';burn;' '^\[truncated\];(?:descend;){1000}'
        rpt --info >info
        expect_match info "interpreter's frames could not be followed"
    done
}

test_garbage_costs_only_its_own_frames() {
    local scene unreadable='\[unreadable frame\]'
    need_bpf
    build false_python false_python.c
    for scene in sound:'^_start;.*;first;second;third;fourth;fifth;main;spin;' \
        code:"^_start;.*;first;second;$unreadable;fourth;fifth;main;spin;" \
        name:"^_start;.*;first;second;$unreadable;fourth;fifth;main;spin;" \
        link:'^\[truncated\];third;fourth;fifth;(?:.*;)?main;spin;' \
        circle:'^_start;(?:__libc_\w+;)+main;spin;' \
        scramble:';main;(?:scramble_and_spin;)?spin;'; do
        rec -q --runtimes -F 4000 ./false_python "${scene%%:*}"
        convert_and_fold
        expect_stacks 99.5 ';spin;' "${scene#*:}"
        zstd -q -d -c data.zst >unpacked
        expect_no_match unpacked "password-$((4711 * 4711))"
    done
}

test_tape_has_nothing_of_another_process_and_none_of_the_data() {
    need_bpf
    need "$debian_python"
    echo 'def function_of_a_stranger():
    print("ready", flush=True)
    while True: pass
function_of_a_stranger()' >stranger.py
    echo 'def own_function(secret):
    for _ in range(1000000): "a constant of the code" + secret
own_function("-".join(["a", "secret", "value"]))' >own.py
    start_ready "$debian_python" stranger.py
    rec -q --runtimes -F 4000 "$debian_python" own.py
    zstd -q -d -c data.zst >unpacked
    expect_match unpacked own_function
    expect_no_match unpacked 'function_of_a_stranger|a-secret-value|a constant of the code'
}

test_each_rotated_file_has_its_own_names() {
    local tape
    need_bpf
    need "$debian_python"
    start_ready "$debian_python" "$workloads/paths.py"
    start_rec rec --runtimes -F 4000 --pid "$target" --rotate 1s
    wait_until has_files 4 'data-*.zst'
    stop_rec
    for tape in $(compgen -G 'data-*.zst' | sort | head -n 3); do
        conv -q "$tape" -o data.profile
        fold_stacks
        expect_none 'unreadable frame.*;burn;|;main;\[unreadable frame\];.*;'
        expect_known_paths "$tape"
    done
}

test_each_lost_sample_is_counted_once() {
    local sampled charged
    need_bpf
    need "$debian_python"
    start_ready "$debian_python" "$workloads/paths.py" deep 20
    start_rec rec --runtimes -F 4000 --call-graph none --ring-size 16K --method inherit --pid "$target"
    kill -STOP "$rec_pid"
    sleep 1
    kill -CONT "$rec_pid"
    watch_steal stop_rec
    conv -q
    read -r sampled charged < <(report '.info | "\(.samples + .lost) \(.charged_ns / 250000)"' -q)
    expect_between "lost samples" "$(report .info.lost -q)" 500 1000000
    expect_share "kept and lost, in percent of the CPU time" "$(jq -n "100 * $sampled / $charged")" 85 115
}

test_waits_and_hangs_have_pythons_frames() {
    local version
    need_bpf
    grep -q -a btf_trace_sched_exit_tp /sys/kernel/btf/vmlinux || skip "it needs Linux 6.16"
    for version in debian 3.9 3.14; do
        need "$(python_of "$version")"
        start_ready "$(python_of "$version")" "$workloads/stuck.py"
        rec -q --runtimes --off-cpu --pid "$target" --duration 0.5s
        end_target
        conv -q
        fold_stacks --event off-cpu --idle
        expect_between "$version: µs in take_order" "$(samples_matching ';repeat;take_order;')" 100000 600000
        expect_between "$version: µs in the deadlock" \
            "$(samples_matching ';(?:forwards|backwards);lock_both;')" 900000 1500000
    done
}

test_without_the_option_rec_names_it() {
    need_sampling
    need "$debian_python"
    rec "$debian_python" "$workloads/chain.py" 0.1 2>err
    expect_match err 'process [0-9]+ is Python; add --runtimes'
}

test_without_bpf_rec_says_so_and_a_command_gets_trampolines() {
    local map
    need_bpf
    need "$python_3_12"
    cp "$workloads/chain.py" .
    setpriv --bounding-set=-bpf,-sys_admin rec --runtimes -F 4000 "$python_3_12" chain.py 0.4 2>err
    expect_match err 'cannot read the Python functions of process [0-9]+: loading BPF programs needs root, or CAP_BPF'
    convert_and_fold
    expect_stacks 99.5 'py::inner:' '^_start;.*;py::outer:[^;]+;py::middle:[^;]+;py::inner:'
    map=$(conv --dump data.zst | sed -n 's|^ *path: "\(/tmp/perf-[0-9]*.map\)"|\1|p' | sort -u)
    [ -n "$map" ] || fail "the tape has no map"
    [ ! -e "$map" ] || fail "$map is left"
    rpt --info >info
    expect_match info 'cannot read the Python functions'
}

test_unknown_build_is_named_and_keeps_its_native_stacks() {
    local name
    need_bpf
    for name in python3.15 python3.13t python3.13; do
        build "$name" false_python.c
        rec --runtimes "./$name" version 2>err
        expect_match err 'its build is not one of CPython 3.8 to 3.14'
        convert_and_fold
        expect_stacks 100 ';spin;' '^_start;(?:__libc_\w+;)+main;spin;'
    done
}

is_unloaded() {
    ! bpftool prog show id "$1" >/dev/null 2>&1
}

test_many_attaches_and_kills_leave_it_running_and_no_program_loaded() {
    local id
    need_bpf
    need "$debian_python" bpftool
    slow_test
    start_ready "$debian_python" "$workloads/paths.py" deep 20
    start_rec rec --runtimes --pid "$target"
    id=$(cat /proc/"$rec_pid"/fdinfo/* 2>/dev/null | sed -n 's/^prog_id:\t//p')
    ! is_unloaded "$id" || fail "bpftool does not show program $id while rec runs"
    stop_rec
    attach_and_stop_often "$target"
    expect_between "programs" "$(wc -l <ids)" "${RINGTAPE_ATTACHES:-100}" 1000
    while read -r id; do
        wait_until is_unloaded "$id"
    done <ids
    rec -q --runtimes --pid "$target" --duration 0.3s
    convert_and_fold
    expect_stacks 100 ';burn;' ';deep;(?:descend;){21}burn;'
}

# top_functions: from folded stacks on standard input, prints "SHARE NAME" for each leaf.
top_functions() {
    awk '{ count = $NF; sub(/ [0-9]+$/, ""); sub(/ \([^;]*$/, ""); sub(/.*[;.]/, ""); sum[$0] += count; all += count }
        END { for (name in sum) print 100 * sum[name] / all, name }' | sort -n -r
}

test_top_functions_agree_with_py_spys() {
    local spy=$tools_dir/py-spy/bin/py-spy share name
    need_bpf
    need "$python_3_12" "$spy"
    slow_test
    start_ready "$python_3_12" "$workloads/library_work.py"
    start_rec rec --runtimes --pid "$target"
    "$spy" record --pid "$target" --duration 5 --rate 400 --format raw --output spy.folded >/dev/null
    stop_rec
    conv -q
    top_functions <spy.folded >theirs
    # py-spy has no native frames, so their time counts for the Python function that called them.
    report '.rows[].symbol' --symbols --inclusive --top all --image '[python]' >names
    rpt --export folded | awk -F ';' 'NR == FNR { python[$0]; next }
        { count = $0; sub(/.* /, "", count); sub(/ [0-9]+$/, ""); for (i = NF; i && !($i in python); i--); print $i, count }' names - |
        top_functions >ours
    paste <(head -n 8 ours) <(head -n 8 theirs)
    # py-spy takes longer over deep stacks, and then catches up, so it gives those a tenth too much.
    while read -r share name; do
        expect_share "$name" "$(awk -v name="$name" '$2 == name { print $1 }' ours)" \
            "$(jq -n "$share * 0.8 - 4")" "$(jq -n "$share * 1.2 + 4")"
    done < <(head -n 5 theirs)
}

run_tests "$@"
