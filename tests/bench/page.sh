#!/bin/bash
# A page of a million samples in 200,000 stacks: how soon it opens, and whether using it stutters.
. "$(dirname "$0")/lib.bash"

need node chromium
[ -d "$source_dir/tests/page/node_modules" ] || skip "it needs: npm ci --prefix tests/page"
begin_benchmark "A page of a million samples"

make -s -C "$build_dir" tests/make-profile
awk -v samples=1000000 -f "$source_dir/tests/page/large.awk" | "$build_dir/tests/make-profile" data.profile
for _ in $(seq "$rounds"); do
    measure html rpt --html -o page.html
done
node "$source_dir/tests/page/timing.js" page.html "$rounds" | while read -r name ms; do
    note "$name" "$ms"
done

show "rpt --html, CPU seconds" html.cpu
show "rpt --html, MiB of memory" html.mib
printf '%-46s %s\n' "The page, MB" "$(calculate "$(stat -c %s page.html) / 1e6")"
show "Opening it in Chromium, ms (goal: 2,000)" open
for name in zoom unzoom search drag invert functions; do
    show "The slowest frame of '$name', ms" "$name"
done
