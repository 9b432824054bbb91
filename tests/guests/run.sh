#!/bin/bash
# run.sh [GUEST...] [SCENARIO[:PART_OF_A_NAME]...]
#
# Boots Debian's kernels under QEMU and runs scenario tests in them. A GUEST is ARCH-SERIES, such as
# arm64-6.1. A SCENARIO is "kernel" or "service", which only a guest can run, or a file's name in
# tests/scenarios without its ending. Without any, it takes all. See doc/kernels.md.
set -eu -o pipefail
shopt -s inherit_errexit

here=$(cd "$(dirname "$0")" && pwd)
source_dir=$(cd "$here/../.." && pwd)
work_dir=$source_dir/.build/guests
PATH=$PATH:/usr/sbin:/sbin

die() {
    echo "run.sh: $*" >&2
    exit 1
}

. "$here/packages.bash"

declare -A cpu_names=([amd64]=x86_64 [arm64]=aarch64)
declare -A machine_options=([amd64]='-machine q35 -cpu qemu64' [arm64]='-machine virt,gic-version=3 -cpu max,pauth-impdef=on,sve=off')
declare -A consoles=([amd64]=ttyS0 [arm64]=ttyAMA0)
# A guest's clock counts a nanosecond for each instruction. On real time, its CPUs would miss most
# of their timers' ticks while they wait for a real CPU.
clock_options=(-accel 'tcg,thread=single' -icount shift=0)
only_in_guests=(kernel service)
guest_cpus=8
guest_time_limit=${RINGTAPE_GUEST_TIME_LIMIT:-3h}

# build_tools ARCH: against the guest's libraries, in $work_dir/ARCH.
build_tools() {
    local root=$guests_dir/$1/root triple=${cpu_names[$1]}-linux-gnu
    mkdir -p "$work_dir/$1"
    [ -x "$source_dir/configure" ] || autoreconf -i "$source_dir"
    [ -e "$work_dir/$1/Makefile" ] || (
        cd "$work_dir/$1"
        "$source_dir/configure" -q --host="$triple" --enable-werror CC="$triple-gcc --sysroot=$root" \
            LDFLAGS="-Wl,-rpath-link,$root/usr/lib/$triple:$root/lib/$triple" \
            PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$root pkg-config" \
            PKG_CONFIG_LIBDIR="$root/usr/lib/$triple/pkgconfig"
    )
    make -s -C "$work_dir/$1" -j "$(nproc)" rec conv rpt
}

# make_initramfs ARCH SERIES FILE: init, busybox, and the modules that mount shared folders.
make_initramfs() {
    local kernel=$guests_dir/$1/linux-$2 files=$3.files release module
    release=$(ls "$kernel/lib/modules")
    mkdir -p "$files"/{bin,guest,proc}
    cp "$here/init" "$files"
    cp "$guests_dir/$1/root/bin/busybox" "$files/bin"
    for module in $(modprobe --dirname "$kernel" --set-version "$release" --config /dev/null --show-depends --all virtio_pci 9pnet_virtio 9p |
        awk '$1 == "insmod" { print $2 }'); do
        install -D "$module" "$files${module#"$kernel"}"
    done
    cp "$kernel/lib/modules/$release"/modules.{dep,builtin} "$files/lib/modules/$release"
    (cd "$files" && find . | cpio --quiet --create --format newc) >"$3"
    rm -r "$files"
}

