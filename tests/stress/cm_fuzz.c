// SPDX-License-Identifier: GPL-2.0
/*
 * cm_fuzz SEED SECONDS ROUNDS
 *
 * Fuzzes connection management on lo_cm for at least so long and so many rounds.
 * Each round has a seed of its own, the previous round's plus one, and starts
 * from nothing. The seed fixes each thread's choice of actions and the step at
 * which it kills its process, but not how the threads interleave.
 *
 * This process opens no device, so that its children inherit none.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cm_fuzz.h"

#define WORKERS_AT_ONCE 3
#define WORKERS_PER_ROUND 9
#define ROUNDS_TO_REACH_GOALS 20
#define ROUND_SECONDS_MAX 240

static const int fatal_signals[] = { SIGABRT, SIGALRM };
static char repeat_hint[80];

static void report_failure(int signal)
{
	_exit(write(STDERR_FILENO, repeat_hint, strlen(repeat_hint)) < 0 ? 2 : 128 + signal);
}

static void on_fatal_signals(void (*handler)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		signal(fatal_signals[i], handler);
}

/* Like fork(), but the child does not outlive a failed run. */
static pid_t start_child(void)
{
	pid_t parent = getpid(), child = fork();

	must(child >= 0);
	if (!child) {
		on_fatal_signals(SIG_DFL);
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent);
	}
	return child;
}

static void reap_worker(void)
{
	int status;

	must(wait(&status) > 0);
	must(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

static void run_workers(__u64 seed)
{
	for (int i = 0; i < WORKERS_PER_ROUND; i++) {
		if (i >= WORKERS_AT_ONCE)
			reap_worker();
		if (!start_child()) {
			worker_main(seed, i);
			exit(0);
		}
	}
	for (int i = 0; i < WORKERS_AT_ONCE; i++)
		reap_worker();
}

static bool nothing_is_left(void)
{
	return run("rdma resource show " DEVICE " | grep -q ' qp 0 cm_id 0 '");
}

static void run_round(__u64 seed)
{
	/* A warning or a sanitizer's report taints the kernel. */
	long taint = read_number("/proc/sys/kernel/tainted");
	pid_t bystander;
	int status;

	snprintf(repeat_hint, sizeof(repeat_hint),
		 "# failed; SEED=%llu starts with this round\n", seed);
	printf("# round with seed %llu\n", seed);
	alarm(ROUND_SECONDS_MAX);

	bystander = start_child();
	if (!bystander) {
		random_seed(seed, 0);
		bystander_main();
		exit(0);
	}
	must(waitpid(bystander, &status, WUNTRACED) == bystander && WIFSTOPPED(status));
	run_workers(seed);
	must(!kill(bystander, SIGCONT));
	must(waitpid(bystander, &status, 0) == bystander && !status);

	must(eventually(nothing_is_left()));
	must(read_number("/proc/sys/kernel/tainted") == taint);
}

int main(int argc, char **argv)
{
	__u64 seed, seconds, least, rounds = 0, start = now_us();

	if (argc != 4)
		errx(2, "usage: cm_fuzz SEED SECONDS ROUNDS");
	seed = parse_number("the seed", argv[1]);
	seconds = parse_number("the duration in seconds", argv[2]);
	least = parse_number("the number of rounds", argv[3]);
	setlinebuf(stdout);
	on_fatal_signals(report_failure);
	goals_open();

	do {
		run_round(seed + rounds++);
	} while (rounds < least || (now_us() - start) / 1000000 < seconds ||
		 (!goals_reached() && rounds < ROUNDS_TO_REACH_GOALS));

	printf("# %llu rounds of %u processes\n", rounds, WORKERS_PER_ROUND);
	goals_print();
	if (!goals_reached())
		errx(1, "the run was too shallow: a count above is zero");
	return 0;
}
