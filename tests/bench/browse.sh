#!/bin/bash
# How long rpt --browse takes to open 10 million samples, and to answer each kind of key.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "rpt --browse, in milliseconds until the screen is complete"
build fleet ../bench/fleet.c -include "$build_dir/config.h" "$build_dir/libformat.a" -lzstd -lz -lm
build keys ../bench/keys.c

# Each is a kind of key, and a key.
steps=(move:j move:f move:G move:g search:/ search:handle_123 search:Enter search:n
    screen:c move:j screen:Enter screen:a back:u back:u back:u
    screen:2 move:j move:g tree:Enter tree:E screen:3 tree:Enter screen:5 move:G tree:Enter
    screen:8 screen:6 narrow:Enter back:u back:1 narrow:F back:u narrow:K)

for stacks in 100000 1000000; do
    ./fleet 1 10000000 "$stacks"
    echo "10 million samples of $stacks distinct stacks; of each kind, the slowest key"
    for _ in $(seq "$rounds"); do
        ./keys "${steps[*]#*:}" rpt --browse host-1.profile >answers
        [ -z "${RINGTAPE_VERBOSE:-}" ] || cat answers
        while read -r kind ms; do
            note "$kind-$stacks" "$ms"
        done < <(printf '%s\n' start "${steps[@]%%:*}" | paste - answers | awk '
            $4 > slowest[$1] { slowest[$1] = $4 }
            $1 != "start" && $3 > slowest["sign"] { slowest["sign"] = $3 }
            END { for (kind in slowest) print kind, slowest[kind] }')
    done
    show "  Opening" "start-$stacks"
    show "  Moving" "move-$stacks"
    show "  Searching" "search-$stacks"
    show "  Opening rows, and zooming" "tree-$stacks"
    show "  Another screen, for the first time" "screen-$stacks"
    show "  Going back" "back-$stacks"
    show "  Narrowing, which reads the samples again" "narrow-$stacks"
    show "  Any key, until the screen first changes" "sign-$stacks"
done
