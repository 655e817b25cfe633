// SPDX-License-Identifier: GPL-2.0
/*
 * The bridge's port to a node gets an HTB qdisc, which only sorts. It has a class for each
 * sender that has ever been impaired, and a netem qdisc in that class. They stay, as removing
 * one would lose the packets that wait in it.
 */
#include <net/ethernet.h>
#include <stdint.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "bridge.h"
#include "cluster.h"
#include "netem.h"
#include "netlink.h"

/* The handle 1:, and a filter's priority of 1. */
#define SORTER		0x10000
#define PRIORITY	0x10000
#define MOST_WAITING	100000
/* From a frame's payload back to the end of its source address, which holds the IPv4 one. */
#define SENDER_OFFSET	(-6)
/* TCA_NETEM_PRNG_SEED, which the headers before Linux 6.6 lack. */
#define NETEM_SEED	14

static bool has_sorter[MAX_NODES], has_class[MAX_NODES][MAX_NODES];

static __u32 class_of(int from)
{
	return SORTER | (from + 1);
}

static void begin(struct request *request, int type, int to, struct tcmsg header, const char *kind)
{
	header.tcm_ifindex = bridge_port(to);
	request_begin(request, type, NLM_F_CREATE, &header, sizeof(header));
	request_add_text(request, TCA_KIND, kind);
}

static bool finish(struct request *request, struct nlattr *options)
{
	request_enclose(request, options);
	return request_send(bridge_socket(), request);
}

static bool add_sorter(int to)
{
	struct tc_htb_glob settings = { .version = TC_HTB_PROTOVER, .rate2quantum = 1 };
	struct request request;
	struct nlattr *options;

	begin(&request, RTM_NEWQDISC, to,
	      (struct tcmsg){ .tcm_handle = SORTER, .tcm_parent = TC_H_ROOT }, "htb");
	options = request_add(&request, TCA_OPTIONS, NULL, 0);
	request_add(&request, TCA_HTB_INIT, &settings, sizeof(settings));
	return finish(&request, options);
}

static bool add_class(int from, int to)
{
	struct tc_ratespec unlimited = { .linklayer = TC_LINKLAYER_ETHERNET, .rate = UINT32_MAX };
	struct tc_htb_opt settings = {
		.rate = unlimited, .ceil = unlimited, .buffer = INT32_MAX, .cbuffer = INT32_MAX,
		.quantum = UINT16_MAX,
	};
	struct request request;
	struct nlattr *options;

	begin(&request, RTM_NEWTCLASS, to,
	      (struct tcmsg){ .tcm_handle = class_of(from), .tcm_parent = SORTER }, "htb");
	options = request_add(&request, TCA_OPTIONS, NULL, 0);
	request_add(&request, TCA_HTB_PARMS, &settings, sizeof(settings));
	return finish(&request, options);
}

static bool add_filter(int from, int to)
{
	struct tcmsg header = { .tcm_parent = SORTER, .tcm_info = PRIORITY | htons(ETH_P_ALL) };
	union {
		struct tc_u32_sel selector;
		char bytes[sizeof(struct tc_u32_sel) + sizeof(struct tc_u32_key)];
	} match = { .selector = { .flags = TC_U32_TERMINAL, .nkeys = 1 } };
	struct request request;
	struct nlattr *options;

	match.selector.keys[0] = (struct tc_u32_key){
		.mask = UINT32_MAX, .val = node_address(from).s_addr, .off = SENDER_OFFSET,
	};
	begin(&request, RTM_NEWTFILTER, to, header, "u32");
	options = request_add(&request, TCA_OPTIONS, NULL, 0);
	request_add_u32(&request, TCA_U32_CLASSID, class_of(from));
	request_add(&request, TCA_U32_SEL, &match, sizeof(match));
	return finish(&request, options);
}

static bool set_netem(int from, int to, const struct impairment *impairment)
{
	struct tcmsg header = { .tcm_handle = (from + 2) << 16, .tcm_parent = class_of(from) };
	struct tc_netem_qopt settings = {
		.limit = MOST_WAITING, .loss = impairment->loss * UINT32_MAX,
	};
	/* Or all directions would lose their packets in step. */
	__u64 seed = (impairment->seed * MAX_NODES + from) * MAX_NODES + to;
	__s64 nanoseconds = impairment->delay_us * 1000;
	struct request request;
	struct nlattr *options;

	begin(&request, RTM_NEWQDISC, to, header, "netem");
	request.head.nlmsg_flags |= NLM_F_REPLACE;
	options = request_add(&request, TCA_OPTIONS, &settings, sizeof(settings));
	request_add(&request, TCA_NETEM_LATENCY64, &nanoseconds, sizeof(nanoseconds));
	request_add(&request, NETEM_SEED, &seed, sizeof(seed));
	return finish(&request, options);
}

bool netem_set(int from, int to, const struct impairment *impairment)
{
	if (!has_sorter[to] && !add_sorter(to))
		return false;
	has_sorter[to] = true;
	if (!has_class[to][from] && !(add_class(from, to) && add_filter(from, to)))
		return false;
	has_class[to][from] = true;
	return set_netem(from, to, impairment);
}
