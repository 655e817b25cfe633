// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet administrator, which answers what rdma_cm and IPoIB ask.
 *
 * It keeps nothing. A path follows from its two ports, and a group's LID from its GID. A
 * multicast comes to every attached QP in reach, so a join need not be remembered either.
 * A query is one MAD of fixed size, and so is its reply.
 */

#include <linux/bitfield.h>
#include <linux/jhash.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_sa.h>

#include "engine/route.h"
#include "infiniband/subnet.h"

/* A MAD's status. Those of this class are in the upper byte. */
#define LB_SA_INVALID_REQUEST	0x0200
#define LB_SA_NO_RECORDS	0x0300
#define LB_SA_INVALID_GID	0x0500
#define LB_SA_TOO_FEW_FIELDS	0x0600

/* What subnet managers give IPoIB's broadcast group, whose members do not ask for one. */
#define LB_GROUP_QKEY		0x0b1b
/* The start of a GID that the administrator chooses: transient, and link-local. */
#define LB_GROUP_PREFIX		0xff12a01b00000000ULL

#define LB_SELECTOR		GENMASK(7, 6)
#define LB_SELECTED		GENMASK(5, 0)
#define LB_SCOPE		GENMASK(7, 4)
#define LB_JOIN_STATE		GENMASK(3, 0)

/* An MCMemberRecord. The core does not export its table of the fields. */
struct lb_member_record {
	u8 mgid[16];
	u8 port_gid[16];
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 packet_lifetime;
	__be32 sl_flow_label_hop_limit;
	u8 scope_join_state;
	u8 reserved[7];
};

#define LB_PATH_RECORD_SIZE	64

static bool lb_is_in_partition(__be16 pkey)
{
	return (be16_to_cpu(pkey) | 0x8000) == IB_DEFAULT_PKEY_FULL;
}

/* What all ports on a path can carry. */
struct lb_capacity {
	u16 speed;
	u8 mtu;
};

static struct lb_capacity lb_capacity_of(const struct lb_device *dev)
{
	return (struct lb_capacity) { READ_ONCE(dev->speed), READ_ONCE(dev->mtu) };
}

static enum ib_rate lb_rate(struct lb_capacity capacity)
{
	switch (capacity.speed) {
	case IB_SPEED_SDR:
		return IB_RATE_10_GBPS;
	case IB_SPEED_DDR:
		return IB_RATE_20_GBPS;
	case IB_SPEED_QDR:
		return IB_RATE_40_GBPS;
	case IB_SPEED_FDR:
		return IB_RATE_56_GBPS;
	case IB_SPEED_EDR:
		return IB_RATE_100_GBPS;
	case IB_SPEED_HDR:
		return IB_RATE_200_GBPS;
	default:
		return IB_RATE_400_GBPS;
	}
}

/* The largest MTU that meets a query's wish, or 0. */
static u8 lb_select_mtu(u8 most, enum ib_sa_selector selector, u8 wanted)
{
	switch (selector) {
	case IB_SA_GT:
		return most > wanted ? most : 0;
	case IB_SA_LT:
		return wanted ? min_t(u8, most, wanted - 1) : 0;
	case IB_SA_EQ:
		return wanted <= most ? wanted : 0;
	default:
		return most;
	}
}

/*
 * Complete one end of a path from its GID, its LID or both. A port that is out of the
 * asker's reach is not the asker's to know of.
 */
static bool lb_find_end(const struct lb_qp *gsi, union ib_gid *gid, bool by_gid, __be16 *lid,
			bool by_lid, struct lb_capacity *capacity)
{
	struct lb_av av = { .dlid = by_gid ? lb_lid_of(gid) : be16_to_cpu(*lid) };
	struct lb_qp *end;
	bool found;

	if (by_lid && av.dlid != be16_to_cpu(*lid))
		return false;

	rcu_read_lock();
	end = lb_route_find_gsi(gsi, &av);
	found = end && READ_ONCE(end->dev->port_up);
	if (end) {
		*gid = lb_ib_port_gid(end->dev);
		*lid = cpu_to_be16(av.dlid);
		capacity->speed = min(capacity->speed, lb_capacity_of(end->dev).speed);
		capacity->mtu = min(capacity->mtu, lb_capacity_of(end->dev).mtu);
		lb_qp_put(end);
	}
	rcu_read_unlock();
	return found;
}

