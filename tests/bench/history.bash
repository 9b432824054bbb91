# For the benchmarks of folders and stores.
# shellcheck disable=SC2154,SC2034 # the other variables are from lib.bash, or for it

# shellcheck source=../scenarios/servers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../scenarios/servers.bash"

# What the service takes in an hour on two busy cores.
hour_samples=$((19 * 3600 * 2))

samples_on_tape() {
    conv --dump "$1" 2>/dev/null | awk -F 'samples=' '/^chunk samples/ { n += $2 } END { print n + 0 }'
}

# Writes real.zst: as many samples of Redis and Python, taken in a few seconds.
record_real_hour() (
    started_groups=()
    cleanups=()
    trap end_test EXIT
    start_redis
    load_redis 600
    start python3 -c 'import json
while True: json.loads(json.dumps([{"key": str(i)} for i in range(1000)]))'
    start_rec rec --pid "$server,$started" -F 9999 -o real.zst
    until [ "$(samples_on_tape real.zst)" -ge "$hour_samples" ]; do
        sleep 0.5
    done
    stop_rec
)
