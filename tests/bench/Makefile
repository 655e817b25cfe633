# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Werror
override CPPFLAGS += -D_GNU_SOURCE

PROGRAMS := $(addprefix $(OUTPUT)/,bench_memcpy bench_objects)

all: $(PROGRAMS)

$(OUTPUT)/bench_objects: LDLIBS += -libverbs

$(OUTPUT)/bench_%: %.c bench.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LDLIBS)

# These are for the real CPU, and so are no part of the guest's programs.
COPIES := $(addprefix $(abspath $(OUTPUT))/,bench_copy bench_copy_movsb)

%/bench_copy: CFLAGS += -mstringop-strategy=libcall
%/bench_copy_movsb: CFLAGS += -mstringop-strategy=rep_byte

$(COPIES): copy.c bench.h $(wildcard shim/*/* ../../driver/memory/*)
	$(CC) $(CPPFLAGS) -Ishim -I../../driver $(CFLAGS) -Wno-unused-parameter \
		'-Dnoinline=__attribute__((__noinline__))' $(LDFLAGS) -o $@ $< ../../driver/memory/copy.c

copy: $(COPIES)
	for program in $^; do echo $${program##*/} && $$program || exit; done

clean:
	$(RM) $(PROGRAMS) $(COPIES)

.PHONY: all copy clean
