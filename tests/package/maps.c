// SPDX-License-Identifier: GPL-2.0
/* maps FILE TEXT: stores the text in a shared mapping of a new file, and keeps that for ever. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../integration/must.h"

int main(int argc, char **argv)
{
	size_t size;
	char *map;
	int fd;

	if (argc != 3)
		errx(2, "usage: maps FILE TEXT");
	size = strlen(argv[2]);
	fd = open(argv[1], O_RDWR | O_CREAT | O_EXCL, 0666);
	must(fd < 0 || ftruncate(fd, size), argv[1]);
	map = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
	must(map == MAP_FAILED, "mmap");
	memcpy(map, argv[2], size);
	puts("mapped");
	fflush(stdout);
	pause();
}