# boot ARCH SERIES RESULTS: the guest has no network, and can write only to the folder RESULTS.
boot() {
    local kernel=$guests_dir/$1/linux-$2 results=$3 share shares=()
    make_initramfs "$1" "$2" "$results/initramfs"
    for share in "root:$guests_dir/$1/root" "modules:$kernel/lib/modules" "source:$source_dir" "build:$work_dir/$1"; do
        shares+=(-virtfs "local,mount_tag=${share%%:*},path=${share#*:},security_model=none,multidevs=remap,readonly=on")
    done
    # shellcheck disable=SC2086 # several options
    timeout --foreground "$guest_time_limit" "qemu-system-${cpu_names[$1]}" "${qemu_options[@]}" \
        ${machine_options[$1]} "${clock_options[@]}" -smp "$guest_cpus" -m 2G -nodefaults -nic none -display none -no-reboot \
        -serial "file:$results/console" "${shares[@]}" \
        -virtfs "local,mount_tag=results,path=$results,security_model=none" \
        -kernel "$kernel"/boot/vmlinuz-* -initrd "$results/initramfs" \
        -append "console=${consoles[$1]} panic=-1 quiet ringtape.guest no_timer_check mitigations=off cryptomgr.notests" || true
    rm "$results/initramfs"
}

# summarize GUEST RESULTS: fails unless the guest got to the end and all went well.
summarize() {
    local passed skipped failed unfinished
    [ -e "$2/finished" ] || { echo "$1: did not finish; see $2/console" && return 1; }
    skipped=$(cat "$2"/*.tap | grep -a -c '^ok .*# SKIP' || true)
    passed=$(($(cat "$2"/*.tap | grep -a -c '^ok ' || true) - skipped))
    failed=$(grep -a -H '^not ok ' "$2"/*.tap || true)
    unfinished=$(grep -a -L '^1\.\.' "$2"/*.tap || true)
    echo "$1, Linux $(cat "$2/release"): $passed passed, $skipped skipped, $(grep -c . <<<"$failed") failed"
    [ -z "$failed" ] || echo "$failed"
    [ -z "$unfinished" ] || echo "did not finish: $unfinished"
    [ -z "$failed$unfinished" ]
}

# job_line SCENARIO[:PART]...
job_line() {
    local name=${1%%:*} file=tests/scenarios/${1%%:*}.sh
    [[ " ${only_in_guests[*]} " != *" $name "* ]] || file=tests/guests/$name.sh
    [ -x "$source_dir/$file" ] || die "'$name' is neither a guest nor a scenario."
    echo "$file${1#"$name"}" | tr : ' '
}

guests=() scenarios=()
for word; do
    case $word in
    amd64-* | arm64-*)
        [ -n "${kernel_suites[${word#*-}]-}" ] || die "no guest has Linux ${word#*-}; there are ${!kernel_suites[*]}."
        guests+=("$word")
        ;;
    *) scenarios+=("$word") ;;
    esac
done
[ ${#guests[@]} != 0 ] || mapfile -t guests < <(printf '%s\n' "${!kernel_suites[@]}" | sort -V | sed 's/.*/amd64-&\narm64-&/')
[ ${#scenarios[@]} != 0 ] || mapfile -t scenarios < <(basename -s .sh "${only_in_guests[@]}" "$source_dir"/tests/scenarios/*.sh)
jobs=$(for scenario in "${scenarios[@]}"; do job_line "$scenario"; done)

status=0
for guest in "${guests[@]}"; do
    arch=${guest%-*} series=${guest#*-} results=$work_dir/results/$guest
    for program in "qemu-system-${cpu_names[$arch]}" "${cpu_names[$arch]}-linux-gnu-gcc" depmod cpio; do
        command -v "$program" >/dev/null || die "$program is not installed; ./dev test-guests installs it."
    done
    fetch_qemu "qemu-system-${cpu_names[$arch]}"
    fetch_root "$arch"
    fetch_kernel "$arch" "$series"
    build_tools "$arch"
    rm -rf "$results"
    mkdir -p "$results"
    echo "$jobs" >"$results/jobs"
    echo "$guest: running; its output is in $results"
    boot "$arch" "$series" "$results"
    [ ! -e "$results/dwarf.zst" ] || RINGTAPE_GUEST_RESULTS=$results "$here/travelling.sh" >"$results/travelling.tap" 2>&1 || true
    summarize "$guest" "$results" || status=1
done
exit "$status"
