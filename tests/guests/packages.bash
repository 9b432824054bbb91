# Makes a guest's files and kernels out of Debian's packages, in $guests_dir. apt runs on a state of
# its own, so this needs no root and leaves the machine's packages and architectures alone.

guests_dir=${RINGTAPE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/ringtape}/guests

# What the scenarios run, and what the tools are built against. The optional libraries are left out.
guest_packages=(
    bash dash coreutils diffutils findutils grep sed mawk jq gzip zstd util-linux mount procps kmod
    busybox-static libc-bin make gcc binutils libc6-dev libzstd-dev zlib1g-dev libelf-dev libdw-dev
    liblzma-dev libiberty-dev libjansson-dev libprotobuf-c-dev libseccomp-dev libxxhash-dev
    libmd-dev check systemd bubblewrap bsdutils
)

# The suite that has each kernel. All guests have the first one's programs.
guest_suite=bookworm
declare -A kernel_suites=([5.10]=bullseye [6.1]=bookworm [6.12]=bookworm-security)

# guest_apt ARCH SUITE PROGRAM ARGUMENT...
guest_apt() {
    local arch=$1 state=$guests_dir/$1/apt/$2 program=$3
    shift 3
    "$program" -q -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

# update_lists ARCH SUITE: from the mirror that this machine uses.
update_lists() {
    local state=$guests_dir/$1/apt/$2 label=Debian mirror
    [[ $2 != *-security ]] || label=Debian-Security
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: $label" | sed -n 1p)
    [ -n "$mirror" ] || die "apt knows no $label mirror. Run apt-get update, on Debian."
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
    guest_apt "$1" "$2" apt-get update
}

# fetch_root ARCH: makes $guests_dir/ARCH/root, unless it is there with these packages.
fetch_root() {
    local root=$guests_dir/$1/root package link
    ! grep -q -s -x -F "${guest_packages[*]}" "$root/packages" || return 0
    update_lists "$1" "$guest_suite"
    guest_apt "$1" "$guest_suite" apt-get install -y --download-only --no-install-recommends "${guest_packages[@]}"
    rm -rf "$root.new"
    for package in "$guests_dir/$1/apt/$guest_suite"/archives/*.deb; do
        dpkg-deb --extract "$package" "$root.new"
    done
    # The linker on this machine would follow an absolute link out of the guest's files.
    find "$root.new" -type l -lname '/*' -name '*.so*' | while read -r link; do
        ln -sfr "$root.new$(readlink "$link")" "$link"
    done
    # What the packages' own scripts would have done.
    ln -s mawk "$root.new/usr/bin/awk"
    ln -s gcc "$root.new/usr/bin/cc"
    printf '%s\n' root:x:0:0::/:/bin/bash nobody:x:65534:65534::/nonexistent:/bin/false >"$root.new/etc/passwd"
    mkdir -p "$root.new"/{dev,proc,sys,tmp,var/tmp,lib/modules,mnt/{source,build,results}}
    echo "${guest_packages[*]}" >"$root.new/packages"
    rm -rf "$root"
    mv "$root.new" "$root"
}

# fetch_kernel ARCH SERIES: makes $guests_dir/ARCH/linux-SERIES, unless it is there.
fetch_kernel() {
    local arch=$1 suite=${kernel_suites[$2]} kernel=$guests_dir/$1/linux-$2 package
    [ ! -d "$kernel" ] || return 0
    update_lists "$arch" "$suite"
    package=$(guest_apt "$arch" "$suite" apt-cache pkgnames "linux-image-$2." |
        grep -E "^linux-image-[-0-9.]+(\+deb[0-9]+)?-$arch\$" | sort -V | tail -n 1) ||
        die "Debian's $suite has no Linux $2 for $arch."
    rm -rf "$kernel.new"
    mkdir "$kernel.new"
    (cd "$kernel.new" && guest_apt "$arch" "$suite" apt-get download "$package")
    dpkg-deb --extract "$kernel.new"/*.deb "$kernel.new"
    rm "$kernel.new"/*.deb
    depmod --basedir "$kernel.new" "${package#linux-image-}"
    mv "$kernel.new" "$kernel"
}

# fetch_qemu PROGRAM: puts QEMU 10 on the PATH if that is older, and sets $qemu_options for it.
# Under 7.2, a guest with several CPUs does not boot on a clock of instructions.
qemu_options=()
fetch_qemu() {
    local qemu=$guests_dir/qemu suite=$guest_suite-backports arch package
    [ "$("$1" --version | sed -n -E '1s/.* version ([0-9]+).*/\1/p')" -lt 10 ] || return 0
    if [ ! -d "$qemu" ]; then
        arch=$(dpkg --print-architecture)
        update_lists "$arch" "$suite"
        rm -rf "$qemu.new"
        mkdir "$qemu.new"
        (cd "$qemu.new" && guest_apt "$arch" "$suite" apt-get download qemu-system-{x86,arm,data} seabios)
        for package in "$qemu.new"/*.deb; do
            dpkg-deb --extract "$package" "$qemu.new"
            rm "$package"
        done
        mv "$qemu.new" "$qemu"
    fi
    PATH=$qemu/usr/bin:$PATH
    # shellcheck disable=SC2034 # for run.sh
    qemu_options=(-L "$qemu/usr/share/qemu" -L "$qemu/usr/share/seabios")
}
