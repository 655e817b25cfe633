// SPDX-License-Identifier: GPL-2.0
/* Each limit that a device reports can be reached, and one more is refused. */
#include <sys/mman.h>

#include "lib/selftest.h"
#include "lib/config.h"
#include "lib/ring.h"

#define SMALL "lbsmall"
#define MAX_SGE 32
#define TOO_SLOW "the full size takes minutes on a debug kernel"

FIXTURE(limit) {
	struct ibv_device_attr max;
	struct ibv_context *ctx;
	struct ibv_pd *pd;
};

/* Inline data has a limit too, which no query reports. */
FIXTURE_VARIANT(limit) {
	const char *device;
	int max_inline;
};

FIXTURE_VARIANT_ADD(limit, full) { NULL, 512 };
FIXTURE_VARIANT_ADD(limit, lowered) { SMALL, 36 };

FIXTURE_SETUP(limit)
{
	if (variant->device) {
		NEEDS_PART(configfs);
		device_set(SMALL, "max_pd=3 max_cq=4 max_qp=5 max_srq=6");
		device_set(SMALL, "max_mr=7 max_mw=8 max_ah=9");
		device_set(SMALL, "max_inline_data=36 max_sge=2 max_qp_wr=100 max_cqe=200");
		link_add(SMALL);
	}
	self->pd = open_pd(variant->device);
	self->ctx = self->pd->context;
	self->max = query_device(self->ctx);
}

FIXTURE_TEARDOWN_PARENT(limit)
{
	config_clear();
	if (variant->device)
		link_del(SMALL);
}

/* kmemleak marks a debug kernel. A lowered limit runs the same code there. */
static bool is_too_slow(const char *device)
{
	return !device && !access("/sys/kernel/debug/kmemleak", F_OK);
}

#define REFUSED(object, error) (!(object) && errno == (error))

/* Exactly @room objects can be made, and destroying one makes room for one. */
#define ASSERT_ROOM(room, create, destroy) do {				\
	int __room = (room);						\
	void *__last = NULL;						\
									\
	for (int __i = 0; __i <= __room + 1; __i++) {			\
		void *__new = (create);					\
									\
		if (__i == __room) {					\
			ASSERT_TRUE(REFUSED(__new, ENOMEM));		\
			ASSERT_EQ(0, destroy(__last));			\
		} else {						\
			ASSERT_NE(NULL, __new);				\
		}							\
		__last = __new;						\
	}								\
} while (0)

static struct ibv_cq *make_cq(struct ibv_context *ctx, int entries)
{
	return ibv_create_cq(ctx, entries, NULL, NULL, 0);
}

static struct ibv_qp *make_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = cap,
		.qp_type = IBV_QPT_UD,
	};

	return ibv_create_qp(pd, &init);
}

#define CAP(...) ((struct ibv_qp_cap){ __VA_ARGS__ })
#define ONE_EACH CAP(.max_send_wr = 1, .max_recv_wr = 1)

static struct ibv_srq *make_srq(struct ibv_pd *pd, int depth, int sge)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = sge } };

	return ibv_create_srq(pd, &init);
}

