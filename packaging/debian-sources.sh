# shellcheck shell=bash
# Gets packages of any suite or architecture without installing them, through the machine's own
# Debian mirror.  What is made from them goes into a cache outside the checkout.

cache=${TALLY_BOARD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tally-board}

# use_suite SUITE ARCH: points private_apt at one suite of the machine's own Debian mirror.
use_suite()
{
	local mirror security
	# shellcheck disable=SC2016 # apt expands these
	local format='$(REPO_URI)'

	apt_root=$cache/apt/$1-$2
	apt_arch=$2
	mirror=$(apt-get indextargets --format "$format" 'Label: Debian' | sed -n 1p)
	security=$(apt-get indextargets --format "$format" 'Label: Debian-Security' | sed -n 1p)
	if [ -z "$mirror" ]; then
		echo "${0##*/}: apt knows no Debian mirror; run apt-get update" >&2
		return 1
	fi
	mkdir -p "$apt_root/lists/partial" "$apt_root/archives/partial" "$apt_root/none"
	# Held until the part is made, as another runner's part may need these lists too.
	exec 8>"$apt_root/.lock"
	flock 8
	: >"$apt_root/status"
	{
		local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
		echo "deb $key $mirror $1 main"
		if [ "$1" = bookworm ]; then
			echo "deb-src $key $mirror $1 main"
			[ -z "$security" ] || echo "deb $key $security $1-security main"
		fi
	} >"$apt_root/sources.list"
	private_apt apt-get -qq update
}

private_apt()
{
	"$1" -o Dir::State="$apt_root" -o Dir::State::status="$apt_root/status" \
		-o Dir::Cache="$apt_root" -o Dir::Etc::sourcelist="$apt_root/sources.list" \
		-o Dir::Etc::sourceparts="$apt_root/none" -o APT::Architecture="$apt_arch" \
		-o APT::Architectures="$apt_arch" -o Acquire::Languages=none -o Acquire::Retries=3 \
		-o Acquire::Check-Valid-Until=false -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# unpack_source PACKAGE: its makers' tarball, into a folder of that name.
unpack_source()
{
	use_suite bookworm amd64
	private_apt apt-get -qq source --download-only "$1"
	exec 8>&-
	mkdir "$1"
	tar -xf "$1"_*.orig.tar.*[zZ2] -C "$1" --strip-components=1
	rm "$1"_*
}
