AC_INIT([chatquota], [0.3.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
: ${AR_FLAGS=cr} ${ARFLAGS=cr}
AM_PROG_AR
AC_SUBST([ARFLAGS])
AC_PROG_RANLIB

PKG_CHECK_MODULES([DEPS], [libcurl >= 7.80 sqlite3 >= 3.37 libevent >= 2.1 libevent_openssl
                           jansson inih ncursesw zlib libssl >= 3 libcrypto >= 3
                           libpcre2-8 >= 10.36 libsodium >= 1.0.18])
AC_CHECK_HEADERS([uthash.h], [], [AC_MSG_ERROR([uthash is missing])])
AC_SEARCH_LIBS([csv_parse], [csv], [], [AC_MSG_ERROR([libcsv is missing])])
AC_SEARCH_LIBS([sqrt], [m])

AC_ARG_WITH([systemd],
            AS_HELP_STRING([--without-systemd],
                           [leave out socket activation, readiness and the watchdog]))
have_systemd=no
AS_IF([test "$with_systemd" != no],
      [PKG_CHECK_MODULES([SYSTEMD], [libsystemd], [have_systemd=yes], [have_systemd=no])])
AS_IF([test "$have_systemd" = yes],
      [AC_DEFINE([HAVE_LIBSYSTEMD])
       DEPS_CFLAGS="$DEPS_CFLAGS $SYSTEMD_CFLAGS"
       DEPS_LIBS="$DEPS_LIBS $SYSTEMD_LIBS"],
      [test "$with_systemd" = yes], [AC_MSG_ERROR([libsystemd is missing])])
AM_CONDITIONAL([HAVE_LIBSYSTEMD], [test "$have_systemd" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

# These ask for older standards than _GNU_SOURCE gives, and clash with it.
DEPS_CFLAGS=`echo "$DEPS_CFLAGS" | sed 's/-D_XOPEN_SOURCE=[[0-9]]*//; s/-D_DEFAULT_SOURCE//'`

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AS_IF([test "$enable_werror" = yes], [MODE_CFLAGS="$MODE_CFLAGS -Werror"])

AC_ARG_ENABLE([sanitizers],
              AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan]))
AS_IF([test "$enable_sanitizers" = yes],
      [MODE_CFLAGS="$MODE_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"
       MODE_CFLAGS="$MODE_CFLAGS -fno-omit-frame-pointer"])

# Each flag is used if the compiler knows it. The sanitizers do these checks in their own way.
AC_ARG_ENABLE([hardening],
              AS_HELP_STRING([--disable-hardening], [leave the choice of hardening to CFLAGS]))
AS_IF([test "$enable_hardening" != no && test "$enable_sanitizers" != yes],
      [given_cflags=$CFLAGS
       for flag in '-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2' -fPIE -fstack-protector-strong \
                   -fstack-clash-protection -fcf-protection -mbranch-protection=standard \
                   '-Wformat -Werror=format-security'; do
           AC_MSG_CHECKING([whether $CC takes $flag])
           CFLAGS="$given_cflags -Werror $flag"
           AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <stdio.h>])],
                             [AC_MSG_RESULT([yes]); MODE_CFLAGS="$MODE_CFLAGS $flag"],
                             [AC_MSG_RESULT([no])])
       done
       CFLAGS=$given_cflags
       MODE_LDFLAGS='-pie -Wl,-z,relro,-z,now'])
AC_SUBST([MODE_CFLAGS])
AC_SUBST([MODE_LDFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
