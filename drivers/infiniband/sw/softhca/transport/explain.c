// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding out why a request has failed. To stay fast, the data path learns only that the
 * request has failed. This file examines the request and its keys again, and gives log.c
 * the vendor_err and a sentence with the values. Each softhca_explain_*() function is
 * called just before the QP changes state. Each put_*() function appends to the sentence.
 */
#include <linux/seq_buf.h>

#include "transport/internal.h"

#define MAX_TEXT	256

/* Hides all but the low 24 bits of a kernel address, which must not reach the log. */
static u64 masked_addr(u64 addr)
{
	return (s64)addr < 0 ? addr | GENMASK_ULL(63, 24) : addr;
}

static const char *operation_name(u16 flags)
{
	if (flags & SOFTHCA_OP_SEND)
		return "send";
	if (flags & SOFTHCA_OP_WRITE)
		return "write";
	if (flags & SOFTHCA_OP_READ)
		return "read";
	if (flags & SOFTHCA_OP_ATOMIC)
		return "atomic operation";
	if (flags & SOFTHCA_OP_ATOMIC_WRITE)
		return "atomic write";
	if (flags & SOFTHCA_OP_FLUSH)
		return "flush";
	return "request";
}

static const char *access_name(u32 access)
{
	switch (access) {
	case IB_ACCESS_REMOTE_READ:
		return "REMOTE_READ";
	case IB_ACCESS_REMOTE_WRITE:
		return "REMOTE_WRITE";
	case IB_ACCESS_REMOTE_ATOMIC:
		return "REMOTE_ATOMIC";
	case IB_ACCESS_FLUSH_GLOBAL:
		return "FLUSH_GLOBAL";
	case IB_ACCESS_FLUSH_PERSISTENT:
		return "FLUSH_PERSISTENT";
	default:
		return "LOCAL_WRITE";
	}
}

static void put_peer(struct seq_buf *text, const struct softhca_qp *qp)
{
	const struct softhca_path *path = &qp->path;

	seq_buf_printf(text, "QP %u at ", qp->attr.dest_qpn);
	if (!rdma_protocol_roce(qp->ibqp->device, path->port->num))
		seq_buf_printf(text, "LID %u", path->dlid);
	else if (softhca_gid_is_ip4(&path->dgid))
		seq_buf_printf(text, "%pI4", &path->dgid.raw[12]);
	else
		seq_buf_printf(text, "%pI6c", &path->dgid);
}

/*
 * Appends what is wrong with the key of @sge. For a good on-demand key, it can only guess
 * SOFTHCA_ERR_KEY_PAGE.
 */
static enum softhca_vendor_err put_key_error(struct seq_buf *text,
					     const struct softhca_buffer *buffer,
					     const struct rxe_sge *sge)
{
	bool remote = buffer->access & SOFTHCA_ACCESS_REMOTE;
	struct softhca_key *key;

	if (sge->lkey == SOFTHCA_LOCAL_DMA_KEY && to_softhca_pd(buffer->pd)->kernel && !remote)
		return SOFTHCA_ERR_NONE;
	key = xa_load(&to_softhca(buffer->pd->device)->keys,
		      FIELD_GET(SOFTHCA_KEY_INDEX, sge->lkey));
	if (!key) {
		seq_buf_puts(text, "there is no such key");
		return SOFTHCA_ERR_KEY_UNKNOWN;
	}

	guard(read_lock)(&key->lock);
	if (key->value != sge->lkey) {
		seq_buf_puts(text, "there is no such key");
		return SOFTHCA_ERR_KEY_UNKNOWN;
	}
	if (!key->valid) {
		seq_buf_puts(text, "the key is invalidated, or not yet registered or bound");
		return SOFTHCA_ERR_KEY_UNKNOWN;
	}
	if (key->pd != buffer->pd) {
		seq_buf_puts(text, "the key belongs to another PD");
		return SOFTHCA_ERR_KEY_PD;
	}
	if (key->region && !remote) {
		seq_buf_puts(text, "a window has no L_Key");
		return SOFTHCA_ERR_KEY_WINDOW;
	}
	if (key->kind == SOFTHCA_KEY_WINDOW_2 && key->qpn != buffer->qpn) {
		seq_buf_printf(text, "the window is bound to QP %u", key->qpn);
		return SOFTHCA_ERR_KEY_WINDOW;
	}
	if (buffer->access & ~key->access) {
		seq_buf_printf(text, "its access %#x lacks %s", key->access,
			       access_name(buffer->access));
		return SOFTHCA_ERR_KEY_RIGHT;
	}
	if (!softhca_key_covers(key, sge->addr, sge->length)) {
		seq_buf_printf(text, "the key covers %llu bytes at %#llx", key->length,
			       masked_addr(key->iova));
		return SOFTHCA_ERR_KEY_RANGE;
	}
	if (!key->odp)
		return SOFTHCA_ERR_NONE;
	seq_buf_puts(text, "an on-demand page is not mapped with that right, or cannot be had");
	return SOFTHCA_ERR_KEY_PAGE;
}

