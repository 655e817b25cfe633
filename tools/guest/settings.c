// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings.h"

bool try_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	if (fd >= 0)
		close(fd);
	return written;
}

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

const char *settings_write_all(const char *folder, const struct words *settings)
{
	for (size_t i = 0; i < settings->count; i++) {
		const char *setting = settings->items[i];
		int length = strcspn(setting, "=");
		char file[NAME_MAX];

		snprintf(file, sizeof(file), "%.*s", length, setting);
		if (!setting[length] || !setting_write(folder, file, "%s", setting + length + 1))
			return setting;
	}
	return NULL;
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
