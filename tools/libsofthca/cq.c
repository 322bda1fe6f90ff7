// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completion queues (CQs). A program polls one with ibv_poll_cq(), or one completion at
 * a time with ibv_start_poll() and ibv_next_poll(). Neither makes a system call.
 */

#include "provider.h"

#define WC_TIMES (IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
		  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

/**
 * struct softhca_cq - a completion queue
 * @verbs: the part that libibverbs knows
 * @ring: holds struct softhca_cqe; locked from ibv_start_poll() to ibv_end_poll()
 * @current_wc: the completion that ibv_start_poll() or ibv_next_poll() took last
 * @timestamp: that completion's time on the device's clock
 * @wallclock: the same on the system's clock
 */
struct softhca_cq {
	struct verbs_cq verbs;
	struct ring ring;
	struct ibv_wc current_wc;
	uint64_t timestamp;
	uint64_t wallclock;
};

static struct softhca_cq *to_cq(void *cq)
{
	return cq;
}

static bool poll_one(struct softhca_cq *cq, struct ibv_wc *wc)
{
	const struct ib_uverbs_wc *slot = ring_peek(&cq->ring);

	if (!slot)
		return false;
	*wc = (struct ibv_wc){
		.wr_id = slot->wr_id,
		.status = slot->status,
		.opcode = slot->opcode,
		.vendor_err = slot->vendor_err,
		.byte_len = slot->byte_len,
		.imm_data = slot->ex.imm_data,
		.qp_num = slot->qp_num,
		.src_qp = slot->src_qp,
		.wc_flags = slot->wc_flags,
		.pkey_index = slot->pkey_index,
		.slid = slot->slid,
		.sl = slot->sl,
		.dlid_path_bits = slot->dlid_path_bits,
	};
	ring_consume(&cq->ring);
	/* In a send's completion, src_qp holds the new sq_tail; see struct softhca_context. */
	if (!(wc->opcode & IBV_WC_RECV)) {
		sq_set_tail(cq->verbs.cq.context, wc->qp_num, wc->src_qp);
		wc->src_qp = 0;
	}
	return true;
}

static int poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc)
{
	struct softhca_cq *cq = to_cq(ibcq);
	int taken = 0;

	pthread_spin_lock(&cq->ring.lock);
	while (taken < count && poll_one(cq, &wc[taken]))
		taken++;
	pthread_spin_unlock(&cq->ring.lock);
	return taken;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct softhca_cq *cq = to_cq(ex);
	const struct softhca_cqe *cqe = ring_peek(&cq->ring);

	if (!cqe)
		return verb_error(ENOENT);
	cq->timestamp = cqe->timestamp;
	cq->wallclock = cqe->wallclock;
	poll_one(cq, &cq->current_wc);
	ex->wr_id = cq->current_wc.wr_id;
	ex->status = cq->current_wc.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	pthread_spin_unlock(&to_cq(ex)->ring.lock);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return verb_error(EINVAL);
	pthread_spin_lock(&to_cq(ex)->ring.lock);
	err = next_poll(ex);
	if (err)
		end_poll(ex);
	return err;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.imm_data;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.wc_flags;
}

static uint32_t read_slid(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.slid;
}

static uint8_t read_sl(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.sl;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current_wc.dlid_path_bits;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->timestamp;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->wallclock;
}

static void set_poll_ops(struct ibv_cq_ex *ex)
{
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_wc_flags = read_wc_flags;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	ex->read_completion_ts = read_completion_ts;
	ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct {
		uint64_t core[RESPONSE_WORDS(ex_create_cq)];
		struct rxe_create_cq_resp driver;
	} resp = {};
	struct softhca_cq *cq;
	int err;

	if ((attr->wc_flags & ~(uint64_t)(IBV_WC_STANDARD_FLAGS | WC_TIMES)) ||
	    (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS))
		return create_failed(EOPNOTSUPP, NULL);
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	err = ibv_cmd_create_cq_ex(context, attr, NULL, &cq->verbs, NULL, 0, &resp, sizeof(resp),
				   0);
	if (err)
		return create_failed(err, cq);
	ring_init(&cq->ring);
	err = ring_map(&cq->ring, context, &resp.driver.mi);
	if (err) {
		ibv_cmd_destroy_cq(&cq->verbs.cq);
		return create_failed(err, cq);
	}
	set_poll_ops(&cq->verbs.ex);
	return &cq->verbs.ex;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int cqe,
				struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = cqe, .channel = channel, .comp_vector = vector };

	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

/* The driver moves the waiting completions to a new ring, so nobody may take one meanwhile. */
static int resize_cq(struct ibv_cq *ibcq, int cqe)
{
	uint64_t cmd[COMMAND_WORDS(resize_cq)] = {};
	struct softhca_cq *cq = to_cq(ibcq);
	struct {
		uint64_t core[RESPONSE_WORDS(resize_cq)];
		struct rxe_resize_cq_resp driver;
	} resp = {};
	int err;

	pthread_spin_lock(&cq->ring.lock);
	err = ibv_cmd_resize_cq(ibcq, cqe, cmd, sizeof(cmd), &resp, sizeof(resp));
	if (!err)
		err = ring_map(&cq->ring, ibcq->context, &resp.driver.mi);
	pthread_spin_unlock(&cq->ring.lock);
	return err;
}

/*
 * Removes a QP's completions from @cq. The others move towards the producer's end to
 * close the gaps, which is safe because the driver does not touch a slot after
 * publishing it.
 */
void softhca_cq_clean(struct ibv_cq *cq, uint32_t qp_num)
{
	struct ring *ring = &to_cq(cq)->ring;
	uint32_t removed = 0;

	pthread_spin_lock(&ring->lock);
	for (uint32_t n = ring_count(ring); n; n--) {
		const struct softhca_cqe *cqe = ring_nth_slot(ring, n - 1);

		if (cqe->wc.qp_num == qp_num)
			removed++;
		else if (removed)
			memcpy(ring_nth_slot(ring, n - 1 + removed), cqe, sizeof(*cqe));
	}
	while (removed--)
		ring_consume(ring);
	pthread_spin_unlock(&ring->lock);
}

static int destroy_cq(struct ibv_cq *cq)
{
	int err = ibv_cmd_destroy_cq(cq);

	if (err)
		return err;
	ring_free(&to_cq(cq)->ring);
	free(cq);
	return 0;
}

const struct verbs_context_ops softhca_cq_ops = {
	.create_cq = create_cq,
	.create_cq_ex = create_cq_ex,
	.poll_cq = poll_cq,
	.req_notify_cq = ibv_cmd_req_notify_cq,
	.resize_cq = resize_cq,
	.destroy_cq = destroy_cq,
};