static enum softhca_vendor_err put_entry(struct seq_buf *text, const struct softhca_buffer *buffer,
					 u32 index)
{
	struct rxe_sge sge = buffer->sge[index];

	if (!sge.length)
		return SOFTHCA_ERR_NONE;
	if (!(buffer->access & SOFTHCA_ACCESS_REMOTE))
		seq_buf_printf(text, "entry %u: ", index);
	seq_buf_printf(text, "key %#x, %u bytes at %#llx: ", sge.lkey, sge.length,
		       masked_addr(sge.addr));
	return put_key_error(text, buffer, &sge);
}

/*
 * Describes the first SGE of @buffer whose key refuses the access. If no key does, blames
 * the first SGE with an on-demand key, since its page may have been missing.
 */
static enum softhca_vendor_err put_bad_entry(struct seq_buf *text,
					     const struct softhca_buffer *buffer)
{
	const struct seq_buf before = *text;
	int on_demand = -1;

	for (u32 i = 0; i < buffer->num_sge; i++) {
		enum softhca_vendor_err why = put_entry(text, buffer, i);

		if (why && why != SOFTHCA_ERR_KEY_PAGE)
			return why;
		if (why && on_demand < 0)
			on_demand = i;
		*text = before;
	}
	if (on_demand >= 0) {
		put_entry(text, buffer, on_demand);
		return SOFTHCA_ERR_KEY_PAGE;
	}
	seq_buf_puts(text, "a key was changed while in use, or maps an atomic word unaligned");
	return SOFTHCA_ERR_KEY_UNKNOWN;
}

static void report(struct softhca_qp *qp, enum softhca_vendor_err why, struct seq_buf *text)
{
	softhca_qp_report_failure(qp, why, "%s", seq_buf_str(text));
}

/* Describes the oldest request, which softhca_wqe_read() has refused with @status. */
static enum softhca_vendor_err put_malformed(struct seq_buf *text, const struct softhca_qp *qp,
					     const struct softhca_wqe *wqe,
					     enum ib_wc_status status)
{
	const struct rxe_send_wqe *slot = softhca_queue_slot(&qp->sq, qp->sq.head);

	if (!wqe->info) {
		seq_buf_printf(text, "this QP has no opcode %u", wqe->wr.opcode);
		return SOFTHCA_ERR_OPCODE;
	}
	if (status == IB_WC_LOC_QP_OP_ERR) {
		seq_buf_printf(text, "%u entries or %u bytes inline do not fit the opcode or QP",
			       slot->dma.num_sge, slot->dma.length);
		seq_buf_printf(text, ", which takes %u or %u", softhca_sq_max_sge(&qp->sq),
			       softhca_sq_max_inline(&qp->sq));
		return SOFTHCA_ERR_SCATTER_LIST;
	}
	if (wqe->info->flags & (SOFTHCA_OP_ATOMIC | SOFTHCA_OP_ATOMIC_WRITE))
		seq_buf_printf(text, "it has %u bytes, and must have 8", wqe->length);
	else
		seq_buf_puts(text, "it has more than 2 GiB");
	return SOFTHCA_ERR_LENGTH;
}

