#!/bin/bash
# Call stacks: whole where they can be, cut where they cannot, and never invented.
. "$(dirname "$0")/lib.bash"
. "$(dirname "$0")/stacks.bash"

# libc's own frames have names, and inlined ones among them, only where its debug file is installed.
libc='(?:(?!main;|\w+_scene;|\w+_leaf;|\w+_handler;|\[)[^;]+;)+'
to_main="^_start;${libc}main;"
cut='^\[truncated\];'
whole='^(?!\[truncated\])'
# A process that is being torn down has no stack left.
alive='^(?!.*;do_exit;)'

record() {
    local mode=$1
    shift
    need_sampling
    rec -q -F 4000 --call-graph "$mode" -- "$@"
    convert_and_fold
}

# expect_scenes FROM_START: each scene of scenes.h has its exact stack.
expect_scenes() {
    expect_stacks 99.5 'recursion_leaf;' "$1recursion_scene;(descend;){100}recursion_leaf;"
    expect_stacks 99.5 'callback_leaf;' "$1callback_scene;${libc}compare;callback_leaf;"
    expect_stacks 99.5 'signal_leaf;' "$1signal_scene;${libc}signal_handler;signal_leaf;"
    expect_stacks 99.5 'trap_leaf;' "$1trap_scene;traps_at_once;[^;]+;trap_handler;trap_leaf;"
    expect_stacks 99.5 'aligned_leaf;' "$1aligned_scene;aligned_frame;descend;aligned_leaf;"
    expect_stacks 99.5 '_scene;|descend;|(signal|trap)_handler;|compare;' "$1"
}

expect_scenes_with_each_linker() {
    local linker level
    need "$1" ld.bfd ld.gold ld.lld mold
    for linker in bfd gold lld mold; do
        for level in -O0 -O2; do
            echo "$linker $level"
            CC=$1 build stacks stacks.c "$level" -fomit-frame-pointer -fuse-ld="$linker"
            record auto ./stacks 200
            expect_scenes "$to_main"
        done
    done
}

test_stacks_are_exact_without_frame_pointers_from_gcc() {
    expect_scenes_with_each_linker gcc
}

test_stacks_are_exact_without_frame_pointers_from_clang() {
    expect_scenes_with_each_linker clang
}

test_unmasked_copies_give_the_same_exact_stacks() {
    build stacks stacks.c -fomit-frame-pointer
    record dwarf ./stacks 200
    expect_scenes "$to_main"
}

test_static_program_without_a_search_table_unwinds() {
    build stacks stacks.c -fomit-frame-pointer -static -Wl,--no-eh-frame-hdr
    record auto ./stacks 200
    expect_scenes "$to_main"
}

test_debug_frame_serves_where_eh_frame_is_missing() {
    build stacks stacks.c -fomit-frame-pointer -fno-asynchronous-unwind-tables -gz
    record auto ./stacks 100 recursion
    expect_stacks 99.5 'recursion_leaf;' "${to_main}recursion_scene;(descend;){100}recursion_leaf;"
}

test_plt_stubs_have_their_callers() {
    local linker
    need_x86_64
    need ld.bfd ld.gold ld.lld mold
    for linker in bfd gold lld mold 'bfd -fcf-protection -Wl,-z,now,-z,ibtplt'; do
        # shellcheck disable=SC2086 # the last has flags
        build stub_loop stub_loop.c -fomit-frame-pointer -fuse-ld=$linker
        record auto ./stub_loop
        expect_stacks 99.5 'getppid@plt;' "${to_main}enter_stub;getppid@plt;"
    done
}

test_vdso_has_its_callers() {
    build stacks stacks.c -fomit-frame-pointer
    record auto ./stacks 200 clock
    expect_stacks 99.5 'clock_gettime' "${to_main}(clock_scene|process_cpu_ms);"
    expect_between "the share of stacks in the vdso" \
        "$(report '[.rows[] | select(.image == "[vdso]") | .percent] | add')" 1 100
}

