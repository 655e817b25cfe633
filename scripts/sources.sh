# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Which files make up the driver. These functions run at the top of the checkout.

# sources PATH...: the files below each PATH, without what a build left there.
sources()
{
	find "$@" -type f ! -name '.*' ! -name '*.o' ! -name '*~' | sort
}

project_version()
{
	sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf
}

# The preloaded library shares two files with the provider.
tool_sources()
{
	sources tools provider/ask.[ch]
}

# What goes into a kernel tree.
driver_sources()
{
	sources Kbuild Kconfig loopback*.[ch] driver tests/kunit
}

# What a build outside the tree compiles.
module_sources()
{
	driver_sources
	sources stock/{compat,companion}
}

# What DKMS needs to build the module.
dkms_sources()
{
	module_sources
	sources Makefile dkms.conf scripts/check-kernel.sh
}

# The patches of the series that change rdma_cm alone, and so make the patched core.
core_patches()
{
	sources patches/{0002,0003,0004,0010,0011,0017,0018,0019,0023}-*.patch
}

# What DKMS needs to build rdma_cm, but for the kernel's own source.
core_sources()
{
	core_patches
	sources stock/rdma_cm stock/companion/core_mark.h \
		scripts/{apt-source,check-kernel,core,core-source,sources}.sh
}
