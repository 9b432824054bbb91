# awk -f java_paths.awk paths.calls FOLDED: judges the stacks of Paths.java's main thread. Prints
# "SAMPLES EXACT_PERCENT WRONG", and each stack that is not exact to standard error.
#
# A stack is wrong if it shows a call that the program never makes, or is whole and lacks main. It
# is exact if it is whole, not wrong, and each frame has a name.

FNR == NR {
    for (i = 2; !/^#/ && i <= NF; i++)
        calls[$1 " " $i]
    next
}

function is_wrong(depth, frames, is_cut,    i, name, caller, between) {
    for (i = 1; i <= depth; i++) {
        name = frames[i]
        if (name == "Interpreter" || name ~ /^\[/) {
            # Anything may lie behind a frame without a name.
            caller = ""
            is_cut = 1
        } else if (name ~ /Lambda/ || !sub(/^Paths[.$]/, "", name)) {
            between = "..."
        } else {
            if (caller ? !((caller " " between name) in calls) : !is_cut && name != "main")
                return 1
            caller = name
            between = ""
        }
    }
    return 0
}

{
    count = $NF
    sub(/ [0-9]+$/, "")
    depth = split($0, frames, ";")
    if (is_wrong(depth, frames))
        verdict = "wrong"
    else if (/\[truncated\]/)
        verdict = "cut"
    else if (/;Interpreter(;|$)|generated code\]/ || !/;Paths\.main(;|$)/)
        verdict = "unnamed"
    else
        verdict = "exact"
    all += count
    counts[verdict] += count
    if (verdict != "exact")
        print verdict, count, $0 >"/dev/stderr"
}

END { printf "%d %.2f %d\n", all, all ? 100 * counts["exact"] / all : 0, counts["wrong"] }
