// SPDX-License-Identifier: GPL-2.0
/* One process's life: threads that act at random on the same IDs and QPs. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "cm_fuzz.h"

#define THREADS 3
#define STEPS 150

static const struct action {
	void (*run)(void);
	unsigned int weight;
} actions[] = {
	{ read_events, 30 },
	{ accept_id, 16 },
	{ start_connecting, 14 },
	{ move_data, 10 },
	{ start_listening, 5 },
	{ destroy_id, 5 },
	{ reject_id, 4 },
	{ disconnect_id, 4 },
	{ connect_id, 3 },
	{ disturb_qp, 3 },
	{ replace_qp, 2 },
};

struct thread {
	pthread_t handle;
	__u64 seed, stream;
	unsigned int fatal_step;	/* or 0 */
};

static const struct action *pick_action(void)
{
	const struct action *action;
	unsigned int total = 0, lot;

	for (action = actions; action < actions + ARRAY_SIZE(actions); action++)
		total += action->weight;
	for (action = actions, lot = below(total); lot >= action->weight; action++)
		lot -= action->weight;
	return action;
}

static void *thread_main(void *argument)
{
	const struct thread *thread = argument;

	for (unsigned int step = 1; step <= STEPS; step++) {
		random_seed(thread->seed, thread->stream + step);
		pick_action()->run();
		/* The other threads die wherever they are, often inside a call. */
		if (step == thread->fatal_step) {
			ids_note_kill();
			kill(getpid(), SIGKILL);
		}
	}
	return NULL;
}

void worker_main(__u64 seed, unsigned int number)
{
	__u64 stream = (number + 1ULL) << 32;
	struct thread threads[THREADS];
	bool qps_first;

	random_seed(seed, stream);
	qps_first = one_in(2);
	for (int i = 0; i < THREADS; i++)
		threads[i] = (struct thread) {
			.seed = seed,
			.stream = stream + i * STEPS,
			.fatal_step = one_in(3) ? 1 + below(STEPS) : 0,
		};
	qps_open();
	ids_open();
	start_listening();

	for (int i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i].handle, NULL, thread_main, &threads[i]));
	for (int i = 0; i < THREADS; i++)
		must(!pthread_join(threads[i].handle, NULL));

	if (qps_first)
		qps_close();
	ids_close();
	if (!qps_first)
		qps_close();
}
