#!/bin/bash
# musl-toolchain.sh TRIPLE: builds musl and popt for one of Debian's cross compilers, once, and
# prints the compiler that uses them.  Its programs are small, and run on Linux 2.6.
set -euo pipefail

# shellcheck source=packaging/debian-sources.sh
. "$(dirname "$0")/debian-sources.sh"
triple=$1
prefix=$cache/musl-$triple
small=$(cd "$(dirname "$0")" && pwd)/small-libc.c
recipe=$(cat "$0" "$small" | cksum)

make_toolchain()
{
	# Debian's compilers make position-independent code, which a static program has no use for.
	local abi=-fno-pie headers last
	# musl does not protect a static program's RELRO segment, which takes up to 64 kB of padding.
	last=-Wl,-z,norelro

	case $triple in
	mips*)
		abi+=' -mno-shared -mplt -mbranch-likely -mtune=4kc'
		last+=' -fstack-protector' # as OpenWrt has it; the strong one takes 18 kB more here
		;;
	powerpc*) abi+=' -mlong-double-64 -Wl,--no-warn-mismatch' ;; # musl lacks IBM's long double
	esac
	export CFLAGS="-Os -w -ffunction-sections -fdata-sections"
	rm -rf "$prefix"
	mkdir -p "$prefix/bin"
	cd "$prefix"
	unpack_source musl
	(cd musl && ./configure --target="$triple" --prefix="$prefix" --syslibdir="$prefix/lib" \
		--disable-shared --disable-warnings --enable-wrapper=gcc CC="$triple-gcc $abi")
	make -s -C musl -j"$(nproc)" install
	printf '#!/bin/sh\nexec %s "$@" %s -specs "%s"\n' "$triple-gcc $abi" "$last" \
		"$prefix/lib/musl-gcc.specs" >bin/cc
	chmod +x bin/cc
	# For Tally alone, which prints no fractions by printf().
	sed -i 's/l = fmt_fp(.*/l = -1;/' musl/src/stdio/vfprintf.c
	make -s -C musl obj/src/stdio/vfprintf.o
	bin/cc -Os -D_GNU_SOURCE -ffunction-sections -c "$small" -o small.o
	"$triple-ld" -r musl/obj/src/stdio/vfprintf.o small.o -o lib/small.o
	rm small.o
	for headers in linux asm asm-generic mtd; do
		ln -s "$(find "/usr/$triple/include" "/usr/include/$triple" /usr/include -maxdepth 1 \
			-name $headers -print -quit 2>/dev/null)" include/
	done
	unpack_source popt
	# With iconv, popt would bring in 130 kB of tables for its help texts, which are ASCII.
	(cd popt && ./configure -q --host="$triple" --prefix="$prefix" --disable-shared --disable-nls \
		CC="$prefix/bin/cc" LDFLAGS=-static ac_cv_func_mbsrtowcs=no \
		ac_cv_func_iconv=no am_cv_func_iconv_works=no)
	make -s -C popt/src install
	rm -r musl popt
	echo "$recipe" >.recipe
}

mkdir -p "$cache"
exec 9>"$cache/.musl-$triple.lock"
flock 9
unset MAKEFLAGS MAKELEVEL MFLAGS
if [ "$(cat "$prefix/.recipe" 2>/dev/null)" != "$recipe" ]; then
	echo "Building musl and popt for $triple, in $prefix" >&2
	make_toolchain >/dev/null
fi
echo "$prefix/bin/cc"