test_threads_and_their_creation_reach_their_start() {
    build stacks stacks.c -fomit-frame-pointer
    record auto ./stacks 400 thread
    expect_stacks 99.5 'thread_leaf;' "^${libc}thread_main;thread_leaf;"
    expect_between "the cut stacks in clone" "$(samples_matching "${cut}.*clone")" 0 1
}

test_dynamic_loader_reaches_its_start() {
    record auto sh -c 'seq 60 | xargs -n 1 conv --version' >out
    fold_stacks --image 'ld-linux*'
    expect_stacks 95 '' "$whole"
}

test_stack_deeper_than_the_copy_is_marked_and_counted() {
    build stacks stacks.c -fomit-frame-pointer
    record auto ./stacks 200 deep
    expect_stacks 100 'deep_leaf;' "${cut}(descend;){200}(descend;)++deep_leaf;"
    expect_between "the leaf's own share" "$(percent_of deep_leaf)" 30 100
    rpt --info >info
    expect_match info 'stack-size|copy'
}

test_array_larger_than_the_copy_is_marked() {
    local caller=
    # On arm64 the return address lies below the array.
    [ "$(uname -m)" != aarch64 ] || caller='main;'
    build stacks stacks.c -fomit-frame-pointer
    record auto ./stacks 100 large
    expect_stacks 100 'large_leaf;' "${cut}${caller}large_scene;large_leaf;"
}

test_kernels_chain_leads_on_where_the_copy_ends() {
    build stacks stacks.c
    record auto ./stacks 100 large
    expect_stacks 99 'large_leaf;' '^[^[]+;main;large_scene;large_leaf;'
}

test_fibers_and_signal_stacks_are_whole() {
    build switching switching.c -fomit-frame-pointer
    record auto ./switching
    expect_stacks 99 'fiber_leaf;' '^([^[;]+;)?fiber_main;fiber_leaf;'
    # The interrupted code is on another stack, and has no frame pointers that would lead there.
    expect_stacks 100 'handler_leaf;' "^(\[truncated\]|_start);.*on_signal;handler_leaf;"
    rpt --info >info
    expect_no_match info 'larger than its copy'
}

test_go_stacks_lead_back_from_the_schedulers_own() {
    build_go system_stack.go
    record auto ./chain
    expect_stacks 95 'runtime\.Stack\.func1;' "${go_to_main}main\.describe;runtime\.Stack;runtime\.systemstack"
}

test_erlang_processes_have_whole_stacks() {
    need erl erlc
    need_sampling
    export HOME=$PWD
    erlc "$workloads/chain.erl"
    # shellcheck disable=SC2016 # for the inner shell
    record auto sh -c 'echo $$ >pid; exec erl +S 1 +sbwt none +JPperf true -noshell -s chain main'
    rm -f "/tmp/jit-$(cat pid).dump" "/tmp/perf-$(cat pid).map"
    expect_stacks 95 'chain:leaf' "$whole.*chain:outer.*chain:leaf"
}

test_assembly_of_openssl_has_no_false_caller() {
    need openssl
    record auto openssl speed -seconds 1 -bytes 4096 -evp chacha20 >out 2>&1
    fold_stacks --image 'libcrypto*'
    expect_stacks 99 '' '^[^[].*__libc_start_main.*EVP_|^[^[].*__libc_start_main.*(OSSL|OPENSSL)_'
}

test_recursion_counts_once_in_a_total() {
    build stacks stacks.c -fomit-frame-pointer
    record auto ./stacks 400 quarter
    expect_between "the share under the recursion" \
        "$(report '.rows[] | select(.symbol == "descend") | .total_percent' -l --inclusive)" 22 28
}

