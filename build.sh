#!/bin/bash
# Sets up a Debian 12 machine, builds Tally in ./build, and then does what the argument says.
set -euo pipefail

usage()
{
	cat >&2 <<-END
		usage: $0 COMMAND
		  build          install what is missing, and build
		  demo           and profile a real program
		  check          and run the tests
		  check-board    and run the tests on emulated machines (the first time, this builds kernels)
		                 With --all-cpus: also on big-endian MIPS, PowerPC and RISC-V
		                 With --kernel=TREE --image=FILE --qemu='COMMAND' --triple=TRIPLE, and perhaps
		                 --console=TTY: run them on a kernel that you have built
		  cross TRIPLE   build one static file for a board, in ./build-TRIPLE; more arguments go to configure
		  check-install  and try each way of installing
		  check-fuzz     fuzz each parser for a fixed number of seeded runs, in ./build-fuzz
		  bench          and run the benchmarks
		  sanitize       run the tests under ASan and UBSan, in ./build-sanitize
		  fuzz           fuzz each parser for five minutes, in ./build-fuzz
		  packages       only install all that any of these needs
		  lint           run the formatter, the linters, and gcc and clang with warnings as errors
	END
	exit 2
}

build_packages=(autoconf automake make gcc libc6-dev libpopt-dev libelf-dev binutils-multiarch-dev
	libdw-dev zlib1g-dev liblzma-dev libzstd-dev libpfm4-dev libncurses-dev libbpf-dev clang
	libcurl4-openssl-dev)
board_packages=(systemd qemu-system-arm qemu-system-x86 qemu-system-mips qemu-system-ppc
	qemu-system-misc gcc-i686-linux-gnu libc6-dev-i386-cross e2fsprogs bc bison flex cpio zstd
	debian-archive-keyring dpkg-dev)
test_packages=(python3 g++ perl clang lld mold llvm debuginfod xz-utils gcc-arm-linux-gnueabi
	libc6-dev-armel-cross gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	gcc-mips-linux-gnu libc6-dev-mips-cross gcc-mipsel-linux-gnu libc6-dev-mipsel-cross
	gcc-powerpc-linux-gnu libc6-dev-powerpc-cross gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
	linux-perf zstd openssl dwz gdb tmux valgrind golang-go default-jdk-headless bolt-16 postgresql
	lua5.1 lua5.2 lua5.3 lua5.4 liblua5.1-0-dev liblua5.3-dev liblua5.4-dev luajit python3-dev
	chromium chromium-driver python3-selenium fonts-dejavu-core)
install_packages=(python3 git build-essential debhelper dh-dkms systemd)
fuzz_packages=(clang libclang-rt-dev python3 zstd)
lint_packages=(clang clang-format clang-tidy shellcheck flake8 mandoc)