/* There is one path between two ports. It has the service level and class that are asked for. */
static u16 lb_sa_path(const struct lb_qp *gsi, struct ib_sa_mad *mad)
{
	struct lb_capacity capacity = { U16_MAX, U8_MAX };
	ib_sa_comp_mask given = mad->sa_hdr.comp_mask;
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };

	ib_sa_unpack_path(mad->data, &path);
	if (!(given & (IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_DLID)))
		return LB_SA_TOO_FEW_FIELDS;
	if (!(given & (IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_SLID)))
		path.ib.slid = cpu_to_be16(gsi->dev->lid);
	if (!(given & IB_SA_PATH_REC_MTU))
		path.mtu_selector = IB_SA_BEST;
	else if (!(given & IB_SA_PATH_REC_MTU_SELECTOR))
		path.mtu_selector = IB_SA_EQ;

	if (!lb_find_end(gsi, &path.sgid, !!(given & IB_SA_PATH_REC_SGID),
			 &path.ib.slid, !!(given & IB_SA_PATH_REC_SLID), &capacity) ||
	    !lb_find_end(gsi, &path.dgid, !!(given & IB_SA_PATH_REC_DGID),
			 &path.ib.dlid, !!(given & IB_SA_PATH_REC_DLID), &capacity))
		return LB_SA_NO_RECORDS;
	path.mtu = lb_select_mtu(capacity.mtu, path.mtu_selector, path.mtu);
	if (!path.mtu || (given & IB_SA_PATH_REC_PKEY && !lb_is_in_partition(path.pkey)))
		return LB_SA_NO_RECORDS;

	/* With a hop limit of 0, the core leaves the GRH out. */
	path.hop_limit = 0;
	path.ib.raw_traffic = 0;
	path.reversible = 1;
	path.numb_path = 0;
	path.preference = 0;
	path.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	path.mtu_selector = IB_SA_EQ;
	path.rate_selector = IB_SA_EQ;
	path.rate = lb_rate(capacity);
	path.packet_life_time_selector = IB_SA_EQ;
	path.packet_life_time = LB_PACKET_LIFETIME;
	ib_sa_pack_path(&path, mad->data);
	return 0;
}

static u8 lb_exactly(u8 value)
{
	return FIELD_PREP(LB_SELECTOR, IB_SA_EQ) | value;
}

static u16 lb_check_membership(const struct ib_sa_mad *mad, const struct lb_member_record *record,
			       const union ib_gid *own_gid)
{
	ib_sa_comp_mask needed = IB_SA_MCMEMBER_REC_PORT_GID | IB_SA_MCMEMBER_REC_JOIN_STATE;

	if ((mad->sa_hdr.comp_mask & needed) != needed)
		return LB_SA_TOO_FEW_FIELDS;
	if (memcmp(record->port_gid, own_gid, sizeof(*own_gid)))
		return LB_SA_INVALID_GID;
	return FIELD_GET(LB_JOIN_STATE, record->scope_join_state) ? 0 : LB_SA_INVALID_REQUEST;
}

/* Every group exists, with the attributes that the query gives. */
static u16 lb_sa_member(const struct lb_qp *gsi, struct ib_sa_mad *mad, u8 method)
{
	struct lb_capacity capacity = lb_capacity_of(gsi->dev);
	struct lb_member_record *record = (void *)mad->data;
	union ib_gid mgid = {}, own_gid = lb_ib_port_gid(gsi->dev);
	ib_sa_comp_mask given = mad->sa_hdr.comp_mask;
	u8 selector = FIELD_GET(LB_SELECTOR, record->mtu), mtu;
	u16 status;

	if (method == IB_MGMT_METHOD_SET || method == IB_SA_METHOD_DELETE) {
		status = lb_check_membership(mad, record, &own_gid);
		if (status)
			return status;
	}
	if (given & IB_SA_MCMEMBER_REC_MGID)
		memcpy(&mgid, record->mgid, sizeof(mgid));
	if (rdma_is_zero_gid(&mgid)) {
		if (method != IB_MGMT_METHOD_SET)
			return LB_SA_TOO_FEW_FIELDS;
		mgid.global.subnet_prefix = cpu_to_be64(LB_GROUP_PREFIX);
		mgid.global.interface_id = cpu_to_be64(get_random_u64());
	}
	if (!rdma_is_multicast_addr((struct in6_addr *)mgid.raw))
		return LB_SA_INVALID_GID;

	if (!(given & IB_SA_MCMEMBER_REC_MTU))
		selector = IB_SA_BEST;
	else if (!(given & IB_SA_MCMEMBER_REC_MTU_SELECTOR))
		selector = IB_SA_EQ;
	mtu = lb_select_mtu(capacity.mtu, selector, FIELD_GET(LB_SELECTED, record->mtu));
	if (!mtu || (given & IB_SA_MCMEMBER_REC_PKEY && !lb_is_in_partition(record->pkey)))
		return LB_SA_INVALID_REQUEST;

	memcpy(record->mgid, &mgid, sizeof(mgid));
	if (!(given & IB_SA_MCMEMBER_REC_QKEY))
		record->qkey = cpu_to_be32(LB_GROUP_QKEY);
	record->mlid = cpu_to_be16(LB_FIRST_MULTICAST_LID +
				   jhash(&mgid, sizeof(mgid), 0) % LB_MULTICAST_LIDS);
	record->mtu = lb_exactly(mtu);
	record->pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	record->rate = lb_exactly(lb_rate(capacity));
	record->packet_lifetime = lb_exactly(LB_PACKET_LIFETIME);
	u8p_replace_bits(&record->scope_join_state, mgid.raw[1] & 0xf, LB_SCOPE);
	return 0;
}

