#!/bin/bash
# Manual pages and completions say what --help says.
. "$(dirname "$0")/lib.bash"

tools=(rec conv rpt)

long_options() {
    "$1" --help | sed -n -E 's/^ {2}(-., | {4})(--[a-z-]+).*/\2/p' | sort
}

test_manual_pages_have_every_option_and_no_faults() {
    need man
    for tool in "${tools[@]}"; do
        MANWIDTH=500 man --warnings -l "$build_dir/$tool.1" >page 2>warnings
        expect_no_match warnings .
        expect_no_match page '@[A-Za-z_]+@'
        sed -n -E '/^OPTIONS/,/^[A-Z]/s/^ {7}(-., )?(--[a-z-]+).*/\2/p' page | sort >in-page
        long_options "$tool" >in-help
        expect_between "$tool's options" "$(wc -l <in-help)" 10 200
        diff in-help in-page
        # Every sentence of help is there too, whatever its line breaks.
        "$tool" --help | sed -n -E 's/^ {30}([^ ])/\1/p; s/^ +-.* {2}//p' >sentences
        tr -s ' \n' ' ' <page >one-line
        while IFS= read -r words; do
            grep -q -F -e "$words" one-line || fail "'$words' is not in $tool.1"
        done <sentences
    done
}

# bash_offers WORD...: what bash offers for the last word.
bash_offers() (
    # shellcheck source=/dev/null
    . "$build_dir/$1.bash"
    COMP_WORDS=("$@")
    COMP_CWORD=$(($# - 1))
    "_ringtape_$1" "$1"
    printf '%s\n' "${COMPREPLY[@]}" | sort
)

test_bash_completes_options_and_their_values() {
    for tool in "${tools[@]}"; do
        diff <(long_options "$tool") <(bash_offers "$tool" --)
    done
    mkdir folder
    touch file
    expect_equal "a choice" "$(bash_offers rec --call-graph d)" dwarf
    expect_equal "a choice after =" "$(bash_offers rpt --format = j)" json
    expect_equal "an event" "$(bash_offers rec -e cpu-clock,page-f)" cpu-clock,page-faults
    expect_equal "a folder" "$(bash_offers conv --session-dir f)" folder
    expect_equal "an input" "$(bash_offers conv fil)" file
    expect_equal "a command" "$(bash_offers rec -F 99 mkfif | uniq)" mkfifo
    expect_equal "the command's own option" "$(bash_offers rec ls --out)" ""
}

# zsh_completes LINE: the line as an interactive zsh has it after a tab.
zsh_completes() {
    # shellcheck disable=SC2016 # for zsh to expand
    timeout 60 zsh -f -c '
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell "fpath=(\$PWD \$fpath); autoload compinit; compinit -u -D
            show() { print -r -- \$BUFFER >line; print FINI\"\"SHED; }; zle -N show; bindkey ^X show"
        zpty -w -n shell "$1"$'\''\t\C-x'\''
        zpty -r shell output "*FINISHED*"' zsh "$1"
    sed 's/ *$//' line
}

test_zsh_completes_options_and_their_values() {
    need zsh
    for tool in "${tools[@]}"; do
        cp "$build_dir/$tool.zsh" "_$tool"
        diff <(long_options "$tool") <(sed -n -E "s/^ *'\*(--[a-z-]+).*/\1/p" "_$tool" | sort)
    done
    touch recording.zst
    expect_equal "an option" "$(zsh_completes 'rec --system-w')" "rec --system-wide"
    expect_equal "an event" "$(zsh_completes 'rec -e cs,page-f')" "rec -e cs,page-faults,"
    expect_equal "a choice" "$(zsh_completes 'rpt --format=j')" "rpt --format=json"
    expect_equal "an input" "$(zsh_completes 'conv --strict reco')" "conv --strict recording.zst"
}

run_tests "$@"
