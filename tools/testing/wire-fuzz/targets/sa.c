// SPDX-License-Identifier: GPL-2.0-only
/*
 * The answers of the subnet administrator (SA). Consumers on port 1 ask for paths and GUIDs, and
 * join and leave multicast groups. The SA answers each request with the request's own record.
 */
#include <rdma/ib_sa.h>

#include "mad/mad.h"
#include "sa/sa.h"
#include "fuzz.h"

#define PORT		1
#define TIMEOUT_MS	100
#define NR_MEMBERS	4

static struct ib_sa_client client;
static struct ib_sa_multicast *members[NR_MEMBERS];

static void answer(struct softhca_path *path, struct sk_buff *skb)
{
	const unsigned int mad_at = sizeof(struct softhca_bth) + sizeof(struct softhca_deth);
	struct softhca_path back = { .port = softhca_port(hca, other_port(PORT)), .dlid = PORT };
	struct ib_mad_hdr *header = (void *)skb->data + mad_at;

	if (path->port->num != PORT || ib_response_mad(header))
		return;
	if (header->method == IB_MGMT_METHOD_SET)
		header->method = IB_MGMT_METHOD_GET;
	header->method |= IB_MGMT_METHOD_RESP;
	hca_send_infiniband(&back, skb);
}

static void got_paths(int status, struct sa_path_rec *paths, unsigned int count, void *context)
{
	struct rdma_ah_attr attr;

	if (status)
		return;
	check_readable(paths, count * sizeof(*paths));
	if (!ib_init_ah_attr_from_path(hca, PORT, paths, &attr, NULL))
		rdma_destroy_ah_attr(&attr);
}

static void got_guids(int status, struct ib_sa_guidinfo_rec *record, void *context)
{
	if (!status)
		check_readable(record, sizeof(*record));
}

static int joined(int status, struct ib_sa_multicast *member)
{
	struct ib_sa_mcmember_rec record;
	struct rdma_ah_attr attr;

	ib_sa_get_mcmember_rec(hca, PORT, &member->rec.mgid, &record);
	if (!status &&
	    !ib_init_ah_from_mcmember(hca, PORT, &member->rec, NULL, IB_GID_TYPE_IB, &attr))
		rdma_destroy_ah_attr(&attr);
	return 0;
}

static void leave(struct ib_sa_multicast **member)
{
	if (!IS_ERR_OR_NULL(*member))
		ib_sa_free_multicast(*member);
	*member = NULL;
}

/* An MGID of 0 asks the SA to choose one. */
static void join(struct ib_sa_multicast **member)
{
	ib_sa_comp_mask mask = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
			       IB_SA_MCMEMBER_REC_JOIN_STATE;
	int group = take_below(3);
	struct ib_sa_mcmember_rec record = {
		.mgid.raw = { group ? 0xff : 0, group },
		.port_gid = hca_gid(PORT, HCA_GID_IP6),
		.mlid = cpu_to_be16(IB_MULTICAST_LID_BASE + group),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.join_state = 1 + take_below(15),
	};

	take_changes(&record, sizeof(record));
	if (take_flag())
		mask |= cpu_to_be64(take_u32());
	leave(member);
	*member = ib_sa_join_multicast(&client, hca, PORT, &record, mask, GFP_KERNEL, joined, NULL);
}

static void act(void)
{
	static const enum ib_event_type events[] = {
		IB_EVENT_CLIENT_REREGISTER, IB_EVENT_PKEY_CHANGE, IB_EVENT_SM_CHANGE,
	};
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = hca_gid(PORT, HCA_GID_IP6),
		.dgid = hca_gid(other_port(PORT), HCA_GID_IP6),
		.numb_path = 1,
	};
	struct ib_event event = { .device = hca, .element.port_num = PORT };
	struct ib_sa_guidinfo_rec guids = {};
	struct ib_sa_query *query;

	switch (take_below(6)) {
	case 0:
		ib_sa_path_rec_get(&client, hca, PORT, &path, IB_SA_PATH_REC_DGID, TIMEOUT_MS,
				   GFP_KERNEL, got_paths, NULL, &query);
		break;
	case 1:
		ib_sa_guid_info_rec_query(&client, hca, PORT, &guids, 0, IB_MGMT_METHOD_GET,
					  TIMEOUT_MS, GFP_KERNEL, got_guids, NULL, &query);
		break;
	case 2:
		event.event = *take_one_of(events);
		ib_dispatch_event(&event);
		break;
	case 3:
		leave(take_one_of(members));
		break;
	default:
		join(take_one_of(members));
	}
}

static void init(void)
{
	hca_init(answer);
	must(ibcore_mad_init());
	must(ibcore_sa_init());
}

static void begin(void)
{
	ib_sa_register_client(&client);
}

static void end(void)
{
	for (int i = 0; i < NR_MEMBERS; i++)
		leave(&members[i]);
	ib_sa_unregister_client(&client);
}

const struct target target = { init, begin, act, hca_receive_infiniband, end };
