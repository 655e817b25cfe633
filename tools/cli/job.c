// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback run: boots the guest, and describes the job to its init. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "console.h"
#include "gateway.h"
#include "keeper.h"
#include "proxy.h"
#include "run.h"
#include "server.h"

/* A check, and what waits for the nodes of --each, run on no node: no crash ends them. */
static char **wrap_command(const struct run *run)
{
	char *where = run->each ? "--each" : "node0";
	static struct words words;

	if (run->check) {
		words_add_all(&words, (char *[]){ BUNDLE_TOOL, "check", NULL });
		words_add_all(&words, run->check_options.items);
		if (run->json)
			words_add(&words, "--json=" JSON_FIFO);
		if (run->sarif)
			words_add(&words, "--sarif=" SARIF_FIFO);
		words_add(&words, "--");
	}
	if (run->surroundings.nodes)
		words_add_all(&words, (char *[]){ BUNDLE_TOOL, "exec", where, "--", NULL });
	words_add_all(&words, run->command);
	return words.items;
}

static void send_settings(int channel, const struct run *run)
{
	const struct files *files = &run->guest.files;

	for (size_t i = 0; i < files->export_count; i++)
		send_text(channel, MSG_EXPORT, 0, files->exports[i].path);
	for (size_t i = 0; i < files->mount_count; i++)
		send_text(channel, MSG_MOUNT, files->mounts[i].export, files->mounts[i].path);
	for (size_t i = 0; i < run->forward_count; i++)
		channel_send(channel, MSG_FORWARD, run->forwards[i], NULL, 0);
	send_texts(channel, MSG_RULE, run->faults.items);
	send_texts(channel, MSG_DEVICE_SETTING, run->device_settings.items);
	if (*run->surroundings.device_name)
		send_text(channel, MSG_DEVICE_NAME, 0, run->surroundings.device_name);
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
	describe_job(channel, job, wrap_command(run), files->writable.items[0], &run->surroundings);
	send_settings(channel, run);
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
	int channel, tunnels, status;

	fill_closed_streams();
	prepare_guest(run);
	/* We write these ourselves, so they are kept wherever they lie. */
	if (run->json)
		proxy_add_file(&job, STREAM_JSON, run->json);
	if (run->sarif)
		proxy_add_file(&job, STREAM_SARIF, run->sarif);
	if (run->capture)
		proxy_add_file(&job, STREAM_CAPTURE, run->capture);
	signal(SIGPIPE, SIG_IGN);
	channel = keeper_start(&run->guest, &tunnels);
	gateway_start(tunnels, run);
	proxy_set_timeout(run->timeout);

	status = run_job(channel, run, &job);
	keeper_finish(channel);
	console_explain(run->guest.console, status < 0, run->guest.memory);
	return proxy_end_as(status);
}