need()
{
	local package missing=() sudo=()

	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian, so see to the like of these yourself: $*" >&2
		return
	fi
	for package; do
		[ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing: ${missing[*]}" >&2
	[ "$(id -u)" = 0 ] || sudo=(sudo)
	if ! "${sudo[@]}" apt-get -qq update ||
		! "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null; then
		echo "Could not install them; as root, run: apt-get install ${missing[*]}" >&2
		exit 1
	fi
}

need_node()
{
	command -v npm >/dev/null || need nodejs npm
}

# configure FOLDER [ARGUMENT...]
configure()
{
	need "${build_packages[@]}"
	echo "Building in $1" >&2
	[ -x configure ] || autoreconf -fi
	mkdir -p "$1"
	[ -f "$1/Makefile" ] || (cd "$1" && ../configure -q "${@:2}")
}

build()
{
	configure "$@"
	make -s -C "$1" -j"$(nproc)" >/dev/null
}

demo()
{
	local session=--session-dir=$PWD/build/demo-session

	build build
	echo "Profiling perl as it counts words:" >&2
	# shellcheck disable=SC2016 # these are perl's variables
	build/tallyctl "$session" --image=all --separate=none --run -- \
		perl -e '$n{$_ % 5000 . "th"}++ for 1..5e6; print scalar(keys %n), " words\n"'
	build/tallyreport "$session" -l --threshold=2
}

check()
{
	need "${test_packages[@]}"
	need_node
	build "$@"
	make -s -C "$1" -j"$(nproc)" check
}

# cross TRIPLE [ARGUMENT...]
cross()
{
	local cc name link=-static folder=build-$1 compiler=("gcc-${1//_/-}")

	[[ $1 =~ ^[a-z0-9_]+-linux-[a-z0-9]+$ ]] || {
		echo "build.sh: '$1' is not one of Debian's cross compilers, such as mipsel-linux-gnu" >&2
		exit 2
	}
	[ "$1" != "$(gcc -dumpmachine)" ] || compiler=()
	need autoconf automake make gcc debian-archive-keyring dpkg-dev "${compiler[@]}"
	[ ${#compiler[@]} = 0 ] || need "linux-libc-dev-$(dpkg-architecture -t "$1" -qDEB_HOST_ARCH 2>/dev/null)-cross"
	cc=$(packaging/musl-toolchain.sh "$1")
	# Tally stays in the C locale, where fnmatch() needs no tables of Unicode, and has popt store no
	# option's value.  Leaving those out saves 24 kB.
	for name in iswalpha=isalpha iswpunct=ispunct towupper=toupper towlower=tolower \
		{strtod,poptSave{Bits,LongLong,Long,Int,Short,String}}=abort; do
		link+=" -Wl,--defsym=$name"
	done
	[[ $1 != mips-* && $1 != mipsel-* ]] || link+=" ${cc%/bin/cc}/lib/small.o"
	[ -x configure ] || autoreconf -fi
	mkdir -p "$folder"
	(cd "$folder" && ../configure -q --host="$1" --disable-report CC="$cc" LDFLAGS="$link" "${@:2}")
	make -s -C "$folder" -j"$(nproc)" >/dev/null
	mkdir -p "$folder/stripped"
	"$1-strip" -o "$folder/stripped/tallyctl" "$folder/tallyctl"
	echo "Copy this to the board ($(wc -c <"$folder/stripped/tallyctl") bytes):" >&2
	echo "$folder/stripped/tallyctl"
}

# Passes the options of check-board on to tests/board/test_own_kernel.py.
describe_kernel()
{
	local option name

	for option; do
		[[ $option =~ ^--(kernel|image|qemu|triple|console)=(.+)$ ]] || usage
		name=TALLY_OWN_${BASH_REMATCH[1]^^}
		declare -gx "$name=${BASH_REMATCH[2]}"
		[[ $option != --@(kernel|image)=* ]] || declare -gx "$name=$(cd "$OLDPWD" && realpath -e "${!name}")"
	done
	: "${TALLY_OWN_KERNEL:?give --kernel=TREE}" "${TALLY_OWN_IMAGE:?give --image=FILE}" \
		"${TALLY_OWN_QEMU:?give --qemu=COMMAND}" "${TALLY_OWN_TRIPLE:?give --triple=TRIPLE}"
	export TESTFLAGS="-k OwnKernel"
}

# fuzz LIMITS [TARGET...]
fuzz()
{
	need "${fuzz_packages[@]}"
	configure build-fuzz CC=clang \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	make -s -C build-fuzz -j"$(nproc)" tests/fuzz/fuzz >/dev/null
	tests/fuzz/run.sh build-fuzz "$@"
}

cd "$(dirname "$0")"
# Only Debian's own Python has the modules that Debian installs.
[ ! -x /usr/bin/python3 ] || export PYTHON=/usr/bin/python3
case ${1:-} in
build) build build ;;
demo) demo ;;
check) check build ;;
cross) cross "${2:-}" "${@:3}" ;;
check-board)
	if [ "${2:-}" = --all-cpus ]; then
		export TALLY_ALL_CPUS=yes
	elif [ $# -gt 1 ]; then
		describe_kernel "${@:2}"
	fi
	need "${test_packages[@]}" "${board_packages[@]}"
	build build
	make -s -C build check-board
	;;
check-install)
	need "${install_packages[@]}"
	build build
	make -s -C build check-install
	;;
bench)
	need "${board_packages[@]}" bpfcc-tools linux-perf perl g++ python3-dbg valgrind golang-go postgresql chromium bolt-16 \
		llvm libclang-rt-dev debian-archive-keyring dpkg-dev chromium-driver python3-selenium
	need_node
	build build
	make -s -C build bench
	;;
sanitize)
	check build-sanitize \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
	;;
fuzz) fuzz -max_total_time=300 "${@:2}" ;;
check-fuzz) fuzz '-seed=1 -runs=10000' ;;
packages)
	need "${build_packages[@]}" "${test_packages[@]}" "${board_packages[@]}" \
		"${install_packages[@]}" "${fuzz_packages[@]}" "${lint_packages[@]}"
	need_node
	;;
lint)
	need "${lint_packages[@]}"
	need_node
	build build-gcc --enable-werror CC=gcc
	build build-clang --enable-werror CC=clang CFLAGS=-O0
	tests/lint.sh build-clang
	;;
*) usage ;;
esac
