// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper.h"
#include "server.h"

#define JOB_HAS_BEGUN	SIGUSR1
#define TOOL_IS_GONE	SIGTERM
/* Only a guest whose kernel is stuck takes this long to stop. */
#define GRACE_SECONDS	30

static pid_t keeper;

/* The child gets @signal when this process ends. */
static pid_t fork_tied(int signal)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(EXIT_NO_GUEST, "fork");
	if (!pid && (prctl(PR_SET_PDEATHSIG, signal) || getppid() != parent))
		_exit(EXIT_NO_GUEST);
	return pid;
}

static pid_t start_child(void)
{
	pid_t pid = fork_tied(SIGKILL);
	sigset_t none;

	sigemptyset(&none);
	if (!pid)
		sigprocmask(SIG_SETMASK, &none, NULL);
	return pid;
}

/* Returns QEMU's process. */
static pid_t start_children(const struct guest *guest, const char *server_bundle)
{
	size_t count = guest->files.export_count;
	int servers[MAX_MOUNTS];
	pid_t qemu;

	for (size_t i = 0; i < count; i++) {
		int listener = server_listen(&servers[i]);

		if (!start_child())
			server_become(server_bundle, &guest->files.exports[i], listener);
		close(listener);
	}
	qemu = start_child();
	if (!qemu)
		qemu_become(guest, servers);
	while (count--)
		close(servers[count]);
	close(guest->channel);
	close(guest->tunnels);
	return qemu;
}

/* Without one of its servers, the guest would wait for ever. */
static bool guest_lives(pid_t qemu)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		const char *name = pid == qemu ? "QEMU" : "the guest's file server";

		if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
			warnx("%s was killed: if this machine is out of memory, lower --memory",
			      name);
		else if (WIFSIGNALED(status))
			warnx("%s has died: %s", name, strsignal(WTERMSIG(status)));
		if (pid == qemu || status)
			return false;
		/* A server ends well when QEMU does, and may be the quicker. */
		alarm(GRACE_SECONDS);
	}
	return true;
}

static void keep(pid_t qemu, const sigset_t *events)
{
	bool has_job = false;
	int event;

	while (!sigwait(events, &event) && event != SIGALRM && guest_lives(qemu)) {
		has_job |= event == JOB_HAS_BEGUN;
		if (event == TOOL_IS_GONE && !has_job)
			return;
		if (event == TOOL_IS_GONE)
			alarm(GRACE_SECONDS);
	}
}

/* Whoever reads our output must not wait for these processes. */
static void leave_streams(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}

static int connect_port(int *far_end)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(EXIT_NO_GUEST, "socketpair");
	*far_end = ends[1];
	return ends[0];
}

int keeper_start(struct guest *guest, int *tunnels)
{
	/* The server runs on this machine, whatever the guest's processor is. */
	const char *server_bundle = guest->bundle.is_native ? guest->bundle.path :
							      bundle_read(bundle_own_path()).path;
	int channel = connect_port(&guest->channel);
	sigset_t events, original;

	*tunnels = connect_port(&guest->tunnels);
	sigemptyset(&events);
	sigaddset(&events, JOB_HAS_BEGUN);
	sigaddset(&events, TOOL_IS_GONE);
	sigaddset(&events, SIGALRM);
	sigaddset(&events, SIGCHLD);
	sigprocmask(SIG_BLOCK, &events, &original);

	keeper = fork_tied(TOOL_IS_GONE);
	if (!keeper) {
		/* Out of the tool's process group, whose signals are meant for the command. */
		setsid();
		signal(SIGCHLD, SIG_DFL);
		close(channel);
		close(*tunnels);
		leave_streams();
		keep(start_children(guest, server_bundle), &events);
		_exit(EXIT_SUCCESS);
	}
	sigprocmask(SIG_SETMASK, &original, NULL);
	close(guest->channel);
	close(guest->tunnels);
	return channel;
}

void keeper_begin_job(void)
{
	kill(keeper, JOB_HAS_BEGUN);
}

void keeper_finish(int channel)
{
	shutdown(channel, SHUT_RDWR);
	waitpid(keeper, NULL, 0);
}
