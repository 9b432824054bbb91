#!/usr/bin/env bash
# Makes the pictures of doc/terminal.md again, from real runs in tmux.
# shellcheck source=bench/lib.bash
. "$(dirname "$0")/bench/lib.bash"
# shellcheck source=scenarios/servers.bash
. "$(dirname "$0")/scenarios/servers.bash"
# shellcheck source=scenarios/terminal.bash
. "$(dirname "$0")/scenarios/terminal.bash"

# Turns tmux's cells, with their colours, into a page.
to_page() {
    python3 -c '
import html, re, sys

def colour(number):
    if number < 16:
        return "#1c1e22 #f0716a #8bd17c #e8c468 #6fa8f0 #c792ea #6fd0d8 #d8dce2".split()[number % 8]
    if number >= 232:
        return "rgb(%d,%d,%d)" % ((8 + 10 * (number - 232),) * 3)
    return "rgb(%d,%d,%d)" % tuple((0, 95, 135, 175, 215, 255)[(number - 16) // step % 6] for step in (36, 6, 1))

print("<meta charset=utf-8><style>body { margin: 10px; background: #1c1e22; white-space: pre;"
      "font: 15px/18px DejaVu Sans Mono } i { display: inline-block; width: 9px; font-style: normal }</style>")
front, back, modes = 7, 0, set()
for codes, character in re.findall(r"\x1b\[([0-9;]*)m|(.)", sys.stdin.read(), re.S):
    numbers = [] if character else [int(number or 0) for number in codes.split(";")]
    while numbers:
        code = numbers.pop(0)
        if code in (38, 48):
            front, back = (numbers[1], back) if code == 38 else (front, numbers[1])
            numbers = numbers[2:]
        elif code >= 40:
            back = code % 10 if code < 48 else 0
        elif code >= 30:
            front = code % 10 if code < 38 else 7
        else:
            front, back, modes = (front, back, modes | {code}) if code else (7, 0, set())
    if character == "\n":
        print()
    elif character:
        print("<i style=\"color: %s; background: %s; font-weight: %d; opacity: %s\">%s</i>" % (
            *map(colour, (back, front) if 7 in modes else (front, back)), 700 if 1 in modes else 400,
            0.65 if 2 in modes else 1, html.escape(character)), end="")
'
}

take_picture() {
    sleep 0.3
    in_tmux capture-pane -p -e -N | to_page >"$1.html"
    chromium --headless --no-sandbox --hide-scrollbars --user-data-dir="$PWD/chromium" \
        --screenshot="$source_dir/doc/$1.png" \
        --window-size=$((terminal_size[0] * 9 + 20)),$((terminal_size[1] * 18 + 20)) "$1.html" 2>/dev/null
}

enter_scratch_folder
need tmux chromium python3
terminal_size=(110 30)

start_redis
start timeout 30 redis-benchmark -h 127.0.0.1 -p "$port" -q -l -c 8 -P 50 -r 100000 -n 100000 \
    -t set,get,lpush,lpop,sadd,zadd >load.log 2>&1
open_terminal rpt --live --pid "$server"
wait_for_screen 'Live, last 10 s'
take_picture live
press w
wait_for_screen Saved
press q
expect_exit 0
kill -- "-$started"

mv live-*.zst redis.zst
open_terminal rpt --browse --export svg redis.zst
wait_for_screen 'all 100'
press -N 10 j
take_picture browse

cat >primes.c <<'END'
#include <stdio.h>

__attribute__((noinline)) static int count_primes(int limit)
{
    int count = 0;

    for (int n = 2; n < limit; n++) {
        int divisor = 2;

        while (divisor * divisor <= n && n % divisor != 0)
            divisor++;
        count += divisor * divisor > n;
    }
    return count;
}

int main(int argc, char **argv)
{
    printf("%d\n", count_primes(argc * 8000000));
}
END
cc -O2 -g -fdebug-prefix-map="$PWD"=. -o primes primes.c
rec -q ./primes >/dev/null
open_terminal rpt --browse data.zst
wait_for_screen count_primes
press a
wait_for_screen 'annotate count_primes'
take_picture source
