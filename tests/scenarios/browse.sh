#!/bin/bash
# rpt --browse and the pager, in a real terminal.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/terminal.bash"
. "$(dirname "$0")/clickhouse.bash"

# known_profile NAME [PARSE_SAMPLES]: two threads, a tree with a rare branch, and 60 small functions.
known_profile() {
    need tmux
    awk -v parse="${2:-500}" '
        function samples(count, thread, stack, state) {
            while (count--) print "sample", ++time * 1000000, 1000000, state + 0, thread, stack
        }
        BEGIN {
            print "recording alpha ./server 4000000000 1000 0"
            print "thread 100 server 100 server"
            print "thread 100 server 101 worker"
            print "stack 0 server main 1"
            print "stack 1 server serve 2"
            print "stack 2 server parse 3"
            print "stack 2 server reply 4"
            print "stack 4 libc.so.6 memcpy 0"
            print "stack 3 libc.so.6 memcpy 0"
            print "stack 0 server work 5"
            print "stack 7 server rare 6"
            print "stack 8 server needle 7"
            print "stack 4 [kernel] tcp_send 0"
            print "stack 7 server operator() 8"
            samples(parse, 1, 3); samples(200, 1, 5); samples(70, 1, 6); samples(150, 2, 7)
            samples(1, 2, 9); samples(40, 1, 10); samples(30, 2, 11); samples(9, 2, 7, 1)
            for (i = 1; i <= 60; i++) {
                print "stack 7 server small" i, 9
                samples(2, 2, 11 + i)
            }
        }' | "$build_dir/tests/make-profile" "$1"
}

test_each_screen_has_the_figures_of_the_command_at_its_foot() {
    known_profile p.profile
    terminal_size=(120 40)
    open_terminal rpt --browse p.profile
    expect_screen rows_begin 'rpt --symbols p.profile'
    expect_equal "the first row" "$(head -n 1 shown)" '500 45.00 server parse'
    press T
    expect_screen rows_begin 'rpt --symbols --inclusive p.profile'
    press T 1
    expect_screen rows_begin 'rpt --lines p.profile'
    press 2
    expect_screen rows_are_among 'rpt --tree p.profile'
    expect_match shown '^270 24.30 .* reply$|^240 21.60 0.00 server reply$'
    press 3 j Enter
    expect_screen rows_are_among 'rpt --tree --invert p.profile'
    wait_for_screen '200 +18.00 +server .* reply'
    press c
    wait_for_screen 'Called by'
    expect_screen rows_are_among 'rpt --callgraph p.profile'
    expect_equal "the callers of memcpy" "$(paste -s -d '|' shown)" \
        '270 24.30 24.30 libc.so.6 memcpy|200 18.00 server <- reply|70 6.30 server <- parse'
    press 6
    expect_screen rows_begin 'rpt --threads p.profile'
    press 8
    on_screen foot_is 'rpt --info p.profile'
    wait_for_screen '^Selected +1,111 of cpu-clock'
    press 5 j j j
    on_screen foot_is 'rpt --export svg p.profile'
    wait_for_screen '^570 samples, 51.31% +parse in server'
    press q
    expect_exit 0
}

test_narrowing_and_going_back_change_the_command() {
    known_profile p.profile
    terminal_size=(120 40)
    open_terminal rpt --browse --comm server p.profile
    wait_for_screen parse
    press j F
    expect_screen rows_begin "rpt --symbols --comm server --focus '^memcpy\$' p.profile"
    expect_equal "the rows" "$(cat shown)" '270 100.00 libc.so.6 memcpy'
    press c j F 1
    expect_screen rows_begin \
        "rpt --symbols --comm server --focus '^memcpy\$' --and-focus '^reply\$' p.profile"
    expect_equal "the rows" "$(cat shown)" '200 100.00 libc.so.6 memcpy'
    press u u Escape
    expect_screen rows_begin 'rpt --symbols --comm server p.profile'
    on_screen cursor_is_on memcpy
    press t j Enter
    expect_screen rows_begin 'rpt --symbols --comm server --tid 101 p.profile'
    type_line '/operator()'
    press x
    expect_screen rows_begin "rpt --symbols --comm server --tid 101 --ignore '^operator\\(\\)\$' p.profile"
    expect_no_match printed operator
    press u u u K
    expect_screen rows_begin 'rpt --symbols --hide-kernel --comm server p.profile'
    expect_match shown '^40 .* reply$'
    press g j d
    expect_screen rows_begin 'rpt --symbols --hide-kernel --comm server --image libc.so.6 p.profile'
    press u K Tab
    expect_screen rows_begin 'rpt --symbols --comm server --event off-cpu p.profile'
    press Tab 2
    expect_screen rows_are_among 'rpt --tree --comm server --event wall p.profile'
    press 7
    wait_for_screen '1.0ms.*work'
    wait_for_screen '^rpt --waits --comm server p.profile'
    press q
    expect_exit 0
}

