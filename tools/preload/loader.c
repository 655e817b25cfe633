// SPDX-License-Identifier: GPL-2.0
/* What the library asks of the dynamic loader. */
#include <err.h>
#include <link.h>

#include "preload.h"

/* Only glibc has it, and under "run" every program of the guest must be able to load us. */
#pragma weak dlvsym

/* symbols.c says why the plain name leads elsewhere. */
typeof(dl_iterate_phdr) __real_dl_iterate_phdr;

struct search {
	unsigned long address;
	struct module *module;
};

static int has_address(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;

	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD &&
		    search->address - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr <
		    info->dlpi_phdr[i].p_memsz) {
			*search->module = (struct module){ info->dlpi_name, info->dlpi_addr };
			return true;
		}
	return false;
}

bool module_at(const void *address, struct module *module)
{
	return __real_dl_iterate_phdr(has_address,
				      &(struct search){ (unsigned long)address, module });
}

static bool is_named(const char *path, const char *prefix)
{
	return !strncmp(basename(path), prefix, strlen(prefix));
}

bool module_is(const void *address, const char *prefix)
{
	struct module module;

	return module_at(address, &module) && is_named(module.path, prefix);
}

static int is_libibverbs(struct dl_phdr_info *info, size_t size, void *path)
{
	*(const char **)path = info->dlpi_name;
	return is_named(info->dlpi_name, "libibverbs");
}

bool has_libibverbs(void)
{
	const char *path;

	return __real_dl_iterate_phdr(is_libibverbs, &path);
}

static void *look_up(void *library, const char *name, const char *version)
{
	return dlvsym ? dlvsym(library, name, version) : dlsym(library, name);
}

/*
 * RTLD_NEXT does not see a libibverbs that came with a plug-in, as in Python or UCX, and
 * Python's wheels give their copy a longer name. Our handle keeps it from being unloaded.
 */
void *next_verb(const char *name, const char *version)
{
	void *verb = look_up(RTLD_NEXT, name, version);
	const char *path;

	if (!verb && __real_dl_iterate_phdr(is_libibverbs, &path))
		verb = look_up(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), name, version);
	if (!verb)
		errx(127, "rdma-loopback: the program calls %s(), but has no libibverbs", name);
	return verb;
}
