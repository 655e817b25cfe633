// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "child.h"
#include "stall.h"

static __u8 contents[STALL_SIZE];
static int fuse;

static void reply(__u64 unique, int error, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, error, unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };

	/* The file system may have gone. */
	must(writev(fuse, parts, 2) > 0 || errno == ENOENT);
}

/* The other half of a rendezvous, to which a test need not come. */
static bool await_release(int socket)
{
	char token = 0;

	return write(socket, &token, 1) == 1 && read(socket, &token, 1) == 1;
}

/* The root of the file system is its one file. Reads wait for a word on @socket. */
static bool serve_fuse(int socket)
{
	struct fuse_attr_out file = {
		.attr_valid = 3600,
		.attr = { .size = STALL_SIZE, .mode = S_IFREG | 0666, .nlink = 1 },
	};
	struct fuse_init_out init = { 7, 31, STALL_SIZE, FUSE_ASYNC_READ, .max_write = 4 * KIB };
	struct fuse_open_out opened = { .open_flags = FOPEN_NOFLUSH };
	static __u64 request[FUSE_MIN_READ_BUFFER];
	struct fuse_in_header *in = (void *)request;
	struct fuse_read_in *range = (void *)(in + 1);
	bool released = false;

	rendezvous(socket);
	while (read(fuse, request, sizeof(request)) > 0) {
		switch (in->opcode) {
		case FUSE_INIT:
			reply(in->unique, 0, &init, sizeof(init));
			break;
		case FUSE_GETATTR:
			reply(in->unique, 0, &file, sizeof(file));
			break;
		case FUSE_OPEN:
			reply(in->unique, 0, &opened, sizeof(opened));
			break;
		case FUSE_READ:
			released = released || await_release(socket);
			if (!released)
				return true;
			reply(in->unique, 0, contents + range->offset, range->size);
			break;
		case FUSE_INTERRUPT:
		case FUSE_FORGET:
			break;
		default:
			reply(in->unique, 0, NULL, 0);
		}
	}
	return true;
}

/* The mapping keeps the file system, so there is nothing to unmount later. */
static bool start_fuse(struct stall *stall)
{
	char path[] = "/tmp/stall.XXXXXX";
	struct child server;
	char options[80];
	int fd;

	if (!run("modprobe -q fuse"))
		return false;
	fuse = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0", fuse, S_IFREG);
	child_start(&server, serve_fuse);
	must(!close(mkstemp(path)));
	must(!mount("stall", path, "fuse", 0, options) && !close(fuse));
	rendezvous(server.socket);

	fd = open(path, O_RDONLY);
	/* The kernel learns the file's size only by asking. */
	must(!fstat(fd, &(struct stat){}));
	must(!umount2(path, MNT_DETACH) && !unlink(path));
	stall->mem = map_fresh(NULL, STALL_SIZE, MAP_PRIVATE, fd);
	stall->fd = server.socket;
	close(fd);
	return true;
}

static bool start_userfaultfd(struct stall *stall)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };

	if (access("/proc/sys/vm/unprivileged_userfaultfd", F_OK))
		return false;
	stall->fd = syscall(SYS_userfaultfd, O_NONBLOCK);
	stall->mem = map_fresh(NULL, STALL_SIZE, MAP_PRIVATE, -1);
	range.range = (struct uffdio_range){ (uintptr_t)stall->mem, STALL_SIZE };
	must(!ioctl(stall->fd, UFFDIO_API, &api) && !ioctl(stall->fd, UFFDIO_REGISTER, &range));
	return true;
}

bool stall_start(struct stall *stall, bool by_fuse)
{
	fill(contents, STALL_SIZE, STALL_SEED);
	stall->by_fuse = by_fuse;
	return by_fuse ? start_fuse(stall) : start_userfaultfd(stall);
}

bool stall_is_reached(const struct stall *stall)
{
	struct pollfd fd = { .fd = stall->fd, .events = POLLIN };

	return eventually(count_pagers() && poll(&fd, 1, 0) == 1) ||
	       complain("no fault has come");
}

void stall_end(struct stall *stall)
{
	struct uffdio_copy copy = {
		.dst = (uintptr_t)stall->mem,
		.src = (uintptr_t)contents,
		.len = STALL_SIZE,
	};

	if (stall->by_fuse)
		rendezvous(stall->fd);
	else
		must(!ioctl(stall->fd, UFFDIO_COPY, &copy));
}
