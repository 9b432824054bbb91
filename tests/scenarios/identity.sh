#!/bin/bash
# Which binary is this, and which function? The answer is right, or there is none.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/bundle.bash"
. "$(dirname "$0")/stacks.bash"

# Two files with one build id: ./plain, and ./patched with its code at other offsets.
build_patched() {
    need patchelf
    build plain named.c -no-pie -Wl,--build-id
    cp plain patched
    patchelf --set-rpath "/$(printf '%09000d' 0)" patched
}

test_files_with_one_build_id_and_two_layouts_keep_their_own_names() {
    local level
    need_sampling
    build_patched
    rec -q sh -c './plain; ./patched'
    expect_original --image 'p[la]*'
    for level in symbols none; do
        cp patched subject
        rec -q --bundle $level ./subject
        rm subject && cp plain subject
        expect_original --image subject
    done
}

test_perf_data_takes_no_names_from_a_file_of_another_layout() {
    need_sampling
    need perf
    build_patched
    cp patched subject
    perf record -q -N -e cpu-clock:u -o perf.data ./subject
    rm subject && cp plain subject
    conv -o data.profile perf.data 2>conv.log
    expect_match conv.log 'its code lies elsewhere'
    expect_between "the unnamed share" "$(report '.info.unnamed / .info.selected_samples' -q --image subject)" 1 1
}

test_a_build_id_that_was_forced_on_other_code_lends_no_names() {
    need_sampling
    build subject named.c -Wl,--build-id=0x0123456789abcdef -s
    rec -q ./subject
    rm subject
    build subject named.c -DNAME=impostor -O1 -Wl,--build-id=0x0123456789abcdef
    conv -q
    expect_equal impostor "$(percent_of impostor)" 0
}

test_the_same_code_under_other_names_lends_none() {
    need_sampling
    build subject named.c -Wl,--build-id=0x0123456789abcdef
    rec -q ./subject
    rm subject
    build subject named.c -DNAME=impostor -Wl,--build-id=0x0123456789abcdef
    expect_original --image subject
}

build_bare_pair() {
    local name
    need_sampling
    for name in original impostor; do
        build $name bare_library.c -DNAME=$name -shared -fPIC -nostdlib -Wl,-e,work,--build-id,-z,separate-code
    done
    build moving_code moving_code.c -fomit-frame-pointer
}

test_a_library_within_an_archive_has_its_names_and_callers() {
    build_bare_pair
    { head -c 65536 /dev/zero && cat original; } >first.zip
    { head -c 65536 /dev/zero && cat impostor; } >$'second\n (deleted)'
    rec -q ./moving_code stored first.zip $'second\n (deleted)'
    rm first.zip second* original impostor
    convert_and_fold
    expect_stacks 99 'original;' '^_start;.*;main;(run_stored;)?work;original;'
    expect_stacks 99 'impostor;' '^_start;.*;main;(run_stored;)?work;impostor;'
    expect_between "the named share" "$(percent_of original --image first.zip)" 99 100
}

test_code_that_mremap_put_in_anothers_place_never_has_the_old_name() {
    build_bare_pair
    rec -q ./moving_code replace ./original ./impostor
    conv -q
    # The first third of the time is the original's.
    expect_share original "$(percent_of original -q)" 0 40
    expect_share impostor "$(percent_of impostor -q)" 25 75
    expect_equal "samples of the old code after one of the new" "$(rpt -q --export samples --format json |
        jq -s 'sort_by(.time_ns) | map(.symbol) | (rindex("original") // 0) > index("impostor")')" false
}

test_code_that_was_copied_to_anonymous_memory_keeps_its_names() {
    build_bare_pair
    rec -q ./moving_code copy ./original
    conv -q
    expect_share original "$(percent_of original -q)" 90 100
}

test_functions_of_one_name_get_rows_of_their_own() {
    local flag origin format
    need_sampling
    need g++
    for flag in -g -g0; do
        build other.o names/namesake.c -c $flag
        CC=g++ build namesakes names/namesakes.cc other.o -fopenmp $flag
        rec -q -F 4000 ./namesakes
        conv -q
        origin='prepare (namesake.c)'
        expect_share 'scale(int)' "$(percent_of 'scale(int)')" 7 13
        expect_share 'scale(double)' "$(percent_of 'scale(double)')" 16 24
        expect_share solve "$(percent_of solve)" 7 13
        expect_share 'its region' "$(percent_of solve._omp_fn.0)" 26 34
        expect_share 'the global prepare' "$(percent_of prepare)" 7 13
        expect_share 'the static one' "$(percent_of "$origin")" 16 24
    done
    for format in folded speedscope firefox callgrind; do
        rpt --export $format -o exported
        grep -q -F 'scale(double)' exported || fail "$format merges the overloads"
    done
    expect_equal "what a long name selects" "$(report '[.rows[].symbol] | join(",")' -l --hide-kernel -i "$origin")" "$origin"
    expect_equal "what a short one selects" "$(report '.rows | length' -l --hide-kernel -i scale)" 2
}

test_ocaml_names_read_as_in_the_source() {
    need_sampling
    need ocamlopt
    cp "$workloads/names/ledger.ml" .
    ocamlopt -o ledger ledger.ml
    rec -q ./ledger
    expect_equal "the hottest" "$(report '.rows[0].symbol' -q -l data.zst)" 'Ledger.+!'
}

run_tests "$@"
