// SPDX-License-Identifier: GPL-2.0
/* Input and signals have a thread each, so that neither waits for a blocked output. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "proxy.h"

#define EXIT_TIMEOUT	124
/* For the guest to say what waits, and to end the command. */
#define GRACE_SECONDS	20

static int channel;
static int outputs[STREAMS] = { [STDOUT_FILENO] = STDOUT_FILENO, [STDERR_FILENO] = STDERR_FILENO };
static sem_t hungry;
static sigset_t passed;
static struct termios cooked;
static atomic_bool is_raw, timed_out;
/* The signals that went to the guest, and those of them that were keys on a raw terminal. */
static atomic_bool sent[NSIG], typed[NSIG];

static void restore_terminal(void)
{
	if (is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &cooked);
	is_raw = false;
}

static void time_out(int number)
{
	static const char text[] = "rdma-loopback: the guest was stopped by --timeout\n";
	struct pollfd error = { .fd = STDERR_FILENO, .events = POLLOUT };

	(void)number;
	restore_terminal();
	/* The time may have gone by because nobody reads our output. */
	if (poll(&error, 1, 0) > 0)
		write_whole(STDERR_FILENO, text, strlen(text));
	_exit(EXIT_TIMEOUT);
}

void proxy_set_timeout(unsigned int seconds)
{
	signal(SIGALRM, time_out);
	alarm(seconds);
}

/* The next alarm goes to time_out(), whatever becomes of this message. */
static void ask_to_stop(void)
{
	sigset_t only;

	timed_out = true;
	sigdelset(&passed, SIGALRM);
	sigemptyset(&only);
	sigaddset(&only, SIGALRM);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	alarm(GRACE_SECONDS);
	channel_send(channel, MSG_TIME_IS_UP, 0, NULL, 0);
}

void proxy_add_file(struct job *job, enum stream_number stream, const char *path)
{
	outputs[stream] = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (outputs[stream] < 0)
		err(EXIT_NO_GUEST, "%s", path);
	job->flags |= stream == STREAM_JSON ? JOB_JSON :
		      stream == STREAM_SARIF ? JOB_SARIF : JOB_CAPTURE;
}

bool same_file(int a, int b)
{
	struct stat x, y;

	return !fstat(a, &x) && !fstat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static struct winsize window_size(void)
{
	struct winsize size = {};

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size;
}

/* In a pipeline or in the background, the terminal is not ours alone, and stays as it is. */
static void describe_streams(struct job *job)
{
	struct winsize size = window_size();
	struct termios raw;

	job->rows = size.ws_row;
	job->columns = size.ws_col;
	job->flags |= (isatty(STDOUT_FILENO) ? JOB_TTY_OUTPUT : 0) |
		      (isatty(STDERR_FILENO) ? JOB_TTY_ERROR : 0) |
		      (same_file(STDOUT_FILENO, STDERR_FILENO) ? JOB_ONE_OUTPUT : 0);
	if (!isatty(STDOUT_FILENO) || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &cooked))
		return;

	job->flags |= JOB_INTERACTIVE;
	memcpy(job->keys, cooked.c_cc, sizeof(job->keys));
	raw = cooked;
	cfmakeraw(&raw);
	is_raw = true;
	atexit(restore_terminal);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

/* Returns 0 at the end of the input, and on an error. */
static size_t read_input(char *chunk)
{
	for (;;) {
		ssize_t size = read(STDIN_FILENO, chunk, CHUNK_SIZE);

		if (size >= 0)
			return size;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, -1);
		else if (errno == EIO && isatty(STDIN_FILENO))
			sleep(1);	/* until we are in the foreground, which no signal tells */
		else
			return 0;
	}
}

static void note_key(const char *chunk, size_t size, int key, int number)
{
	if (is_raw && memchr(chunk, cooked.c_cc[key], size)) {
		sent[number] = true;
		typed[number] = true;
	}
}

