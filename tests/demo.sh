#!/usr/bin/env bash
# ./dev demo: profiles a Redis server under load, and keeps the results in .build/demo.
# shellcheck source=bench/lib.bash
. "$(dirname "$0")/bench/lib.bash"
# shellcheck source=scenarios/servers.bash
. "$(dirname "$0")/scenarios/servers.bash"

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

enter_scratch_folder
echo "Starting Redis on loopback, with clients that keep reconnecting."
start_redis
load_redis 30
step rec --pid "$server" --duration 3s -o data.zst
step conv data.zst
step rpt --symbols --top 10
step rpt --tree --hide-kernel --threshold 3
step rpt --html -o profile.html
mkdir -p "$source_dir/.build/demo"
cp data.zst data.profile profile.html "$source_dir/.build/demo"
printf '\nThe tape, the profile and a flame graph (profile.html) are in .build/demo.\n'
