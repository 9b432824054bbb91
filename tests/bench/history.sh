#!/bin/bash
# Ten minutes out of a folder with a week of hourly tapes. Each is a copy of one real recording of
# Redis and Python, with the samples that the service takes in an hour on two busy cores. They lie
# in a few seconds of that hour, so the whole tape is converted.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"
# shellcheck source=history.bash
. "$(dirname "$0")/history.bash"

begin_benchmark "a folder as a database"
need_sampling
make -s -C "$build_dir" tests/copy-tape tests/make-fleet >/dev/null
export TZ=UTC XDG_CACHE_HOME=$PWD/cache
monday=1714348800

# ask NAME FOLDER: from Thursday, 03:00.
ask() {
    for _ in $(seq "$rounds"); do
        rm -rf cache
        measure "$1-first" rpt --symbols --time '2024-05-02 03:00,03:10' "$2"
        measure "$1-again" rpt --symbols --time '2024-05-02 03:00,03:10' "$2"
    done
    echo "  $(du -sh "$2" | cut -f 1) in all, and $(sed -n 's/^Event: *//p' out) in the window"
    show "  the first time: seconds" "$1-first.wall"
    show "  the second time: seconds" "$1-again.wall"
}

record_real_hour
mkdir real
for ((hour = 0; hour < 168; hour++)); do
    "$build_dir/tests/copy-tape" real.zst web1 $((monday + hour * 3600 + 60)) \
        >"real/data-web1-$(date -u -d "@$((monday + hour * 3600))" +%Y%m%dT%H%M%SZ).zst"
done
echo "Real recordings"
ask real real
measure all conv -o week.profile real/*.zst
compare "  the first time: seconds" real-first.wall "conv of the whole week" all.wall
rm -r real

mkdir made
"$build_dir/tests/make-fleet" made --files 168 --length 1h --samples "$hour_samples" --stacks 5000 --hz 19 \
    --start "$monday"
echo "Made recordings, with samples all through each hour"
ask made made
