// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "../guest/channel.h"
#include "console.h"

#define TAIL		4096
/* Of a kill or a panic. A cgroup's own limit has other words. */
#define OUT_OF_MEMORY	"Out of memory"

int console_open(const char *path)
{
	int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
			memfd_create("console", MFD_CLOEXEC);

	if (fd < 0)
		err(EXIT_NO_GUEST, "%s", path ?: "memfd_create");
	return fd;
}

void console_explain(int console, bool too_soon, unsigned long long memory)
{
	off_t size = lseek(console, 0, SEEK_END);
	char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, console, 0);

	/* It is empty, or a terminal or a pipe, which has shown it already. */
	if (text == MAP_FAILED) {
		if (too_soon)
			warnx("the guest stopped before the command ended");
		return;
	}
	if (too_soon) {
		warnx("the guest stopped before the command ended. Its kernel last said:");
		write_whole(STDERR_FILENO, text + size - MIN(size, TAIL), MIN(size, TAIL));
	}
	if (memmem(text, size, OUT_OF_MEMORY, strlen(OUT_OF_MEMORY)))
		warnx("the guest ran out of memory: give it more than %lluM with --memory",
		      memory >> 20);
	munmap(text, size);
}