test_code_without_rules_is_followed_by_its_frame_pointer_only_if_it_has_one() {
    local mode
    build stacks stacks.c
    for mode in auto dwarf fp; do
        record "$mode" ./stacks 200 bare
        expect_stacks 99.5 'framed_leaf;' '^[^[]+;main;bare_scene;bare_framed;framed_leaf;'
        expect_stacks 100 'bare_leaf;' "${cut}bare_leaf;|;main;bare_scene;bare_leaf;"
    done
}

test_a_file_with_frame_pointers_in_place_of_tables_has_whole_stacks() {
    need_x86_64
    build stale stale_frames.c -g0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables
    rec -q -F 4000 -e cpu-clock:u ./stale
    rm stale # so that no prologue can be read
    convert_and_fold
    expect_stacks 99.5 'leaf;' '^_start;.*;main;(descend;){3}leaf;'
}

test_frame_pointers_give_exact_stacks_with_a_leaf_that_has_no_frame() {
    local compiler
    need gcc clang
    for compiler in gcc 'gcc -O0' clang 'clang -momit-leaf-frame-pointer'; do
        # shellcheck disable=SC2086 # some have flags
        CC=${compiler%% *} build stacks stacks.c ${compiler#"${compiler%% *}"}
        record fp ./stacks 200
        expect_stacks 99 'recursion_leaf;' '^[^[]+;main;recursion_scene;(descend;){100}recursion_leaf;'
        expect_stacks 99 'aligned_leaf;' '^[^[]+;main;aligned_scene;aligned_frame;descend;aligned_leaf;'
        # The kernel's chain leaves out the function that a signal interrupted.
        expect_stacks 99 'trap_leaf;' "${cut}[^;]+;trap_handler;trap_leaf;"
    done
}

test_frame_pointer_stacks_of_threads_are_whole() {
    build stacks stacks.c
    record fp ./stacks 300 thread
    expect_stacks 99 'thread_leaf;' "^${libc}thread_main;thread_leaf;"
}

test_frame_pointers_invent_no_caller_in_code_built_without_them() {
    build stacks stacks.c -fomit-frame-pointer
    record fp ./stacks 300
    expect_stacks 100 'recursion_leaf;' "${cut}(descend;)?recursion_leaf;"
    expect_stacks 100 'callback_leaf;' "${cut}(compare;)?callback_leaf;"
    expect_stacks 100 'aligned_leaf;' "${cut}(descend;)?aligned_leaf;"
    rpt --info >info
    expect_match info 'call-graph auto'
}

test_chain_at_the_kernels_limit_is_marked() {
    build stacks stacks.c
    record fp ./stacks 100 deep
    expect_stacks 99 'deep_leaf;' "${cut}(descend;){20}(descend;)++deep_leaf;"
    rpt --info >info
    expect_match info perf_event_max_stack
}

test_32_bit_process_has_names_and_callers() {
    local mode
    need_x86_64
    build stacks32 stacks32.c -m32 -nostdlib -static -fno-pie -Wl,--build-id
    ./stacks32 || skip "this kernel runs no 32-bit program"
    for mode in auto dwarf fp; do
        record "$mode" ./stacks32
        expect_stacks 99.5 'inner;' '^_start;outer;inner;'
    done
}

test_python_stacks_reach_the_start() {
    need /usr/bin/python3
    record auto /usr/bin/python3 "$workloads/busy.py" 2
    expect_stacks 99 "$alive" "$whole"
}

test_compiler_stacks_reach_the_start() {
    need g++
    need_root # an ordinary user's rings hold only smaller copies
    rec -q -- g++ -O2 -c "$workloads/large_source.cc"
    convert_and_fold
    expect_stacks 99 "$alive" "$whole"
}

# build_go SOURCE [FLAG...]: as ./chain.
build_go() {
    need "$tools_dir/go/bin/go"
    CC=cc CGO_CFLAGS='-O2 -fno-omit-frame-pointer' GOTOOLCHAIN=local "$tools_dir/go/bin/go" build \
        -o chain "${@:2}" "$workloads/$1"
}

go_to_main='^runtime\.goexit[^;]*;runtime\.main;main\.main;'

test_go_stacks_are_whole_with_a_leaf_that_has_no_frame() {
    local flags mode
    for flags in '' '-s -w'; do
        build_go chain.go -ldflags="$flags"
        for mode in auto fp dwarf; do
            record "$mode" ./chain 2>/dev/null
            expect_stacks 99 'main\.leaf;' "${go_to_main}main\.outer;main\.middle;main\.leaf;"
        done
    done
}

test_frame_pointers_lead_from_c_to_go_and_back() {
    local mode
    CGO_ENABLED=1 build_go chain_cgo.go
    for mode in auto fp; do
        record "$mode" ./chain
        expect_stacks 99 'c_leaf;' "${go_to_main}.*runtime\.asmcgocall[^;]*;([^;]+;)?c_middle;c_leaf;"
        expect_stacks 99 'main\.leaf;' "${go_to_main}.*;c_middle;callback;.*;main\.callback;main\.leaf;"
    done
    # C runs on another stack than its goroutine, and only one is copied.
    record dwarf ./chain
    expect_stacks 99 'c_leaf;' "${cut}runtime\.asmcgocall[^;]*;([^;]+;)?c_middle;c_leaf;"
}

test_cxx_stacks_are_whole_while_an_exception_passes() {
    need g++
    CC=g++ build chain chain.cc -fomit-frame-pointer
    record auto ./chain
    expect_stacks 99.5 '~Guard;' "${to_main}guarded;Guard::~Guard;"
    expect_stacks 95 '_Unwind_' "$to_main"
}

test_rust_thread_has_its_whole_stack() {
    rustc --version >/dev/null 2>&1 || skip "rustc is not installed"
    rustc -O -o chain "$workloads/chain.rs"
    record auto ./chain
    expect_stacks 99.5 'chain::leaf;' '^[^[].*;chain::outer;chain::main::[^;]*closure[^;]*;chain::leaf;'
}

test_damaged_tables_end_every_stack() {
    local seed
    need objcopy perl
    build stacks stacks.c -fomit-frame-pointer
    objcopy -O binary -j .eh_frame stacks table
    for seed in 1 2 3 4; do
        perl -0777 -pe "srand $seed;"' for my $i (1 .. 60) { substr($_, rand length, 1) = chr rand 256 }' \
            table >damaged
        objcopy --update-section .eh_frame=damaged stacks hurt
        record auto ./hurt 100
        expect_share "the leaf's own share" "$(percent_of recursion_leaf)" 5 50
    done
}

# sample_arm64 MODE FLAG...
sample_arm64() {
    local mode=$1
    shift
    need aarch64-linux-gnu-gcc qemu-aarch64
    CC=aarch64-linux-gnu-gcc build sampler self_sampler.c -static -no-pie -Wl,--build-id "$@"
    qemu-aarch64 -cpu max,pauth-impdef=on "$PWD/sampler" 600 "$mode" >perf.data
    conv -q perf.data -o data.profile
    fold_stacks
}

test_arm64_stacks_are_exact_also_with_signed_return_addresses() {
    local flags
    for flags in -O0 -fomit-frame-pointer '-fomit-frame-pointer -mbranch-protection=pac-ret+leaf' \
        '-mbranch-protection=pac-ret+b-key+bti'; do
        # shellcheck disable=SC2086 # several flags
        sample_arm64 dwarf $flags
        expect_scenes "$to_main"
    done
}

test_arm64_link_register_gives_the_caller_of_a_leaf() {
    sample_arm64 fp -mbranch-protection=pac-ret+leaf
    expect_stacks 99.5 'recursion_leaf;' "${to_main}recursion_scene;(descend;){100}recursion_leaf;"
    expect_stacks 99.5 'callback_leaf;' "${to_main}callback_scene;${libc}compare;callback_leaf;"
    expect_stacks 100 'trap_leaf;' "${cut}__kernel_rt_sigreturn;trap_handler;trap_leaf;"
}

run_tests "$@"
