# Fills a template with the options of a tool's --help, so that manual pages and completions cannot
# fall out of step with it:
#
#     awk -v format=man|bash|zsh -f from-help.awk HELP TEMPLATE
#
# A line @OPTIONS@ stands for the options, and in a manual page @EXAMPLES@ for the examples.

function replace(text, old, new,    at, done) {
    for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

function add_option(line,    gap, spelling) {
    count++
    heading[count] = pending_heading
    pending_heading = ""
    sub(/^ +/, "", line)
    gap = index(line "  ", "  ")
    spelling = substr(line, 1, gap - 1)
    help[count] = substr(line, gap)
    if (match(spelling, /^-[^-],? ?/)) {
        letter[count] = substr(spelling, 1, 2)
        spelling = substr(spelling, RLENGTH + 1)
    }
    if (match(spelling, /^--[^ ]+ ?/)) {
        name[count] = substr(spelling, 1, RLENGTH)
        sub(/ $/, "", name[count])
        spelling = substr(spelling, RLENGTH + 1)
    }
    value[count] = spelling
}

function help_of(i,    text) {
    text = help[i]
    gsub(/ +/, " ", text)
    sub(/^ /, "", text)
    return text
}

# What to offer for the option's value: files, folders, pids, events, words, or nothing.
function value_kind(i) {
    if (words_of(i) != "")
        return "words"
    if (name[i] == "--events")
        return "events"
    if (name[i] == "--pid" && value[i] ~ /^N/)
        return "pids"
    if (value[i] ~ /^(FILE|BASE|PROFILE)/)
        return "files"
    return value[i] ~ /^(DIR|PATH)/ ? "folders" : "nothing"
}

# The choices, from a value such as "a|b|c" or a help text such as "a, b or c".
function words_of(i,    words) {
    if (value[i] ~ /\|/)
        return replace(value[i], "|", " ")
    words = help_of(i)
    if (words !~ /^[a-z]+(, [a-z]+)* or [a-z]+$/)
        return ""
    return replace(replace(words, ",", ""), " or ", " ")
}

function roff(text) {
    return "\\&" replace(replace(replace(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
}

function print_man(    i, spelling) {
    for (i = 1; i <= count; i++) {
        if (heading[i] != "")
            print ".SS " roff(heading[i])
        spelling = letter[i] (letter[i] != "" && name[i] != "" ? ", " : "") name[i]
        print ".TP\n\\fB" roff(spelling) "\\fR" (value[i] == "" ? "" : " \\fI" roff(value[i]) "\\fR")
        print roff(help_of(i))
    }
}

function print_bash(    i) {
    for (i = 1; i <= count; i++) {
        if (name[i] != "")
            print "    names+=(" name[i] ")"
        if (value[i] == "" || value[i] ~ /^\[/)
            continue
        if (name[i] != "")
            print "    values[" name[i] "]='" bash_value(i) "'"
        if (letter[i] != "")
            print "    values[" letter[i] "]='" bash_value(i) "'"
    }
}

function bash_value(i) {
    return value_kind(i) == "words" ? "words " words_of(i) : value_kind(i)
}

function zsh_action(i,    kind) {
    kind = value_kind(i)
    if (kind == "words")
        return "(" words_of(i) ")"
    if (kind == "files" || kind == "folders")
        return kind == "files" ? "_files" : "_files -/"
    return kind == "pids" ? "_pids" : kind == "events" ? "->events" : " "
}

function print_zsh_spelling(i, spelling, joint,    text) {
    text = replace(replace(replace(help_of(i), "\\", "\\\\"), "[", "\\["), "]", "\\]")
    text = "*" spelling (value[i] == "" ? "" : joint) "[" replace(text, ":", "\\:") "]"
    if (value[i] != "")
        text = text (value[i] ~ /^\[/ ? "::" : ":") replace(value[i], ":", "\\:") ":" zsh_action(i)
    print "    '" replace(text, "'", "'\\''") "'"
}

function print_zsh(    i) {
    for (i = 1; i <= count; i++) {
        if (letter[i] != "")
            print_zsh_spelling(i, letter[i], "+")
        if (name[i] != "")
            print_zsh_spelling(i, name[i], "=")
    }
}

FILENAME == ARGV[2] {
    if ($0 == "@EXAMPLES@")
        printf "%s", examples
    else if ($0 != "@OPTIONS@")
        print
    else if (format == "man")
        print_man()
    else if (format == "bash")
        print_bash()
    else
        print_zsh()
    next
}

/^Examples:/ { in_examples = 1; next }
in_examples { sub(/^  /, ""); examples = examples roff($0) "\n"; next }
/^(  -[^- ]|      --[^ ])/ { add_option($0); in_option = 1; next }
in_option && /^ / { help[count] = help[count] $0; next }
{ in_option = 0; pending_heading = $0; sub(/:$/, "", pending_heading) }
