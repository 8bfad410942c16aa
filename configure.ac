dnl SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([Tally], [0.1], [], [tally])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([daemon/collect/collector.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

tally_given_cflags=${CFLAGS+yes}
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS

AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_PROG_SED
AC_PATH_PROG([PYTHON], [python3], [python3])

AC_DEFINE([_FILE_OFFSET_BITS], [64], [Use large files and inode numbers on 32-bit machines.])
AC_DEFINE([_TIME_BITS], [64], [Use a time_t that outlasts 2038, where the C library has one.])

AS_IF([test "$cross_compiling" = yes],
	[tally_whose=" for $host_alias, and give its folders as CPPFLAGS=-I... LDFLAGS=-L..."])

dnl TALLY_NEED(VARIABLE, HEADER, FUNCTION, LIBRARIES, DEBIAN PACKAGE, [HINT])
AC_DEFUN([TALLY_NEED], [
	tally_libs=$LIBS
	LIBS=
	AC_CHECK_HEADER([$2], [], [AC_MSG_ERROR([$2 is missing; install $5$tally_whose$6])])
	AC_SEARCH_LIBS([$3], [$4], [], [AC_MSG_ERROR([no library has $3; install $5$tally_whose$6])])
	$1="$$1 $LIBS"
	LIBS=$tally_libs
	AC_SUBST([$1])
])

dnl TALLY_WANT(NAME, MACRO, HEADER, DEBIAN PACKAGE, WHAT IT GIVES, WHETHER IT CAN BE USED, IF FOUND)
AC_DEFUN([TALLY_WANT], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do without $5])], [], [with_$1=$6])
	AS_IF([test "$with_$1" != no], [AC_CHECK_HEADER([$3], [with_$1=yes], [
		AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$3 is missing; install $4])])
		with_$1=no
	])])
	AS_IF([test "$with_$1" = yes], [
		$7
		AC_DEFINE([$2], [1], [Define for $5.])
		tally_state="found   "
	], [tally_state="left out"])
	dnl What this kind of build has no use for is not worth installing.
	AS_IF([test "$6" != no || test "$with_$1" = yes], [tally_summary="$tally_summary
  $tally_state  $5 ($4)"])
])

TALLY_NEED([POPT_LIBS], [popt.h], [poptGetContext], [popt], [libpopt-dev])
AC_SEARCH_LIBS([clock_gettime], [rt])

AC_ARG_ENABLE([report],
	[AS_HELP_STRING([--disable-report], [build only tallyd and tallyctl, which need just libc and popt])],
	[], [enable_report=yes])
AM_CONDITIONAL([REPORT], [test "$enable_report" != no])
AC_DEFINE_UNQUOTED([FULL_BUILD], [`test "$enable_report" = no; echo $?`],
	[Define as 0 for the half that goes on a board, and otherwise as 1.])
