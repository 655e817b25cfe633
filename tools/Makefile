# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -pthread
override CPPFLAGS += -D_GNU_SOURCE
override LDLIBS += -lrdmacm -libverbs

NAMES := rdma-9p-relay rdma-loopback
PROGRAMS := $(addprefix $(OUTPUT)/,$(NAMES))
SANITIZED := $(addsuffix -sanitized,$(PROGRAMS))
BIN := $(DESTDIR)$(PREFIX)/bin
MAN := $(DESTDIR)$(PREFIX)/share/man/man1
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/rdma-loopback

all: $(PROGRAMS)

# For the tests.
sanitized: $(SANITIZED)
$(SANITIZED): override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all

$(OUTPUT)/rdma-9p-relay $(OUTPUT)/rdma-9p-relay-sanitized: $(wildcard *.[ch])
$(OUTPUT)/rdma-loopback $(OUTPUT)/rdma-loopback-sanitized: $(wildcard cli/*.[ch] ../uapi/*.h)
$(OUTPUT)/rdma-loopback $(OUTPUT)/rdma-loopback-sanitized: override LDLIBS += \
	$(shell pkgconf --cflags --libs json-c libpcap libtraceevent libtracefs | sed 's/-I/-isystem /g')
$(PROGRAMS) $(SANITIZED):
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

install: $(PROGRAMS)
	install -D -m 755 -t "$(BIN)" $(PROGRAMS)
	install -D -m 644 -t "$(MAN)" $(addsuffix .1,$(NAMES))
	install -D -m 644 rdma-loopback.bash "$(COMPLETION)"

uninstall:
	$(RM) $(foreach name,$(NAMES),"$(BIN)/$(name)" "$(MAN)/$(name).1") "$(COMPLETION)"

clean:
	$(RM) $(PROGRAMS) $(SANITIZED)

.PHONY: all sanitized install uninstall clean
