// SPDX-License-Identifier: GPL-2.0
/*
 * misused NAME [--correct]: programs whose mistakes a check's library finds or explains. Each
 * has a correct twin. They print the lines that the stacks of their finding must have.
 */
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../selftests/lib/work.h"
#include "../selftests/lib/xrc.h"

#define AT(stack, action) (printf("%s %d\n", stack, __LINE__), (void)(action))
#define ORIGIN(action)	AT("stack", action)
#define MISTAKE(action)	AT("mistake_stack", action)

/* Well beyond the driver's longest delay. */
#define LONG_US 100000

static struct endpoint a, b;
static struct ibv_comp_channel *channel;
static struct ibv_cq_ex *cq_ex;
static bool correct;

static void open_with_channel(void)
{
	struct ibv_pd *pd = open_pd(NULL);
	struct ibv_cq *cq;

	channel = ibv_create_comp_channel(pd->context);
	cq = ibv_create_cq(pd->context, 32, NULL, channel, 0);
	ep_open(&a, OPTS(.pd = pd, .cq = cq));
	ep_open(&b, NULL);
	pair_connect(&a, &b);
}

static void open_extended(void)
{
	struct ibv_pd *pd = open_pd(NULL);

	cq_ex = ibv_create_cq_ex(pd->context, &(struct ibv_cq_init_attr_ex){ .cqe = 16 });
	must(cq_ex);
	ep_open(&a, OPTS(.pd = pd, .cq = ibv_cq_ex_to_cq(cq_ex), .depth = 2,
			 .send_ops = IBV_QP_EX_WITH_RDMA_WRITE));
	ep_open(&b, NULL);
	pair_connect(&a, &b);
}

static void start_poll(void)
{
	must(eventually(!ibv_start_poll(cq_ex, &(struct ibv_poll_cq_attr){})));
}

static void get_event(void)
{
	struct ibv_cq *cq;
	void *context;

	must(!ibv_get_cq_event(channel, &cq, &context));
}

/* Two WRITEs with one wr_id, of which only the second is at fault. */
static void reuses_at_once(void)
{
	pair_open(&a, &b, NULL);
	post_op(&a, IBV_WR_RDMA_WRITE, 0, 0, 64);
	ORIGIN(post_op(&a, IBV_WR_RDMA_WRITE, 0, 64, 64));
	a.buf[correct ? 128 : 100]++;
	MISTAKE(must(send_ok(&a, 0) && send_ok(&a, 0)));
}

static void reuses_late(void)
{
	pair_open(&a, &b, OPTS(.size = MIB));
	ORIGIN(post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, MIB - 3));
	usleep(LONG_US);
	a.buf[MIB - 4 + correct]++;
	MISTAKE(must(send_ok(&a, 1)));
}

static void reuses_in_a_batch(void)
{
	struct ibv_qp_ex *qp;

	open_extended();
	qp = start_request(&a);
	ORIGIN(ibv_wr_rdma_write(qp, b.self.rkey, b.self.addr));
	ibv_wr_set_sge(qp, a.mr->lkey, a.self.addr, 64);
	must(!ibv_wr_complete(qp));
	usleep(LONG_US);
	a.buf[63 + correct]++;
	MISTAKE(start_poll());
	ibv_end_poll(cq_ex);
}

static void peeks_at(size_t place)
{
	pair_open(&a, &b, NULL);
	ORIGIN(post_op(&a, IBV_WR_RDMA_READ, 1, 0, 256));
	must(!correct || send_ok(&a, 1));
	MISTAKE(printf("# %d\n", a.buf[place]));
	must(correct || send_ok(&a, 1));
}

static void peeks_at_the_start(void)
{
	peeks_at(0);
}

static void peeks_in_the_middle(void)
{
	peeks_at(100);
}

static void peeks_at_a_receive(void)
{
	pair_open(&a, &b, NULL);
	ORIGIN(post_recv(&b, 2, 0, 64));
	post_op(&a, IBV_WR_SEND, 1, 0, 64);
	must(send_ok(&a, 1) && (!correct || recv_ok(&b, 2)));
	MISTAKE(printf("# %d\n", b.buf[20]));
	must(correct || recv_ok(&b, 2));
}

/* The twin writes beside the buffer. */
static void clears_a_receive(void)
{
	pair_open(&a, &b, NULL);
	memset(a.buf, 1, 64);
	ORIGIN(post_recv(&b, 2, 0, 64));
	MISTAKE((b.buf[correct ? 64 : 30] = 2, post_op(&a, IBV_WR_SEND, 1, 0, 64)));
	must(send_ok(&a, 1) && recv_ok(&b, 2));
}