AS_IF([test "$enable_report" != no], [
	m4_define([or_board], [[, or configure with --disable-report]])
	TALLY_NEED([REPORT_LIBS], [gelf.h], [gelf_getehdr], [elf], [libelf-dev], [or_board])
	TALLY_NEED([REPORT_LIBS], [elfutils/libdwfl.h], [dwarf_get_units], [dw],
		[libdw-dev 0.171 or later], [or_board])
	TALLY_NEED([REPORT_LIBS], [math.h], [sqrt], [m], [libc6-dev], [or_board])
	TALLY_NEED([REPORT_LIBS], [dlfcn.h], [dlopen], [dl], [libc6-dev], [or_board])
	TALLY_NEED([OPCODES_LIBS], [dis-asm.h], [disassembler], [opcodes-multiarch opcodes],
		[binutils-multiarch-dev], [or_board])
	AC_CHECK_TYPES([enum disassembler_style], [], [], [[#include <dis-asm.h>]])
	AC_CHECK_DECLS([disassemble_free_target], [], [], [[#include <dis-asm.h>]])
	AC_MSG_CHECKING([whether libopcodes is of binutils 2.29 or later])
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <dis-asm.h>]], [[disassembler(bfd_arch_i386, 0, 0, 0);]])],
		[AC_MSG_RESULT([yes])], [AC_MSG_ERROR([it is older; install a newer one]or_board)])
	TALLY_NEED([REPORT_LIBS], [zlib.h], [inflate], [z], [zlib1g-dev], [or_board])
	TALLY_NEED([REPORT_LIBS], [bfd.h], [bfd_demangle], [bfd-multiarch bfd], [binutils-multiarch-dev], [or_board])
])

AC_ARG_ENABLE([thumb],
	[AS_HELP_STRING([--disable-thumb], [for an ARM kernel that was built without CONFIG_ARM_THUMB])])

dnl A board's flash is small.  The compiler's options below each stop some code from being copied, or
dnl let a function with one caller be inlined.
dnl Link-time optimisation needs an ar that understands it.
AS_IF([test "$enable_report" = no && test -z "$tally_given_cflags"], [
	CFLAGS="-g -Os"
	AC_MSG_CHECKING([whether the programs can be optimised as a whole])
	tally_whole="-flto"
	echo 'int main(void) { return 0; }' >conftest.c
	for tally_flag in -fmerge-all-constants --param=large-stack-frame=4096 \
		--param=large-function-insns=100000 -fno-tree-sink -fno-guess-branch-probability \
		-fno-move-loop-invariants -fno-partial-inlining -fno-thread-jumps \
		-fno-tree-loop-optimize -fno-ipa-sra -fno-ipa-cp -fno-tree-dominator-opts -fno-shrink-wrap \
		-fno-optimize-sibling-calls -flto-partition=one; do
		AS_IF([$CC -Werror $tally_flag -c conftest.c >&AS_MESSAGE_LOG_FD 2>&1],
			[tally_whole="$tally_whole $tally_flag"])
	done
	AS_IF([($CC $tally_whole -c conftest.c && $AR cr conftest.a conftest.o &&
		$CC $tally_whole $LDFLAGS -o conftest conftest.a) >&AS_MESSAGE_LOG_FD 2>&1], [
		CFLAGS="$CFLAGS $tally_whole"
		LDFLAGS="$LDFLAGS -flto=auto"
		AC_MSG_RESULT([yes])
	], [AC_MSG_RESULT([no])])
	AC_MSG_CHECKING([whether to use Thumb code, which is a quarter smaller])
	tally_cflags=$CFLAGS
	CFLAGS="$CFLAGS -mthumb"
	AS_IF([test "$enable_thumb" != no], [AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#if !defined(__thumb__) || (!defined(__thumb2__) && defined(__ARM_PCS_VFP))
#error
#endif]])], [enable_thumb=yes], [enable_thumb=no])])
	AS_IF([test "$enable_thumb" = no], [CFLAGS=$tally_cflags])
	AC_MSG_RESULT([$enable_thumb])
	rm -f conftest conftest.*
])

dnl TALLY_HARDEN(WHAT, CFLAGS, LDFLAGS FROM NOW ON): takes them if they link.  A program that was
dnl static has to stay so: some toolchains take -static-pie and still ask for a dynamic linker.
AC_CHECK_TOOL([OBJDUMP], [objdump], [false])
AC_DEFUN([TALLY_HARDEN], [
	AC_MSG_CHECKING([for $1])
	tally_cflags=$CFLAGS tally_ldflags=$LDFLAGS
	CFLAGS="$2 $CFLAGS -Werror" LDFLAGS="$3"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdio.h>]],
		[[char text[64]; return !fgets(text, sizeof(text), stdin);]])], [
		tally_works=yes
		AS_IF([test "$tally_loads" = no], [
			AS_CASE([`$OBJDUMP -p conftest$EXEEXT 2>/dev/null || echo INTERP`], [*INTERP*], [tally_works=no])])
	], [tally_works=no])
	AS_IF([test "$tally_works" = yes], [CFLAGS="$2 $tally_cflags"],
		[CFLAGS=$tally_cflags LDFLAGS=$tally_ldflags])
	AC_MSG_RESULT([$tally_works])
])

