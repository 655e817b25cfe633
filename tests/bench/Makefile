# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Werror
override CPPFLAGS += -D_GNU_SOURCE -I../selftests

vpath %.c ../selftests/lib

objects = $(patsubst %,$(OUTPUT)/bench_%.o,$(1))

PROGRAMS := $(addprefix $(OUTPUT)/bench_,memcpy objects setup shapes wakeup)

all: $(PROGRAMS)

$(OUTPUT)/bench_objects: LDLIBS = -libverbs
$(OUTPUT)/bench_setup: $(call objects,buffer endpoint)
$(OUTPUT)/bench_setup: LDLIBS = -libverbs -lrdmacm -pthread
$(OUTPUT)/bench_shapes: $(call objects,buffer endpoint window work xrc)
$(OUTPUT)/bench_shapes: LDLIBS = -libverbs -pthread

$(PROGRAMS): %: %.o $(call objects,util)
	$(LINK.c) $^ $(LDLIBS) -o $@

$(OUTPUT)/bench_%.o: %.c bench.h $(wildcard ../selftests/lib/*.h)
	$(COMPILE.c) $< -o $@

# These are for the real CPU, and so are no part of the guest's programs.
COPIES := $(addprefix $(abspath $(OUTPUT))/,bench_copy bench_copy_movsb)

%/bench_copy: CFLAGS += -mstringop-strategy=libcall
%/bench_copy_movsb: CFLAGS += -mstringop-strategy=rep_byte

# The compiler must not make a memcpy() of the loop of vectors.
$(COPIES): copy.c bench.h $(wildcard shim/*/* ../../driver/memory/*)
	$(CC) $(CPPFLAGS) -Ishim -I../../driver $(CFLAGS) -mavx2 -pthread -Wno-unused-parameter \
		-fno-tree-loop-distribute-patterns '-Dnoinline=__attribute__((__noinline__))' \
		$(LDFLAGS) -o $@ $< ../../driver/memory/copy.c ../selftests/lib/util.c

copy: $(COPIES)
	for program in $^; do echo $${program##*/} && $$program || exit; done

clean:
	$(RM) $(PROGRAMS) $(COPIES) $(OUTPUT)/bench_*.o

.PHONY: all copy clean
