// SPDX-License-Identifier: GPL-2.0
/* Sends 256 KiB between two AF_SMC sockets on 127.0.0.1, and compares what arrives. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define must(cond) ((cond) ? (void)0 : err(EXIT_FAILURE, "%s", #cond))

static unsigned int sent[65536], got[65536];

int main(void)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_SMC, SOCK_STREAM, 0), fd, status;
	socklen_t len = sizeof(addr);
	pid_t child;

	for (size_t i = 0; i < sizeof(sent) / sizeof(*sent); i++)
		sent[i] = i;
	must(listener >= 0 && !bind(listener, (void *)&addr, len) && !listen(listener, 1));
	must(!getsockname(listener, (void *)&addr, &len));

	child = fork();
	must(child >= 0);
	if (!child) {
		fd = socket(AF_SMC, SOCK_STREAM, 0);
		must(!connect(fd, (void *)&addr, len));
		must(fwrite(sent, sizeof(sent), 1, fdopen(fd, "w")) && !fflush(NULL));
		/* SMC drops what is still unsent when a process exits. */
		must(read(fd, got, 1) == 1);
		return EXIT_SUCCESS;
	}

	fd = accept(listener, NULL, NULL);
	must(fread(got, sizeof(got), 1, fdopen(fd, "r")) && write(fd, "", 1) == 1);
	must(!memcmp(got, sent, sizeof(sent)));
	must(wait(&status) == child && !status);
	return EXIT_SUCCESS;
}
