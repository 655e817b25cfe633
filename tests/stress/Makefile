# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
CFLAGS ?= -O2 -g
CFLAGS += -Wall -Wextra -Werror -pthread
override CPPFLAGS += -D_GNU_SOURCE -I../selftests -I../../driver/uapi
LDLIBS += -libverbs

vpath %.c ../selftests/lib

objects = $(patsubst %,$(OUTPUT)/stress_%.o,$(basename $(1)))

HEADERS := $(wildcard *.h ../selftests/lib/*.h)
LIB := $(call objects,buffer child endpoint link paged provider ring util window work xrc random)
PROGRAMS := $(addprefix $(OUTPUT)/verbs_,fuzz outlive reach traffic) $(OUTPUT)/cm_fuzz \
	    $(OUTPUT)/sa_fuzz

all: $(PROGRAMS)

$(OUTPUT)/cm_fuzz: $(call objects,$(wildcard cm_fuzz*.c))
$(OUTPUT)/cm_fuzz: LDLIBS += -lrdmacm
$(OUTPUT)/sa_fuzz: $(call objects,sa_fuzz)
$(OUTPUT)/sa_fuzz: LDLIBS += -libumad
$(OUTPUT)/verbs_fuzz: $(call objects,$(wildcard fuzz*.c))
$(OUTPUT)/verbs_outlive: $(call objects,outlive)
$(OUTPUT)/verbs_reach: $(call objects,reach)
$(OUTPUT)/verbs_traffic: $(call objects,traffic)

$(PROGRAMS): $(LIB)
	$(LINK.c) $^ $(LDLIBS) -o $@

$(OUTPUT)/stress_%.o: %.c $(HEADERS)
	$(COMPILE.c) $< -o $@

clean:
	$(RM) $(PROGRAMS) $(OUTPUT)/stress_*.o

.PHONY: all clean
