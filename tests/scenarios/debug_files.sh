#!/bin/bash
# Finding debug files, in each of their forms, and refusing those that are wrong or damaged.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

test_every_form_of_dwarf_gives_the_same_frames() {
    local compiler flags
    need gcc clang
    for compiler in gcc clang; do
        for flags in -gdwarf-{2,3,4,5} "-gdwarf-5 -gdwarf64" -gz "-gdwarf-4 -gsplit-dwarf" \
            "-gdwarf-5 -gsplit-dwarf" "-gsplit-dwarf -ffunction-sections -gz"; do
            echo "$compiler $flags"
            # shellcheck disable=SC2086 # several flags
            CC=$compiler build program names/inlined.c -Wl,--build-id $flags
            expect_inline_chain program program
            # gcc writes the same code and lines every time, so all answers must be equal.
            [ "$compiler" != gcc ] || [ -e expected ] || cp found expected
            [ "$compiler" != gcc ] || diff expected found
        done
    done
}

test_link_time_optimization_keeps_files_and_names() {
    need gcc
    CC=gcc build program names/inlined.c -Wl,--build-id -flto
    expect_inline_chain program program
}

test_every_compression_of_sections_is_read() {
    local method
    build full names/inlined.c -Wl,--build-id
    for method in zlib-gnu zlib-gabi zstd; do
        objcopy --compress-debug-sections="$method" full program || skip "objcopy lacks $method"
        expect_inline_chain full program
    done
}

test_debuglink_file_is_used_only_if_it_is_of_this_build() {
    local flag
    for flag in -Wl,--build-id -Wl,--build-id=none; do
        build_stripped other -DFIRST_VALUE=5 "$flag"
        build_stripped program "$flag"
        mkdir -p .debug
        mv program.debug .debug/linked.debug
        objcopy --add-gnu-debuglink=.debug/linked.debug program
        profile --bundle none ./program
        expect_named program

        rm .debug/linked.debug
        convert
        expect_offsets program
        expect_no_match conv.log 'warning.*program'

        cp other.debug linked.debug
        convert
        expect_offsets program
        expect_match conv.log 'warning.*/linked.debug is not used: it is from another build'
        rm linked.debug
    done
}

test_build_id_file_is_found_in_a_symbol_path_and_a_sysroot() {
    build_stripped other -DFIRST_VALUE=5
    build_stripped program
    profile ./program
    expect_offsets program
    expect_match conv.log "It is stripped.*$(build_id_of program)"

    cp program.debug "$(build_id_path symbols program)"
    convert --symbol-path symbols
    expect_named program
    cp program.debug "$(build_id_path root/usr/lib/debug program)"
    convert --sysroot root
    expect_named program

    cp other.debug "$(build_id_path symbols program)"
    convert --symbol-path symbols
    expect_offsets program
    expect_match conv.log 'warning.*\.debug is not used: it is from another build'
}

test_symbol_path_is_searched_by_build_id_whatever_the_names() {
    build_stripped program
    mkdir -p symbols/release/7
    mv program.debug symbols/release/7/artifact
    mkfifo symbols/pipe
    ln -s . symbols/loop
    expect_inline_chain program.full --symbol-path symbols program
}

test_debug_file_gives_names_without_the_binary() {
    local linker
    need ld.lld
    for linker in bfd lld; do
        build_stripped program -fuse-ld="$linker"
        profile --bundle none ./program
        cp program.debug "$(build_id_path symbols program)"
        rm program
        convert --symbol-path symbols
        expect_named program
    done
}

test_mini_debug_info_is_merged_with_the_exported_names() {
    need xz
    build_stripped program -rdynamic
    objcopy --strip-all --keep-symbol=holder program.debug mini
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz program
    profile ./program
    expect_named program
    rm program
    convert
    expect_named program
}

test_dwz_file_is_found_or_missed_with_a_warning() {
    local version
    need gcc dwz
    for version in 4 5; do
        CC=gcc build one names/inlined.c -Wl,--build-id -gdwarf-$version
        CC=gcc build two names/inlined.c -Wl,--build-id -gdwarf-$version -DFIRST_VALUE=5
        dwz -m common.debug -r one two
        expect_inline_chain one one

        mv common.debug "$(build_id_path symbols common.debug)"
        expect_inline_chain one --symbol-path symbols one

        addresses_of one holder | chains one >found 2>warnings
        expect_match warnings 'without the dwz file common.debug'
        expect_match found "^holder $(line_of holder inlined.c)\$"
        expect_no_match found '(^|< ) '
    done
}