test_search_reaches_closed_rows_and_thin_boxes() {
    known_profile p.profile
    open_terminal rpt --browse --tree p.profile
    wait_for_screen 'work'
    expect_no_match screen needle
    type_line '/^nee.le$'
    on_screen cursor_is_on needle
    press 5 n
    wait_for_screen '^1 sample, 0.09% +needle in server'
    press 1
    type_line /SMALL
    wait_for_screen 'Not found: SMALL'
    type_line /small9
    on_screen cursor_is_on small9
    type_line '/(\w+_?)+alloc$'
    wait_for_screen 'Not found'
    type_line '/[broken'
    wait_for_screen 'Not found: \[broken'
    press '?'
    wait_for_screen 'The flame graph'
    press q
    on_screen foot_is 'rpt --symbols p.profile'
    press q
    expect_exit 0
}

test_a_diff_has_the_verdicts_of_the_report() {
    known_profile old.profile
    known_profile new.profile 1000
    terminal_size=(120 40)
    open_terminal rpt --browse --diff old.profile new.profile
    expect_screen rows_begin 'rpt --symbols --diff old.profile new.profile'
    expect_match shown '^500ms 1.00s \+100% .* grew server parse$'
    press 2
    expect_screen rows_are_among 'rpt --tree --diff old.profile new.profile'
    press 6 j Enter
    expect_screen rows_begin 'rpt --symbols --diff old.profile --comm worker new.profile'
    press u 5 j j j
    wait_for_screen '^1,070 samples, 66.42%, \+87.7%, grew +parse'
    press a
    wait_for_screen '^rpt --annotate parse .*new.profile'
    press 8 G
    type_line '/old.profile'
    wait_for_screen 'The base'
    press q
    expect_exit 0
}

test_waits_end_where_each_text_view_ends_them() {
    need tmux
    "$build_dir/tests/make-profile" p.profile <<'END'
recording alpha ./server 1000000000 1000 0
thread 100 server 100 server
stack 0 server main 1
stack 1 server flush 2
stack 2 libc.so.6 usleep 0
stack 3 [kernel] schedule 0
sample 1 1000000 0 1 1
sample 2000000 300000000 1 1 4
END
    terminal_size=(120 40)
    open_terminal rpt --browse --waits p.profile
    expect_screen rows_begin 'rpt --waits p.profile'
    press a
    wait_for_screen '^rpt --annotate flush .*--event off-cpu p.profile'
    press 1
    expect_screen rows_begin 'rpt --symbols --event off-cpu p.profile'
    expect_match shown 'flush$'
    press 3
    expect_screen rows_are_among 'rpt --tree --invert --event off-cpu p.profile'
    expect_match shown 'usleep$'
    press 7 7
    expect_screen rows_begin 'rpt --wakers p.profile'
    press q
    expect_exit 0
}

