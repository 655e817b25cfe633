// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "channel.h"
#include "trim.h"

/* More than a server answers. */
#define LOOKUPS_PER_MS	50
#define LONGEST_WAIT_MS	1000
/* Values of vm.drop_caches. */
#define DROP_INODES	"2"
#define DROP_QUIETLY	"4"

static int counter, dropper;
static long step;

static long count_inodes(void)
{
	char text[64] = "";

	if (pread(counter, text, sizeof(text) - 1, 0) < 0)
		err(EXIT_FAILURE, "cannot count the inodes");
	return atol(text);
}

static void drop(const char *what)
{
	if (pwrite(dropper, what, 1, 0) < 0)
		err(EXIT_FAILURE, "vm.drop_caches");
}

/*
 * Each CPU has a watcher, which outranks those who look files up. So they stop with it,
 * also when the host does not run that CPU.
 */
static void *watch(void *cpu)
{
	long fewest = count_inodes(), now;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET((long)cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (;;) {
		usleep(1000 * MIN(step / LOOKUPS_PER_MS, LONGEST_WAIT_MS));
		now = count_inodes();
		if (now - fewest > step) {
			drop(DROP_INODES);
			fewest = count_inodes();
		}
		fewest = MIN(fewest, now);
	}
	return NULL;
}

/*
 * The cache grows by a step until we act, and by at most another while we sleep. That
 * leaves half of the limit for files that are in use.
 */
void trim_start(unsigned int file_limit)
{
	step = file_limit / 4;
	counter = open("/proc/sys/fs/inode-nr", O_RDONLY | O_CLOEXEC);
	dropper = open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC);
	drop(DROP_QUIETLY);
	for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu--;)
		start_thread(watch, (void *)cpu);
}
