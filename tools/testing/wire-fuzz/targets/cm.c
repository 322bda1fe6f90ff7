// SPDX-License-Identifier: GPL-2.0-only
/*
 * The messages of the InfiniBand CM. A consumer on each port connects, accepts, rejects and
 * disconnects in any order, and reads all that each event gives it.
 */
#include <rdma/ib_cm.h>

#include "mad/mad.h"
#include "cm/cm.h"
#include "fuzz.h"

#define SERVICE_ID	cpu_to_be64(0x1234)
#define NR_IDS		4

static const u8 private_data[IB_CM_RTU_PRIVATE_DATA_SIZE];
static struct ib_cm_id *listener, *ids[NR_IDS];

static size_t private_data_len(enum ib_cm_event_type event)
{
	static const size_t lengths[] = {
		[IB_CM_REQ_RECEIVED] = IB_CM_REQ_PRIVATE_DATA_SIZE,
		[IB_CM_REP_RECEIVED] = IB_CM_REP_PRIVATE_DATA_SIZE,
		[IB_CM_RTU_RECEIVED] = IB_CM_RTU_PRIVATE_DATA_SIZE,
		[IB_CM_DREQ_RECEIVED] = IB_CM_DREQ_PRIVATE_DATA_SIZE,
		[IB_CM_DREP_RECEIVED] = IB_CM_DREP_PRIVATE_DATA_SIZE,
		[IB_CM_MRA_RECEIVED] = IB_CM_MRA_PRIVATE_DATA_SIZE,
		[IB_CM_REJ_RECEIVED] = IB_CM_REJ_PRIVATE_DATA_SIZE,
		[IB_CM_SIDR_REQ_RECEIVED] = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
		[IB_CM_SIDR_REP_RECEIVED] = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
	};

	return event < ARRAY_SIZE(lengths) ? lengths[event] : 0;
}

static void read_field(const void *field, unsigned int len, unsigned int room)
{
	if (len > room)
		found("a field of %u bytes is said to have %u", room, len);
	check_readable(field, len);
}

static void read_event(const struct ib_cm_event *event)
{
	const struct ib_cm_sidr_rep_event_param *sidr = &event->param.sidr_rep_rcvd;
	const struct ib_cm_rej_event_param *rej = &event->param.rej_rcvd;

	check_readable(event->private_data, private_data_len(event->event));
	if (event->event == IB_CM_REQ_RECEIVED)
		check_readable(event->param.req_rcvd.primary_path, sizeof(struct sa_path_rec));
	if (event->event == IB_CM_REJ_RECEIVED)
		read_field(rej->ari, rej->ari_length, IB_CM_REJ_ARI_LENGTH);
	if (event->event == IB_CM_SIDR_REP_RECEIVED)
		read_field(sidr->info, sidr->info_len, IB_CM_SIDR_REP_INFO_LENGTH);
}

/* A request's new ID takes a free place. Returning an error has the CM destroy the ID. */
static int handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ib_cm_id **place = id->context;

	read_event(event);
	if (place) {
		if (!*place || take_below(16) != 1)
			return 0;
		*place = NULL;
		return -ECONNRESET;
	}
	for (place = ids; place < ids + NR_IDS; place++) {
		if (!*place) {
			*place = id;
			id->context = place;
			return 0;
		}
	}
	return -ENOMEM;
}

static struct sa_path_rec take_path(void)
{
	u32 port = 1 + take_flag();

	return (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = hca_gid(port, HCA_GID_IP6),
		.dgid = hca_gid(other_port(port), HCA_GID_IP6),
		.ib.slid = cpu_to_be16(port),
		.ib.dlid = cpu_to_be16(other_port(port)),
		.hop_limit = take_below(3),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_1024,
		.packet_life_time = 10,
	};
}

static void request(struct ib_cm_id *id)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_XRC_INI };
	struct sa_path_rec path = take_path(), alternate = path;
	struct ib_cm_sidr_req_param sidr = {
		.path = &path, .service_id = SERVICE_ID, .timeout_ms = 100, .max_cm_retries = 2,
	};
	struct ib_cm_req_param req = {
		.primary_path = &path,
		.alternate_path = take_flag() ? &alternate : NULL,
		.service_id = SERVICE_ID,
		.qp_num = 2 + take_below(4),
		.qp_type = *take_one_of(types),
		.remote_cm_response_timeout = 14,
		.local_cm_response_timeout = 14,
		.max_cm_retries = 2,
	};

	if (take_below(4) == 1)
		ib_send_cm_sidr_req(id, &sidr);
	else
		ib_send_cm_req(id, &req);
}

/* What a connection would do next, if all went well. */
static void proceed(struct ib_cm_id *id)
{
	switch (id->state) {
	case IB_CM_IDLE:
		request(id);
		break;
	case IB_CM_REQ_RCVD:
	case IB_CM_MRA_REQ_SENT:
		ib_send_cm_rep(id, &(struct ib_cm_rep_param){ .qp_num = 2 + take_below(4) });
		break;
	case IB_CM_REP_RCVD:
	case IB_CM_MRA_REP_SENT:
		ib_send_cm_rtu(id, private_data, sizeof(private_data));
		break;
	case IB_CM_SIDR_REQ_RCVD:
		ib_send_cm_sidr_rep(id, &(struct ib_cm_sidr_rep_param){ .qp_num = 2 });
		break;
	case IB_CM_DREQ_RCVD:
		ib_send_cm_drep(id, NULL, 0);
		break;
	default:
		ib_send_cm_dreq(id, NULL, 0);
	}
}

static void destroy(struct ib_cm_id **place)
{
	struct ib_cm_id *id = *place;

	/* The handler may still run, and must then leave the ID alone. */
	*place = NULL;
	if (id)
		ib_destroy_cm_id(id);
}

static void act(void)
{
	struct ib_cm_id **place = take_one_of(ids), *id = *place;
	struct ib_qp_attr attr = {};
	int mask;

	if (!id) {
		id = ib_create_cm_id(hca, handler, place);
		if (IS_ERR(id))
			return;
		*place = id;
	}
	switch (take_below(10)) {
	case 1:
		ib_send_cm_rej(id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
		break;
	case 2:
		ib_prepare_cm_mra(id);
		break;
	case 3:
		ib_cm_notify(id, take_flag() ? IB_EVENT_COMM_EST : IB_EVENT_PATH_MIG);
		break;
	case 4:
		attr.qp_state = IB_QPS_INIT + take_below(3);
		ib_cm_init_qp_attr(id, &attr, &mask);
		break;
	case 5:
		destroy(place);
		break;
	default:
		proceed(id);
	}
}

static void init(void)
{
	hca_init(hca_send_infiniband);
	must(ibcore_mad_init());
	must(ibcore_cm_init());
}

static void begin(void)
{
	listener = need(ib_create_cm_id(hca, handler, NULL));
	must(ib_cm_listen(listener, SERVICE_ID));
}

static void end(void)
{
	ib_destroy_cm_id(listener);
	for (int i = 0; i < NR_IDS; i++)
		destroy(&ids[i]);
}

const struct target target = { init, begin, act, hca_receive_infiniband, end };
