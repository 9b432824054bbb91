#!/usr/bin/env bash
# Fails if folders include each other in a circle, or against the order of the layers below.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

# In each line, a folder and those below it may include only what stands to its left.
layers=(
    "format/support format"
    "format record" "format convert" "format report"
    "report/source report/select report/aggregate report/view report/writer report/terminal report/command"
)
tools=(record convert report)
core=(record/attach record/mask record/output record/pump record/snapshot)

# Prints "FOLDER INCLUDED_FOLDER" for each pair.
includes() {
    grep -r -o -E --include='*.[ch]' '^#include "[a-z]+/[^"]+"' format "${tools[@]}" |
        sed -E 's/:#include "/ /; s/"$//; s|/[^/ ]* | |; s|/[^/]*$||' |
        awk '$1 != $2' | sort -u
}

# forbid FROM TO: no folder at or below FROM includes one at or below TO, unless that is within FROM.
forbid() {
    awk -v from="$1/" -v to="$2/" '
        index($1 "/", from) == 1 && index($2 "/", to) == 1 && index($2 "/", from) != 1 {
            print $1 " must not include " $2 }' <<<"$pairs"
}

problems() {
    local line folders i j folder other
    tsort <<<"$pairs" 2>&1 >/dev/null || true
    for line in "${layers[@]}"; do
        read -r -a folders <<<"$line"
        for ((i = 0; i < ${#folders[@]}; i++)); do
            for ((j = i + 1; j < ${#folders[@]}; j++)); do
                forbid "${folders[i]}" "${folders[j]}"
            done
        done
    done
    for folder in "${tools[@]}"; do
        for other in "${tools[@]}"; do
            forbid "$folder" "$other"
        done
    done
    for folder in "${core[@]}"; do
        for other in record/bundle record/bundler record/runtime format/elf; do
            forbid "$folder" "$other"
        done
    done
}

pairs=$(includes)
found=$(problems)
[ -z "$found" ] || { echo "$found" >&2 && exit 1; }
