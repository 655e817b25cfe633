// SPDX-License-Identifier: GPL-2.0
/*
 * verbs_reach NETNS DEVICE ADDRESS NETNS DEVICE ADDRESS
 *
 * Makes a QP in each network namespace, given as a file, connects the two by
 * hand and prints which of RC, UC and UD carry a message from the first to the
 * second. An address is written as a GID, such as ::ffff:127.0.0.1, or as - for
 * GID 0, which needs neither a route nor ARP.
 *
 * verbs_reach --all NETNS DEVICE...
 *
 * Sends a datagram from each of these places to every other, by GID 0. For each place it
 * prints a word with a character for each receiver: 1 if it arrived, and else 0.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/link.h"
#include "lib/work.h"

#define LEN 100

/* sysfs shows the devices of the namespace that it was mounted in. */
static void enter(const char *netns)
{
	int fd = open(netns, O_RDONLY);

	must(fd >= 0 && !setns(fd, CLONE_NEWNET) && !close(fd));
	must(!umount2("/sys", MNT_DETACH) && !mount("sysfs", "/sys", "sysfs", 0, NULL));
}

static void open_at(struct endpoint *ep, char **place, enum ibv_qp_type type)
{
	struct ep_opts opts = { .type = type };

	enter(place[0]);
	opts.pd = open_pd(place[1]);
	if (strcmp(place[2], "-"))
		must(eventually((opts.gid_index = find_gid(opts.pd->context, place[2])) >= 0));
	ep_open(ep, &opts);
	ep->attr.timeout = 1;
}

/* The core refuses a destination to which it finds no route. */
static bool connects(struct endpoint *ep, char **place, const struct address *peer)
{
	enter(place[0]);
	ep->peer = *peer;
	ep->attr.dest_qp_num = peer->qpn;
	ep->attr.ah_attr.grh.dgid = peer->gid;
	ep_bring_up(ep, IBV_QPS_INIT);
	if (ep->qp->qp_type == IBV_QPT_UD) {
		ep->ah = ibv_create_ah(ep->pd, &ep->attr.ah_attr);
		if (!ep->ah)
			return false;
	}
	return !ep_move(ep, IBV_QPS_RTR) && !ep_move(ep, IBV_QPS_RTS);
}

static const char *outcome(char **from, char **to, enum ibv_qp_type type)
{
	size_t header = type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct endpoint a, b;

	open_at(&a, from, type);
	open_at(&b, to, type);
	if (!connects(&a, from, &b.self) || !connects(&b, to, &a.self))
		return "unroutable";

	fill(a.buf, LEN, 1);
	post_recv(&b, 2, 0, header + LEN);
	post_op(&a, IBV_WR_SEND, 1, 0, LEN);
	must(eventually(poll_one(a.scq)));
	must(!last_wc.status || last_wc.status == IBV_WC_RETRY_EXC_ERR);
	if (!within(QUIET_US, poll_one(b.rcq))) {
		must(ep_untouched(&b));
		return "silent";
	}
	must(!last_wc.status && is_filled(b.buf + header, LEN, 1));
	return "delivered";
}

/* The driver has delivered a datagram by the time that its send completes. */
static bool hears(struct endpoint *to, struct endpoint *from)
{
	ep_aim(from, &to->self);
	post_op(from, IBV_WR_SEND, 1, 0, LEN);
	must(send_ok(from, 1));
	if (!poll_one(to->rcq))
		return false;
	must(!last_wc.status && last_wc.src_qp == from->self.qpn);
	post_recv(to, 2, 0, GRH_SIZE + LEN);
	return true;
}

static void print_all(char **places, int count)
{
	struct endpoint *eps = calloc(count, sizeof(*eps));
	int from, to;

	must(eps);
	for (to = 0; to < count; to++) {
		open_at(&eps[to], (char *[]){ places[2 * to], places[2 * to + 1], "-" },
			IBV_QPT_UD);
		ep_connect(&eps[to], &eps[to].self);
		post_recv(&eps[to], 2, 0, GRH_SIZE + LEN);
	}
	for (from = 0; from < count; from++) {
		for (to = 0; to < count; to++)
			putchar('0' + hears(&eps[to], &eps[from]));
		putchar(from + 1 < count ? ' ' : '\n');
	}
	free(eps);
}

int main(int argc, char **argv)
{
	bool all = argc > 2 && !strcmp(argv[1], "--all");

	if (all ? argc % 2 : argc != 7)
		errx(2, "usage: verbs_reach NETNS DEVICE ADDRESS NETNS DEVICE ADDRESS\n"
			"       verbs_reach --all NETNS DEVICE...");
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	if (all) {
		print_all(argv + 2, argc / 2 - 1);
		return 0;
	}
	printf("RC %s, ", outcome(argv + 1, argv + 4, IBV_QPT_RC));
	printf("UC %s, ", outcome(argv + 1, argv + 4, IBV_QPT_UC));
	printf("UD %s\n", outcome(argv + 1, argv + 4, IBV_QPT_UD));
	return 0;
}
