// SPDX-License-Identifier: GPL-2.0
/* Each stream has a thread, so that one that is blocked holds up no other. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "streams.h"

static struct stream {
	int ours, theirs;	/* @ours is 0 if the stream shares another's, or is unused */
	atomic_bool unwanted;
	pthread_t thread;
} streams[STREAMS];

static int channel, finishing;
static struct message *input;
static sem_t fed;

static void open_pipe(struct stream *stream)
{
	bool is_input = stream == &streams[STDIN_FILENO];
	int ends[2];

	if (pipe(ends))
		err(EXIT_FAILURE, "pipe");
	stream->ours = ends[is_input];
	stream->theirs = ends[!is_input];
}

static void open_terminal(struct stream *stream, const struct job *job, bool interactive)
{
	struct winsize size = { .ws_row = job->rows, .ws_col = job->columns };
	struct termios modes;

	if (openpty(&stream->ours, &stream->theirs, NULL, NULL, &size) ||
	    tcgetattr(stream->theirs, &modes))
		err(EXIT_FAILURE, "cannot make a terminal");
	modes.c_iflag |= IUTF8;
	if (interactive)
		memcpy(modes.c_cc, job->keys, sizeof(job->keys));
	else
		modes.c_oflag &= ~OPOST;	/* the host's terminal does that */
	tcsetattr(stream->theirs, TCSANOW, &modes);
}

/* Its writer opens it by name, so the command does not inherit it. */
static void open_fifo(struct stream *stream, const char *path, const struct job *job)
{
	if (mkfifo(path, 0600) || chown(path, job->uid, job->gid))
		err(EXIT_FAILURE, "%s", path);
	stream->ours = open(path, O_RDWR);
}

void streams_open(const struct job *job)
{
	struct stream *in = &streams[0], *out = &streams[1], *error = &streams[2];

	if (job->flags & JOB_TTY_OUTPUT)
		open_terminal(out, job, job->flags & JOB_INTERACTIVE);
	else
		open_pipe(out);

	if (job->flags & JOB_ONE_OUTPUT)
		error->theirs = dup(out->theirs);
	else if (job->flags & JOB_TTY_ERROR)
		open_terminal(error, job, false);
	else
		open_pipe(error);

	if (job->flags & JOB_INTERACTIVE) {
		in->ours = dup(out->ours);
		in->theirs = dup(out->theirs);
	} else {
		open_pipe(in);
	}

	if (job->flags & JOB_JSON)
		open_fifo(&streams[STREAM_JSON], JSON_FIFO, job);
	if (job->flags & JOB_SARIF)
		open_fifo(&streams[STREAM_SARIF], SARIF_FIFO, job);
	if (job->flags & JOB_CAPTURE)
		open_fifo(&streams[STREAM_CAPTURE], CAPTURE_FIFO, job);
}

void streams_adopt(const struct job *job)
{
	/* Only their owner can open /dev/stdout and its like. */
	for (int i = 0; i < 3; i++)
		if (fchown(streams[i].theirs, job->uid, job->gid) || dup2(streams[i].theirs, i) < 0)
			err(EXIT_FAILURE, "cannot hand over stream %d", i);
	if (job->flags & JOB_INTERACTIVE)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);
	closefrom(3);
}

static void *pass_input(void *argument)
{
	struct stream *stream = argument;
	bool more;

	do {
		channel_send(channel, MSG_HUNGRY, 0, NULL, 0);
		sem_wait(&fed);
		more = input->size && write_whole(stream->ours, input->data, input->size);
		free(input);
	} while (more);
	close(stream->ours);
	return NULL;
}

static void *pass_output(void *argument)
{
	struct stream *stream = argument;
	struct pollfd fds[] = { { stream->ours, POLLIN, 0 }, { finishing, POLLIN, 0 } };
	char chunk[CHUNK_SIZE];
	ssize_t size;

	/* poll() looks at one after the other, and the last output may come between. */
	while (poll(fds, 2, -1) > 0 && (fds[0].revents || poll(fds, 1, 0) > 0)) {
		size = read(stream->ours, chunk, sizeof(chunk));
		if (size <= 0)
			break;
		/* The writer's next try gets SIGPIPE. */
		if (stream->unwanted) {
			close(stream->ours);
			break;
		}
		channel_send(channel, MSG_OUTPUT, stream - streams, chunk, size);
	}
	return NULL;
}

void streams_start(int to_host)
{
	channel = to_host;
	finishing = eventfd(0, 0);
	sem_init(&fed, 0, 0);
	for (int i = 0; i < 3; i++)
		close(streams[i].theirs);
	for (int i = 0; i < STREAMS; i++)
		if (streams[i].ours)
			streams[i].thread = start_thread(i ? pass_output : pass_input, &streams[i]);
}

void streams_finish(void)
{
	eventfd_write(finishing, 1);
	for (int i = 1; i < STREAMS; i++)
		if (streams[i].ours)
			pthread_join(streams[i].thread, NULL);
}

void streams_feed(struct message *message)
{
	input = message;
	sem_post(&fed);
}

/* A pipe refuses it. */
void streams_resize(const struct winsize *size)
{
	for (int i = 1; i < 3; i++)
		if (streams[i].ours)
			ioctl(streams[i].ours, TIOCSWINSZ, size);
}

void streams_close(int number)
{
	streams[number].unwanted = true;
}
