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

PKG_CHECK_MODULES([FORMAT], [libzstd >= 1.4.0 zlib])
PKG_CHECK_MODULES([ELF], [libelf])
PKG_CHECK_MODULES([DW], [libdw liblzma])
PKG_CHECK_MODULES([JSON], [jansson])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c])
PKG_CHECK_MODULES([CHECK], [check >= 0.15])
PKG_CHECK_MODULES([DEBUGINFOD], [libdebuginfod], [AC_DEFINE([HAVE_DEBUGINFOD], [1], [Found.])], [:])
PKG_CHECK_MODULES([CAPSTONE], [capstone], [AC_DEFINE([HAVE_CAPSTONE], [1], [Found.])], [:])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
    [AC_MSG_ERROR([libiberty is missing (Debian: libiberty-dev)])])
AC_CHECK_LIB([pfm], [pfm_initialize],
    [AC_SUBST([PFM_LIBS], [-lpfm]) AC_DEFINE([HAVE_LIBPFM], [1], [Found.])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
