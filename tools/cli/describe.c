// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../guest/cluster.h"
#include "../guest/words.h"
#include "describe.h"
#include "preload.h"

void send_text(int channel, enum message_type type, __u32 value, const char *text)
{
	channel_send(channel, type, value, text, strlen(text) + 1);
}

void send_texts(int channel, enum message_type type, char * const *texts)
{
	for (; texts && *texts; texts++)
		send_text(channel, type, 0, *texts);
}

void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			err(EXIT_NO_GUEST, "/dev/null");
}

static void send_identity(int channel, struct job *job)
{
	static gid_t groups[NGROUPS_MAX];
	int count = getgroups(NGROUPS_MAX, groups);

	job->uid = geteuid();
	job->gid = getegid();
	for (int i = 0; i < count; i++)
		channel_send(channel, MSG_GROUP, groups[i], NULL, 0);
}

static void extend_path(const char *folders)
{
	const char *old = getenv("PATH") ?: "/usr/bin:/bin";
	char *path;

	if (asprintf(&path, "%s:%s", old, folders) < 0)
		err(EXIT_NO_GUEST, NULL);
	setenv("PATH", path, true);
	free(path);
}

static void announce_nodes(int count)
{
	/* What Open MPI 4 and 5 call in place of ssh. */
	static const char * const agents[] = { "OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent" };
	static struct words names;
	char *list;

	for (int node = 0; node < count; node++)
		words_add(&names, NODE_NAME, node);
	list = words_join(&names, ' ');
	setenv("RDMA_LOOPBACK_NODES", list, true);
	free(list);
	for (size_t i = 0; i < sizeof(agents) / sizeof(*agents); i++)
		setenv(agents[i], BUNDLE_TOOL " exec", false);
	/* So a test finds "rdma-loopback", wherever the user keeps it. */
	extend_path(BUNDLE);
}

static void describe_limits(struct job *job, rlim_t memlock)
{
	static const int resources[JOB_LIMITS] = {
		RLIMIT_MEMLOCK, RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_STACK
	};

	for (int i = 0; i < JOB_LIMITS; i++) {
		struct rlimit limit = { memlock, memlock };

		if (resources[i] != RLIMIT_MEMLOCK)
			getrlimit(resources[i], &limit);
		job->limits[i].resource = resources[i];
		job->limits[i].soft = limit.rlim_cur;
		job->limits[i].hard = limit.rlim_max;
	}
}

void describe_job(int channel, struct job *job, char * const *command, const char *folder,
		  const struct surroundings *surroundings)
{
	/* As sudo does, and with the bundle's modprobe for a host that has none. */
	if (surroundings->as_root)
		extend_path("/usr/sbin:/sbin:" BUNDLE "/bin");
	else
		send_identity(channel, job);
	if (surroundings->nodes)
		announce_nodes(surroundings->nodes);
	if (surroundings->nodes && *surroundings->device_name)
		setenv(NODE_DEVICE_ALIAS, surroundings->device_name, true);
	preload_set(BUNDLE "/" LIBRARY_STEM ".so");
	job->nodes = surroundings->nodes;
	job->umask = umask(0);
	describe_limits(job, surroundings->memlock);
	send_texts(channel, MSG_ARGUMENT, command);
	send_texts(channel, MSG_VARIABLE, environ);
	send_text(channel, MSG_FOLDER, 0, folder);
}
