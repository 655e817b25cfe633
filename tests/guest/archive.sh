# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What comes from Debian's archive apart from the roots: the host's own
# packages, and sources.

as_root()
{
	if ((EUID)); then
		sudo "$@"
	else
		"$@"
	fi
}

# Every build runs in bubblewrap, whose own message does not say what stopped it.
check_sandbox()
{
	local switch=kernel.apparmor_restrict_unprivileged_userns

	! bwrap --unshare-all --uid 0 --gid 0 --ro-bind / / true || return 0
	[[ $(sysctl -n $switch 2>/dev/null) != 1 ]] ||
		die "AppArmor keeps bubblewrap from using a user namespace, as on Ubuntu 24.04." \
			"This lets all programs use them, until the next boot: sudo sysctl $switch=0"
	die "The builds run in bubblewrap, which needs user namespaces. In a container or" \
		"chroot that has none, see Documentation/run.rst for another way to get the bundle."
}

# install_host_packages [PACKAGE...]: those that every target needs, and these.
# shellcheck disable=SC2120 # the other parts pass some
install_host_packages()
{
	local package missing=()

	for package in bubblewrap cpio debian-archive-keyring e2fsprogs kmod \
		make mmdebstrap qemu-system-x86 uidmap xz-utils "$@"; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
			missing+=("$package")
	done
	if ((${#missing[@]})); then
		say "Installing ${missing[*]}"
		as_root apt-get -qq update >&2
		as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 \
			--no-install-recommends install "${missing[@]}" >&2
	fi
	check_sandbox
}

# MIRROR, or the archive that the host itself installs Debian from.
debian_mirror()
{
	# shellcheck disable=SC2016 # apt expands this
	local query=(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian') mirror

	read -r mirror <<<"${MIRROR-}"
	if [[ -z $mirror ]]; then
		[[ $("${query[@]}") ]] || as_root apt-get -qq update >&2
		mirror=$("${query[@]}" | sed -n 1p)
		[[ $mirror ]] || die "The guest is made from Debian's archive, and apt's sources" \
			"here do not name it. Set MIRROR to the address of a Debian mirror."
	fi
	[[ $mirror =~ ^[a-z+]+:[^[:space:]]+$ ]] ||
		die "MIRROR must be the address of a Debian mirror, not '$mirror'."
	echo "$mirror"
}

# suite_apt SUITE get|cache ARGUMENT...: apt-get or apt-cache for another
# release of Debian. The host's packages and pins play no part, and its apt is left alone.
suite_apt()
(
	mirror=$(debian_mirror) || exit
	state=$(mktemp -d)
	trap 'rm -r "$state"' EXIT
	mkdir -p "$state/lists/partial"
	[[ " ${*:3} " == *' source '* ]] && type=deb-src || type=deb
	echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
		"$mirror $1 main" >"$state/sources.list"
	options=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state"
		-o Dir::State::status=/dev/null -o APT::Default-Release=
		-o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts="$state/lists/partial"
		-o APT::Sandbox::User="$(id -un)")
	apt-get "${options[@]}" -qq update >&2
	"apt-$2" "${options[@]}" "${@:3}"
)

# Backports have only the newest series or two, so none is named here.
find_backports_series()
{
	suite_apt trixie-backports cache depends linux-source |
		sed -n 's/^ *Depends: linux-source-//p' | grep . >"$1/series" ||
		die "Debian 13's backports offer no kernel."
}

# Prints the newest series that backports had when the cache was first filled.
backports_series()
{
	local dir

	dir=$(cached "$CACHE/backports" find_backports_series)
	cat "$dir/series"
}

# unpack_source DIR SERIES VERSION [PART...]: an empty VERSION is the newest.
unpack_source()
{
	local -A suite=([6.1]=bookworm [6.12]=trixie)
	local parts=("${@:4}")

	say "Fetching the source of Linux ${3:-$2}"
	cd "$1" || return
	suite_apt "${suite[$2]:-trixie-backports}" get -qq download "linux-source-$2${3:+=$3}" ||
		die "Debian's archive no longer has it. Delete $CACHE to move to today's kernels."
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/linux-source-$2.tar.xz" |
		xz -d -T 0 |
		tar -x --strip-components=1 --no-same-owner "${parts[@]/#/linux-source-$2/}"
	rm ./*.deb
}

# linux_source [SERIES]: print the folder of a clean tree of Debian's source, by
# default that of backports.
linux_source()
{
	local series

	series=${1:-$(backports_series)}
	cached "$CACHE/linux-$series" unpack_source "$series" ''
}

# From Debian 13's own kernel, which stays for as long as Debian 13 does.
kselftest()
{
	local part=tools/testing/selftests source

	source=$(cached "$CACHE/kselftest" unpack_source 6.12 '' \
		$part/{kselftest,kselftest.h,kselftest_harness.h})
	echo "$source/$part"
}

# core_source RELEASE VERSION: the folder of what "make core" may read of the source from
# which Debian built that kernel. VERSION is that of its packages.
core_source()
{
	cached "$CACHE/core-source-$2" unpack_source "$(cut -d . -f 1,2 <<<"$1")" "$2" \
		Makefile drivers/infiniband
}

# unpack_rdma_core DIR SUITE
unpack_rdma_core()
{
	say "Fetching the source of rdma-core"
	(cd "$1" && suite_apt "$2" get -qq --download-only --tar-only source rdma-core)
	tar -x -f "$1"/rdma-core_*.orig.tar.* -C "$1" --strip-components=1 --no-same-owner
}

# rdma_core_source SUITE: print the folder of that release's source, or RDMA_CORE.
rdma_core_source()
{
	if [[ ${RDMA_CORE-} ]]; then
		realpath -e -- "$RDMA_CORE"
	else
		cached "$CACHE/rdma-core-$1" unpack_rdma_core "$1"
	fi
}
