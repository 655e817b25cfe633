# SPDX-License-Identifier: GPL-2.0
#
# The commands that people type. The kernel's build system reads Kbuild instead.

KDIR ?= /lib/modules/$(shell uname -r)/build

# These reach the scripts as typed, with no $ expanded by make.
override CASES := $(value CASES)
override CMD := $(value CMD)
override FOLDER := $(value FOLDER)
override KSRC := $(value KSRC)
override RDMA_CORE := $(value RDMA_CORE)
export CASES CMD DESTDIR FOLDER KDIR KSRC RDMA_CORE

GUEST_TARGETS := demo test run shell module coverage bench fuzz fuzz-cm soak \
		 bundle lint test-headers test-series test-package test-bundle test-readme \
		 test-arm64

.PHONY: all install uninstall core provider deb rpm series test-all clean help $(GUEST_TARGETS)

all:
	@scripts/check-kernel.sh "$$KDIR"
	$(MAKE) -C "$$KDIR" M="$$PWD" modules

install: all
install uninstall:
	@scripts/install.sh $@

core:
	@SOURCES=build/core-sources scripts/core.sh "$$KDIR" "$$KSRC" build/core

provider:
	@scripts/provider.sh "$$RDMA_CORE" build/provider

deb:
	@scripts/deb.sh build/deb

rpm:
	@scripts/rpm.sh build/rpm

series:
	@scripts/series.sh "$$KSRC" build/series

test-all:
	@tests/guest/all.sh

# PWD is still the folder that make was started in, even after -C.
$(GUEST_TARGETS): export CALLER := $(value PWD)
$(GUEST_TARGETS):
	@tests/guest/main.sh $@

# Not left to the kernel's build system, whose headers may be gone by now.
clean:
	$(RM) -r build tools/static Module.symvers modules.order
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' \) -exec $(RM) {} +
	$(RM) tools/rdma-9p-relay tools/rdma-loopback tools/*-sanitized tools/*.so

help:
	@printf '%s\n' \
	'In a throwaway guest (KERNEL=6.1, 6.12, 6.12-rt, backports or debug;' \
	'CORE=stock; PROVIDER=rxe; PARTS=none):' \
	'  demo          show the device, perftest, NFS and 9p' \
	'  run           run CMD in FOLDER with the device loaded; CHECK=1 checks it' \
	'  shell         give a prompt there' \
	'  test          run the quick suites, those in TESTS, or with TESTS=all each one' \
	'  coverage      run all suites, and report the lines of the driver that ran' \
	'  bench         measure beside rxe, siw, TCP and memcpy' \
	'  fuzz, soak    stress the driver for DURATION seconds' \
	'  fuzz-cm       the same for the connection manager of lo_cm' \
	'' \
	'For this machine:' \
	'  all           build rdma_loopback.ko for the kernel in KDIR (the default)' \
	'  install       install it; uninstall removes it' \
	'  core          build build/core/rdma_cm.ko, with which lo serves 127.0.0.1' \
	'  provider      build our provider for libibverbs into build/provider' \
	'  bundle        build the guest of "rdma-loopback run" into build/bundle' \
	'  deb, rpm      build the packages into build/deb or build/rpm' \
	'' \
	'For contributors:' \
	'  module        compile the driver for KERNEL' \
	'  lint          run checkpatch, sparse, shellcheck, mandoc and Sphinx' \
	'  series        write the patches for the Linux tree KSRC into build/series' \
	'  test-series   check that series' \
	'  test-headers  compile against each series of headers that Debian offers' \
	'  test-package  check the ways to install' \
	'  test-bundle   check "rdma-loopback run", and the ways to get it' \
	'  test-readme   run the commands of the README, each on a new Debian machine' \
	'  test-arm64    run the selftests on the bundle for arm64' \
	'  test-all      all of these checks, and the suites on every kernel' \
	'  clean         remove what was built here' \
	'' \
	'Documentation/contributing.rst lists all variables.'
