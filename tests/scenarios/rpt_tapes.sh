#!/bin/bash
# rpt takes tapes, and shows its page.
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

# tape NAME [PROGRAM]: a short recording of a program of that name.
tape() {
    local program=${2:-split}
    need_sampling
    [ -e "$program" ] || build "$program" split.c
    rec -q -o "$1" "./$program" 30
}

program_in() {
    report '.rows[0].process' --processes -q "$@"
}

test_a_tape_is_converted_once_and_again_when_it_changes() {
    tape data.zst first
    expect_status 0 rpt --symbols data.zst
    expect_match out ' first +sixty$'
    expect_match err '^conv: converted [0-9,]+ samples \(0 lost\) to data.profile\.$'
    expect_status 0 rpt --symbols data.zst
    expect_no_match err conv
    tape data.zst second
    expect_equal "the program after a new recording" "$(program_in data.zst)" second
    expect_equal "that of the older tape" "$(program_in data.zst.old)" first
}

test_a_newer_profile_of_another_recording_is_neither_read_nor_replaced() {
    tape data.zst first
    tape other.zst second
    conv -q -o data.profile other.zst
    cp data.profile kept
    expect_equal "the program" "$(program_in data.zst)" first
    cmp data.profile kept
}

test_without_an_argument_the_newest_of_data_zst_and_the_profiles_is_read() {
    tape data.zst first
    expect_equal "the program of the only tape" "$(program_in)" first
    tape other.zst second
    conv -q other.zst
    expect_equal "the program of the newer profile" "$(program_in)" second
    tape data.zst third
    expect_equal "the program of the newer tape" "$(program_in)" third
}

test_the_base_of_a_diff_is_not_replaced_by_the_new_profile() {
    tape data.zst
    conv -q
    cp data.profile kept
    tape data.zst
    expect_status 0 rpt --diff data.profile
    cmp data.profile kept
}

test_a_read_only_folder_stays_as_it_is() {
    mkdir sealed
    tape sealed/data.zst
    chmod a+r sealed/data.zst
    chmod 555 sealed
    at_exit chmod 755 "$PWD/sealed"
    expect_status 0 "${as_user[@]}" env -C sealed rpt --symbols
    expect_match out ' split +sixty$'
    expect_match out '^Profile: data.zst,'
    expect_equal "its files" "$(ls -A sealed)" data.zst
}

test_tapes_can_be_wrapped_piped_repeated_and_mixed_with_profiles() {
    local samples
    tape data.zst
    cp data.zst ./-copy.zst
    gzip -k data.zst
    samples=$(report .info.samples -q data.zst)
    expect_equal "gzipped" "$(report .info.samples -q data.zst.gz)" "$samples"
    # shellcheck disable=SC2002 # a redirection would be a file
    expect_equal "piped" "$(cat data.zst | report .info.samples -q --time 0, -)" "$samples"
    expect_equal "twice" "$(report .info.samples -q -- data.zst -copy.zst)" "$samples"
    expect_equal "mixed" "$(report .info.samples -q data.zst data.profile)" $((2 * samples))
}

test_only_the_conv_beside_rpt_is_run() {
    tape data.zst
    cp "$(command -v rpt)" .
    expect_status 1 ./rpt data.zst
    expect_match err "cannot run $PWD/conv"
    ln -sf "$(command -v rpt)" rpt
    expect_status 0 ./rpt data.zst
}

test_open_hands_a_private_page_to_the_browser() {
    tape data.zst
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\nstat -c %%a "$1" >mode && cp "$1" seen\n' >xdg-open
    chmod +x xdg-open
    TMPDIR=$PWD BROWSER='' PATH=$PWD:$PATH rpt -q --html --open
    expect_match seen '^<!doctype html>|^<!DOCTYPE html>'
    expect_equal "the page's mode" "$(cat mode)" 600
    # shellcheck disable=SC2016 # a name that a shell would act on
    BROWSER='false:cp %s second' rpt -q --open -o '-a $(touch ran).html'
    cmp seen second
    [ ! -e ran ] || fail "the page's name was run"
    BROWSER=false expect_status 1 rpt -q --open -o page.html
    expect_match err "the page is in $PWD/page.html"
}

test_a_file_named_as_a_page_gets_a_page_or_nothing() {
    tape data.zst
    rpt -q -o page.HTML
    expect_match page.HTML '</html>'
    expect_status 2 rpt --symbols -o table.html
    expect_status 2 rpt --format json -o table.html
    expect_status 2 rpt --tree -o tree.png
    [ ! -e table.html ] || fail "table.html was written"
}

run_tests "$@"