static void *pass_input(void *unused)
{
	static char chunk[CHUNK_SIZE];
	sigset_t stop;
	size_t size;

	/* A background job would be stopped for input that its command may never read. */
	sigemptyset(&stop);
	sigaddset(&stop, SIGTTIN);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	do {
		sem_wait(&hungry);
		size = read_input(chunk);
		note_key(chunk, size, VINTR, SIGINT);
		note_key(chunk, size, VQUIT, SIGQUIT);
	} while (channel_send(channel, MSG_INPUT, 0, chunk, size) && size);
	return unused;
}

static void *pass_signals(void *unused)
{
	struct winsize size;
	int number;

	while (!sigwait(&passed, &number)) {
		if (number == SIGALRM) {
			ask_to_stop();
		} else if (number == SIGWINCH) {
			size = window_size();
			channel_send(channel, MSG_RESIZE, 0, &size, sizeof(size));
		} else if (number == SIGUSR1 || number == SIGUSR2) {
			channel_send(channel, MSG_SIGNAL, number, NULL, 0);
		} else {
			/* Terminals, timeout(1) and CI runners send the others to a whole group. */
			sent[number] = true;
			channel_send(channel, MSG_SIGNAL_GROUP, number, NULL, 0);
		}
	}
	return unused;
}

/* Until now, these signals end us and the guest with us. One that is ignored stays so. */
static void take_signals(void)
{
	static const int numbers[] = {
		SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH
	};
	struct sigaction action;

	sigemptyset(&passed);
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&passed, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &passed, NULL);
}

static void pass_output(const struct message *message)
{
	__u32 stream = message->value;

	if (stream >= STREAMS || !outputs[stream])
		errx(EXIT_NO_GUEST, "the guest has written to a stream that it does not have");
	if (write_whole(outputs[stream], message->data, message->size))
		return;
	/* Output that is lost otherwise must not pass for a success. */
	if (errno != EPIPE)
		err(EXIT_NO_GUEST, "cannot write the %s",
		    stream == STREAM_JSON ? "JSON file" :
		    stream == STREAM_SARIF ? "SARIF file" :
		    stream == STREAM_CAPTURE ? "capture" : "command's output");
	channel_send(channel, MSG_CLOSE, stream, NULL, 0);
}

int proxy_run(int to_guest, struct job *job)
{
	struct message *message;
	int status = -1;

	channel = to_guest;
	sem_init(&hungry, 0, 0);
	take_signals();
	describe_streams(job);
	channel_send(channel, MSG_START, 0, job, sizeof(*job));
	pthread_detach(start_thread(pass_input, NULL));
	pthread_detach(start_thread(pass_signals, NULL));

	while (status < 0 && (message = channel_receive(channel))) {
		switch (message->type) {
		case MSG_HUNGRY:
			sem_post(&hungry);
			break;
		case MSG_NOTE:
			restore_terminal();
			write_whole(STDERR_FILENO, message->data, message->size);
			break;
		case MSG_OUTPUT:
			pass_output(message);
			break;
		case MSG_EXITED:
			status = message->value & 0xffff;
			break;
		}
		free(message);
	}
	restore_terminal();
	/* A check tells of its command's signal as a shell does. */
	if (job->flags & JOB_CHECK && status > 0 && WIFEXITED(status)) {
		int number = WEXITSTATUS(status) - 128;

		if (number > 0 && number < NSIG && sent[number])
			return W_EXITCODE(0, number);
	}
	return status;
}

/* A shell stops its script only if it has had Ctrl-C too, and that has killed its command. */
int proxy_end_as(int status)
{
	int number = WTERMSIG(status);
	sigset_t fatal;

	if (timed_out)
		time_out(SIGALRM);
	if (status < 0)
		return EXIT_NO_GUEST;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* Our core is of no use, and would overwrite the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, number);
	pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
	if (number < NSIG && typed[number])
		kill(0, number);
	raise(number);
	return 128 + number;
}
