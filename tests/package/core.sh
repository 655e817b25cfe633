#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# core.sh KDIR SOURCE OTHER-SOURCE: how "make core" refuses a source that is not
# that of the kernel in KDIR, which SOURCE is. It needs no guest, but build/ must
# be its own.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/../integration/lib.sh"

readonly KDIR=$1 SOURCE=$2 OTHER=$3
readonly CMA=drivers/infiniband/core/cma.c

# refused REGEX KSRC: and the module of an earlier run is gone.
refused() {
	install -D /dev/null build/core/rdma_cm.ko
	expect_error "$1" make core KDIR="$KDIR" KSRC="$2"
	refute test -e build/core/rdma_cm.ko
}

# edited REGEX SED-SCRIPT: the source with that change to cma.c is refused.
edited() {
	# shellcheck disable=SC2016 # a name that must stay text
	local copy=$SCRATCH/'a $(source) `tree`'

	cp -r "$SOURCE" "$copy"
	sed -i "$2" "$copy/$CMA"
	refused "$1" "$copy"
}

run_case "a folder with no source" refused "has no $CMA" /usr
run_case "the source of another kernel" refused "is Linux 6\.1\..* but the kernel .* is 6\.12\." "$OTHER"
run_case "a patch that does not apply" edited "The patch 0003-.* does not apply" \
	's/ipv4_is_loopback(saddr)/is_local(saddr)/'
run_case "a source that exports something else" edited "need another rdma_reject_msg" \
	'/EXPORT_SYMBOL(rdma_reject_msg)/d'
run_case "headers of no package, and no KSRC" refused "not from a Debian package, so set KSRC" ''
finish
