# SPDX-License-Identifier: GPL-2.0

CFLAGS += -O2 -g -Wall -Wextra -pthread
LDLIBS += -libverbs

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
EXTRA_CLEAN = $(LIB_OBJS)

# Under the kernel's tools/testing/selftests, lib.mk supplies the targets.
ifneq ($(wildcard ../lib.mk),)
OVERRIDE_TARGETS := 1
include ../lib.mk
CFLAGS += -idirafter $(top_srcdir)/include/uapi
else
OUTPUT ?= $(CURDIR)
CFLAGS += -D_GNU_SOURCE= -Werror -I../../driver/uapi
TEST_GEN_PROGS := $(addprefix $(OUTPUT)/,$(TEST_GEN_PROGS))

.PHONY: all clean
all: $(TEST_GEN_PROGS)
clean:
	$(RM) $(TEST_GEN_PROGS) $(EXTRA_CLEAN)
endif

# libibverbs has no version macro, and its opcodes are not macros either.
CFLAGS += $(shell $(CC) -E -include infiniband/verbs.h -x c /dev/null | \
		  grep -q ibv_wr_flush && echo -DHAVE_IBV_WR_FLUSH)

LIB_HDRS := $(wildcard lib/*.h)
LIB_OBJS := $(patsubst lib/%.c,$(OUTPUT)/lib_%.o,$(wildcard lib/*.c))

$(LIB_OBJS): $(OUTPUT)/lib_%.o: lib/%.c $(LIB_HDRS)
	$(COMPILE.c) $< -o $@

# The harness's macros make the suites slow to optimise, and only the library
# has loops that gain from it.
$(TEST_GEN_PROGS): $(OUTPUT)/%: %.c $(LIB_OBJS) $(LIB_HDRS)
	$(LINK.c) -O0 $< $(LIB_OBJS) $(LDLIBS) -o $@