/* The twin frees it with a receive posted too, but no message comes for that. */
static void frees_a_receive(void)
{
	struct ibv_pd *pd = open_pd(NULL);
	char *block = malloc(256);
	struct ibv_mr *mr = ibv_reg_mr(pd, block, 256, ACCESS_ALL);
	struct ibv_sge sge = { (uintptr_t)block + 64, 64, mr->lkey };

	ep_open(&a, NULL);
	ep_open(&b, OPTS(.pd = pd, .srq = srq_open(pd, 4)));
	pair_connect(&a, &b);
	if (correct)
		post_recv(&b, 2, 0, 64);
	ORIGIN(must(!try_post_recv(&b, 2 + correct, &sge, 1)));
	MISTAKE(free(block));
	post_op(&a, IBV_WR_SEND, 1, 0, 64);
	must(send_ok(&a, 1) && recv_ok(&b, 2));
}

static void unmaps_a_source(void)
{
	size_t page = getpagesize();

	pair_open(&a, &b, OPTS(.size = 2 * page));
	MISTAKE(munmap(a.buf + correct * page, page));
	ORIGIN(post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64));
	must(send_ok(&a, 1));
}

static void deregisters_early(void)
{
	pair_open(&a, &b, NULL);
	ORIGIN(post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64));
	must(!correct || send_ok(&a, 1));
	MISTAKE(must(!ibv_dereg_mr(a.mr)));
	must(correct || send_ends(&a, 1, IBV_WC_LOC_PROT_ERR));
}

static void arms_late(void)
{
	open_with_channel();
	must(!correct || !ibv_req_notify_cq(a.scq, 0));
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	ORIGIN(must(correct || !ibv_req_notify_cq(a.scq, 0)));
	MISTAKE(get_event());
}

static void *reply_slowly(void *unused)
{
	sleep(3);
	post_op(&b, IBV_WR_SEND, 1, 0, 64);
	must(send_ok(&b, 1));
	return unused;
}

/* The WRITE's completion is from before the arming, but the event is to be the reply's. */
static void awaits_a_slow_reply(void)
{
	pthread_t thread;

	open_with_channel();
	post_recv(&a, 2, 1024, 64);
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	must(!ibv_req_notify_cq(a.scq, 0));
	must(!pthread_create(&thread, NULL, reply_slowly, NULL));
	get_event();
	ibv_ack_cq_events(a.scq, 1);
	must(send_ok(&a, 1) && recv_ok(&a, 2) && !pthread_join(thread, NULL));
}

static bool has_fork_handler;

static void *reopen_device(void *unused)
{
	ep_open(&a, NULL);
	ep_close(&a);
	return unused;
}

/* As a pool of threads does, which stops its workers for a fork. */
static void await_a_thread(void)
{
	pthread_t thread;

	must(!has_fork_handler || (!pthread_create(&thread, NULL, reopen_device, NULL) &&
				   !pthread_join(thread, NULL)));
}

static void use_verbs(void)
{
	if (has_fork_handler)
		reopen_device(NULL);
}

/* As a linked library does, whose constructor runs before that of a preloaded one. */
static void register_early(void)
{
	pthread_atfork(use_verbs, use_verbs, use_verbs);
	pthread_atfork(await_a_thread, NULL, NULL);
}

[[gnu::used, gnu::section(".preinit_array")]] static void (*early)(void) = register_early;

static void uses_verbs_in_a_fork(void)
{
	int status;

	has_fork_handler = true;
	alarm(60);
	if (!fork())
		_exit(0);
	must(wait(&status) > 0 && !status);
}

static bool has_forked;

static void *makes_pds(void *context)
{
	while (!__atomic_load_n(&has_forked, __ATOMIC_RELAXED))
		must(!ibv_dealloc_pd(ibv_alloc_pd(context)));
	return NULL;
}

static void forks_beside_verbs(void)
{
	pthread_t thread;
	int status;

	alarm(60);
	must(!pthread_create(&thread, NULL, makes_pds, open_device(NULL)));
	for (int i = 0; i < 200; i++) {
		if (!fork())
			_exit(0);
		must(wait(&status) > 0 && !status);
	}
	__atomic_store_n(&has_forked, true, __ATOMIC_RELAXED);
	must(!pthread_join(thread, NULL));
}

static void *acknowledge_soon(void *cq)
{
	usleep(LONG_US);
	ibv_ack_cq_events(cq, 1);
	return NULL;
}

