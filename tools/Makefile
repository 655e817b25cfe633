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
BUNDLE := $(DESTDIR)$(PREFIX)/lib/rdma-loopback/bundle
SHARED := $(wildcard $(addprefix guest/,channel.[ch] cluster.[ch] tunnel.[ch] words.[ch]))
ABI := $(wildcard ../driver/uapi/rdma/*.h)
FINDINGS := preload/waits.h preload/finding.h preload/finding.c preload/verdict.c
CLI := $(wildcard cli/*.[ch]) $(ABI) $(SHARED) $(FINDINGS) guest/settings.c guest/settings.h \
       ../dkms.conf
LIBRARY := librdma-loopback.so
SANITIZED_LIBRARY := $(OUTPUT)/librdma-loopback-sanitized.so
LIBRARIES := $(OUTPUT)/$(LIBRARY) $(OUTPUT)/static/$(LIBRARY) $(SANITIZED_LIBRARY)
# These use libibverbs.
ON_VERBS := cli/examine.c cli/localhost.c cli/measure.c
STATIC := $(addprefix $(OUTPUT)/static/,rdma-loopback init enter)
EXAMINE := $(OUTPUT)/static/examine
UNPACK := $(OUTPUT)/static/unpack

PKG_CONFIG ?= pkgconf
libraries = $(shell $(PKG_CONFIG) --cflags --libs $(1) json-c libtracefs libtraceevent | \
		    sed 's/-I/-isystem /g')
override CPPFLAGS += -DVERSION='$(shell sed -n 's/^PACKAGE_VERSION=//p' ../dkms.conf)'

all: $(PROGRAMS) $(OUTPUT)/$(LIBRARY)

# Every program of a guest loads this, with whichever C library it has. Linking with none
# leaves its symbols without versions. An empty stand-in names the libdl that glibc had
# before 2.34. preload/symbols.c says what is wrapped, and why.
# Without LTO, calls between its files are much of what it costs an emulated guest.
BACKTRACE = $(filter /%,$(shell $(CC) -print-file-name=libbacktrace.a))
$(LIBRARIES): $(wildcard preload/*.[ch]) preload/exports.map $(ABI) ../provider/ask.c \
	      ../provider/ask.h
	mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,libdl.so.2 -o $@.dl -x c /dev/null
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) $(if $(BACKTRACE),-DHAVE_BACKTRACE) \
		-I../driver/uapi -Wno-unused-parameter -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE \
		-flto=auto -fno-builtin-free -fPIC -fvisibility=hidden -ftls-model=initial-exec \
		$(LDFLAGS) -shared -nostdlib -o $@ $(filter %.c,$^) $(BACKTRACE) -lgcc \
		-Wl,--no-as-needed,$@.dl,-z,undefs,--exclude-libs=ALL \
		-Wl,--version-script=preload/exports.map,--wrap=dl_iterate_phdr,--wrap=fstat,--wrap=lstat
	$(RM) $@.dl
$(OUTPUT)/static/$(LIBRARY): LIBRARY_FLAGS := -s

# For the bundle, which must run on any distribution.
static: $(STATIC) $(EXAMINE) $(OUTPUT)/static/$(LIBRARY)
$(OUTPUT)/static/init: $(wildcard guest/*.[ch])
$(OUTPUT)/static/enter: bundled/enter.c $(filter-out guest/tunnel.%,$(SHARED))
$(OUTPUT)/static/rdma-loopback: bundled/call_examine.c $(filter-out $(ON_VERBS) cli/attach.c,$(CLI))
# We load none of libtraceevent's plug-ins, and a static program could not.
$(STATIC):
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -DIN_BUNDLE $(CFLAGS) -static -s -o $@ $(filter %.c,$^) \
		-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort $(call libraries,--static)
$(EXAMINE): bundled/examine.c $(ON_VERBS) cli/machine.c $(wildcard cli/*.h)
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -s -o $@ $(filter %.c,$^) $(LDLIBS)
# Only a whole bundle for x86 has it, so nothing else needs libzstd.
unpack: $(UNPACK)
$(UNPACK): bundled/unpack.c guest/channel.h
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -static -s -o $@ $< -lzstd

# For the tests.
sanitized: $(SANITIZED) $(SANITIZED_LIBRARY)
# It can bring no sanitizer's library into other people's programs.
$(SANITIZED_LIBRARY): LIBRARY_FLAGS := -fsanitize=undefined -fsanitize-undefined-trap-on-error
$(SANITIZED): override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all

$(OUTPUT)/rdma-9p-relay $(OUTPUT)/rdma-9p-relay-sanitized: $(wildcard relay/*.[ch])
$(OUTPUT)/rdma-loopback $(OUTPUT)/rdma-loopback-sanitized: $(CLI)
$(OUTPUT)/rdma-loopback $(OUTPUT)/rdma-loopback-sanitized: override LDLIBS += $(libraries)
$(PROGRAMS) $(SANITIZED):
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

install: all
	install -D -m 755 -t "$(BIN)" $(PROGRAMS)
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/rdma-loopback" $(OUTPUT)/$(LIBRARY)
	install -D -m 644 -t "$(MAN)" $(addsuffix .1,$(NAMES))
	install -D -m 644 rdma-loopback.bash "$(COMPLETION)"
ifneq ($(wildcard ../build/bundle/format),)
	$(RM) -r "$(BUNDLE)"
	install -d "$(BUNDLE)"
	cp -R ../build/bundle/. "$(BUNDLE)"
	chmod -R u=rwX,go=rX "$(BUNDLE)"
endif

uninstall:
	$(RM) -r "$(DESTDIR)$(PREFIX)/lib/rdma-loopback"
	$(RM) $(foreach name,$(NAMES),"$(BIN)/$(name)" "$(MAN)/$(name).1") "$(COMPLETION)"

clean:
	$(RM) $(PROGRAMS) $(SANITIZED) $(STATIC) $(EXAMINE) $(UNPACK) $(LIBRARIES)

.PHONY: all sanitized static unpack install uninstall clean
