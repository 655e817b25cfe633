# SPDX-License-Identifier: GPL-2.0

OUTPUT ?= .
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -pthread
override CPPFLAGS += -D_GNU_SOURCE
override LDLIBS += -lrdmacm -libverbs

RELAY := $(OUTPUT)/rdma-9p-relay
SANITIZED_RELAY := $(RELAY)-sanitized
INSTALLED_RELAY := $(DESTDIR)$(PREFIX)/bin/rdma-9p-relay
INSTALLED_MANUAL := $(DESTDIR)$(PREFIX)/share/man/man1/rdma-9p-relay.1

all: $(RELAY)

# For the tests.
sanitized: $(SANITIZED_RELAY)
$(SANITIZED_RELAY): override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all

$(RELAY) $(SANITIZED_RELAY): $(wildcard *.[ch])
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

install: $(RELAY)
	install -D -m 755 $(RELAY) "$(INSTALLED_RELAY)"
	install -D -m 644 rdma-9p-relay.1 "$(INSTALLED_MANUAL)"

uninstall:
	$(RM) "$(INSTALLED_RELAY)" "$(INSTALLED_MANUAL)"

clean:
	$(RM) $(RELAY) $(SANITIZED_RELAY)

.PHONY: all sanitized install uninstall clean