static void never_acknowledges(void)
{
	pthread_t thread;

	ORIGIN(open_with_channel());
	must(!ibv_req_notify_cq(a.scq, 0));
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
	get_event();
	must(send_ok(&a, 1) && !ibv_destroy_qp(a.qp));
	must(!correct || !pthread_create(&thread, NULL, acknowledge_soon, a.scq));
	MISTAKE(must(!ibv_destroy_cq(a.scq)));
	must(!pthread_join(thread, NULL));
}

/* The twin tries again. */
static void destroys_out_of_order(void)
{
	ORIGIN(ep_open(&a, NULL));
	MISTAKE(must(ibv_destroy_cq(a.scq) == EBUSY));
	must(!ibv_destroy_qp(a.qp) && (!correct || !ibv_destroy_cq(a.scq)));
}

static void gives_its_lkey(void)
{
	pair_open(&a, &b, NULL);
	ORIGIN(post_at(&a, IBV_WR_RDMA_WRITE, 64, b.self.addr, correct ? b.mr->rkey : b.mr->lkey));
	must(send_ok(&a, 1));
}

static void receives_by_its_rkey(void)
{
	struct ibv_sge sge;

	MISTAKE(pair_open(&a, &b, NULL));
	sge = (struct ibv_sge){ b.self.addr, 64, correct ? b.mr->lkey : b.mr->rkey };
	ORIGIN(must(!try_post_recv(&b, 2, &sge, 1)));
	post_op(&a, IBV_WR_SEND, 1, 0, 64);
	must(send_ok(&a, 1) && recv_ok(&b, 2));
}

static void gives_only_a_lid(void)
{
	ep_open(&a, NULL);
	ep_aim(&a, &a.self);
	a.attr.ah_attr.is_global = correct;
	must(!ep_move(&a, IBV_QPS_INIT));
	ORIGIN(must(ep_move(&a, IBV_QPS_RTR) == (correct ? 0 : EINVAL)));
}

static void destroys_in_flight(void)
{
	pair_open(&a, &b, NULL);
	ORIGIN(post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64));
	must(!correct || send_ok(&a, 1));
	MISTAKE(must(!ibv_destroy_qp(a.qp)));
}

static void leaks(void)
{
	struct ibv_context *context = open_device(NULL);
	struct ibv_cq *cq;

	for (int i = 0; i < 3; i++) {
		ORIGIN(cq = ibv_create_cq(context, 1, NULL, NULL, 0));
		must(cq && (!correct || !ibv_destroy_cq(cq)));
	}
}

/* The parent is not to blame for its child, nor a later child for its parent. */
static void errs_in_a_child(void)
{
	int status;

	if (!fork()) {
		gives_its_lkey();
		if (!fork())
			exit(0);
		must(wait(&status) > 0 && !status);
		fflush(stdout);
		_exit(0);
	}
	must(wait(&status) > 0 && status == W_EXITCODE(correct ? 0 : 66, 0));
}

static void *idle(void *unused)
{
	return unused;
}

static void (*quit)(int status);

static void quit_at_once(int signal)
{
	quit(signal != SIGPIPE);
}

/* The signal comes while malloc_stats() has the heap's lock, and an error has not been told. */
static void quits_within_malloc(void (*how)(int status))
{
	pthread_t thread;
	int ends[2];

	/* The heap of a single thread has no lock. */
	must(!pthread_create(&thread, NULL, idle, NULL) && !pthread_join(thread, NULL));
	pair_open(&a, &b, NULL);
	a.attr.timeout = 12;
	pair_connect(&a, &b);
	for (int i = 0; i < 3; i++) {
		post_at(&a, IBV_WR_RDMA_WRITE, 8, b.self.addr, correct ? b.mr->rkey : b.mr->lkey);
		must(send_ok(&a, 1));
	}
	must(!ep_move(&b, IBV_QPS_RESET));
	post_op(&a, IBV_WR_SEND, 1, 0, 8);
	must(eventually(ep_state(&a) == IBV_QPS_ERR));

	quit = how;
	signal(SIGPIPE, quit_at_once);
	alarm(60);
	must(!pipe(ends) && !close(ends[0]) && dup2(ends[1], STDERR_FILENO) > 0);
	malloc_stats();
	abort();
}

static void quits_in_a_handler(void)
{
	quits_within_malloc(_exit);
}

static void exits_in_a_handler(void)
{
	quits_within_malloc(exit);
}

#define LAST_FD 20

/* As a daemon does. Its own file then has the numbers that the library's had. */
static void closes_all_files(void)
{
	int file, status;

	must(!ibv_close_device(open_device(NULL)));
	closefrom(3);
	file = memfd_create("own", 0);
	must(!ftruncate(file, MIB));
	while (dup(file) < LAST_FD)
		;
	if (!fork()) {
		for (int fd = file; fd <= LAST_FD; fd++)
			must(!close(fd));
		_exit(0);
	}
	must(wait(&status) > 0 && !status);
	reuses_at_once();
	if (lseek(file, 0, SEEK_CUR))
		abort();
}

