// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting work requests (WRs) by system call, for devices whose programs cannot ring a
 * doorbell through mapped memory. A post command is followed by its WRs, and then by
 * the scatter/gather entries (SGEs) of them all.
 *
 * A program on a software device writes its sends to a mapped ring instead. It then
 * posts an empty list of sends as its doorbell.
 */

#include "uverbs/internal.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct ib_uverbs_sge));

/* The three post commands differ only in their handle and in the work requests that follow. */
static_assert(sizeof(struct ib_uverbs_post_send) == sizeof(struct ib_uverbs_post_recv));
static_assert(sizeof(struct ib_uverbs_post_srq_recv) == sizeof(struct ib_uverbs_post_recv));

/**
 * struct wr_list - what follows a post command
 * @wrs: the program's work requests
 * @stride: the bytes from one request to the next
 * @sges: a copy of the SGEs that no request has taken yet
 * @nr_sges: the number of those SGEs
 */
struct wr_list {
	const void __user *wrs;
	size_t stride;
	struct ib_sge *sges;
	u32 nr_sges;
};

union send_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_atomic_wr atomic;
	struct ib_ud_wr ud;
};

/* Checks the counts against the length of the command, which also bounds the allocations. */
static int wr_list_init(struct uverbs_attr_bundle *attrs, struct wr_list *list, u32 wr_count,
			u32 wqe_size, size_t min_wqe_size, u32 sge_count)
{
	size_t sge_bytes = size_mul(sge_count, sizeof(*list->sges));
	size_t wr_bytes = size_mul(wr_count, wqe_size);
	size_t req_size = sizeof(struct ib_uverbs_post_recv);

	if (wqe_size < min_wqe_size ||
	    size_add(wr_bytes, sge_bytes) > attrs->ucore.inlen - req_size)
		return -EINVAL;
	/*
	 * A posted request cannot be taken back, so check first that the response is
	 * writable. A doorbell posts nothing, and skips the check.
	 */
	if (wr_count && clear_user(attrs->ucore.outbuf, sizeof(struct ib_uverbs_post_recv_resp)))
		return -EFAULT;

	*list = (struct wr_list){
		.wrs = attrs->ucore.inbuf + req_size,
		.stride = wqe_size,
		.nr_sges = sge_count,
	};
	if (!sge_count)
		return 0;
	list->sges = uverbs_alloc(attrs, sge_bytes);
	if (IS_ERR(list->sges))
		return PTR_ERR(list->sges);
	return copy_from_user(list->sges, list->wrs + wr_bytes, sge_bytes) ? -EFAULT : 0;
}

static int wr_list_read(const struct wr_list *list, u32 index, void *to, size_t size)
{
	return copy_from_user(to, list->wrs + index * list->stride, size) ? -EFAULT : 0;
}

static int wr_list_take_sges(struct wr_list *list, u32 count, struct ib_sge **sges, int *num_sge)
{
	if (count > list->nr_sges)
		return -EINVAL;
	*sges = count ? list->sges : NULL;
	*num_sge = count;
	list->sges += count;
	list->nr_sges -= count;
	return 0;
}

static int decode_ud_send(struct uverbs_attr_bundle *attrs, const struct ib_uverbs_send_wr *user,
			  struct ib_ud_wr *ud)
{
	if (user->opcode != IB_WR_SEND && user->opcode != IB_WR_SEND_WITH_IMM)
		return -EINVAL;
	ud->remote_qpn = user->wr.ud.remote_qpn;
	ud->remote_qkey = user->wr.ud.remote_qkey;
	ud->ah = uverbs_get_obj(attrs, UVERBS_OBJECT_AH, user->wr.ud.ah);
	return PTR_ERR_OR_ZERO(ud->ah);
}

/* Refuses the opcodes that carry kernel pointers, or fields that this ABI has no room for. */
static int decode_connected_send(const struct ib_uverbs_send_wr *user, union send_wr *to)
{
	switch (user->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		to->rdma.remote_addr = user->wr.rdma.remote_addr;
		to->rdma.rkey = user->wr.rdma.rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		to->atomic.remote_addr = user->wr.atomic.remote_addr;
		to->atomic.compare_add = user->wr.atomic.compare_add;
		to->atomic.swap = user->wr.atomic.swap;
		to->atomic.rkey = user->wr.atomic.rkey;
		return 0;
	default:
		return -EINVAL;
	}
}

static int decode_send(struct uverbs_attr_bundle *attrs, struct ib_qp *qp, struct wr_list *list,
		       u32 index, union send_wr *to)
{
	struct ib_uverbs_send_wr user;
	int err;

	err = wr_list_read(list, index, &user, sizeof(user));
	if (err)
		return err;
	err = wr_list_take_sges(list, user.num_sge, &to->wr.sg_list, &to->wr.num_sge);
	if (err)
		return err;

	to->wr.wr_id = user.wr_id;
	to->wr.opcode = user.opcode;
	/* Drop IB_SEND_INLINE: a driver would read the SGEs' addresses as kernel pointers. */
	to->wr.send_flags = user.send_flags & (IB_SEND_FENCE | IB_SEND_SIGNALED |
					       IB_SEND_SOLICITED | IB_SEND_IP_CSUM);
	to->wr.ex.imm_data = user.ex.imm_data;
	if (qp->qp_type == IB_QPT_UD)
		return decode_ud_send(attrs, &user, &to->ud);
	return decode_connected_send(&user, to);
}

