// SPDX-License-Identifier: GPL-2.0
/*
 * Unmaps rnbd0, and unloads its driver while a worker frees the session. rmmod takes too
 * long to start for that. Only one CPU may be online.
 */

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNMAP	"/sys/block/rnbd0/rnbd/unmap_device"
/* The first thing to go when the session is freed. */
#define SESSION	"/sys/class/rtrs-client/test/max_reconnect_attempts"

int main(void)
{
	struct sched_param param = { .sched_priority = 1 };
	int fd = open(UNMAP, O_WRONLY);

	/* Overtake the worker that wakes us, which leaves it the last reference. */
	if (sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "sched_setscheduler");
	if (fd < 0 || write(fd, "force", strlen("force")) < 0 || close(fd))
		err(1, UNMAP);
	if (access(SESSION, F_OK))
		errx(1, "The session was not left to the worker.");

	while (!access(SESSION, F_OK))
		usleep(1000);
	if (syscall(SYS_delete_module, "rnbd_client", 0))
		err(1, "delete_module");
	return 0;
}