/* The rest have no mistake. The peer's answer says that a source is free. */
static void reuses_after_an_answer(void)
{
	pair_open(&a, &b, NULL);
	post_recv(&a, 3, 1024, 8);
	post_recv(&b, 2, 0, 64);
	post_op(&a, IBV_WR_SEND, 1, 0, 64);
	must(recv_ok(&b, 2));
	post_op(&b, IBV_WR_SEND, 1, 0, 8);
	must(recv_ok(&a, 3));
	a.buf[0]++;
	must(send_ok(&a, 1) && send_ok(&b, 1));

	a.buf[0] = 7;
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	must(eventually(__atomic_load_n(b.buf, __ATOMIC_ACQUIRE) == 7));
	b.buf[0] = 8;
	post_op(&b, IBV_WR_RDMA_WRITE, 1, 0, 8);
	must(send_ok(&b, 1) && a.buf[0] == 8 && send_ok(&a, 1));
}

#define ANSWER 1024

/* @b has a's data when @answerer writes to @a. */
static void reuses_after_a_write(struct endpoint *answerer, __u32 rkey, __u32 srq_num)
{
	struct request answer;

	a.buf[0] = 7;
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	must(eventually(__atomic_load_n(b.buf, __ATOMIC_ACQUIRE) == 7));
	answerer->buf[0] = 8;
	request_init(&answer, answerer, IBV_WR_RDMA_WRITE, 1, 0, 8);
	request_target(&answer, a.self.addr + ANSWER, rkey);
	answer.wr.qp_type.xrc.remote_srqn = srq_num;
	post(answerer, &answer);
	must(send_ok(answerer, 1) && a.buf[ANSWER] == 8);
	a.buf[0]++;
	/* A later WRITE of its own does not undo the answer. */
	post_op(&a, IBV_WR_RDMA_WRITE, 2, 64, 8);
	must(send_ok(&a, 1) && send_ok(&a, 2));
}

static void is_answered_on_another_qp(void)
{
	struct endpoint answerer, target;

	pair_open(&a, &b, NULL);
	ep_open(&answerer, NULL);
	ep_open(&target, OPTS(.pd = a.pd));
	pair_connect(&answerer, &target);
	reuses_after_a_write(&answerer, a.self.rkey, 0);
}

static void is_answered_on_demand(void)
{
	pair_open(&a, &b, NULL);
	reuses_after_a_write(&b, ep_register(&a, a.pd, ACCESS_ALL | IBV_ACCESS_ON_DEMAND)->rkey, 0);
}

static void is_answered_on_xrc(void)
{
	struct endpoint answerer, target;
	struct ibv_xrcd *xrcd;
	__u32 srq_num;

	pair_open(&a, &b, NULL);
	xrcd = open_domain(a.ctx, -1);
	must(xrcd && !ibv_get_srq_num(create_xrc_srq(xrcd, &a), &srq_num));
	ep_open(&answerer, OPTS(.type = IBV_QPT_XRC_SEND));
	ep_open(&target, OPTS(.type = IBV_QPT_XRC_RECV, .pd = a.pd, .xrcd = xrcd));
	pair_connect(&answerer, &target);
	reuses_after_a_write(&answerer, a.self.rkey, srq_num);
}

static void shares_a_buffer(void)
{
	pair_open(&a, &b, NULL);
	for (int i = 0; i < 4; i++)
		post_recv(&b, 2, 8 * i, 64);
	for (int i = 0; i < 3; i++) {
		memset(a.buf, i + 1, 64);
		post_op(&a, IBV_WR_SEND, 1, 0, 64);
		must(send_ok(&a, 1) && recv_ok(&b, 2) && b.buf[32] == i + 1);
	}
	post_recv(&b, 2, 512, 64);
	post_recv(&a, 2, 512, 64);
	must(!ep_move(&a, IBV_QPS_ERR) && !ibv_destroy_qp(b.qp));
	memset(a.buf, 0, a.size);
	memset(b.buf, 0, b.size);
}

