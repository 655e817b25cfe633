/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the connection fuzzer share. */
#ifndef STRESS_CM_FUZZ_H
#define STRESS_CM_FUZZ_H

#include <rdma/rdma_cma.h>

#include "random.h"

#define DEVICE "lo_cm"
/* Workers fight over these ports. The one after them is the bystander's. */
#define FIRST_PORT 7600
#define NR_PORTS 3
#define RESOLVE_MS 60000

enum goal {
	GOAL_ESTABLISHED,
	GOAL_MESSAGE,
	GOAL_REJECTED,
	GOAL_REFUSED,
	GOAL_ABORTED,
	GOAL_DISCONNECTED,
	GOAL_LATE_ACCEPT,
	GOAL_MISTIMED,
	GOAL_LISTENER_DESTROYED,
	GOAL_DESTROYED_CONNECTING,
	GOAL_DESTROYED_CONNECTED,
	GOAL_DESTROYED_QP,
	GOAL_KILLED_CONNECTING,
	GOAL_KILLED_REQUESTED,
	GOAL_KILLED_CONNECTED,
	NR_GOALS
};

/* cm_fuzz_goals.c: counts that all processes share. */
void goals_open(void);
void reach(enum goal goal);
bool goals_reached(void);
void goals_print(void);

/* cm_fuzz_common.c */
bool is_ours(struct ibv_context *context);
struct sockaddr_storage make_address(const char *host, int port);
struct rdma_cm_id *routed_id(struct rdma_event_channel *channel, const char *host, int port);
void pattern_fill(__u8 *data, size_t length);
bool pattern_holds(const __u8 *data, size_t length);

/* cm_fuzz_qps.c: a worker's QPs, which belong to no ID. */
void qps_open(void);
void qps_close(void);
__u32 qp_offer(void);
void replace_qp(void);
void disturb_qp(void);
void move_data(void);

/* cm_fuzz_ids.c: a worker's IDs. */
void ids_open(void);
void ids_close(void);
void ids_note_kill(void);
void start_listening(void);
void start_connecting(void);
void read_events(void);
void connect_id(void);
void accept_id(void);
void reject_id(void);
void disconnect_id(void);
void destroy_id(void);

/* What the child processes run. */
void worker_main(__u64 seed, unsigned int number);
void bystander_main(void);

#endif