static void put_key_change(struct seq_buf *text, const struct rxe_send_wr *wr)
{
	if (wr->opcode == IB_WR_LOCAL_INV)
		seq_buf_printf(text, "key %#x is not one that this QP can invalidate",
			       wr->ex.invalidate_rkey);
	else if (wr->opcode == IB_WR_REG_MR)
		seq_buf_printf(text, "key %#x is still valid, unmapped or of another PD",
			       wr->wr.reg.key);
	else
		seq_buf_printf(text,
			       "cannot bind window %#x to %llu bytes at %#llx, key %#x, access %#x",
			       wr->wr.mw.mw_rkey, wr->wr.mw.length, masked_addr(wr->wr.mw.addr),
			       wr->wr.mw.mr_lkey, wr->wr.mw.access);
}

static enum softhca_vendor_err put_local_error(struct seq_buf *text, const struct softhca_qp *qp,
					       const struct softhca_wqe *wqe,
					       enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_LOC_PROT_ERR:
		return put_bad_entry(text, &wqe->buffer);
	case IB_WC_MW_BIND_ERR:
		put_key_change(text, &wqe->wr);
		return SOFTHCA_ERR_KEY_CHANGE;
	case IB_WC_LOC_LEN_ERR:
		seq_buf_printf(text, "the datagram has %u bytes, and the port's MTU is %u",
			       wqe->length, softhca_port_mtu(qp->path.port));
		return SOFTHCA_ERR_LENGTH;
	default:
		break;
	}
	if (qp->service != IB_OPCODE_UD) {
		seq_buf_puts(text, "it was changed after it had been posted");
		return SOFTHCA_ERR_LENGTH;
	}
	seq_buf_printf(text, "address handle %u is not one of this PD's", wqe->wr.wr.ud.ah_num);
	if (qp->type == IB_QPT_GSI)
		seq_buf_printf(text, ", or there is no P_Key %u", wqe->wr.wr.ud.pkey_index);
	return SOFTHCA_ERR_ADDRESS;
}

static void put_request(struct seq_buf *text, const struct softhca_wqe *wqe)
{
	const struct rxe_send_wr *wr = &wqe->wr;

	seq_buf_printf(text, "the %s of %u bytes", operation_name(wqe->info->flags), wqe->length);
	if (wqe->info->flags & SOFTHCA_OP_ATOMIC)
		seq_buf_printf(text, " at %#llx with key %#x",
			       masked_addr(wr->wr.atomic.remote_addr), wr->wr.atomic.rkey);
	else if (!(wqe->info->flags & SOFTHCA_OP_SEND))
		seq_buf_printf(text, " at %#llx with key %#x", masked_addr(wr->wr.rdma.remote_addr),
			       wr->wr.rdma.rkey);
	else if (wr->opcode == IB_WR_SEND_WITH_INV)
		seq_buf_printf(text, " that invalidates key %#x", wr->ex.invalidate_rkey);
}

static enum softhca_vendor_err put_retry_exceeded(struct seq_buf *text, const struct softhca_qp *qp,
						  const struct softhca_wqe *wqe)
{
	u32 port_mtu = softhca_port_mtu(qp->path.port);

	seq_buf_printf(text, " (PSN %#x, retry_cnt %u, timeout %u, path MTU %u)",
		       qp->req.unacked_psn & (u32)SOFTHCA_PSN_MASK, qp->attr.retry_cnt,
		       qp->attr.timeout, softhca_qp_mtu(qp));
	if (min(wqe->length, softhca_qp_mtu(qp)) <= port_mtu)
		return SOFTHCA_ERR_PEER_SILENT;
	seq_buf_printf(text, "; the port's MTU is only %u", port_mtu);
	return SOFTHCA_ERR_PATH_MTU;
}

