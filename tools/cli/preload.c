// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../guest/channel.h"
#include "../guest/words.h"
#include "preload.h"

/* LD_PRELOAD has no way to quote these. */
#define SEPARATORS " :"
#define ASAN_OPTION "verify_asan_link_order=0"

#ifdef __SANITIZE_ADDRESS__
#define OWN_LIBRARY LIBRARY_STEM "-sanitized.so"
#else
#define OWN_LIBRARY LIBRARY_STEM ".so"
#endif

const char *preload_find(void)
{
	/* In a bundle or a build, and once it is installed. */
	static const char * const places[] = { "", "/../lib/rdma-loopback" };
	static char path[PATH_MAX];
	char folder[PATH_MAX], wanted[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", folder))
		err(EXIT_NO_GUEST, "/proc/self/exe");
	*strrchr(folder, '/') = 0;
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		snprintf(wanted, sizeof(wanted), "%s%s/" OWN_LIBRARY, folder, places[i]);
		if (!realpath(wanted, path))
			continue;
		if (!strpbrk(path, SEPARATORS))
			return path;
		warnx("%s cannot be preloaded, as its path has a space or a colon", path);
		return NULL;
	}
	warnx(OWN_LIBRARY " is not installed with this tool, so the check finds less");
	return NULL;
}

static void set_joined(const char *variable, struct words *words)
{
	char *joined = words_join(words, ':');

	setenv(variable, joined, true);
	free(joined);
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
}

/* Ours comes last, so that a sanitizer or an allocator that the user preloads stays first. */
void preload_set(const char *path)
{
	const char *options = getenv("ASAN_OPTIONS") ?: "";
	struct words libraries = {}, asan = {};
	char *old = strdup(getenv("LD_PRELOAD") ?: "");

	if (!old)
		err(EXIT_NO_GUEST, NULL);
	for (char *name = strtok(old, SEPARATORS); name; name = strtok(NULL, SEPARATORS))
		if (strncmp(basename(name), LIBRARY_STEM, strlen(LIBRARY_STEM)))
			words_add(&libraries, "%s", name);
	free(old);
	words_add(&libraries, "%s", path);
	set_joined("LD_PRELOAD", &libraries);

	/* The library makes this a default, but a program can have defaults of its own. */
	if (strstr(options, ASAN_OPTION))
		return;
	words_add(&asan, ASAN_OPTION);
	if (*options)
		words_add(&asan, "%s", options);
	set_joined("ASAN_OPTIONS", &asan);
}
