// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "machine.h"
#include "settings.h"

#define SETTINGS "/sys/kernel/config/rdma_loopback"

static char *locate(char path[PATH_MAX], const char *folder, const char *file)
{
	snprintf(path, PATH_MAX, SETTINGS "/%s/%s", folder, file);
	return path;
}

bool setting_write(const char *folder, const char *file, const char *format, ...)
{
	char path[PATH_MAX], value[256];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	if (mkdir(locate(path, folder, ""), 0755) && errno != EEXIST)
		return false;
	return try_write_file(locate(path, folder, file), value);
}

long long setting_read(const char *folder, const char *file)
{
	char path[PATH_MAX];
	FILE *text = fopen(locate(path, folder, file), "re");
	long long number;

	if (!text)
		return -1;
	if (fscanf(text, "%lld", &number) != 1)
		number = -1;
	fclose(text);
	return number;
}

bool settings_remove(const char *folder)
{
	char path[PATH_MAX];

	return !rmdir(locate(path, folder, "")) || errno == ENOENT;
}
