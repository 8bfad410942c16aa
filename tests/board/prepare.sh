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

# stock_kernel SUITE ARCH HEADERS [IMAGE]: Debian's kernel, with "build" ready to compile modules.
stock_kernel()
{
	local headers kbuild

	use_suite "$1" "$2"
	headers=$(depends "$3" '^linux-headers')
	kbuild=$(depends "$headers" '^linux-kbuild')
	unpack "$headers" "$(depends "$headers" '-common$')" ${4:+"$(depends "$4" '^linux-image')"}
	use_suite "$1" amd64
	unpack "$kbuild"
	sed -i "s|/usr/src/|$PWD/usr/src/|g" "usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" build
	[ -z "${4:-}" ] || ln -s boot/vmlinu[xz]-* image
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

# options_of PART: the words of its files in config/, from the general to the particular.
options_of()
{
	local name names=(common "${1%%-*}" "$1")

	[[ $1 != busybox-* ]] || names=(busybox)
	for name in "${names[@]}"; do
		[ ! -f "$here/config/$name" ] || sed '/^#/d' "$here/config/$name"
	done | xargs -n 1
}

# built_kernel PART VERSION ARCH TRIPLE IMAGE
built_kernel()
{
	local word options=()
	local kmake=(make -s -C "$cache/source-$2" O="$PWD/build" ARCH="$3" CROSS_COMPILE="$4-")

	ensure "source-$2"
	while read -r word; do
		case $word in
		-*) options+=(--disable "${word#-}") ;;
		*=*) options+=(--set-val "${word%=*}" "${word#*=}") ;;
		*) options+=(--enable "$word") ;;
		esac
	done < <(options_of "$1")
	"${kmake[@]}" tinyconfig >/dev/null
	"$cache/source-$2/scripts/config" --file build/.config --keep-case "${options[@]}"
	"${kmake[@]}" olddefconfig
	"${kmake[@]}" -j"$(nproc)" "${5##*/}" modules
	ln -s "build/$5" image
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
	done < <(options_of "busybox-$1")
	make -s -C busybox oldconfig < <(yes '') >/dev/null
	make -s -C busybox -j"$(nproc)" CROSS_COMPILE="$1-" CC="$cc -w" >/dev/null
	install -D busybox/busybox bin/busybox
	rm -r busybox
}

# perf_for ARCH: Debian's perf, with every library that it may need.
perf_for()
{
	local libraries

	use_suite bookworm "$1"
	mapfile -t libraries < <(private_apt apt-cache depends --recurse --important linux-perf |
		grep -E '^(lib|zlib)')
	unpack linux-perf "${libraries[@]}"
}

make_part()
{
	case $1 in
	busybox-*) busybox_for "${1#busybox-}" ;;
	user-*) use_suite bookworm "${1#user-}" && unpack busybox-static libpopt-dev libpopt0 ;;
	libraries-*)
		use_suite bookworm "${1#libraries-}"
		unpack libc6 libgcc-s1 libpopt0 libbpf1 libelf1 zlib1g libreadline8 libtinfo6 lua5.{1,3,4}
		;;
	perf-*) perf_for "${1#perf-}" ;;
	arm-stock)
		use_suite bookworm armhf
		unpack "$(depends linux-image-armmp '^linux-image')"
		ln -s boot/vmlinuz-* image
		;;
	arm64-5.10) stock_kernel bullseye arm64 linux-headers-arm64 linux-image-arm64 ;;
	arm64-6.1) stock_kernel bookworm arm64 linux-headers-arm64 linux-image-arm64 ;;
	mipsel-6.1) stock_kernel bookworm mipsel linux-headers-4kc-malta linux-image-4kc-malta ;;
	amd64-6.1) stock_kernel bookworm amd64 linux-headers-amd64 linux-image-amd64 ;;
	amd64-5.10) stock_kernel bullseye amd64 linux-headers-amd64 linux-image-amd64 ;;
	amd64-6.12) stock_kernel bookworm amd64 linux-headers-6.12-amd64 ;;
	source-6.1) kernel_source 6.1 bookworm ;;
	source-5.10) kernel_source 5.10 bullseye ;;
	arm-6.1 | arm-bare) built_kernel "$1" 6.1 arm arm-linux-gnueabi arch/arm/boot/zImage ;;
	arm-5.10) built_kernel "$1" 5.10 arm arm-linux-gnueabi arch/arm/boot/zImage ;;
	mips-6.1) built_kernel "$1" 6.1 mips mips-linux-gnu vmlinux ;;
	powerpc-6.1) built_kernel "$1" 6.1 powerpc powerpc-linux-gnu vmlinux ;;
	riscv64-6.1) built_kernel "$1" 6.1 riscv riscv64-linux-gnu arch/riscv/boot/Image ;;
	*)
		echo "prepare.sh: no part is called $1" >&2
		return 1
		;;
	esac
}

# In a subshell, which holds the part's lock: CI makes the kernels while other tests run.
ensure()
(
	local recipe=2

	mkdir -p "$cache"
	exec 9>"$cache/.$1.lock"
	flock 9

	[ ! -f "$here/config/${1%%-*}" ] || recipe=$(options_of "$1" | cksum)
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
