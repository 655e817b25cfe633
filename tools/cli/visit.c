// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "describe.h"
#include "entrance.h"
#include "proxy.h"
#include "visit.h"

int visit_connect(pid_t tool)
{
	fill_closed_streams();
	return entrance_connect(tool);
}

int visit_run(int guest, char * const *command)
{
	struct message *greeting = channel_receive(guest);
	struct job job = { .flags = JOB_VISIT };
	struct surroundings surroundings;
	char folder[PATH_MAX];
	int status = -1;

	signal(SIGPIPE, SIG_IGN);
	if (greeting && greeting->size == sizeof(surroundings)) {
		memcpy(&surroundings, greeting->data, sizeof(surroundings));
		describe_job(guest, &job, command, getcwd(folder, sizeof(folder)) ?: "/",
			     &surroundings);
		status = proxy_run(guest, &job);
	}
	free(greeting);
	if (status < 0)
		warnx("the guest has stopped");
	return proxy_end_as(status);
}
