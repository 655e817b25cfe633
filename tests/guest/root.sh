# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Debian roots: making them, and running a command inside one.
# A root is named after the digest of its package list.

# The headers for arm64 depend on its own gcc, which would displace the cross-compiler.
# shellcheck disable=SC2016 # for mmdebstrap
CLAIM_NATIVE_GCC='printf "%s\n" "Package: no-gcc" "Status: install ok installed" "Version: 1" \
	"Architecture: arm64" "Provides: gcc-14" "Maintainer: none" "Description: none" "" \
	>>"$1/var/lib/dpkg/status"'

# unpack_root DIR SUITE MIRROR PACKAGES [MMDEBSTRAP-OPTION...]
unpack_root()
{
	local dir=$1 suite=$2 mirror=$3 packages=$4 backports=()

	[[ $packages != */$suite-backports* ]] || backports=("deb $mirror $suite-backports main")

	# INITRD=No: the guest boots from an initramfs of our own.
	INITRD=No mmdebstrap --verbose --variant=apt --format=tar \
		--include="$packages" \
		--aptopt='Acquire::Retries 3' \
		--dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/man/man*/*.gz' "${@:5}" \
		"$suite" - "deb $mirror $suite main" "${backports[@]}" |
		tar -x -C "$dir" --no-same-owner --exclude='./dev/*'
}

# kernel_version ROOT RELEASE: print the version of that kernel's packages.
kernel_version()
{
	# shellcheck disable=SC2016 # for dpkg
	dpkg-query --admindir="$1/var/lib/dpkg" -Wf '${Version}' "linux-headers-$2"
}

# kernel_source ROOT RELEASE: core_source for a kernel of that root.
kernel_source()
{
	local version

	version=$(kernel_version "$@")
	core_source "$2" "$version"
}

# newest_backport SERIES: print its release, without the flavour.
newest_backport()
{
	suite_apt trixie-backports cache pkgnames "linux-headers-$1." |
		sed -n 's/^linux-headers-\([^-]*\)-amd64$/\1/p' | sort -V | tail -n 1 | grep . ||
		die "Debian 13's backports do not have Linux $1. KERNEL=backports is their newest."
}

# make_root DIR SUITE PACKAGES [MMDEBSTRAP-OPTION...]
make_root()
{
	local dir=$1 suite=$2 packages=$3 mirror release modules

	mirror=$(debian_mirror)
	say "Making the root $(basename "$dir" .new) (once; it is kept in $CACHE)"
	if [[ $packages =~ ([0-9.]+)\.NEWEST ]]; then
		release=$(newest_backport "${BASH_REMATCH[1]}")
		packages=${packages//"${BASH_REMATCH[0]}"/$release}
	fi
	logged "${dir%.new}.log" unpack_root "$dir" "$suite" "$mirror" "$packages" "${@:4}"
	# Now, as Debian removes a kernel's source with the kernel, and the root outlasts that.
	for modules in "$dir"/usr/lib/modules/*; do
		[[ ! -d $modules ]] || kernel_source "$dir" "${modules##*/}" >/dev/null
	done
}

# root NAME: print the folder of the root NAME, making it if need be.
root()
{
	local suite=trixie lists=("$1") options=() packages

	case $1 in
	arm64) options=(--architectures=arm64 --variant=extract) ;;
	bundle-arm64)
		options=('--architectures=amd64,arm64' --essential-hook="$CLAIM_NATIVE_GCC")
		;;
	demo) lists=(guest) ;;
	debian12) lists=(guest tests) suite=bookworm ;;
	debian13) lists=(guest tests) ;;
	debian13-rt) lists=(guest tests rt) ;;
	debian13-*) lists=(guest tests backports) ;;
	rpm) lists=(user rpm) ;;
	server) options=(--variant=extract) ;;
	esac
	packages=$(cd "$GUEST/roots" && grep -hv '^#' "${lists[@]/%/.list}" | xargs)
	packages=${packages//NEWEST/${1#debian13-}.NEWEST}
	[[ ${lists[0]} != guest ]] || packages+=${PACKAGES:+ $PACKAGES}
	cached "$CACHE/$1-$(digest <<<"$suite $packages")" make_root "$suite" "$packages" \
		"${options[@]}"
}

# inside ROOT [BWRAP-OPTION...] COMMAND...: run COMMAND natively with ROOT's
# programs. The checkout and the cache keep their paths.
inside()
{
	bwrap --unshare-all --die-with-parent --uid 0 --gid 0 \
		--ro-bind "$1/usr" /usr --ro-bind "$1/etc" /etc \
		--ro-bind "$1/var" /var --ro-bind "$1/boot" /boot \
		--symlink usr/bin /bin --symlink usr/sbin /sbin \
		--symlink usr/lib /lib --symlink usr/lib64 /lib64 \
		--proc /proc --dev /dev --tmpfs /tmp \
		--bind "$CACHE" "$CACHE" --bind "$TOP" "$TOP" --chdir "$TOP" \
		--clearenv --setenv PATH /usr/sbin:/usr/bin --setenv HOME /tmp \
		--setenv LC_ALL C.UTF-8 "${@:2}"
}

# suite_inside ROOT [BWRAP-OPTION...] COMMAND...: the same for a suite that needs no guest.
suite_inside()
{
	local helpers

	helpers=$(kselftest)
	inside "$1" --setenv KSELFTEST "$helpers" --setenv CASES "${CASES-}" \
		--setenv VERBOSE "${VERBOSE-}" "${@:2}"
}