static void binds_a_window(void)
{
	struct ibv_mw_bind bind = { .wr_id = 2, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *mw;

	pair_open(&a, &b, NULL);
	mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	bind.bind_info = (struct ibv_mw_bind_info){ b.mr, b.self.addr, 64, ACCESS_REMOTE };
	must(mw && !ibv_bind_mw(b.qp, mw, &bind) && send_ok(&b, 2));
	post_at(&a, IBV_WR_RDMA_WRITE, 64, b.self.addr, mw->rkey);
	must(send_ok(&a, 1) && !ibv_dealloc_mw(mw));
}

static long page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

/* Each of these is held. The library tells the driver of the poll, which so needs no trap. */
static void polls_without_faults(void)
{
	long before;

	pair_open(&a, &b, NULL);
	before = page_faults();
	for (int i = 0; i < 200; i++) {
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
		must(send_ok(&a, 1));
	}
	must(page_faults() - before < 100);
}

#define THREADS 4

/* Each thread takes whichever completion comes next. */
static void *writes_and_polls(void *unused)
{
	(void)unused;
	for (int i = 0; i < 300; i++) {
		free(calloc(1, 100));
		post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 64);
		must(send_ok(&a, 1));
	}
	return NULL;
}

static void shares_a_qp(void)
{
	pthread_t threads[THREADS];

	pair_open(&a, &b, NULL);
	for (int i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i], NULL, writes_and_polls, NULL));
	for (int i = 0; i < THREADS; i++)
		must(!pthread_join(threads[i], NULL));
	pair_close(&a, &b);
}

/* These two need the mends of rxe's provider. */
static void sends_an_inline_list(void)
{
	static char too_long[2000];
	struct ibv_qp_ex *qp;

	open_extended();
	qp = start_request(&a);
	ibv_wr_rdma_write(qp, b.self.rkey, b.self.addr);
	ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){ { "abc", 3 }, { "de", 3 } });
	must(!ibv_wr_complete(qp) && send_ok(&a, 1) && !strcmp((char *)b.buf, "abcde"));
	qp = start_request(&a);
	ibv_wr_rdma_write(qp, b.self.rkey, b.self.addr);
	ibv_wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){ too_long, sizeof(too_long) });
	must(ibv_wr_complete(qp));
}

static void posts_within_a_poll(void)
{
	open_extended();
	post_op(&a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	post_op(&a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	start_poll();
	must(cq_ex->wr_id == 1 && ibv_wc_read_opcode(cq_ex) == IBV_WC_RDMA_WRITE);
	post_op(&a, IBV_WR_RDMA_WRITE, 3, 0, 8);
	for (__u64 id = 2; id <= 3; id++)
		must(eventually(!ibv_next_poll(cq_ex)) && cq_ex->wr_id == id && !cq_ex->status);
	must(ibv_next_poll(cq_ex) == ENOENT);
	ibv_end_poll(cq_ex);
	must(cq_stays_empty(a.scq));
}

#define PROGRAM(function) { #function, function }

static const struct {
	const char *name;
	void (*run)(void);
} programs[] = {
	PROGRAM(reuses_at_once), PROGRAM(reuses_late), PROGRAM(reuses_in_a_batch),
	PROGRAM(peeks_at_the_start), PROGRAM(peeks_in_the_middle), PROGRAM(peeks_at_a_receive),
	PROGRAM(clears_a_receive), PROGRAM(frees_a_receive), PROGRAM(unmaps_a_source),
	PROGRAM(deregisters_early), PROGRAM(arms_late), PROGRAM(never_acknowledges),
	PROGRAM(destroys_out_of_order), PROGRAM(gives_its_lkey), PROGRAM(receives_by_its_rkey),
	PROGRAM(gives_only_a_lid), PROGRAM(destroys_in_flight), PROGRAM(leaks),
	PROGRAM(errs_in_a_child), PROGRAM(reuses_after_an_answer), PROGRAM(shares_a_buffer),
	PROGRAM(shares_a_qp), PROGRAM(sends_an_inline_list), PROGRAM(posts_within_a_poll),
	PROGRAM(binds_a_window), PROGRAM(awaits_a_slow_reply), PROGRAM(uses_verbs_in_a_fork),
	PROGRAM(is_answered_on_another_qp), PROGRAM(is_answered_on_demand),
	PROGRAM(is_answered_on_xrc), PROGRAM(quits_in_a_handler), PROGRAM(exits_in_a_handler),
	PROGRAM(closes_all_files), PROGRAM(polls_without_faults), PROGRAM(forks_beside_verbs),
};

int main(int argc, char **argv)
{
	correct = argc == 3 && !strcmp(argv[2], "--correct");
	for (size_t i = 0; argc == 2 + correct && i < sizeof(programs) / sizeof(*programs); i++)
		if (!strcmp(argv[1], programs[i].name)) {
			programs[i].run();
			return 0;
		}
	errx(2, "usage: misused NAME [--correct]");
}
