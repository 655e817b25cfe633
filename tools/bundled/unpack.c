// SPDX-License-Identifier: GPL-2.0
/*
 * unpack KERNEL: write the ELF file that is in an x86 bzImage to standard output, which must
 * be a file that can be mapped. A bundle has no room for that file, and an emulated guest
 * would take more than a second to unpack it by itself.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>
#include <asm/bootparam.h>

#include "../guest/channel.h"

#define SECTOR_SIZE 512

/* Returns the compressed kernel, which its own size follows. */
static const char *find_payload(const char *path, size_t *size, __u32 *unpacked_size)
{
	int fd = open(path, O_RDONLY);
	size_t file_size = lseek(fd, 0, SEEK_END), start;
	const struct boot_params *image;
	const char *payload;

	if (fd < 0)
		err(EXIT_NO_GUEST, "%s", path);
	image = mmap(NULL, file_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (image == MAP_FAILED || file_size < sizeof(*image))
		errx(EXIT_NO_GUEST, "%s is damaged", path);
	start = (image->hdr.setup_sects + 1UL) * SECTOR_SIZE + image->hdr.payload_offset;
	*size = image->hdr.payload_length;
	if (*size < sizeof(*unpacked_size) || start + *size > file_size)
		errx(EXIT_NO_GUEST, "%s is damaged", path);

	payload = (const char *)image + start;
	*size -= sizeof(*unpacked_size);
	memcpy(unpacked_size, payload + *size, sizeof(*unpacked_size));
	return payload;
}

int main(int argc, char **argv)
{
	__u32 unpacked_size;
	const char *payload;
	void *output;
	size_t size;

	program_invocation_short_name = "rdma-loopback";
	if (argc != 2)
		errx(EXIT_USAGE, "use 'rdma-loopback run'");
	payload = find_payload(argv[1], &size, &unpacked_size);
	if (ftruncate(STDOUT_FILENO, unpacked_size))
		err(EXIT_NO_GUEST, "cannot unpack %s", argv[1]);
	output = mmap(NULL, unpacked_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
		      STDOUT_FILENO, 0);
	if (output == MAP_FAILED)
		err(EXIT_NO_GUEST, "cannot unpack %s", argv[1]);
	if (ZSTD_decompress(output, unpacked_size, payload, size) != unpacked_size)
		errx(EXIT_NO_GUEST, "%s is damaged", argv[1]);
}
