// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback run: boots the guest, and describes the job to its init. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "console.h"
#include "keeper.h"
#include "proxy.h"
#include "run.h"
#include "server.h"

static void send_text(int channel, enum message_type type, __u32 value, const char *text)
{
	channel_send(channel, type, value, text, strlen(text) + 1);
}

static void send_texts(int channel, enum message_type type, char * const *texts)
{
	for (; texts && *texts; texts++)
		send_text(channel, type, 0, *texts);
}

static void send_command(int channel, const struct run *run)
{
	if (run->check) {
		send_texts(channel, MSG_ARGUMENT, (char *[]){ BUNDLE_TOOL, "check", NULL });
		send_texts(channel, MSG_ARGUMENT, run->check_options.items);
		if (run->json)
			send_text(channel, MSG_ARGUMENT, 0, "--json=" JSON_FIFO);
		send_text(channel, MSG_ARGUMENT, 0, "--");
	}
	send_texts(channel, MSG_ARGUMENT, run->command);
}

static void send_files(int channel, const struct files *files)
{
	for (size_t i = 0; i < files->export_count; i++)
		send_text(channel, MSG_EXPORT, 0, files->exports[i].path);
	for (size_t i = 0; i < files->mount_count; i++)
		send_text(channel, MSG_MOUNT, files->mounts[i].export, files->mounts[i].path);
	send_text(channel, MSG_FOLDER, 0, files->writable.items[0]);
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

/* As sudo does, and with the bundle's modprobe for a host that has none. */
static void extend_path(void)
{
	const char *old = getenv("PATH") ?: "/usr/bin:/bin";
	char *path;

	if (asprintf(&path, "%s:/usr/sbin:/sbin:" BUNDLE "/bin", old) < 0)
		err(EXIT_NO_GUEST, NULL);
	setenv("PATH", path, true);
	free(path);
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

/* Returns the command's wait status, or -1 if the guest stopped without one. */
static int run_job(int channel, const struct run *run, struct job *job)
{
	const struct files *files = &run->guest.files;
	struct message *ready = channel_receive(channel);
	struct timespec now;

	if (!ready)
		return -1;
	free(ready);

	job->flags |= (run->check ? JOB_CHECK : 0) | (files_keep_homes(files) ? JOB_TELL_LOST : 0);
	job->root_kind = files->root_kind;
	job->umask = umask(0);
	if (files->as_root)
		extend_path();
	else
		send_identity(channel, job);
	send_command(channel, run);
	send_texts(channel, MSG_VARIABLE, environ);
	send_files(channel, files);
	describe_limits(job, run->memlock);
	clock_gettime(CLOCK_REALTIME, &now);
	job->seconds = now.tv_sec;
	job->nanoseconds = now.tv_nsec;
	keeper_begin_job();
	return proxy_run(channel, job);
}

static void prepare_guest(struct run *run)
{
	struct guest *guest = &run->guest;

	guest->bundle = bundle_read(run->bundle ?: bundle_own_path());
	if (!guest->bundle.is_native && !guest->files.root)
		errx(EXIT_NO_GUEST,
		     "the bundle in %s is for %s, and cannot run this machine's programs",
		     guest->bundle.path, guest->bundle.machine);
	if (guest->files.root)
		guest->files.root = full_path(guest->files.root);
	files_plan(&guest->files, full_path(guest->bundle.path));
	guest->console = console_open(run->console);
}

int run_in_guest(struct run *run)
{
	struct job job = { .file_limit = server_file_limit() };
	int channel, status;

	/* A closed stream must not become one of our descriptors. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			err(EXIT_NO_GUEST, "/dev/null");
	prepare_guest(run);
	/* We write these ourselves, so they are kept wherever they lie. */
	if (run->json)
		proxy_add_file(&job, STREAM_JSON, run->json);
	if (run->capture)
		proxy_add_file(&job, STREAM_CAPTURE, run->capture);
	signal(SIGPIPE, SIG_IGN);
	channel = keeper_start(&run->guest);
	proxy_set_timeout(run->timeout);

	status = run_job(channel, run, &job);
	keeper_finish(channel);
	console_explain(run->guest.console, status < 0, run->guest.memory);
	return proxy_end_as(status);
}