TEST_F(limit, objects)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = PORT };
	struct ibv_device_attr *max = &self->max;
	struct ibv_cq *cq = make_cq(self->ctx, 1);
	struct ibv_pd *pd = self->pd;

	if (is_too_slow(variant->device))
		SKIP(return, TOO_SLOW);
	if (variant->device) {
		int counts[] = { max->max_pd, max->max_cq, max->max_qp, max->max_srq,
				 max->max_mr, max->max_mw, max->max_ah };

		for (unsigned int i = 0; i < ARRAY_SIZE(counts); i++)
			ASSERT_EQ(3 + i, counts[i]);
	}
	ASSERT_EQ(0, ibv_query_gid(self->ctx, PORT, 0, &path.grh.dgid));
	ASSERT_ROOM(max->max_pd - 1, ibv_alloc_pd(self->ctx), ibv_dealloc_pd);
	ASSERT_ROOM(max->max_cq - 1, make_cq(self->ctx, 1), ibv_destroy_cq);
	ASSERT_ROOM(max->max_qp, make_qp(pd, cq, ONE_EACH), ibv_destroy_qp);
	ASSERT_ROOM(max->max_mr, ibv_reg_mr(pd, max, 1, 0), ibv_dereg_mr);
	ASSERT_ROOM(max->max_mw, ibv_alloc_mw(pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
	ASSERT_ROOM(max->max_ah, ibv_create_ah(pd, &path), ibv_destroy_ah);
}

/* On its own, since a process may not map the rings of all objects at once. */
TEST_F(limit, srqs)
{
	if (is_too_slow(variant->device))
		SKIP(return, TOO_SLOW);
	ASSERT_ROOM(self->max.max_srq, make_srq(self->pd, 1, 1), ibv_destroy_srq);
}

TEST_F(limit, sizes_past_the_limit)
{
	int wr = self->max.max_qp_wr + 1, sge = self->max.max_sge + 1;
	struct ibv_srq_attr deeper = { .max_wr = self->max.max_srq_wr + 1 };
	struct ibv_cq *cq = make_cq(self->ctx, 1);
	struct ibv_pd *pd = self->pd;

	if (variant->device)
		ASSERT_TRUE(wr == 101 && sge == 3 && self->max.max_cqe == 200);
	ASSERT_TRUE(REFUSED(make_qp(pd, cq, CAP(.max_send_wr = wr)), EINVAL));
	ASSERT_TRUE(REFUSED(make_qp(pd, cq, CAP(.max_recv_wr = wr)), EINVAL));
	ASSERT_TRUE(REFUSED(make_qp(pd, cq, CAP(.max_send_sge = sge)), EINVAL));
	ASSERT_TRUE(REFUSED(make_qp(pd, cq, CAP(.max_recv_sge = sge)), EINVAL));
	ASSERT_TRUE(REFUSED(make_qp(pd, cq, CAP(.max_inline_data = variant->max_inline + 1)),
			    EINVAL));
	ASSERT_TRUE(REFUSED(make_srq(pd, deeper.max_wr, 1), EINVAL));
	ASSERT_TRUE(REFUSED(make_srq(pd, 1, self->max.max_srq_sge + 1), EINVAL));
	ASSERT_EQ(EINVAL, ibv_modify_srq(make_srq(pd, 1, 1), &deeper, IBV_SRQ_MAX_WR));
	ASSERT_TRUE(REFUSED(make_cq(self->ctx, self->max.max_cqe + 1), EINVAL));
	ASSERT_EQ(EINVAL, ibv_resize_cq(cq, self->max.max_cqe + 1));
}

/* The QP is its own peer, and all of its completions go to one CQ. */
static void open_looped(struct endpoint *ep, struct ibv_pd *pd, struct ep_opts *opts)
{
	opts->pd = pd;
	opts->sge = opts->sge ?: 1;
	opts->max_inline = opts->max_inline ?: 1;
	opts->cq = make_cq(pd->context, query_device(pd->context).max_cqe);
	must(opts->cq);
	ep_open(ep, opts);
	ep_connect(ep, &ep->self);
}

static int receives_accepted(struct endpoint *ep)
{
	int count = 0;

	while (!try_post_recv(ep, count, NULL, 0))
		count++;
	return count;
}

TEST_F(limit, queue_depths)
{
	int depth = self->max.max_qp_wr;
	struct request req;
	struct endpoint ep;

	/* The first send waits for a receive, and holds the rest in the queue. */
	open_looped(&ep, self->pd, OPTS(.depth = depth));
	for (int i = 0; i < depth; i++)
		post_op(&ep, i ? IBV_WR_RDMA_WRITE : IBV_WR_SEND, i, 0, 0);
	request_init(&req, &ep, IBV_WR_SEND, depth, 0, 0);
	if (!variant->device)
		ASSERT_EQ(ENOMEM, try_post(&ep, &req.wr));
	post_recv(&ep, 0, 0, 0);
	ASSERT_TRUE(recv_ok(&ep, 0));
	for (int i = 0; i < depth; i++)
		must(send_ok(&ep, i));
	ASSERT_GE(receives_accepted(&ep), depth);

	open_looped(&ep, self->pd, OPTS(.srq = make_srq(self->pd, self->max.max_srq_wr, 1)));
	ASSERT_NE(NULL, ep.qp->srq);
	ASSERT_GE(receives_accepted(&ep), self->max.max_srq_wr);
}

/* Flushing makes many completions with few system calls. A reset would drop them. */
TEST_F(limit, cq_entries)
{
	int entries = self->max.max_cqe, depth = self->max.max_qp_wr;
	struct endpoint ep;
	struct ring cq;

	if (is_too_slow(variant->device))
		SKIP(return, TOO_SLOW);
	open_looped(&ep, self->pd, OPTS(.depth = depth));
	cq = ring_mapped(2);
	for (int i = 0; i < entries; i++) {
		if (i && !(i % depth)) {
			struct ep_opts same = ep.opts;

			ep_open(&ep, &same);
			ep_bring_up(&ep, IBV_QPS_INIT);
		}
		post_recv(&ep, i, 0, 0);
		if ((i + 1) % depth && i + 1 < entries)
			continue;
		ASSERT_EQ(0, ep_move(&ep, IBV_QPS_ERR));
		ASSERT_TRUE(eventually(ring_producer(&cq) == i + 1U));
	}
	for (__u64 i = 0; i < (__u64)entries; i++)
		must(poll_one(ep.rcq) && last_wc.wr_id == i &&
		     last_wc.status == IBV_WC_WR_FLUSH_ERR);
	ASSERT_TRUE(no_event(self->ctx));
}

/* Move one byte with each of @count SGEs, on both sides where there are two. */
static bool scatters(struct endpoint *ep, enum ibv_wr_opcode opcode, int count)
{
	struct ibv_sge from[MAX_SGE], to[MAX_SGE];
	struct request req;

	must(count <= MAX_SGE);
	ep_blank(ep);
	fill(ep->buf, count, 1);
	for (int i = 0; i < count; i++) {
		from[i] = ep_sge(ep, i, 1);
		to[i] = ep_sge(ep, 4096 + i, 1);
	}
	request_init(&req, ep, opcode, 1, 0, 0);
	req.wr.sg_list = opcode == IBV_WR_SEND ? from : to;
	req.wr.num_sge = count;
	must(opcode != IBV_WR_SEND || !try_post_recv(ep, 2, to, count));
	post(ep, &req);
	return (opcode != IBV_WR_SEND || recv_ok(ep, 2)) && send_ok(ep, 1) &&
	       is_filled(ep->buf + 4096, count, 1);
}

TEST_F(limit, sges_and_inline_data)
{
	struct ibv_device_attr *max = &self->max;
	struct request req;
	struct endpoint ep;

	open_looped(&ep, self->pd, OPTS(.sge = max->max_sge, .max_inline = variant->max_inline));
	ASSERT_TRUE(scatters(&ep, IBV_WR_SEND, max->max_sge));
	ASSERT_TRUE(scatters(&ep, IBV_WR_RDMA_READ, max->max_sge_rd));

	fill(ep.buf, variant->max_inline, 2);
	request_init(&req, &ep, IBV_WR_RDMA_WRITE, 1, 0, variant->max_inline);
	request_target(&req, ep.self.addr + 4096, ep.self.rkey);
	req.wr.send_flags |= IBV_SEND_INLINE;
	post(&ep, &req);
	ASSERT_TRUE(send_ok(&ep, 1) && is_filled(ep.buf + 4096, variant->max_inline, 2));
	req.sge.length++;
	ASSERT_EQ(EINVAL, try_post(&ep, &req.wr));

	open_looped(&ep, self->pd, OPTS(.srq = make_srq(self->pd, 1, max->max_srq_sge),
					.sge = max->max_sge));
	ASSERT_TRUE(scatters(&ep, IBV_WR_SEND, max->max_srq_sge));
}

TEST(outstanding_reads)
{
	struct ibv_device_attr max = query_device(open_device(NULL));
	struct endpoint ep;

	ep_open(&ep, OPTS(.depth = max.max_qp_init_rd_atom));
	ep_aim(&ep, &ep.self);
	ep_bring_up(&ep, IBV_QPS_INIT);
	ep.attr.max_dest_rd_atomic = max.max_qp_rd_atom + 1;
	ASSERT_EQ(EINVAL, ep_move(&ep, IBV_QPS_RTR));
	ep.attr.max_dest_rd_atomic--;
	ASSERT_EQ(0, ep_move(&ep, IBV_QPS_RTR));
	ep.attr.max_rd_atomic = max.max_qp_init_rd_atom + 1;
	ASSERT_EQ(EINVAL, ep_move(&ep, IBV_QPS_RTS));
	ep.attr.max_rd_atomic--;
	ASSERT_EQ(0, ep_move(&ep, IBV_QPS_RTS));

	for (int i = 0; i < max.max_qp_init_rd_atom; i++)
		post_op(&ep, IBV_WR_RDMA_READ, i, 0, 8);
	for (int i = 0; i < max.max_qp_init_rd_atom; i++)
		must(send_ok(&ep, i));
	ASSERT_EQ(max.max_qp * max.max_qp_rd_atom, max.max_res_rd_atom);
}

TEST(table_indices)
{
	struct endpoint ep;
	int vectors, pkeys;

	ep_open(&ep, NULL);
	vectors = ep.ctx->num_comp_vectors;
	ASSERT_NE(NULL, ibv_create_cq(ep.ctx, 1, NULL, NULL, vectors - 1));
	ASSERT_TRUE(REFUSED(ibv_create_cq(ep.ctx, 1, NULL, NULL, vectors), EINVAL));

	pkeys = query_device(ep.ctx).max_pkeys;
	ASSERT_EQ(pkeys, query_port(ep.ctx).pkey_tbl_len);
	ep.attr.pkey_index = pkeys;
	ASSERT_EQ(EINVAL, ep_move(&ep, IBV_QPS_INIT));
	ep.attr.pkey_index--;
	ep.attr.port_num = query_device(ep.ctx).phys_port_cnt + 1;
	ASSERT_EQ(EINVAL, ep_move(&ep, IBV_QPS_INIT));
	ep.attr.port_num--;
	ASSERT_EQ(0, ep_move(&ep, IBV_QPS_INIT));

	ep_aim(&ep, &ep.self);
	ep.attr.path_mtu = query_port(ep.ctx).max_mtu + 1;
	ASSERT_EQ(EINVAL, ep_move(&ep, IBV_QPS_RTR));
	ep.attr.path_mtu--;
	ASSERT_EQ(0, ep_move(&ep, IBV_QPS_RTR));
}

FIXTURE(link) {};

FIXTURE_SETUP(link)
{
	link_add(SMALL);
}

FIXTURE_TEARDOWN_PARENT(link)
{
	config_clear();
	link_del(SMALL);
}

TEST_F(link, limits_are_fixed_when_the_device_is_made)
{
	struct ibv_context *ctx = open_device(SMALL);

	NEEDS_PART(configfs);
	device_set(SMALL, "max_cqe=10");
	ASSERT_EQ(query_device(open_device(NULL)).max_cqe, query_device(ctx).max_cqe);
	ASSERT_NE(NULL, make_cq(ctx, 11));
}

/* The limit is the machine's memory, so the same few pages are mapped throughout. */
TEST_F(link, mr_size)
{
	struct ibv_pd *pd = open_pd(SMALL);
	size_t size = query_device(pd->context).max_mr_size, piece = 64 * MIB;
	void *mem = mmap(NULL, size + piece, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = memfd_create("piece", 0);

	must(mem != MAP_FAILED && fd >= 0 && !ftruncate(fd, piece));
	/* Linux 6.1 pins no shared mapping that is read-only. */
	for (size_t off = 0; off <= size; off += piece)
		must(mmap(mem + off, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			  fd, 0) == mem + off);
	ASSERT_TRUE(REFUSED(ibv_reg_mr(pd, mem, size + 1, 0), EINVAL));
	if (is_too_slow(NULL))
		SKIP(return, TOO_SLOW);
	ASSERT_NE(NULL, ibv_reg_mr(pd, mem, size, 0));
}

static int attach(struct ibv_qp *qp, int group)
{
	union ibv_gid gid = gid_of("ff0e::");

	gid.raw[14] = group >> 8;
	gid.raw[15] = group;
	return ibv_attach_mcast(qp, &gid, 0);
}

TEST_F(link, multicast)
{
	struct ibv_pd *pd = open_pd(SMALL);
	struct ibv_device_attr max = query_device(pd->context);
	struct ibv_cq *cq = make_cq(pd->context, 1);
	struct ibv_qp *qp;
	int attached = 0;

	for (int member = 0; member < max.max_mcast_qp_attach; member++) {
		qp = make_qp(pd, cq, ONE_EACH);
		for (int group = 0; group < max.max_mcast_grp; group++, attached++)
			ASSERT_EQ(0, attach(qp, group));
	}
	ASSERT_EQ(max.max_total_mcast_qp_attach, attached);
	ASSERT_EQ(ENOMEM, attach(qp, max.max_mcast_grp));
	ASSERT_EQ(ENOMEM, attach(make_qp(pd, cq, ONE_EACH), 0));
}

static int gids_in_use(struct ibv_context *ctx, int entries)
{
	struct ibv_gid_entry table[entries];

	return ibv_query_gid_table(ctx, table, entries, 0);
}

/* Each address takes two entries, so this is one address more than can fit. */
TEST_F(link, gid_table)
{
	struct ibv_context *ctx = open_device(SMALL);
	int entries = query_port(ctx).gid_tbl_len;

	ASSERT_TRUE(run("seq -f 'address add 2001:db8::%%g/64 dev %s nodad' %d | ip -batch -",
			SMALL, entries / 2));
	ASSERT_TRUE(eventually(gids_in_use(ctx, entries) == entries));
	ASSERT_NE(0, ibv_query_gid(ctx, PORT, entries, &(union ibv_gid){}));
}

TEST_HARNESS_MAIN
