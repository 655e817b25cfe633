# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the host's side: builds the driver with no tracepoints, counters, fault
# rules or deferred mode, to show what they cost while they are switched off.

# cut_out FILE REGEX REPLACEMENT: in the copy of the sources.
cut_out() {
	grep -Eq "$2" "$1" || die "tests/bench/bare.sh is out of date: $1 has no '$2'."
	# This replaces the link, and leaves the checkout's file alone.
	sed -Ei "s/$2/$3/" "$1"
}

add_bare_driver() {
	local dir=$BUILD/$KERNEL/bare

	say "Building rdma_loopback without its debug facilities"
	rm -rf "$dir"
	module_sources | link_sources "$TOP" "$dir"
	cut_out "$dir/driver/trace/counters.h" 'this_cpu_(inc|add)\(.*\)' '(void)0'
	cut_out "$dir/driver/fault/rules.h" 'READ_ONCE\(lb_rules_enabled\)' false
	cut_out "$dir/driver/engine/requester.c" 'READ_ONCE\(qp->dev->defer_us\)' 0
	cut_out "$dir/driver/engine/requester.c" 'unlikely\([^()]*(batch|not_before|injected_loss)\)' false
	cut_out "$dir/driver/engine/responder.c" 'unlikely\([^()]*injected_status\)' false
	cut_out "$dir/driver/engine/sq.h" 'sq->(not_before|injected_[a-z]+) = .*;' ''
	kbuild "$dir" KCFLAGS=-DNOTRACE
	install -D -m 644 "$dir/rdma_loopback.ko" "$OVERLAY/usr/local/lib/guest/bare.ko"
}