test_a_row_leads_to_its_source_and_instructions() {
    need tmux
    need_sampling
    grep -q 'define HAVE_CAPSTONE' "$build_dir/config.h" || skip "this build has no capstone"
    build split split.c
    rec -q ./split 300
    conv -q
    terminal_size=(160 40)
    # From a pipe, which can be read only once.
    open_terminal sh -c 'cat data.zst | rpt --browse -'
    wait_for_screen sixty
    press 6 Enter
    type_line /sixty
    press a
    wait_for_screen '^rpt --annotate sixty --assembly --tid [0-9]+ -$'
    local hottest
    # shellcheck disable=SC2016 # for jq
    hottest=$(report '[.rows[] | select(.kind == "instruction")] | (map(.samples) | max) as $most |
        map(select(.samples == $most) | "\(.samples) +[0-9.]+ +\(.total_samples) +\(.address[2:])") |
        join("|")' --annotate sixty --assembly)
    on_screen cursor_is_on "$hottest"
    wait_for_screen '│.*for \(unsigned i = 0'
    wait_for_screen '┌─*→'
    press s
    on_screen cursor_is_on 'for \(unsigned i = 0'
    press q
    expect_exit 0
}

test_a_folder_of_tapes_and_a_store_are_browsed_like_a_file() {
    need tmux
    need_sampling
    need_clickhouse
    build split split.c
    mkdir tapes
    export XDG_CACHE_HOME=$PWD/cache
    rec -q --rotate 200ms --session-dir tapes ./split 500
    start_one_clickhouse ''
    conv -q --store "$store" tapes
    terminal_size=(140 40)
    open_terminal rpt --browse tapes
    wait_for_screen sixty
    press F
    expect_screen rows_begin "rpt --symbols --focus '^sixty\$' tapes"
    press u 9
    expect_screen rows_begin 'rpt --timeline tapes'
    press q
    expect_exit 0
    open_terminal rpt --browse --store "$store"
    expect_screen rows_begin "rpt --symbols --store $store"
    press x 2
    expect_screen rows_are_among "rpt --tree --store $store --ignore '^sixty\$'"
    expect_match shown 'thirty$'
    press q
    expect_exit 0
}

has_rows() {
    rows_begin printed && [ "$(wc -l <shown)" = "$1" ]
}

test_it_fits_any_size_and_follows_a_resize() {
    known_profile p.profile
    open_terminal rpt --browse p.profile
    wait_for_screen '8 Health'
    expect_screen rows_begin 'rpt --symbols p.profile'
    expect_equal "the rows in 24 lines" "$(wc -l <shown)" 19
    in_tmux resize-window -x 100 -y 50
    on_screen has_rows 45
    local size
    for size in 1x1 7x3 20x8; do
        in_tmux resize-window -x "${size%x*}" -y "${size#*x}"
        press 2 G 3 c a i q 5 G Enter 6 7 8 G '?' G q 1
        sleep 0.2
    done
    in_tmux resize-window -x 80 -y 24
    press g
    expect_screen rows_begin 'rpt --symbols p.profile'
    press q
    expect_exit 0
}

test_any_run_of_keys_is_survived() {
    known_profile old.profile
    known_profile new.profile 900
    local keys=(1 2 3 4 5 6 7 8 9 j j k G g Space b Enter Enter Left Right Up Down Tab BTab u BSpace
        a c s t d F x K I T E C e H n N i '?' C-l C-d)
    local options pressed
    RANDOM=16
    for options in '' '--diff old.profile' '--event off-cpu --top 2' '--pid 9' '-t 40 -g'; do
        # shellcheck disable=SC2086 # several words
        open_terminal rpt --browse $options new.profile
        wait_for_screen '1 Functions'
        type_line /e
        pressed=()
        while [ ${#pressed[@]} -lt 400 ]; do
            pressed+=("${keys[RANDOM % ${#keys[@]}]}")
        done
        # The first closes what may lie over the screen.
        press "${pressed[@]}" 1 q
        expect_exit 0
    done
}

hostile_profile() {
    need tmux
    "$build_dir/tests/make-profile" p.profile <<'END'
recording alpha ./server 1000000000 1000 0
thread 100 %1b]2;title%07 100 %1b[2Jthread
stack 0 %1b[31mlib %1b]2;title%07%1b[2Jevil%0a%ff%c2%9b 1
stack 1 server gr%c3%b6%c3%9fe_%e6%97%a5 2
stack 1 server it's$(touch%20ran) 2
sample 1 1000000 0 1 1
sample 2 1000000 0 1 1
sample 3 1000000 0 1 1
sample 4 1000000 0 1 2
sample 5 1000000 0 1 2
sample 6 1000000 0 1 3
END
}

test_names_with_escape_codes_stay_text() {
    hostile_profile
    terminal_size=(160 30)
    open_terminal rpt --browse p.profile
    wait_for_screen 'größe_日'
    local step title
    title=$(in_tmux display -p '#{pane_title}')
    for step in c:callgraph 2:tree 3:tree.*invert 5:export 1:symbols a:annotate; do
        press "${step%:*}"
        wait_for_screen "^rpt --${step#*:}"
        wait_for_screen '\\x1b\]2;title\\x07\\x1b\[2Jevil\\n\\xff'
        wait_for_screen '^1 Functions'
    done
    press 6
    wait_for_screen '\\x1b\[2Jthread'
    press i
    wait_for_screen '^process +\\x1b\]2;title'
    expect_equal "the title" "$(in_tmux display -p '#{pane_title}')" "$title"
}

test_the_command_for_any_name_selects_it() {
    hostile_profile
    terminal_size=(160 30)
    local down samples=(6 2 1)
    for down in 0 1 2; do
        open_terminal env LC_ALL=C rpt --browse p.profile
        wait_for_screen evil
        [ "$down" = 0 ] || press -N "$down" j
        press F
        wait_for_screen "^Filter:"
        wait_for_screen '^rpt --symbols --focus .* p.profile$'
        wait_for_screen "^Event: +cpu-clock, ${samples[down]} sample"
        expect_equal "what $(foot) selects" \
            "$(eval "$(foot) --format json" | jq .info.selected_samples)" "${samples[down]}"
    done
    [ ! -e ran ] || fail "a name was run as a command"
}

test_an_ascii_terminal_without_colour_gets_neither() {
    hostile_profile
    open_terminal env LC_ALL=C NO_COLOR=1 rpt --browse p.profile
    wait_for_screen 'gr\?\?e_\?\?'
    local step
    for step in '2:--tree' '5:--export' '8:--info'; do
        press "${step%:*}"
        wait_for_screen "^rpt ${step#*:}"
        in_tmux capture-pane -p -e >codes
        ! LC_ALL=C grep -q -P '[\x80-\xff]|\[(\d+;)*[34][0-8][;m]' codes || fail "$(cat codes)"
    done
    press 5
    wait_for_screen '^\|all 100.0%\.\.\.'
    open_terminal rpt --browse --export svg p.profile
    wait_for_screen 'all 100.0%'
    in_tmux capture-pane -p -e >codes
    expect_match codes '\[48;5;'
}

test_any_signal_gives_the_terminal_back() {
    known_profile p.profile
    local signal
    for signal in INT TERM HUP QUIT USR1 ALRM XCPU RTMIN $(sanitized || echo SEGV ABRT); do
        open_terminal rpt --browse p.profile
        wait_for_screen parse
        ! terminal_is_plain || fail "the browser has not taken the terminal"
        kill "-$signal" "$(terminal_pid)"
        expect_exit $((128 + $(kill -l "$signal")))
        close_terminal
    done
}

test_it_can_be_suspended_and_ends_with_its_terminal() {
    known_profile p.profile
    open_terminal env ASAN_OPTIONS=detect_leaks=0 HISTFILE=/dev/null bash --norc -i
    # shellcheck disable=SC2016 # for that shell
    type_line 'sh -c '\''trap "" HUP; echo $$ >rpt-pid; exec rpt --browse p.profile'\'
    wait_for_screen '1 Functions'
    at_exit pkill -KILL -F rpt-pid -x rpt
    press C-z
    wait_for_screen Stopped
    on_screen terminal_is_plain
    type_line fg
    wait_for_screen '1 Functions'
    press 6
    wait_for_screen worker
    in_tmux kill-server
    wait_until has_ended "$(cat rpt-pid)"
}

test_without_a_fit_terminal_it_says_so() {
    known_profile p.profile
    expect_status 1 rpt --browse p.profile
    expect_match err 'browse needs a terminal'
    expect_status 1 rpt --live touch ran
    expect_match err 'live needs a terminal'
    [ ! -e ran ] || fail "the command was started"
    expect_status 2 rpt --browse --html p.profile
    expect_status 2 rpt --browse -o file p.profile
    open_terminal env TERM=dumb rpt --browse p.profile
    expect_exit 1
    wait_for_screen 'cannot draw'
    open_terminal env TERM=no-such rpt --browse p.profile
    expect_exit 1
    wait_for_screen "TERM is 'no-such'"
    open_terminal rpt --browse missing.profile
    expect_exit 1
    wait_for_screen missing.profile
}

test_a_long_report_goes_whole_through_the_pager() {
    known_profile p.profile
    # shellcheck disable=SC2016 # for the pager's shell
    open_terminal env PAGER='echo "$LESS" >paged; cat >>paged' NO_COLOR=1 rpt --symbols p.profile
    expect_exit 0
    expect_equal "the options for less" "$(head -n 1 paged)" FRX
    diff <(plain_rows <paged) <(rpt --symbols -n p.profile | plain_rows)
    rm paged
    local words
    for words in 'rpt --threads' 'rpt --symbols --no-pager' 'RINGTAPE_PAGER= rpt --symbols' \
        'RINGTAPE_PAGER=no-such-pager rpt --symbols' 'rpt --symbols --format csv'; do
        # shellcheck disable=SC2086 # several words
        open_terminal env PAGER='cat >paged' $words p.profile
        expect_exit 0
        wait_for_screen 'worker|small'
        [ ! -e paged ] || fail "'$words' used the pager"
    done
}

test_less_keeps_the_terminal_until_it_is_left() {
    need less
    known_profile p.profile
    open_terminal rpt --symbols p.profile
    wait_for_screen '^:'
    wait_for_screen '500 +45.00'
    press C-c
    sleep 0.2
    press G
    wait_for_screen 'needle'
    [ ! -e status ] || fail "rpt ended before the pager"
    press q
    expect_exit 0
}

run_tests "$@"
