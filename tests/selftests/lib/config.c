// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "endpoint.h"

static const char *path_of(const char *kind, const char *name, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), CONFIG "/%s/%s/%s", kind, name, file);
	return path;
}

static void set(const char *kind, const char *name, const char *settings, va_list args)
{
	char text[256], *rest = text;

	must(vsnprintf(text, sizeof(text), settings, args) < (int)sizeof(text));
	must(!mkdir(path_of(kind, name, ""), 0755) || errno == EEXIST);
	while (rest) {
		char *value = strsep(&rest, " "), *file = strsep(&value, "=");

		must(value);
		must(!write_file(path_of(kind, name, file), "%s", value) ||
		     complain("%s refuses %s", file, value));
	}
}

void rule_set(const char *name, const char *settings, ...)
{
	va_list args;

	va_start(args, settings);
	set("rules", name, settings, args);
	va_end(args);
}

long rule_number(const char *name, const char *file)
{
	return read_number(path_of("rules", name, file));
}

void rule_remove(const char *name)
{
	must(!rmdir(path_of("rules", name, "")));
}

void path_set(const char *name, const char *settings, ...)
{
	va_list args;

	va_start(args, settings);
	set("paths", name, settings, args);
	va_end(args);
}

long path_number(const char *name, const char *file)
{
	return read_number(path_of("paths", name, file));
}

void device_set(const char *device, const char *settings, ...)
{
	va_list args;

	va_start(args, settings);
	set("devices", device ?: default_device(), settings, args);
	va_end(args);
}

void device_restore(const char *device)
{
	must(!rmdir(path_of("devices", device ?: default_device(), "")));
}

void config_clear(void)
{
	glob_t found;

	if (glob(CONFIG "/*/*", 0, NULL, &found) == GLOB_NOMATCH)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		must(!rmdir(found.gl_pathv[i]));
	globfree(&found);
}
