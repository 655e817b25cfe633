# SPDX-License-Identifier: GPL-2.0
#
# Builds the provider outside rdma-core. It needs a few of that tree's private headers, and
# not its build. Both folders are links that scripts/provider.sh makes.

CFLAGS ?= -O2 -g
# Verbs have the arguments that libibverbs gives them.
override CFLAGS += -Wall -Wextra -Wno-unused-parameter -fPIC -fvisibility=hidden -fno-plt -pthread
override CPPFLAGS += -isystem include -isystem tree -isystem tree/kernel-headers
override LDLIBS += -libverbs

ABI := $(shell sed -n 's/^set(IBVERBS_PABI_VERSION "\(.*\)")/\1/p' tree/CMakeLists.txt)
override CPPFLAGS += -DLB_RELEASE=$(shell sed -n 's/^set(PACKAGE_VERSION "\([0-9]*\)\..*")/\1/p' \
					  tree/CMakeLists.txt)
SOURCES := $(wildcard source/*.[ch])

ifeq ($(shell grep -c ibv_wr_atomic_write tree/libibverbs/verbs.h),0)
override CPPFLAGS += -DLB_LACKS_ATOMIC_WRITE
endif
ifeq ($(shell grep -c ibv_wr_flush tree/libibverbs/verbs.h),0)
override CPPFLAGS += -DLB_LACKS_FLUSH
endif
ifeq ($(shell sed -n '/^int ibv_cmd_reg_dmabuf_mr/,/;/{/command_buffer/p}' tree/libibverbs/driver.h),)
override CPPFLAGS += -DLB_LACKS_DMABUF_ATTRS
endif

all: libloopback-rdmav$(ABI).so

# For the tests.
sanitized: libloopback-sanitized-rdmav$(ABI).so
libloopback-sanitized-%: override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all

# Also for them: a tree of another release than the installed one cannot be linked with it.
compiles: include/config.h
	$(CC) $(CPPFLAGS) $(CFLAGS) -fsyntax-only $(filter %.c,$(SOURCES))

lib%.so: $(SOURCES) include/config.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -o $@ $(filter %.c,$^) $(LDLIBS)

include/config.h: source/Makefile source/../driver/uapi/rdma/loopback-abi.h tree/CMakeLists.txt
	$(RM) -r include
	mkdir -p include/infiniband include/kernel-abi include/rdma
	cp tree/libibverbs/*.h tree/kernel-headers/rdma/ib_user_ioctl_verbs.h include/infiniband
	cp source/../driver/uapi/rdma/loopback-abi.h include/rdma
	for header in include/rdma/loopback-abi.h tree/kernel-headers/rdma/ib_user_verbs.h; do \
		python3 tree/buildlib/make_abi_structs.py $$header include/kernel-abi/$${header##*/} || exit; \
	done
	{ grep '^#define HAVE_' tree/buildlib/config.h.in; \
	  echo '#define IBVERBS_PABI_VERSION $(ABI)'; } >$@

.PHONY: all sanitized compiles
