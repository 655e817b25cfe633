// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <unistd.h>

#include "../guest/channel.h"
#include "signals.h"

int signals_open(sigset_t *original)
{
	static const int taken[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t blocked;
	int signals;

	sigemptyset(&blocked);
	for (size_t i = 0; i < sizeof(taken) / sizeof(*taken); i++)
		sigaddset(&blocked, taken[i]);
	/* If it were ignored, the command would leave no status. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, original);
	signals = signalfd(-1, &blocked, SFD_CLOEXEC);
	if (signals < 0)
		err(EXIT_NO_GUEST, "signalfd");
	return signals;
}

struct signalfd_siginfo signals_next(int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		err(EXIT_NO_GUEST, "cannot read a signal");
	return info;
}
