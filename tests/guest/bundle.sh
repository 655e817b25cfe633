# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # it sets variables for the other parts
#
# "make bundle".

# build_bundle OUTPUT: of the kernel that has been chosen.
build_bundle()
{
	local modules folder

	modules=("$(build_driver all)")
	folder=$(patched_core)
	modules+=("$folder/rdma_cm.ko")
	if [[ $RELEASE == *-amd64 ]]; then
		folder=$(retranslate)
		modules+=("$folder/retranslate.ko")
	fi
	locked "$1" inside "$ROOT" scripts/bundle.sh "$1" "$RELEASE" "${modules[@]}"
	say "Wrote ${1#"$TOP"/}: Linux $RELEASE, $(du -sbh --si "$1" | cut -f 1)B"
}

# bundle NAME: build the bundle build/NAME in the root of that name.
bundle()
{
	# Its root has no Perl, which the kernel's further warnings need.
	local W=

	KERNEL=6.12 choose_kernel "$1"
	KERNEL=6.12-$1
	mkdir -p "$BUILD/$KERNEL"
	build_bundle "$BUILD/$1"
}

target_bundle()
{
	ARCH=${ARCH:+${ARCH,,}}
	setting ARCH amd64 'amd64|x86[_-]64|arm64|aarch64' 'amd64 or arm64'
	if [[ $ARCH == a@(rm|arch)64 ]]; then
		bundle bundle-arm64
	else
		bundle bundle
	fi
}
