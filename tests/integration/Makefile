# SPDX-License-Identifier: GPL-2.0
#
# Each C file here is a program that a suite runs, or a library that it preloads.

OUTPUT ?= .
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Werror
override CPPFLAGS += -D_GNU_SOURCE
LDLIBS += -lrdmacm -libverbs

PROGRAMS := $(patsubst %.c,$(OUTPUT)/%,$(wildcard *.c))

SANITIZED := $(OUTPUT)/misused-address $(OUTPUT)/misused-thread
PROGRAMS += $(SANITIZED)
BUILD = $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LDLIBS)

all: $(PROGRAMS)

$(OUTPUT)/%: %.c $(wildcard *.h)
	$(BUILD)

$(SANITIZED): $(OUTPUT)/misused-%: misused.c
	$(BUILD) -fsanitize=$*

$(OUTPUT)/mpi_ranks: CC = mpicc
ENDPOINTS := $(addprefix ../selftests/lib/,buffer.c child.c endpoint.c util.c work.c xrc.c)
$(OUTPUT)/misused $(SANITIZED): override CFLAGS += -O0
$(OUTPUT)/mistimed $(OUTPUT)/misused $(SANITIZED): $(ENDPOINTS)
$(OUTPUT)/mistimed $(OUTPUT)/misused $(SANITIZED): LDLIBS = $(ENDPOINTS) -pthread -libverbs
$(OUTPUT)/fabric_rxm: LDLIBS = -lfabric
$(OUTPUT)/await_listener $(OUTPUT)/locking_malloc: CFLAGS += -shared -fPIC

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean
