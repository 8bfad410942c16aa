#!/bin/bash
# Fetches and builds what the emulated machines need, into a cache outside the checkout.
#
#   prepare.sh PART...     makes those parts; prints the cache folder
#
# A part is a folder of the cache; make_part lists them.  A kernel is made again when its
# configuration changes.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=packaging/debian-sources.sh
. "$here/../../packaging/debian-sources.sh"

# unpack PACKAGE...: into the current folder, without installing.
unpack()
{
	private_apt apt-get -qq download "$@"
	for deb in ./*.deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# depends PACKAGE PATTERN: the dependencies of PACKAGE whose names match.
depends()
{
	private_apt apt-cache depends "$1" | awk -v want="$2" '/Depends:/ && $2 ~ want { print $2 }'
}

# stock_kernel SUITE HEADERS [IMAGE]: Debian's kernel, with "build" ready to compile modules.
stock_kernel()
{
	local headers common

	use_suite "$1" amd64
	headers=$(depends "$2" '^linux-headers')
	common=$(depends "$headers" '-common$')
	unpack "$headers" "$common" "$(depends "$headers" '^linux-kbuild')" \
		${3:+"$(depends "$3" '^linux-image')"}
	sed -i "s|/usr/src/|$PWD/usr/src/|g" "usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" build
	[ -z "${3:-}" ] || ln -s boot/vmlinuz-* image
}

# kernel_source VERSION SUITE: leaves out the largest folders that no board compiles.
kernel_source()
{
	use_suite "$2" amd64
	unpack "linux-source-$1"
	tar -xf "usr/src/linux-source-$1.tar.xz" --strip-components=1 \
		--exclude='*/drivers/gpu/drm/amd/include' --exclude='*/tools/testing' \
		--exclude='*/Documentation/devicetree'
	rm -r usr/src
}

# arm_kernel NAME VERSION
arm_kernel()
{
	local word options=()
	local kmake=(make -s -C "$cache/source-$2" O="$PWD/build" ARCH=arm
		CROSS_COMPILE=arm-linux-gnueabi-)

	ensure "source-$2"
	while read -r word; do
		case $word in
		-*) options+=(--disable "${word#-}") ;;
		*=*) options+=(--set-val "${word%=*}" "${word#*=}") ;;
		*) options+=(--enable "$word") ;;
		esac
	done < <(sed '/^#/d' "$here/config/common" "$here/config/$1" | xargs -n 1)
	"${kmake[@]}" tinyconfig >/dev/null
	"$cache/source-$2/scripts/config" --file build/.config "${options[@]}"
	"${kmake[@]}" olddefconfig
	"${kmake[@]}" -j"$(nproc)" zImage modules
	ln -s build/arch/arm/boot/zImage image
}

# popt_for CONFIGURE-ARGUMENT: for a target of which Debian has no package.
popt_for()
{
	local prefix=$PWD/usr

	unpack_source popt
	(
		cd popt
		./configure -q "$1" --prefix="$prefix" --disable-shared --disable-nls
		make -s -C src install
	) >/dev/null
}

# busybox_for TRIPLE: against musl, which runs on kernels that Debian's own is too new for.
busybox_for()
{
	local cc option

	cc=$("$here/../../packaging/musl-toolchain.sh" "$1")
	unpack_source busybox
	make -s -C busybox allnoconfig >/dev/null
	while read -r option; do
		sed -i "s/^# CONFIG_$option is not set/CONFIG_$option=y/" busybox/.config
	done < <(sed '/^#/d' "$here/config/busybox" | xargs -n 1)
	make -s -C busybox oldconfig < <(yes '') >/dev/null
	make -s -C busybox -j"$(nproc)" CROSS_COMPILE="$1-" CC="$cc" >/dev/null
	install -D busybox/busybox bin/busybox
	rm -r busybox
}

# foreign_kernel ARCH PACKAGE: Debian's kernel, only to boot.
foreign_kernel()
{
	use_suite bookworm "$1"
	unpack "$(depends "$2" '^linux-image')"
	ln -s boot/vmlinu[xz]-* image
}

make_part()
{
	case $1 in
	busybox-*) busybox_for "${1#busybox-}" ;;
	user-powerpc | user-mips | user-riscv64) popt_for "--host=${1#user-}-linux-gnu" ;;
	user-*) use_suite bookworm "${1#user-}" && unpack busybox-static libpopt-dev libpopt0 ;;
	arm64-6.1) foreign_kernel arm64 linux-image-arm64 ;;
	mipsel-6.1) foreign_kernel mipsel linux-image-4kc-malta ;;
	amd64-6.1) stock_kernel bookworm linux-headers-amd64 linux-image-amd64 ;;
	amd64-5.10) stock_kernel bullseye linux-headers-amd64 linux-image-amd64 ;;
	amd64-6.12) stock_kernel bookworm linux-headers-6.12-amd64 ;;
	source-6.1) kernel_source 6.1 bookworm ;;
	source-5.10) kernel_source 5.10 bullseye ;;
	arm-6.1 | arm-bare) arm_kernel "$1" 6.1 ;;
	arm-5.10) arm_kernel "$1" 5.10 ;;
	*)
		echo "prepare.sh: no part is called $1" >&2
		return 1
		;;
	esac
}

# In a subshell, which holds the part's lock: CI makes the kernels while other tests run.
ensure()
(
	local recipe=1

	mkdir -p "$cache"
	exec 9>"$cache/.$1.lock"
	flock 9

	[ ! -f "$here/config/$1" ] ||
		recipe=$(sed '/^#/d' "$here/config/common" "$here/config/$1" | cksum)
	[[ $1 != busybox-* ]] || recipe=$(sed '/^#/d' "$here/config/busybox" | cksum)
	[ "$(cat "$cache/$1/.recipe" 2>/dev/null)" != "$recipe" ] || return 0
	echo "prepare.sh: making $1" >&2
	rm -rf "${cache:?}/$1"
	mkdir -p "$cache/$1"
	cd "$cache/$1"
	make_part "$1" >&2
	echo "$recipe" >.recipe
)

unset MAKEFLAGS MAKELEVEL MFLAGS
for part; do
	ensure "$part"
done
echo "$cache"