test_dwz_file_of_the_dwarf_5_standard_is_found() {
    need gcc dwz
    CC=gcc build one names/inlined.c -Wl,--build-id -gdwarf-5
    CC=gcc build two names/inlined.c -Wl,--build-id -gdwarf-5 -DFIRST_VALUE=5
    dwz --dwarf-5 -m common.debug -r one two || skip "this dwz has no --dwarf-5"
    expect_inline_chain one one
}

test_split_dwarf_is_found_in_a_package_or_a_symbol_path() {
    local version
    need clang llvm-dwp
    mkdir symbols
    for version in 4 5; do
        CC=clang build first.o names/library.c -c -gdwarf-$version -gsplit-dwarf
        CC=clang build second.o names/inlined.c -c -gdwarf-$version -gsplit-dwarf
        clang -o program first.o second.o -Wl,--build-id
        llvm-dwp -o program.dwp first.dwo second.dwo
        mv second.dwo symbols
        expect_inline_chain program program

        rm program.dwp
        expect_inline_chain program --symbol-path symbols program

        cp first.dwo second.dwo
        addresses_of program holder | chains program >found 2>warnings
        expect_match warnings 'second.dwo is damaged or from another build'
        expect_no_match found '<'
    done
}

test_binary_that_was_replaced_gives_offsets_and_a_warning() {
    local flag
    for flag in -Wl,--build-id -Wl,--build-id=none; do
        rm -rf program root
        build program names/inlined.c "$flag"
        build other names/inlined.c -DFIRST_VALUE=5 "$flag"
        profile --bundle none ./program
        expect_named program

        mkdir -p "root$PWD"
        cp program "root$PWD"
        cat other >program
        convert
        expect_offsets program
        expect_match conv.log 'warning.*/program is not used: it (is from another build|may not be)'

        convert --sysroot root
        if [ "$flag" = -Wl,--build-id ]; then expect_named program; else expect_offsets program; fi
    done
}

test_local_file_without_a_build_id_adds_lines_if_its_content_is_the_same() {
    build program names/inlined.c -Wl,--build-id=none
    profile ./program
    mkdir symbols
    cp program symbols
    build program names/inlined.c -Wl,--build-id=none -DFIRST_VALUE=5
    convert
    expect_named program
    expect_equal "the innermost function" "$(report '.rows[0].symbol' --symbols --inlines)" holder
    convert --symbol-path symbols
    expect_equal "the innermost function" "$(report '.rows[0].symbol' --symbols --inlines)" inner_step
}

test_pipe_in_the_place_of_any_file_is_not_opened() {
    need clang
    CC=clang build program names/inlined.c -Wl,--build-id -gsplit-dwarf
    profile --bundle none ./program
    rm ./*.dwo
    mkfifo inlined.dwo program.dwp
    timeout 60 conv
    expect_named program
    rm program
    mkfifo program
    timeout 60 conv
    expect_offsets program
}

test_damaged_debug_file_costs_only_its_own_names() {
    local place section
    build library.so names/library.c -shared -fPIC
    build_stripped program
    build user names/library_user.c ./library.so
    profile sh -c './program; ./user'
    place=$(build_id_path symbols program)

    head -c 3000 program.debug >"$place"
    convert --symbol-path symbols
    expect_match conv.log "warning: $place is (damaged|not used).*cut short"
    expect_offsets program
    expect_equal "the library's function" "$(hottest library.so 1)" hidden_function

    echo "some text" >"$place"
    convert --symbol-path symbols
    expect_match conv.log "$place is not used: it is not an ELF file"

    for section in .debug_info .debug_abbrev .debug_line; do
        cp program.debug "$place"
        overwrite_section "$place" "$section"
        convert --symbol-path symbols
        expect_match conv.log "warning: $place is damaged.*DWARF"
        expect_named program
    done

    objcopy --compress-debug-sections program.debug "$place"
    overwrite_section "$place" .debug_info
    convert --symbol-path symbols
    expect_match conv.log "warning: $place is damaged.*does not unpack"
    expect_named program
}

test_cut_binary_keeps_its_exported_names() {
    build full names/inlined.c -Wl,--build-id -rdynamic
    cp full program
    profile --bundle none ./program
    head -c -3000 full >program
    convert
    expect_match conv.log 'warning.*/program is damaged.*cut short'
    hottest program 2 >names
    expect_match names '^program\+0x[0-9a-f]+ exported_burner$'
}

run_tests "$@"