static const struct peer_error {
	const char *action;
	enum softhca_vendor_err why;
} peer_errors[] = {
	[IB_WC_REM_ACCESS_ERR] = { "refused access to", SOFTHCA_ERR_PEER_ACCESS },
	[IB_WC_REM_INV_REQ_ERR] = { "refused", SOFTHCA_ERR_PEER_INVALID },
	[IB_WC_REM_OP_ERR] = { "failed to carry out", SOFTHCA_ERR_PEER_OPERATION },
	[IB_WC_RNR_RETRY_EXC_ERR] = { "had no receive or page for", SOFTHCA_ERR_PEER_NOT_READY },
	[IB_WC_RETRY_EXC_ERR] = { "did not answer", SOFTHCA_ERR_PEER_SILENT },
	[IB_WC_BAD_RESP_ERR] = { "sent a response that does not fit", SOFTHCA_ERR_PEER_RESPONSE },
};

static enum softhca_vendor_err put_peer_error(struct seq_buf *text, const struct softhca_qp *qp,
					      const struct softhca_wqe *wqe,
					      enum ib_wc_status status)
{
	put_peer(text, qp);
	seq_buf_printf(text, " %s ", peer_errors[status].action);
	put_request(text, wqe);
	if (status == IB_WC_RETRY_EXC_ERR)
		return put_retry_exceeded(text, qp, wqe);
	if (status == IB_WC_RNR_RETRY_EXC_ERR)
		seq_buf_printf(text, " (rnr_retry %u)", qp->attr.rnr_retry);
	else if (status == IB_WC_REM_INV_REQ_ERR)
		seq_buf_puts(text, " as invalid");
	return peer_errors[status].why;
}

/* A kernel consumer's wr_id is usually a pointer, so it is masked. */
static void put_work_request(struct seq_buf *text, const char *kind, u64 wr_id, bool kernel)
{
	seq_buf_printf(text, "%s %#llx: ", kind, kernel ? masked_addr(wr_id) : wr_id);
}

/* The oldest send request is about to complete with @status. */
void softhca_explain_send(struct softhca_qp *qp, enum ib_wc_status status)
{
	struct softhca_wqe wqe = {};
	enum ib_wc_status malformed = softhca_wqe_read(qp, qp->sq.head, &wqe);
	enum softhca_vendor_err why;

	DECLARE_SEQ_BUF(text, MAX_TEXT);

	put_work_request(&text, "send", wqe.wr.wr_id, !qp->sched_group);
	if (malformed)
		why = put_malformed(&text, qp, &wqe, malformed);
	else if (status < ARRAY_SIZE(peer_errors) && peer_errors[status].action)
		why = put_peer_error(&text, qp, &wqe, status);
	else
		why = put_local_error(&text, qp, &wqe, status);
	report(qp, why, &text);
}

/* The QP's receive request is about to complete with @status, because of @pkt. */
void softhca_explain_recv(struct softhca_qp *qp, const struct softhca_resp_objs *objs,
			  enum ib_wc_status status, const struct softhca_packet *pkt)
{
	struct softhca_buffer buffer = softhca_recv_buffer(qp, objs, 0);
	enum softhca_vendor_err why;

	DECLARE_SEQ_BUF(text, MAX_TEXT);

	put_work_request(&text, "receive", qp->recv->wr_id, to_softhca_pd(buffer.pd)->kernel);
	if (status == IB_WC_LOC_PROT_ERR) {
		why = put_bad_entry(&text, &buffer);
	} else if (status == IB_WC_LOC_LEN_ERR) {
		seq_buf_printf(&text, "it has room for %llu bytes, and ", qp->recv->length);
		put_peer(&text, qp);
		seq_buf_printf(&text, " sent %llu%s", (u64)qp->resp.offset + pkt->length,
			       pkt->flags & SOFTHCA_OP_LAST ? "" : " and more");
		why = SOFTHCA_ERR_RECV_TOO_SHORT;
	} else {
		seq_buf_puts(&text, "it has more entries than its queue allows");
		why = SOFTHCA_ERR_SCATTER_LIST;
	}
	report(qp, why, &text);
}

