// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Fabrics commands Authentication Send and Authentication Receive, which carry the
 * messages of dhchap.c. An exchange that succeeds opens its queue to other commands. One that
 * fails or stalls closes the queue. A queue goes on working while it authenticates again.
 *
 * Diffie-Hellman is costly, and anyone can ask for it. So one worker handles the first exchanges
 * of all queues. Another handles the later ones, which strangers thus can't delay. A queue gets
 * one exchange at a time, with a pause before the next.
 */
#include <linux/slab.h>

#include "auth/internal.h"

#define NVT_DHCHAP_SPSP		1	/* in both bytes of the protocol-specific field */
#define NVT_MAX_AUTH_MESSAGE	SZ_4K
#define NVT_EXCHANGE_INTERVAL	HZ	/* from one exchange of a queue to the next */
#define NVT_FAILURE_LINGER	HZ	/* for the last response to reach the host */

/**
 * struct nvt_auth - what a queue has once it has begun to authenticate
 * @chap: the exchange. It is the worker's while there is a @cmd, and otherwise the poller's.
 * @cmd: the Authentication Send that @work has yet to finish, or NULL
 * @work: handles the message of @cmd
 * @has_succeeded: an exchange has
 * @ended_at: when the last exchange succeeded, in jiffies
 */
struct nvt_auth {
	struct nvt_dhchap chap;
	struct nvt_cmd *cmd;
	struct delayed_work work;
	bool has_succeeded;
	unsigned long ended_at;
};

/* Acts on the outcome of the exchange, once the host has fetched the last message. */
static void auth_conclude(struct nvt_auth *auth)
{
	struct nvt_dhchap *chap = &auth->chap;

	if (chap->due)
		return;
	if (chap->step == NVT_DHCHAP_FAILED) {
		nvt_sq_close_within(chap->sq, NVT_FAILURE_LINGER);
	} else if (chap->step == NVT_DHCHAP_SUCCESS || chap->step == NVT_DHCHAP_DONE) {
		chap->step = NVT_DHCHAP_DONE;
		auth->has_succeeded = true;
		auth->ended_at = jiffies;
		WRITE_ONCE(chap->sq->must_authenticate, false);
		nvt_sq_admitted(chap->sq);
	}
}

static void auth_work(struct work_struct *work)
{
	struct nvt_auth *auth = container_of(work, struct nvt_auth, work.work);
	struct nvt_cmd *cmd = auth->cmd;

	if (!nvt_sq_is_closing(cmd->sq)) {
		nvt_dhchap_handle(&auth->chap, nvt_cmd_data(cmd), cmd->len);
		auth_conclude(auth);
	}
	/* Hands the exchange back to the poller; pairs with auth_is_busy(). */
	smp_store_release(&auth->cmd, NULL);
	nvt_cmd_complete(cmd, NVME_SC_SUCCESS);
}

static bool auth_is_busy(const struct nvt_auth *auth)
{
	/* Pairs with auth_work(). */
	return smp_load_acquire(&auth->cmd);
}

static struct nvt_auth *auth_create(struct nvt_sq *sq)
{
	struct nvt_auth *auth = kzalloc(sizeof(*auth), GFP_KERNEL);

	if (auth) {
		auth->chap.sq = sq;
		INIT_DELAYED_WORK(&auth->work, auth_work);
	}
	return auth;
}

/* Frees what a queue has used to authenticate. The queue has no command left. */
void nvt_auth_release(struct nvt_sq *sq)
{
	if (sq->auth)
		nvt_dhchap_forget_keys(&sq->auth->chap);
	kfree_sensitive(sq->auth);
}

static u16 auth_check(struct nvt_cmd *cmd, u32 max_len)
{
	const struct nvmf_auth_common_command *sqe = &cmd->sqe->auth_common;
	u32 len = le32_to_cpu(sqe->al_tl);

	if (sqe->secp != NVME_AUTH_DHCHAP_PROTOCOL_IDENTIFIER)
		return nvt_field_error(cmd, auth_common.secp, NVME_SC_INVALID_FIELD);
	if (sqe->spsp0 != NVT_DHCHAP_SPSP || sqe->spsp1 != NVT_DHCHAP_SPSP)
		return nvt_field_error(cmd, auth_common.spsp0, NVME_SC_INVALID_FIELD);
	if (!len || len > max_len)
		return nvt_field_error(cmd, auth_common.al_tl, NVME_SC_INVALID_FIELD);
	cmd->len = len;
	return NVME_SC_SUCCESS;
}

static u16 auth_send_check(struct nvt_cmd *cmd)
{
	return auth_check(cmd, NVT_MAX_AUTH_MESSAGE);
}

static u16 auth_send_execute(struct nvt_cmd *cmd)
{
	const u8 *type = nvt_cmd_data(cmd);
	struct nvt_sq *sq = cmd->sq;
	unsigned long delay = 0;
	struct nvt_auth *auth;

	if (!sq->auth)
		sq->auth = auth_create(sq);
	auth = sq->auth;
	if (!auth)
		return NVME_SC_INTERNAL;
	if (auth_is_busy(auth) || auth->chap.step == NVT_DHCHAP_FAILED)
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);

	/* Negotiate is of this type, and Success2, which needs no pause, is not. */
	if (auth->chap.step == NVT_DHCHAP_DONE && *type == NVME_AUTH_COMMON_MESSAGES)
		delay = NVT_EXCHANGE_INTERVAL - min(jiffies - auth->ended_at,
						    (unsigned long)NVT_EXCHANGE_INTERVAL);
	nvt_sq_close_within(sq, nvt_connect_timeout());
	auth->cmd = cmd;
	queue_delayed_work(auth->has_succeeded ? nvt_reauth_wq : nvt_auth_wq, &auth->work, delay);
	return NVT_PENDING;
}

const struct nvt_op nvt_op_auth_send = {
	.check = auth_send_check,
	.execute = auth_send_execute,
};

static u16 auth_receive_check(struct nvt_cmd *cmd)
{
	return auth_check(cmd, NVT_MAX_TRANSFER);
}

static u16 auth_receive_execute(struct nvt_cmd *cmd)
{
	struct nvt_auth *auth = cmd->sq->auth;

	if (!auth || auth_is_busy(auth) || !auth->chap.due)
		return NVT_DNR(NVME_SC_CMD_SEQ_ERROR);
	if (cmd->len < auth->chap.due)
		return nvt_field_error(cmd, auth_receive.al, NVME_SC_INVALID_FIELD);

	nvt_cmd_copy_out(cmd, auth->chap.message, auth->chap.due);
	auth->chap.due = 0;
	auth_conclude(auth);
	return NVME_SC_SUCCESS;
}

const struct nvt_op nvt_op_auth_receive = {
	.check = auth_receive_check,
	.execute = auth_receive_execute,
};
