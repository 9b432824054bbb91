#!/bin/bash
# The cost of functions, lines and inline chains for 10,000 addresses, against llvm-symbolizer.
# shellcheck source=../scenarios/names.bash
. "$(dirname "$0")/../scenarios/names.bash"
# shellcheck source=lib.bash
. "$(dirname "$0")/lib.bash"

begin_benchmark "Describing 10,000 addresses"
need llvm-symbolizer gcc
make -s -C "$build_dir" tests/describe

for library in libc.so.6 libasan.so; do
    path=$(realpath "$(gcc -print-file-name="$library")")
    spread_addresses "$path" 10000 >addresses
    for _ in $(seq "$rounds"); do
        measure "$library" "$build_dir/tests/describe" "$path" <addresses
        measure "$library.llvm" llvm-symbolizer --obj="$path" <addresses
    done
    compare "$library, CPU seconds" "$library.cpu" llvm-symbolizer "$library.llvm.cpu"
    compare "$library, MiB" "$library.mib" llvm-symbolizer "$library.llvm.mib"
done
