// SPDX-License-Identifier: GPL-2.0-only
/*
 * MADs and RMPP. Each port has an agent of each kind, which sends requests of any size, answers
 * those that it gets, and reads all of each MAD.
 */
#include <rdma/ib_smi.h>

#include "mad/mad.h"
#include "fuzz.h"

#define MAX_DATA	2000

static const struct kind {
	u8 class, version, rmpp;
	enum ib_qp_type qp;
} kinds[] = {
	{ IB_MGMT_CLASS_SUBN_ADM, 2, IB_MGMT_RMPP_VERSION, IB_QPT_GSI },
	{ IB_MGMT_CLASS_VENDOR_RANGE2_START, 1, IB_MGMT_RMPP_VERSION, IB_QPT_GSI },
	{ IB_MGMT_CLASS_PERF_MGMT, 1, 0, IB_QPT_GSI },
	{ IB_MGMT_CLASS_SUBN_LID_ROUTED, 1, 0, IB_QPT_SMI },
	{ IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, IB_QPT_SMI },
};

static const u8 oui[] = { 0x02, 0x53, 0x4f };
static struct ib_mad_agent *agents[2 * ARRAY_SIZE(kinds)];
static u32 last_tid;

static void free_send(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, 0);
	ib_free_send_mad(buf);
}

/* Takes over @ah. */
static void send(struct ib_mad_agent *agent, struct ib_ah *ah, u8 method, __be64 tid)
{
	const struct kind *kind = agent->context;
	int header_len = ib_get_mad_data_offset(kind->class);
	bool rmpp = kind->rmpp && take_flag();
	int data_len = rmpp ? take_below(MAX_DATA) : IB_MGMT_MAD_SIZE - header_len;
	struct ib_mad_send_buf *buf;
	struct ib_vendor_mad *mad;

	if (IS_ERR(ah))
		return;
	buf = ib_create_send_mad(agent, agent->qp->qp_num, 0, rmpp, header_len, data_len,
				 GFP_ATOMIC, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		rdma_destroy_ah(ah, 0);
		return;
	}
	for (int segment = 1; rmpp && segment <= buf->seg_count; segment++)
		memset(ib_get_rmpp_segment(buf, segment), segment, buf->seg_size);
	buf->ah = ah;
	buf->timeout_ms = method & IB_MGMT_METHOD_RESP ? 0 : take_below(4) * 100;
	buf->retries = 2;
	mad = buf->mad;
	mad->mad_hdr = (struct ib_mad_hdr){
		IB_MGMT_BASE_VERSION, kind->class, kind->version, method, .tid = tid,
	};
	if (kind->class == IB_MGMT_CLASS_VENDOR_RANGE2_START)
		memcpy(mad->oui, oui, sizeof(oui));
	if (kind->class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		struct ib_smp *smp = buf->mad;

		smp->dr_slid = IB_LID_PERMISSIVE;
		smp->dr_dlid = IB_LID_PERMISSIVE;
		smp->hop_cnt = take_below(3);
		smp->hop_ptr = take_below(4);
		smp->status = ib_response_mad(&mad->mad_hdr) ? IB_SMP_DIRECTION : 0;
		memset(smp->initial_path, agent->port_num, 3);
		memset(smp->return_path, agent->port_num, 3);
	}
	if (ib_post_send_mad(buf, NULL))
		free_send(buf);
}

static void sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	free_send(wc->send_buf);
}

/* A consumer takes mad_len for what it may copy from the segments. */
static void check_segments(struct ib_mad_recv_wc *wc)
{
	const struct ib_mad *first = wc->recv_buf.mad;
	int header_len = ib_get_mad_data_offset(first->mad_hdr.mgmt_class), room = header_len;
	struct ib_mad_recv_buf *segment;

	list_for_each_entry(segment, &wc->rmpp_list, list) {
		check_readable(segment->mad, IB_MGMT_MAD_SIZE);
		room += IB_MGMT_MAD_SIZE - header_len;
	}
	if (wc->mad_len < (int)sizeof(struct ib_mad_hdr) || wc->mad_len > room)
		found("a MAD of %d bytes has segments for %d", wc->mad_len, room);
}

static void received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		     struct ib_mad_recv_wc *wc)
{
	const struct ib_mad_hdr *header = &wc->recv_buf.mad->mad_hdr;

	check_segments(wc);
	if (!request && !ib_response_mad(header))
		send(agent, ib_create_ah_from_wc(agent->qp->pd, wc->wc, wc->recv_buf.grh,
						 agent->port_num),
		     IB_MGMT_METHOD_GET_RESP, header->tid);
	ib_free_recv_mad(wc);
}

static void init(void)
{
	hca_init(hca_send_infiniband);
	must(ibcore_mad_init());
}

static void begin(void)
{
	last_tid = 0;
	for (int i = 0; i < ARRAY_SIZE(agents); i++) {
		const struct kind *kind = &kinds[i / 2];
		struct ib_mad_reg_req request = { kind->class, kind->version };

		memcpy(request.oui, oui, sizeof(oui));
		__set_bit(IB_MGMT_METHOD_GET, request.method_mask);
		agents[i] = need(ib_register_mad_agent(hca, 1 + i % 2, kind->qp, &request,
						       kind->rmpp, sent, received,
						       (void *)kind, 0));
	}
}

static void act(void)
{
	struct ib_mad_agent *agent = *take_one_of(agents);
	struct rdma_ah_attr path = hca_path(agent->port_num, take_below(4) ? -1 : HCA_GID_IP6);

	last_tid += !!take_below(8);
	send(agent, rdma_create_ah(agent->qp->pd, &path, 0), IB_MGMT_METHOD_GET,
	     cpu_to_be64((u64)agent->hi_tid << 32 | last_tid));
}

static void end(void)
{
	for (int i = 0; i < ARRAY_SIZE(agents); i++)
		ib_unregister_mad_agent(agents[i]);
}

const struct target target = { init, begin, act, hca_receive_infiniband, end };