dnl The collector loads libpfm4 and zlib when it needs them, which a static program cannot do.
AS_CASE([" $LDFLAGS "], [*" -static "*|*" -static-pie "*], [tally_loads=no], [tally_loads=check])
AS_IF([test "$tally_loads" != no], [AC_SEARCH_LIBS([dlopen], [dl],
	[AC_DEFINE([HAVE_DLOPEN], [1], [Define if libraries can be loaded when they are needed.])])])

AS_IF([test "$tally_loads" = no],
	[tally_pie=`echo " $LDFLAGS " | $SED 's/ -static / -static-pie /g'`], [tally_pie="-pie $LDFLAGS"])
TALLY_HARDEN([position-independent executables], [-fPIE], [$tally_pie])
TALLY_HARDEN([read-only relocations], [], [-Wl,-z,relro,-z,now $LDFLAGS])
TALLY_HARDEN([the strong stack protector], [-fstack-protector-strong], [$LDFLAGS])
AS_IF([test "$tally_works" = no], [TALLY_HARDEN([the stack protector], [-fstack-protector], [$LDFLAGS])])
TALLY_WANT([libpfm], [HAVE_LIBPFM], [perfmon/pfmlib_perf_event.h], [libpfm4-dev],
	[the event names of each processor], [$tally_loads])
AC_ARG_VAR([CLANG], [the compiler for the BPF program])
AC_CHECK_PROGS([CLANG], [clang])
tally_bpf=no
for tally_cpu in x86_64 aarch64; do
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[int wanted = __${tally_cpu}__ + __LP64__;]])],
		[AC_SUBST([BPF_CPU], [$tally_cpu]) tally_bpf=$tally_loads])
done
AS_IF([test "$enable_report" = no || test -z "$CLANG"], [tally_bpf=no])
TALLY_WANT([libbpf], [HAVE_LIBBPF], [bpf/libbpf.h], [libbpf-dev and clang], [unwinding in the kernel], [$tally_bpf],
	[AS_IF([test -z "$CLANG"], [AC_MSG_ERROR([clang is missing; install it, or configure --without-libbpf])])])
AM_CONDITIONAL([BPF], [test "$with_libbpf" = yes])
dnl Recipes written for the first release pass this.
AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [accepted; the collector does not use libdw])])

AS_IF([test "$enable_report" = no], [tally_reports=no], [tally_reports=check])
TALLY_WANT([ncurses], [HAVE_NCURSES], [curses.h], [libncurses-dev], [tallyreport --top], [$tally_reports], [
	TALLY_NEED([CURSES_LIBS], [curses.h], [tigetstr], [tinfo ncursesw], [libncurses-dev])
	TALLY_NEED([CURSES_LIBS], [curses.h], [newterm], [ncursesw ncurses], [libncurses-dev])])
AM_CONDITIONAL([TOP], [test "$with_ncurses" = yes])
TALLY_WANT([lzma], [HAVE_LZMA], [lzma.h], [liblzma-dev], [MiniDebugInfo and .ko.xz], [$tally_reports],
	[TALLY_NEED([REPORT_LIBS], [lzma.h], [lzma_code], [lzma], [liblzma-dev])])
TALLY_WANT([zstd], [HAVE_ZSTD], [zstd.h], [libzstd-dev], [.ko.zst and compressed perf.data], [$tally_reports],
	[TALLY_NEED([REPORT_LIBS], [zstd.h], [ZSTD_decompressStream], [zstd], [libzstd-dev])])
TALLY_WANT([libcurl], [HAVE_LIBCURL], [curl/curl.h], [libcurl4-openssl-dev], [tallyreport --push], [$tally_reports])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where tally.service goes @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([unitdir], [$with_systemdsystemunitdir])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings"
WARNINGS="$WARNINGS -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([Tally $PACKAGE_VERSION, for $prefix
  report tools: $enable_report$tally_summary])
