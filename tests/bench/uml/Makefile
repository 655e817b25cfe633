# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Werror
override CPPFLAGS += -D_GNU_SOURCE -I../../selftests
LDLIBS += -libverbs

LIB := $(patsubst %,../../selftests/lib/%.c,buffer endpoint util work)

$(OUTPUT)/bench_lists: lists.c layout.c layout.h ../bench.h $(LIB) $(LIB:.c=.h)
	$(LINK.c) $(filter %.c,$^) $(LDLIBS) -o $@
