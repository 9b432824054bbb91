# Driving a program in a real terminal: a tmux server of the test's own, with one pane.
# shellcheck disable=SC2154 # the other variables are from lib.bash

terminal_size=(80 24)
terminals_opened=0

in_tmux() {
    tmux -u -f /dev/null -S "$PWD/tmux-$terminals_opened" "$@"
}

# open_terminal COMMAND...: when that ends, its status is in the file "status", and the terminal's
# modes before and after it are in "modes-before" and "modes-after".
open_terminal() {
    terminals_opened=$((terminals_opened + 1))
    rm -f status pid
    # shellcheck disable=SC2016 # for the inner shells
    env -u TMUX -u COLUMNS -u LINES -u NO_COLOR -u PAGER -u RINGTAPE_PAGER -u LESS \
        tmux -u -f /dev/null -S "$PWD/tmux-$terminals_opened" start-server \; \
        set -g status off \; set -g default-terminal screen-256color \; \
        new-session -d -x "${terminal_size[0]}" -y "${terminal_size[1]}" bash -c '
            ulimit -c 0
            trap : INT QUIT
            stty -g >modes-before
            bash -c "echo \$\$ >pid; exec \"\$@\"" - "$@"
            echo $? >status.part
            stty -g >modes-after
            mv status.part status
            exec sleep 600' - "$@"
    at_exit close_terminal_at "$PWD/tmux-$terminals_opened"
    wait_until test -s pid
}

# What runs there is killed first: a hangup in the midst of a sanitizer's search for leaks hangs that.
close_terminal_at() {
    local shell
    shell=$(tmux -S "$1" display -p '#{pane_pid}' 2>/dev/null) || return 0
    pkill -KILL -P "$shell" || true
    tmux -S "$1" kill-server 2>/dev/null || true
}

close_terminal() {
    close_terminal_at "$PWD/tmux-$terminals_opened"
}

terminal_pid() {
    cat pid
}

# press KEY...: by tmux's names, such as Enter or C-c.
press() {
    in_tmux send-keys "$@"
}

type_line() {
    in_tmux send-keys -l -- "$1"
    press Enter
}

# Also leaves the screen in the file "screen". It may be half drawn, from the top down.
screen_has() {
    in_tmux capture-pane -p >screen
    grep -a -q -E -e "$1" screen
}

screen_lacks() {
    ! screen_has "$1"
}

# on_screen COMMAND...: waits until it succeeds, and else shows the screen.
on_screen() {
    local deadline=$((SECONDS + 30 * slowness))
    until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || fail "timed out waiting for '$*' on:"$'\n'"$(cat screen)"
        sleep 0.02
    done
}

wait_for_screen() {
    on_screen screen_has "$1"
}

# expect_exit STATUS: the program ends so, and leaves the terminal as it found it.
expect_exit() {
    wait_until test -e status
    screen_has . || true
    [ "$(cat status)" = "$1" ] || fail "the status is $(cat status), not $1: $(cat screen)"
    expect_equal "the terminal's modes" "$(cat modes-after)" "$(cat modes-before)"
    on_screen terminal_is_plain
}

terminal_is_plain() {
    [ "$(in_tmux display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" = '0 1 0' ]
}

# The command at the foot of the browser, which must fit on one line.
foot() {
    tail -n 2 screen | head -n 1
}

foot_is() {
    screen_has . && [ "$(foot)" = "$1" ]
}

# Rows of figures, with single spaces, and without a tree's signs and branches.
plain_rows() {
    sed -E 's/^[-+] //; s/(│|├|└|…) //g; s/ +/ /g; s/^ //' | grep -a -E '^[0-9]' || true
}

screen_rows() {
    tail -n +2 screen | head -n -2 | grep -a -v -E '^[0-9]+ warnings? |…$' | plain_rows
}

# rows_are_among FILE: the screen has rows, and rpt printed each of them.
rows_are_among() {
    screen_has . && screen_rows >shown && [ -s shown ] && ! grep -a -v -x -F -f "$1" shown >strangers
}

# rows_begin FILE: the same, and they are its first rows, in its order.
rows_begin() {
    rows_are_among "$1" && head -n "$(wc -l <shown)" "$1" | cmp -s - shown
}

# expect_screen CHECK COMMAND: the foot has that command, and the screen has what it prints.
expect_screen() {
    eval "$2 -q -n" 2>/dev/null | plain_rows >printed
    on_screen foot_is "$2"
    on_screen "$1" printed
}

cursor_is_on() {
    in_tmux capture-pane -p -e | tail -n +2 | head -n -1 | grep -a -E $'\033\\[([0-9]+;)*7m' >screen || true
    grep -a -q -E -e "$1" screen
}

has_ended() {
    [[ $(ps -o state= -p "$1") =~ ^Z?$ ]]
}
