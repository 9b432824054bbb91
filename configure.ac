AC_PREREQ([2.69])
AC_INIT([Ringtape], [1.0], [], [ringtape])
AC_CONFIG_SRCDIR([format/tape.h])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-pax -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_SED
PKG_PROG_PKG_CONFIG

dnl Hints and manual pages name the tools as they are installed.
AC_ARG_PROGRAM
m4_foreach_w([tool], [rec conv rpt], [
    m4_toupper(tool)_NAME=`echo tool | sed "$(echo "$program_transform_name" | sed 's/\$\$/$/g')"`
    AC_SUBST(m4_toupper(tool)[_NAME])
    AC_DEFINE_UNQUOTED(m4_toupper(tool)[_NAME], ["$]m4_toupper(tool)[_NAME"], [As installed.])
])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([recorder-only],
    [AS_HELP_STRING([--enable-recorder-only], [build rec alone, which needs fewer libraries])])
AC_ARG_ENABLE([static-recorder],
    [AS_HELP_STRING([--enable-static-recorder], [link rec statically, to copy it to any host])])
AM_CONDITIONAL([RECORDER_ONLY], [test "x$enable_recorder_only" = xyes])
AM_CONDITIONAL([CROSS_COMPILING], [test "x$cross_compiling" = xyes])

dnl RINGTAPE_NEED(PREFIX, MODULES, DEBIAN-PACKAGES)
AC_DEFUN([RINGTAPE_NEED],
    [PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([cannot find $2 (Debian: $3)])])])

dnl RINGTAPE_OPTIONAL(NAME, PURPOSE, TEST): TEST sets found=yes. --with-NAME makes it required.
AC_DEFUN([RINGTAPE_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do without $2])])
    found=no
    AS_IF([test "x$with_$1" != xno], [$3])
    AS_IF([test $found = yes], [AC_DEFINE([HAVE_]m4_toupper([$1]), [1], [Found.])],
        [test "x$with_$1" = xyes], [AC_MSG_ERROR([--with-$1 was given, but it cannot be found])],
        [AC_MSG_NOTICE([building without $1, so without $2])])
])

RINGTAPE_NEED([FORMAT], [libzstd >= 1.4.0 zlib libxxhash], [libzstd-dev zlib1g-dev libxxhash-dev])
RINGTAPE_NEED([ELF], [libelf], [libelf-dev])
RINGTAPE_NEED([SECCOMP], [libseccomp], [libseccomp-dev])
RINGTAPE_OPTIONAL([libpfm], [the names of the CPU's own events],
    [AC_CHECK_HEADER([perfmon/pfmlib.h],
        [AC_CHECK_LIB([pfm], [pfm_initialize], [found=yes; AC_SUBST([PFM_LIBS], [-lpfm])])])])

AC_ARG_VAR([JAVA_HOME], [the JDK whose headers the JVMTI agent is built with])
RINGTAPE_OPTIONAL([jvmti], [the agent for JVMs], [
    javac=`command -v javac` && javac=`readlink -f "$javac"`
    for jdk in "$JAVA_HOME" "${javac%/bin/javac}" /usr/lib/jvm/default-java; do
        AS_IF([test -f "$jdk/include/jvmticmlr.h"], [found=yes; break])
    done
    AC_SUBST([JVMTI_CFLAGS], ["-isystem $jdk/include -isystem $jdk/include/linux"])
])
AM_CONDITIONAL([HAVE_JVMTI], [test $found = yes])

AC_ARG_VAR([CLANG], [the compiler of the BPF programs])
RINGTAPE_OPTIONAL([bpf], [the frames of Python, and the causes of waits], [
    AC_CHECK_PROGS([CLANG], [clang])
    AS_IF([test -n "$CLANG"], [PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [found=yes], [:])])
    AC_SUBST([BPF_PROGRAM_FLAGS],
        ["-D__TARGET_ARCH_`$CC -dumpmachine | sed 's/-.*//; s/x86_64/x86/; s/aarch64/arm64/'` -idirafter /usr/include/`$CC -print-multiarch`"])
])
AM_CONDITIONAL([HAVE_BPF], [test $found = yes])

AS_IF([test "x$enable_static_recorder" = xyes], [
    AC_SUBST([REC_LDFLAGS], [-static])
    AC_MSG_CHECKING([whether rec's libraries link statically])
    saved_libs=$LIBS
    LIBS="$REC_LDFLAGS -pthread $BPF_LIBS $PFM_LIBS $SECCOMP_LIBS $ELF_LIBS $FORMAT_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no]); AC_MSG_ERROR([a static library is missing among: $LIBS])])
    LIBS=$saved_libs
])

AS_IF([test "x$enable_recorder_only" != xyes], [
    RINGTAPE_NEED([DW], [libdw liblzma], [libdw-dev liblzma-dev])
    RINGTAPE_NEED([MD], [libmd], [libmd-dev])
    RINGTAPE_NEED([CURSES], [ncursesw], [libncurses-dev])
    RINGTAPE_NEED([JSON], [jansson], [libjansson-dev])
    RINGTAPE_NEED([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
    AC_CHECK_PROGS([PROTOC_C], [protoc-c])
    AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([cannot find protoc-c (Debian: protobuf-c-compiler)])])
    AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
        [AC_MSG_ERROR([cannot find libiberty (Debian: libiberty-dev)])])
    RINGTAPE_OPTIONAL([debuginfod], [debug files from servers],
        [PKG_CHECK_MODULES([DEBUGINFOD], [libdebuginfod], [found=yes], [:])])
    RINGTAPE_OPTIONAL([libcurl], [a store in ClickHouse],
        [PKG_CHECK_MODULES([CURL], [libcurl], [found=yes], [:])])
    RINGTAPE_OPTIONAL([libdeflate], [the faster way to unpack debug files],
        [AC_CHECK_HEADER([libdeflate.h], [AC_CHECK_LIB([deflate], [libdeflate_zlib_decompress],
            [found=yes; AC_SUBST([DEFLATE_LIBS], [-ldeflate])])])])
    RINGTAPE_OPTIONAL([capstone], [annotated machine code],
        [PKG_CHECK_MODULES([CAPSTONE], [capstone], [found=yes], [:])])
])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes],
    [AC_MSG_NOTICE([without Check (Debian: check), make check leaves out the unit tests])])
AM_CONDITIONAL([HAVE_CHECK], [test "x$have_check" = xyes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
