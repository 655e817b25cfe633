// SPDX-License-Identifier: GPL-2.0
/*
 * sa_fuzz DEVICE OTHER SEED QUERIES: ask the subnet administrator of DEVICE what has a known
 * answer, and then random things, each of which must get one well-formed reply.
 * OTHER has the speed 40, and DEVICE a higher one.
 */
#include <endian.h>
#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

#define QP1_QKEY	0x80010000
#define STATUS(code)	(UMAD_SA_STATUS_##code << 8)
#define PATH_DGID	0x4
#define PATH_SGID	0x8
#define PATH_DLID	0x10
#define PATH_PKEY	0x2000
#define JOIN		(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID | \
			 UMAD_SA_MCM_COMP_MASK_JOIN_STATE)

static umad_port_t own, other;
static int port, agent;
static struct umad_sa_packet query, *reply;
static size_t reply_size;

static union ibv_gid gid_of_port(const umad_port_t *of)
{
	return (union ibv_gid){ .global = { of->gid_prefix, of->port_guid } };
}

static void prepare(__u8 method, __u16 attribute, __u64 fields, const void *record, size_t size)
{
	query = (struct umad_sa_packet){
		.mad_hdr = {
			.base_version = UMAD_BASE_VERSION, .mgmt_class = UMAD_CLASS_SUBN_ADM,
			.class_version = UMAD_SA_CLASS_VERSION, .method = method,
			.attr_id = htobe16(attribute),
		},
		.comp_mask = htobe64(fields),
	};
	memcpy(query.data, record, size);
}

/* Send the query. Returns the reply's status. */
static __u16 ask(void)
{
	static __u32 serial;
	static void *umad;
	int size = sizeof(query);

	umad = umad ?: umad_alloc(1, umad_size() + size);
	reply = umad_get_mad(umad);
	query.mad_hdr.tid = htobe64(++serial);
	memset(umad, 0, umad_size());
	memcpy(reply, &query, size);
	umad_set_addr(umad, own.sm_lid, 1, 0, QP1_QKEY);
	must(!umad_send(port, agent, umad, size, PATIENCE_US / 1000, 0));
	must(umad_recv(port, umad, &size, -1) == agent && !umad_status(umad));
	must((__u32)be64toh(reply->mad_hdr.tid) == serial);
	must(reply->mad_hdr.method & UMAD_METHOD_RESP_MASK);
	must(reply->mad_hdr.attr_id == query.mad_hdr.attr_id);
	reply_size = size - offsetof(struct umad_sa_packet, data);
	return be16toh(reply->mad_hdr.status);
}

static void prepare_path(__u8 method, __u64 fields, __u16 pkey)
{
	struct ibv_path_record path = {
		.sgid = gid_of_port(&own), .dgid = gid_of_port(&other),
		.dlid = htobe16(other.base_lid), .pkey = htobe16(pkey),
	};

	prepare(method, UMAD_SA_ATTR_PATH_REC, fields, &path, sizeof(path));
}

static bool reply_leads_to_other(void)
{
	union ibv_gid gid = gid_of_port(&other);
	struct ibv_path_record path;

	memcpy(&path, reply->data, sizeof(path));
	return be16toh(path.slid) == own.base_lid && be16toh(path.dlid) == other.base_lid &&
	       !memcmp(&path.dgid, &gid, sizeof(gid)) && path.pkey == 0xffff &&
	       path.mtu == (UMAD_SA_SELECTOR_EXACTLY << 6 | IBV_MTU_4096) &&
	       path.rate == (UMAD_SA_SELECTOR_EXACTLY << 6 | IBV_RATE_40_GBPS);
}

