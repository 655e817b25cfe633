// SPDX-License-Identifier: GPL-2.0
/*
 * A dissector needs these to tell which QPs are a pair, and what they speak. The
 * QPs have no GIDs, which a capture shows as 127.0.0.1, and so the messages name
 * that too. A QP's number stands for its communication ID.
 */

#include <rdma/ib_cm.h>
#include <rdma/ibta_vol1_c12.h>

#include "capture/hooks.h"
#include "companion/wire.h"

#define LB_CM_CLASS_VERSION 2

/* The parts of CM_REQ_SERVICE_ID that rdma_cm uses. */
#define LB_REQ_PORT_SPACE	CM_FIELD16_LOC(struct cm_req_msg, 12, 16)
#define LB_REQ_PORT		CM_FIELD16_LOC(struct cm_req_msg, 14, 16)

/* What rdma_cm puts in front of a request's private data. */
struct lb_cma_header {
	u8 version;
	u8 ip_version;
	__be16 port;
	struct in6_addr from;
	struct in6_addr to;
};

union lb_cm_message {
	struct ib_mad mad;
	struct cm_req_msg req;
	struct cm_rep_msg rep;
	struct cm_rtu_msg rtu;
	struct cm_rej_msg rej;
	struct cm_dreq_msg dreq;
	struct cm_drep_msg drep;
};

static const union ib_gid lb_localhost = { .raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };

static u32 lb_number(const struct lb_end *end)
{
	return end->handle.qp_num;
}

/* Send @message, and leave it empty for the next. */
static void lb_cm_send(union lb_cm_message *message, __be16 type, const struct lb_end *starter)
{
	message->mad.mad_hdr = (struct ib_mad_hdr) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = LB_CM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = cpu_to_be64(lb_number(starter)),
		.attr_id = type,
	};
	lb_capture_mad(&lb_localhost, &lb_localhost, &message->mad);
	memset(message, 0, sizeof(*message));
}

static struct in6_addr lb_cma_address(const struct sockaddr_storage *addr)
{
	if (addr->ss_family == AF_INET6)
		return ((const struct sockaddr_in6 *)addr)->sin6_addr;
	return (struct in6_addr) {
		.s6_addr32[3] = ((const struct sockaddr_in *)addr)->sin_addr.s_addr,
	};
}

static void lb_put_data(void *to, size_t room, const struct iw_cm_conn_param *param)
{
	if (param && param->private_data_len)
		memcpy(to, param->private_data, min_t(size_t, room, param->private_data_len));
}

void lb_wire_connect(const struct lb_end *client, u16 port_space)
{
	const struct lb_request *request = &client->request;
	const struct iw_cm_id *id = client->id;
	union lb_cm_message message = {};
	struct cm_req_msg *req = &message.req;
	struct lb_cma_header *header = IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, req);

	if (!lb_capture_is_on())
		return;
	IBA_SET(CM_REQ_LOCAL_COMM_ID, req, lb_number(client));
	IBA_SET(LB_REQ_PORT_SPACE, req, port_space);
	IBA_SET(LB_REQ_PORT, req,
		ntohs(((const struct sockaddr_in *)&id->m_remote_addr)->sin_port));
	IBA_SET(CM_REQ_LOCAL_QPN, req, lb_number(client));
	IBA_SET(CM_REQ_RESPONDER_RESOURCES, req, request->ird);
	IBA_SET(CM_REQ_INITIATOR_DEPTH, req, request->ord);
	IBA_SET(CM_REQ_PARTITION_KEY, req, IB_DEFAULT_PKEY_FULL);
	IBA_SET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, req, IB_MTU_4096);
	IBA_SET(CM_REQ_PRIMARY_LOCAL_PORT_LID, req, be16_to_cpu(IB_LID_PERMISSIVE));
	IBA_SET(CM_REQ_PRIMARY_REMOTE_PORT_LID, req, be16_to_cpu(IB_LID_PERMISSIVE));
	*IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, req) = lb_localhost;
	*IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, req) = lb_localhost;
	*header = (struct lb_cma_header) {
		.ip_version = (id->m_remote_addr.ss_family == AF_INET6 ? 6 : 4) << 4,
		.port = ((const struct sockaddr_in *)&id->m_local_addr)->sin_port,
		.from = lb_cma_address(&id->m_local_addr),
		.to = lb_cma_address(&id->m_remote_addr),
	};
	lb_put_data(header + 1, LB_ROCE_CONNECT_DATA, &(struct iw_cm_conn_param) {
		.private_data = request->data,
		.private_data_len = request->length,
	});
	lb_cm_send(&message, CM_REQ_ATTR_ID, client);
}

void lb_wire_accept(const struct lb_end *client, const struct lb_end *server,
		    const struct iw_cm_conn_param *param)
{
	union lb_cm_message message = {};

	if (!lb_capture_is_on())
		return;
	IBA_SET(CM_REP_LOCAL_COMM_ID, &message.rep, lb_number(server));
	IBA_SET(CM_REP_REMOTE_COMM_ID, &message.rep, lb_number(client));
	IBA_SET(CM_REP_LOCAL_QPN, &message.rep, lb_number(server));
	IBA_SET(CM_REP_RESPONDER_RESOURCES, &message.rep, param->ird);
	IBA_SET(CM_REP_INITIATOR_DEPTH, &message.rep, param->ord);
	lb_put_data(IBA_GET_MEM_PTR(CM_REP_PRIVATE_DATA, &message.rep), LB_ROCE_ACCEPT_DATA, param);
	lb_cm_send(&message, CM_REP_ATTR_ID, client);

	IBA_SET(CM_RTU_LOCAL_COMM_ID, &message.rtu, lb_number(client));
	IBA_SET(CM_RTU_REMOTE_COMM_ID, &message.rtu, lb_number(server));
	lb_cm_send(&message, CM_RTU_ATTR_ID, client);
}

/* @param is NULL unless a listener's owner has given the answer. */
void lb_wire_reject(const struct lb_end *client, const struct iw_cm_conn_param *param)
{
	union lb_cm_message message = {};

	if (!lb_capture_is_on())
		return;
	IBA_SET(CM_REJ_REMOTE_COMM_ID, &message.rej, lb_number(client));
	IBA_SET(CM_REJ_REASON, &message.rej,
		param ? IB_CM_REJ_CONSUMER_DEFINED : IB_CM_REJ_INVALID_SERVICE_ID);
	lb_put_data(IBA_GET_MEM_PTR(CM_REJ_PRIVATE_DATA, &message.rej), LB_ROCE_REJECT_DATA, param);
	lb_cm_send(&message, CM_REJ_ATTR_ID, client);
}

void lb_wire_disconnect(const struct lb_end *end)
{
	union lb_cm_message message = {};

	if (!lb_capture_is_on())
		return;
	IBA_SET(CM_DREQ_LOCAL_COMM_ID, &message.dreq, lb_number(end));
	IBA_SET(CM_DREQ_REMOTE_COMM_ID, &message.dreq, lb_number(end->peer));
	IBA_SET(CM_DREQ_REMOTE_QPN_EECN, &message.dreq, lb_number(end->peer));
	lb_cm_send(&message, CM_DREQ_ATTR_ID, end);

	IBA_SET(CM_DREP_LOCAL_COMM_ID, &message.drep, lb_number(end->peer));
	IBA_SET(CM_DREP_REMOTE_COMM_ID, &message.drep, lb_number(end));
	lb_cm_send(&message, CM_DREP_ATTR_ID, end);
}
