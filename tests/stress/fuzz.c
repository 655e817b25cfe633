// SPDX-License-Identifier: GPL-2.0
/*
 * verbs_fuzz SEED SECONDS
 *
 * Each round has a seed of its own, the previous round's plus one, and starts
 * from nothing. So a round's seed repeats it without the rounds before. Each
 * step draws from its own stream, which keeps the choice of calls the same
 * when the timing of the second thread, the signals and the driver's timers differs.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

#define STEPS 1000
#define STEPS_PER_CHECK 50
#define NEWCOMERS 4
#define ROUNDS_TO_REACH_GOALS 10
#define ROUND_SECONDS_MAX 300

struct world world;
struct endpoint bystanders[3];

static char repeat_hint[80];

static const struct action {
	void (*run)(void);
	unsigned int weight;
} actions[] = {
	{ post_requests, 150 },
	{ post_receives, 10 },
	{ post_command, 1 },
	{ scribble_on_indices, 3 },
	{ modify_qp, 10 },
	{ query_qp, 2 },
	{ resize_cq, 4 },
	{ modify_srq, 4 },
	{ toggle_multicast, 5 },
	{ replace_mr, 3 },
	{ disturb_pages, 10 },
	{ prefetch_pages, 2 },
	{ replace_window, 2 },
	{ replace_ah, 2 },
	{ replace_srq, 1 },
	{ replace_pair, 2 },
	{ replace_xrc_srq, 2 },
	{ reopen_xrc_target, 1 },
	{ move_overlapping, 8 },
	{ send_signals, 6 },
};

static const struct action *pick_action(void)
{
	const struct action *action = actions;
	unsigned int total = 0, lot;

	for (unsigned int i = 0; i < ARRAY_SIZE(actions); i++)
		total += actions[i].weight;
	for (lot = below(total); lot >= action->weight; action++)
		lot -= action->weight;
	return action;
}

static void bystanders_open(void)
{
	struct endpoint *ud = &bystanders[2];

	pair_open(&bystanders[0], &bystanders[1], NULL);
	ep_open(ud, OPTS(.type = IBV_QPT_UD));
	ep_connect(ud, &ud->self);
	for (unsigned int i = 0; i < ARRAY_SIZE(bystanders); i++)
		post_recv(&bystanders[i], i, 0, bystanders[i].size);
}

static void check_bystander(struct endpoint *ep)
{
	must(ep_untouched(ep));
	must(!poll_one(ep->scq) && !poll_one(ep->rcq));
	must(ep_state(ep) == IBV_QPS_RTS);
}

/* The guards and the bystanders hold BLANK, and no request of ours does. */
static void check_region(const struct region *region)
{
	const __u64 blanks = BLANK * 0x0101010101010101ULL;
	size_t size = region->target.length;

	must(is_blank(region->mem - GUARD, GUARD));
	must(is_blank(region->mem + size, GUARD));
	for (size_t off = 0; off + sizeof(blanks) <= size; off += sizeof(blanks))
		must(memcmp(region->mem + off, &blanks, sizeof(blanks)));
}

static void check_memory(void)
{
	const struct region *read_only = &world.regions[0];

	for (int i = 0; i < NR_REGIONS; i++)
		check_region(&world.regions[i]);
	for (size_t off = 0; off < read_only->target.length; off++)
		must(read_only->mem[off] == READ_ONLY_BYTE);
	for (unsigned int i = 0; i < ARRAY_SIZE(bystanders); i++)
		check_bystander(&bystanders[i]);
}

/* A warning or a sanitizer's report taints the kernel. */
static unsigned long kernel_taint(void)
{
	FILE *file = fopen("/proc/sys/kernel/tainted", "r");
	unsigned long taint;

	must(file && fscanf(file, "%lu", &taint) == 1);
	fclose(file);
	return taint;
}

static void run_round(__u64 seed)
{
	unsigned long taint = kernel_taint();

	snprintf(repeat_hint, sizeof(repeat_hint),
		 "# failed; SEED=%llu starts with this round\n", seed);
	printf("# round with seed %llu\n", seed);
	alarm(ROUND_SECONDS_MAX);

	for (int i = 0; i < NEWCOMERS; i++) {
		random_seed(seed, STEPS + 1 + i);
		run_newcomers(i % 2);
	}

	random_seed(seed, 0);
	send_signals();
	world_open();
	overlap_open();
	scribbler_start(seed);
	for (int step = 1; step <= STEPS; step++) {
		struct pair *pair = &world.pairs[step % NR_PAIRS];

		random_seed(seed, step);
		pick_action()->run();
		reap(pair);
		repair(pair);
		if (step % STEPS_PER_CHECK == 0)
			check_memory();
	}
	scribbler_stop();
	send_signals();
	overlap_close();
	world_close();
	signals_stop();
	must(kernel_taint() == taint);
}

static void report_failure(int signal)
{
	(void)signal;
	_exit(write(STDERR_FILENO, repeat_hint, strlen(repeat_hint)) < 0 ? 2 : 1);
}

int main(int argc, char **argv)
{
	static const int fatal[] = { SIGABRT, SIGALRM, SIGBUS, SIGSEGV };
	__u64 seed, seconds, rounds = 0, start = now_us();

	if (argc != 3)
		errx(2, "usage: verbs_fuzz SEED SECONDS");
	seed = parse_number("the seed", argv[1]);
	seconds = parse_number("the duration in seconds", argv[2]);
	setlinebuf(stdout);
	for (unsigned int i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], report_failure);

	bystanders_open();
	xrc_init();
	signals_init();
	do {
		run_round(seed + rounds++);
	} while ((now_us() - start) / 1000000 < seconds ||
		 (!goals_reached() && rounds < ROUNDS_TO_REACH_GOALS));

	printf("# %llu rounds of %u steps\n", rounds, STEPS);
	goals_print();
	if (!goals_reached())
		errx(1, "the run was too shallow: a count above is zero");

	pair_connect(&bystanders[0], &bystanders[1]);
	must(can_send(&bystanders[0], &bystanders[1]));
	return 0;
}