static void put_bad_request(struct seq_buf *text, const struct softhca_qp *qp,
			    const struct softhca_packet *pkt)
{
	put_peer(text, qp);
	seq_buf_printf(text, " sent a bad %s: ", operation_name(pkt->flags));
}

/* A write's later packets have no RETH, so the responder keeps the first's. */
static const struct rxe_sge *request_reth(const struct softhca_qp *qp,
					  const struct softhca_packet *pkt)
{
	if (pkt->flags & SOFTHCA_OP_WRITE && !(pkt->flags & SOFTHCA_OP_FIRST))
		return &qp->resp.remote;
	return &pkt->remote;
}

/* The peer's request @pkt is about to get SOFTHCA_NAK_INVALID. */
void softhca_explain_invalid(struct softhca_qp *qp, const struct softhca_packet *pkt,
			     enum softhca_vendor_err why)
{
	const struct rxe_sge *remote = request_reth(qp, pkt);

	DECLARE_SEQ_BUF(text, MAX_TEXT);

	put_bad_request(&text, qp, pkt);
	switch (why) {
	case SOFTHCA_ERR_LENGTH:
		seq_buf_printf(&text, "bad length or alignment: opcode %#x, %u bytes, path MTU %u",
			       pkt->service | pkt->operation, pkt->length, softhca_qp_mtu(qp));
		if (!(pkt->flags & SOFTHCA_OP_SEND))
			seq_buf_printf(&text, ", for %u bytes at %#llx", remote->length,
				       masked_addr(remote->addr));
		break;
	case SOFTHCA_ERR_RD_ATOMIC:
		seq_buf_printf(&text, "too many are in flight: max_dest_rd_atomic is %u",
			       qp->attr.max_dest_rd_atomic);
		break;
	case SOFTHCA_ERR_QP_RIGHT:
		seq_buf_printf(&text, "qp_access_flags %#x lacks %s", qp->attr.access,
			       access_name(softhca_required_access(pkt)));
		break;
	case SOFTHCA_ERR_XRC_SRQ:
		seq_buf_printf(&text, "SRQ %u is not in this QP's domain, or not the one in use",
			       pkt->srqn);
		break;
	default:
		seq_buf_printf(&text, "opcode %#x is unknown or out of turn at PSN %#x",
			       pkt->service | pkt->operation, pkt->psn & (u32)SOFTHCA_PSN_MASK);
	}
	report(qp, why, &text);
}

/* The peer's request @pkt is about to get SOFTHCA_NAK_ACCESS. */
void softhca_explain_access(struct softhca_qp *qp, const struct softhca_packet *pkt)
{
	struct softhca_buffer buffer;
	struct softhca_resp_objs objs;
	enum softhca_vendor_err why;

	DECLARE_SEQ_BUF(text, MAX_TEXT);

	put_bad_request(&text, qp, pkt);
	if (!softhca_find_resp_objs(qp, pkt->srqn, &objs)) {
		seq_buf_printf(&text, "SRQ %u has gone", pkt->srqn);
		why = SOFTHCA_ERR_XRC_SRQ;
	} else if (pkt->flags & SOFTHCA_OP_INVALIDATE) {
		seq_buf_printf(&text, "key %#x is not one that this QP can invalidate",
			       pkt->imm_or_rkey);
		why = SOFTHCA_ERR_KEY_CHANGE;
	} else {
		struct rxe_sge remote = *request_reth(qp, pkt);

		/* A flush needs its key even with no range. */
		if (pkt->flags & SOFTHCA_OP_FLUSH && !remote.length)
			remote.length = 1;
		buffer = softhca_remote_buffer(qp, &objs, &remote, softhca_required_access(pkt));
		why = put_bad_entry(&text, &buffer);
	}
	report(qp, why, &text);
}

void softhca_explain_overflow(struct softhca_qp *qp, const struct ib_cq *cq)
{
	softhca_qp_report_failure(qp, SOFTHCA_ERR_CQ_OVERFLOW,
				  "its CQ has overflowed: %d completions were not polled", cq->cqe);
}