static u16 lb_sa_class(struct ib_sa_mad *mad)
{
	struct ib_class_port_info *info = (void *)mad->data;

	*info = (struct ib_class_port_info) {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = IB_SA_CLASS_VERSION,
	};
	ib_set_cpi_capmask2(info, IB_SA_CAP_MASK2_SENDONLY_FULL_MEM_SUPPORT);
	ib_set_cpi_resp_time(info, LB_PACKET_LIFETIME);
	return 0;
}

/* Turn the record in @mad into the answer, of *@size bytes. Returns the status. */
static u16 lb_sa_serve(const struct lb_qp *gsi, struct ib_sa_mad *mad, size_t *size)
{
	u16 attribute = be16_to_cpu(mad->mad_hdr.attr_id);
	u8 method = mad->mad_hdr.method;
	bool reads = method == IB_MGMT_METHOD_GET || method == IB_SA_METHOD_GET_TABLE;

	if (mad->mad_hdr.class_version != IB_SA_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (!reads && method != IB_MGMT_METHOD_SET && method != IB_SA_METHOD_DELETE)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;

	if (attribute == IB_SA_ATTR_CLASS_PORTINFO && method == IB_MGMT_METHOD_GET) {
		*size = sizeof(struct ib_class_port_info);
		return lb_sa_class(mad);
	}
	if (attribute == IB_SA_ATTR_PATH_REC && reads) {
		*size = LB_PATH_RECORD_SIZE;
		return lb_sa_path(gsi, mad);
	}
	if (attribute == IB_SA_ATTR_MC_MEMBER_REC) {
		*size = sizeof(struct lb_member_record);
		return lb_sa_member(gsi, mad, method);
	}
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

/* A table is sent by RMPP, even if it fits one MAD. */
static void lb_sa_make_table(struct ib_sa_mad *mad, size_t size)
{
	mad->rmpp_hdr = (struct ib_rmpp_hdr) {
		.rmpp_version = IB_MGMT_RMPP_VERSION,
		.rmpp_type = IB_MGMT_RMPP_TYPE_DATA,
		.seg_num = cpu_to_be32(1),
		.paylen_newwin = cpu_to_be32(sizeof(mad->sa_hdr) + size),
	};
	ib_set_rmpp_flags(&mad->rmpp_hdr, IB_MGMT_RMPP_FLAG_ACTIVE | IB_MGMT_RMPP_FLAG_FIRST |
					  IB_MGMT_RMPP_FLAG_LAST);
}

/* @query has come to @gsi. Returns what process_mad() does. */
int lb_sa_answer(const struct ib_qp *gsi, const struct ib_sa_mad *query, struct ib_sa_mad *reply)
{
	u8 method = query->mad_hdr.method;
	size_t size = 0;
	u16 status;

	/* Our own replies come by here, on their way to the asker. */
	if (method & IB_MGMT_METHOD_RESP)
		return IB_MAD_RESULT_SUCCESS;
	/* No query needs RMPP, so this acknowledges a table. */
	if (query->rmpp_hdr.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE &&
	    query->rmpp_hdr.rmpp_type != IB_MGMT_RMPP_TYPE_DATA)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	*reply = *query;
	status = lb_sa_serve(container_of(gsi, struct lb_qp, ibqp), reply, &size);
	if (status)
		size = 0;
	memset(reply->data + size, 0, sizeof(reply->data) - size);
	memset(&reply->rmpp_hdr, 0, sizeof(reply->rmpp_hdr));
	if (method == IB_SA_METHOD_GET_TABLE) {
		lb_sa_make_table(reply, size);
		/* A table may be empty. */
		if (status == LB_SA_NO_RECORDS)
			status = 0;
	}
	reply->mad_hdr.method = method == IB_MGMT_METHOD_SET ? IB_MGMT_METHOD_GET_RESP :
							       method | IB_MGMT_METHOD_RESP;
	reply->mad_hdr.status = cpu_to_be16(status);
	reply->sa_hdr.sm_key = 0;
	reply->sa_hdr.attr_offset = cpu_to_be16(size / 8);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