static struct ib_qp *get_postable_qp(struct uverbs_attr_bundle *attrs, u32 handle)
{
	struct ib_qp *qp = uverbs_get_obj(attrs, UVERBS_OBJECT_QP, handle);

	if (!IS_ERR(qp) && !uverbs_qp_has_queues(qp))
		return ERR_PTR(-EINVAL);
	return qp;
}

/*
 * In the response to each post command, bad_wr is the position, from 1, of the request
 * that the driver has refused. It is 0 on success, and on a failure before the driver is
 * called.
 */
static int write_post_send(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_post_send_resp *resp = response;
	const struct ib_uverbs_post_send *req = request;
	struct ib_qp *qp = get_postable_qp(attrs, req->qp_handle);
	const struct ib_send_wr *bad = NULL;
	struct wr_list list;
	union send_wr *wrs;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	err = wr_list_init(attrs, &list, req->wr_count, req->wqe_size,
			   sizeof(struct ib_uverbs_send_wr), req->sge_count);
	if (err)
		return err;
	if (!req->wr_count)
		return uverbs_ring_doorbell(qp);

	wrs = uverbs_kcalloc(attrs, req->wr_count, sizeof(*wrs));
	if (IS_ERR(wrs))
		return PTR_ERR(wrs);
	for (u32 i = 0; i < req->wr_count; i++) {
		err = decode_send(attrs, qp, &list, i, &wrs[i]);
		if (err)
			return err;
		if (i)
			wrs[i - 1].wr.next = &wrs[i].wr;
	}

	err = ib_post_send(qp, &wrs[0].wr, &bad);
	if (err && bad)
		resp->bad_wr = container_of(bad, union send_wr, wr) - wrs + 1;
	return err;
}

/* Returns the requests as an array that is also a list, or NULL if there are none. */
static struct ib_recv_wr *decode_recvs(struct uverbs_attr_bundle *attrs, u32 wr_count, u32 wqe_size,
				       u32 sge_count)
{
	struct ib_uverbs_recv_wr user;
	struct ib_recv_wr *wrs;
	struct wr_list list;
	int err;

	err = wr_list_init(attrs, &list, wr_count, wqe_size, sizeof(user), sge_count);
	if (err)
		return ERR_PTR(err);
	if (!wr_count)
		return NULL;
	wrs = uverbs_kcalloc(attrs, wr_count, sizeof(*wrs));
	if (IS_ERR(wrs))
		return wrs;

	for (u32 i = 0; i < wr_count; i++) {
		err = wr_list_read(&list, i, &user, sizeof(user));
		if (err)
			return ERR_PTR(err);
		err = wr_list_take_sges(&list, user.num_sge, &wrs[i].sg_list, &wrs[i].num_sge);
		if (err)
			return ERR_PTR(err);
		wrs[i].wr_id = user.wr_id;
		if (i)
			wrs[i - 1].next = &wrs[i];
	}
	return wrs;
}

static int write_post_recv(struct uverbs_attr_bundle *attrs, const void *request, void *response)
{
	struct ib_uverbs_post_recv_resp *resp = response;
	const struct ib_uverbs_post_recv *req = request;
	struct ib_qp *qp = get_postable_qp(attrs, req->qp_handle);
	const struct ib_recv_wr *wrs, *bad = NULL;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	wrs = decode_recvs(attrs, req->wr_count, req->wqe_size, req->sge_count);
	if (IS_ERR(wrs))
		return PTR_ERR(wrs);
	err = ib_post_recv(qp, wrs, &bad);
	if (err && bad)
		resp->bad_wr = bad - wrs + 1;
	return err;
}

static int write_post_srq_recv(struct uverbs_attr_bundle *attrs, const void *request,
			       void *response)
{
	struct ib_uverbs_post_srq_recv_resp *resp = response;
	const struct ib_uverbs_post_srq_recv *req = request;
	struct ib_srq *srq = uverbs_get_obj(attrs, UVERBS_OBJECT_SRQ, req->srq_handle);
	const struct ib_recv_wr *wrs, *bad = NULL;
	int err;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	wrs = decode_recvs(attrs, req->wr_count, req->wqe_size, req->sge_count);
	if (IS_ERR(wrs))
		return PTR_ERR(wrs);
	err = ib_post_srq_recv(srq, wrs, &bad);
	if (err && bad)
		resp->bad_wr = bad - wrs + 1;
	return err;
}

static const struct uverbs_command post_commands[] = {
	{ UVERBS_CMD(POST_SEND, write_post_send), UVERBS_REQ(ib_uverbs_post_send),
	  UVERBS_RESP(ib_uverbs_post_send_resp), .flags = UVERBS_CMD_DATA_PATH },
	{ UVERBS_CMD(POST_RECV, write_post_recv), UVERBS_REQ(ib_uverbs_post_recv),
	  UVERBS_RESP(ib_uverbs_post_recv_resp), .flags = UVERBS_CMD_DATA_PATH },
	{ UVERBS_CMD(POST_SRQ_RECV, write_post_srq_recv), UVERBS_REQ(ib_uverbs_post_srq_recv),
	  UVERBS_RESP(ib_uverbs_post_srq_recv_resp), .flags = UVERBS_CMD_DATA_PATH },
	{}
};

const struct uverbs_definitions uverbs_post_defs = { .commands = post_commands };