static void check_paths(void)
{
	prepare_path(UMAD_METHOD_GET, PATH_SGID | PATH_DGID | PATH_PKEY, 0x7fff);
	must(!ask() && reply_leads_to_other());
	prepare_path(UMAD_SA_METHOD_GET_TABLE, PATH_DLID, 0);
	must(!ask() && reply_size == sizeof(struct ibv_path_record) && reply_leads_to_other());

	prepare_path(UMAD_METHOD_GET, PATH_DGID | PATH_PKEY, 0x8001);
	must(ask() == STATUS(NO_RECORDS));
	prepare_path(UMAD_SA_METHOD_GET_TABLE, PATH_DGID, 0);
	query.data[offsetof(struct ibv_path_record, dgid) + 9] ^= 1;
	must(!ask() && !reply_size);
	prepare_path(UMAD_METHOD_GET, PATH_SGID, 0);
	must(ask() == STATUS(INSUF_COMPS));
	prepare_path(UMAD_METHOD_SET, PATH_DGID, 0);
	must(ask() == UMAD_STATUS_ATTR_NOT_SUPPORTED);
}

static void prepare_member(__u8 method, const umad_port_t *member, __u8 first_byte)
{
	struct umad_sa_mcmember_record record = { .mgid = { first_byte }, .scope_state = 1 };
	union ibv_gid gid = gid_of_port(member);

	memcpy(record.portgid, &gid, sizeof(gid));
	prepare(method, UMAD_SA_ATTR_MCMEMBER_REC, JOIN, &record, sizeof(record));
}

static struct umad_sa_mcmember_record member_in_reply(void)
{
	struct umad_sa_mcmember_record record;

	memcpy(&record, reply->data, sizeof(record));
	return record;
}

static void check_groups(void)
{
	__u16 mlid;

	prepare_member(UMAD_METHOD_SET, &own, 0xff);
	must(!ask() && reply->mad_hdr.method == UMAD_METHOD_GET_RESP);
	mlid = be16toh(member_in_reply().mlid);
	must(mlid >= 0xc000 && mlid < 0xffff && member_in_reply().qkey);
	prepare_member(UMAD_SA_METHOD_DELETE, &own, 0xff);
	must(!ask() && be16toh(member_in_reply().mlid) == mlid);

	prepare_member(UMAD_METHOD_SET, &own, 0);
	must(!ask() && member_in_reply().mgid[0] == 0xff);
	prepare_member(UMAD_METHOD_SET, &own, 0xfe);
	must(ask() == STATUS(INVALID_GID));
	prepare_member(UMAD_METHOD_SET, &other, 0xff);
	must(ask() == STATUS(INVALID_GID));
}

/* Spoil a valid query, so that the damage gets past the first checks. Returns its status. */
static __u16 ask_at_random(void)
{
	static const __u8 methods[] = {
		UMAD_METHOD_GET, UMAD_METHOD_SET, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_METHOD_DELETE,
	};
	__u8 *rest = (__u8 *)&query.sm_key;

	if (one_in(2))
		prepare_path(*pick(methods), PATH_DGID, 0xffff);
	else
		prepare_member(*pick(methods), &own, 0xff);
	if (one_in(2))
		query.comp_mask = random_word();
	if (one_in(8))
		query.mad_hdr.attr_id = htobe16(below(64));
	if (one_in(16))
		query.mad_hdr.class_version = below(256);
	/* The kernel's client expects no reply to a trap's repression. */
	if (one_in(16))
		query.mad_hdr.method = UMAD_METHOD_TRAP_REPRESS + 1 + below(120);
	for (int i = random_size(100); i; i--)
		rest[below(one_in(4) ? (__u8 *)(&query + 1) - rest : 84)] = below(256);
	return ask();
}

int main(int argc, char **argv)
{
	__u64 queries, refused = 0;

	must(argc == 5);
	must(!umad_get_port(argv[1], 1, &own) && !umad_get_port(argv[2], 1, &other));
	port = umad_open_port(argv[1], 1);
	must(port >= 0);
	agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION,
			      NULL);
	must(agent >= 0);

	random_seed(parse_number("SEED", argv[3]), 0);
	queries = parse_number("QUERIES", argv[4]);
	for (__u64 i = 0; i < queries; i++)
		refused += !!ask_at_random();
	printf("%llu of %llu random queries were refused\n", refused, queries);
	must(refused > queries / 10 && queries - refused > queries / 10);

	check_paths();
	check_groups();
	return EXIT_SUCCESS;
}
