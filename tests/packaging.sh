#!/bin/bash
# The ways to install Ringtape. Each test builds all of it again, so `make check` leaves these out.
# Nothing is installed outside the tests' own folders.
# shellcheck source=scenarios/lib.bash
. "$(dirname "$0")/scenarios/lib.bash"

unset RINGTAPE_BUILD MAKEFLAGS
export CCACHE_NOHASHDIR=1
[ ! -d /usr/lib/ccache ] || PATH=/usr/lib/ccache:$PATH

# quietly COMMAND...: shows the output only if it fails.
quietly() {
    "$@" >"$suite_dir/output" 2>&1 || fail "$*: $(tail -n 30 "$suite_dir/output")"
}

# The committed files, in ./clone.
clone() {
    need git autoreconf
    git -C "$source_dir" rev-parse 2>/dev/null || skip "this is not a git clone"
    quietly git clone "$source_dir" clone
    (cd clone && quietly autoreconf -i)
}

# The content of a `make dist` tarball, in ./ringtape.
unpack_tarball() {
    clone
    (cd clone && quietly ./configure && quietly make dist)
    mkdir ringtape
    tar -xf clone/ringtape-*.tar.gz -C ringtape --strip-components=1
}

# install_from FOLDER CONFIGURE_OPTION...: into ./root.
install_from() {
    local folder=$1 root=$PWD/root
    shift
    (cd "$folder" && export CCACHE_BASEDIR=$PWD && quietly ./configure --prefix="$root" "$@" &&
        quietly make -j"$(nproc)" install)
}

# expect_profile REC CONV RPT: the three name the hottest function of a known program.
expect_profile() {
    need_sampling
    build program split.c
    "$1" -F 5000 ./program 2>rec.log
    "$2" -q
    "$3" --symbols --no-header --top 1 >top.txt
    expect_match top.txt 'program +[a-z_]*sixty'
}

test_a_clone_installs_and_uninstalls() {
    clone
    install_from clone
    expect_profile root/bin/{rec,conv,rpt}
    ls root/share/man/man1/{rec,conv,rpt}.1 root/share/bash-completion/completions/{rec,conv,rpt} \
        root/share/zsh/site-functions/_{rec,conv,rpt} root/share/doc/ringtape/installing.md >/dev/null
    quietly make -C clone uninstall
    expect_equal "what is left" "$(find root ! -type d)" ""
}

test_a_tarball_installs_with_a_prefix_and_without_the_optional_libraries() {
    need man
    unpack_tarball
    install_from ringtape --program-prefix=my- --enable-werror \
        --without-libpfm --without-debuginfod --without-capstone --without-jvmti --without-libdeflate
    expect_profile root/bin/my-{rec,conv,rpt}
    expect_match rec.log "my-conv"
    expect_equal "files without the prefix" \
        "$(find root -type f ! -name 'my-*' ! -name '_my-*' ! -name '*ringtape*' ! -path '*/share/*ringtape/*')" ""
    expect_match root/lib/systemd/system/ringtape.service '^ExecStart=.*/my-rec '
    for tool in rec conv rpt; do
        "root/bin/my-$tool" --help >help.txt
        MANWIDTH=200 man -l "root/share/man/man1/my-$tool.1" >man.txt
        expect_no_match help.txt '(^|[^-[:alnum:]])(rec|conv|rpt)\b'
        expect_no_match man.txt '(^|[^-[:alnum:]])(rec|conv|rpt)\b'
        expect_match "root/share/bash-completion/completions/my-$tool" "^complete .* my-$tool$"
        expect_match "root/share/zsh/site-functions/_my-$tool" "^#compdef my-$tool$"
    done
}

test_a_static_recorder_builds_alone_and_runs_in_an_empty_root() {
    need_root
    need unshare
    unpack_tarball
    mkdir pkgconfig
    for library in libzstd zlib libxxhash libelf libseccomp; do
        cp "$(pkg-config --variable=pcfiledir $library)/$library.pc" pkgconfig
    done
    PKG_CONFIG_LIBDIR=$PWD/pkgconfig install_from ringtape --enable-recorder-only \
        --enable-static-recorder
    expect_equal "the programs" "$(ls root/bin)" rec

    mkdir -p empty/{proc,sys,tmp}
    cp root/bin/rec empty
    build empty/program split.c -static
    unshare --mount sh -c 'mount --rbind /proc empty/proc && mount --rbind /sys empty/sys &&
        chroot empty /rec -F 5000 /program'
    mv empty/data.zst .
    rm empty/program
    conv -q
    expect_between "the hottest function's percent" "$(report '.rows[0].percent' --symbols)" 50 70
    expect_equal "its image" "$(report '.rows[0].image' --symbols)" program
}

test_debian_packages_pass_lintian_and_leave_room_for_sox() {
    need dpkg-buildpackage lintian
    unpack_tarball
    (cd ringtape && CCACHE_BASEDIR=$PWD DEB_BUILD_OPTIONS="nocheck parallel=$(nproc)" \
        quietly dpkg-buildpackage --no-sign)
    lintian --allow-root --fail-on error,warning ringtape_*.changes
    expect_equal "the recorder's programs" \
        "$(dpkg-deb -c ringtape-rec_*.deb | grep -o '/usr/bin/[a-z-]*$' | sort -u | xargs)" \
        "/usr/bin/ /usr/bin/ringtape-rec"
    dpkg-deb -f ringtape-rec_*.deb Depends >depends.txt
    expect_no_match depends.txt 'libdw|jansson|protobuf|capstone|debuginfod'
    for package in ringtape_*.deb ringtape-rec_*.deb; do
        dpkg-deb -x "$package" root
    done
    find root ! -type d ! -path '*ringtape*' >shared-names.txt
    expect_no_match shared-names.txt .
    expect_profile root/usr/bin/ringtape-{rec,conv,rpt}
}

run_tests "$@"
