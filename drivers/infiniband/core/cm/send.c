// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ib_send_cm_*() calls. Each formats a message, and applies the state table to send it.
 *
 * Only a REQ or a SIDR_REQ returns an error if its MAD can't be posted. Any other message then
 * counts as lost, and is sent again when the timer expires or the peer repeats its own message.
 */
#include "cm/internal.h"

#define CM_MRA_TIMEOUT_MASK	GENMASK(4, 0)
#define CM_MAX_RETRIES		15

static int cm_send_msg_locked(struct cm_id *id, enum cm_event event, const union cm_mad *mad)
{
	const struct cm_rule *rule = cm_find_rule(id, event);

	if (!rule)
		return -EINVAL;
	cm_save_last(id, mad);
	cm_apply_rule(id, rule);
	return 0;
}

static int cm_send_msg(struct ib_cm_id *cm_id, enum cm_event event, const union cm_mad *mad)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	int err;

	spin_lock_irqsave(&id->lock, flags);
	err = cm_send_msg_locked(id, event, mad);
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}

/* Sends the REQ or SIDR_REQ of an idle ID. @av is moved into the ID. */
static int cm_send_request_locked(struct cm_id *id, enum cm_event event, const union cm_mad *mad,
				  struct cm_av *av, unsigned long timeout, u8 retries)
{
	const struct cm_rule *rule = cm_find_rule(id, event);
	int err;

	if (!rule)
		return -EINVAL;
	cm_av_move(&id->av, av);
	cm_save_last(id, mad);
	err = cm_post_send(&id->av, id->pub.remote_cm_qpn, &id->last_msg);
	if (err)
		return err;
	id->timeout = timeout;
	id->max_retries = retries;
	cm_apply_rule(id, rule);
	return 0;
}

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct sa_path_rec *path = param->primary_path, *alt = param->alternate_path;
	struct cm_id *id = to_cm_id(cm_id);
	struct cm_av av = {}, alt_av = {};
	unsigned long timeout;
	union cm_mad mad;
	int err;

	if (!path || (alt && (alt->pkey != path->pkey || alt->mtu != path->mtu)))
		return -EINVAL;
	err = cm_format_req(&mad, param, cm_id->device);
	if (err)
		return err;
	err = cm_av_from_path(&av, id->dev, path, param->ppath_sgid_attr);
	if (err)
		return err;
	if (alt) {
		err = cm_av_from_path(&alt_av, id->dev, alt, NULL);
		if (err)
			goto out_clear_avs;
	}
	/* A round trip, plus the time that the peer may take to answer. */
	timeout = cm_time_to_jiffies(av.life_time + 1) +
		  cm_time_to_jiffies(param->remote_cm_response_timeout);

	spin_lock_irq(&id->lock);
	err = cm_send_request_locked(id, CM_SEND_REQ, &mad, &av, timeout,
				     min_t(u8, param->max_cm_retries, CM_MAX_RETRIES));
	if (!err) {
		cm_id->service_id = param->service_id;
		cm_av_move(&id->alt_av, &alt_av);
		id->qp = (struct cm_qp_params) {
			.type = param->qp_type,
			.mtu = path->mtu,
			.pkey = path->pkey,
			.local_qpn = IBA_GET(CM_REQ_LOCAL_QPN, &mad.req),
			.rq_psn = IBA_GET(CM_REQ_STARTING_PSN, &mad.req),
			.responder_resources = param->responder_resources,
			.initiator_depth = param->initiator_depth,
			.retry_count = param->retry_count,
		};
	}
	spin_unlock_irq(&id->lock);
out_clear_avs:
	cm_av_clear(&av);
	cm_av_clear(&alt_av);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_req);

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	union cm_mad mad;
	int err;

	spin_lock_irqsave(&id->lock, flags);
	err = cm_format_rep(&mad, param, id->qp.type, cm_id->device);
	if (err)
		goto out_unlock;
	err = cm_send_msg_locked(id, CM_SEND_REP, &mad);
	if (err)
		goto out_unlock;

	id->qp.local_qpn = param->qp_num & IB_QPN_MASK;
	id->qp.rq_psn = IBA_GET(CM_REP_STARTING_PSN, &mad.rep);
	id->qp.responder_resources = param->responder_resources;
	id->qp.initiator_depth = param->initiator_depth;
	/* Despite its name, a non-zero failover_accepted refuses the alternate path. */
	if (param->failover_accepted)
		cm_av_clear(&id->alt_av);
out_unlock:
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_rep);

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	union cm_mad mad;
	int err;

	err = cm_format(&mad, CM_RTU_ATTR_ID, private_data, private_data_len);
	if (err)
		return err;
	return cm_send_msg(cm_id, CM_SEND_RTU, &mad);
}
EXPORT_SYMBOL(ib_send_cm_rtu);

int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	union cm_mad mad;
	int err;

	err = cm_format(&mad, CM_DREQ_ATTR_ID, private_data, private_data_len);
	if (err)
		return err;
	return cm_send_msg(cm_id, CM_SEND_DREQ, &mad);
}
EXPORT_SYMBOL(ib_send_cm_dreq);

int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	union cm_mad mad;
	int err;

	err = cm_format(&mad, CM_DREP_ATTR_ID, private_data, private_data_len);
	if (err)
		return err;
	return cm_send_msg(cm_id, CM_SEND_DREP, &mad);
}
EXPORT_SYMBOL(ib_send_cm_drep);

int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len)
{
	union cm_mad mad;
	int err;

	err = cm_format_rej(&mad, reason, ari, ari_length, private_data, private_data_len);
	if (err)
		return err;
	return cm_send_msg(cm_id, CM_SEND_REJ, &mad);
}
EXPORT_SYMBOL(ib_send_cm_rej);

/*
 * The CM answers a duplicate with an MRA even without this call. The call sends an MRA now or,
 * with IB_CM_MRA_FLAG_DELAY, sets the timeout and private data of that automatic one.
 */
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	union cm_mad mad;
	int err;

	err = cm_format(&mad, CM_MRA_ATTR_ID, private_data, private_data_len);
	if (err)
		return err;
	IBA_SET(CM_MRA_SERVICE_TIMEOUT, &mad.mra, service_timeout & CM_MRA_TIMEOUT_MASK);
	if (!(service_timeout & IB_CM_MRA_FLAG_DELAY))
		return cm_send_msg(cm_id, CM_SEND_MRA, &mad);

	spin_lock_irqsave(&id->lock, flags);
	if (cm_find_rule(id, CM_SEND_MRA))
		cm_save_last(id, &mad);
	else
		err = -EINVAL;
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_mra);

int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ib_send_cm_mra(cm_id, IB_CM_MRA_FLAG_DELAY | CM_SERVICE_TIMEOUT, NULL, 0);
}
EXPORT_SYMBOL(ib_prepare_cm_mra);

int ib_send_cm_lap(struct ib_cm_id *cm_id, struct sa_path_rec *alternate_path,
		   const void *private_data, u8 private_data_len)
{
	struct cm_id *id = to_cm_id(cm_id);
	struct cm_av av = {};
	union cm_mad mad;
	int err;

	err = cm_format_lap(&mad, alternate_path, cm_id->device, private_data, private_data_len);
	if (err)
		return err;
	err = cm_av_from_path(&av, id->dev, alternate_path, NULL);
	if (err)
		return err;

	spin_lock_irq(&id->lock);
	err = cm_send_msg_locked(id, CM_SEND_LAP, &mad);
	if (!err) {
		av.ack_timeout = cm_ack_timeout(av.life_time, id->qp.peer_ack_delay);
		cm_av_move(&id->proposed_av, &av);
	}
	spin_unlock_irq(&id->lock);
	cm_av_clear(&av);
	return err;
}
EXPORT_SYMBOL_GPL(ib_send_cm_lap);

int ib_send_cm_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status, const void *info,
		   u8 info_length, const void *private_data, u8 private_data_len)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	union cm_mad mad;
	int err;

	err = cm_format_apr(&mad, status, info, info_length, private_data, private_data_len);
	if (err)
		return err;

	spin_lock_irqsave(&id->lock, flags);
	if (status == IB_CM_APR_SUCCESS && cm_find_rule(id, CM_SEND_APR))
		cm_av_move(&id->alt_av, &id->proposed_av);
	err = cm_send_msg_locked(id, CM_SEND_APR, &mad);
	spin_unlock_irqrestore(&id->lock, flags);
	return err;
}
EXPORT_SYMBOL_GPL(ib_send_cm_apr);

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	struct cm_id *id = to_cm_id(cm_id);
	struct cm_av av = {};
	union cm_mad mad;
	int err;

	if (!param->path)
		return -EINVAL;
	err = cm_format(&mad, CM_SIDR_REQ_ATTR_ID, param->private_data, param->private_data_len);
	if (err)
		return err;
	err = cm_av_from_path(&av, id->dev, param->path, param->sgid_attr);
	if (err)
		return err;
	IBA_SET(CM_SIDR_REQ_PARTITION_KEY, &mad.sidr_req, ntohs(param->path->pkey));
	IBA_SET(CM_SIDR_REQ_SERVICEID, &mad.sidr_req, be64_to_cpu(param->service_id));

	spin_lock_irq(&id->lock);
	err = cm_send_request_locked(id, CM_SEND_SIDR_REQ, &mad, &av,
				     msecs_to_jiffies(param->timeout_ms), param->max_cm_retries);
	if (!err)
		cm_id->service_id = param->service_id;
	spin_unlock_irq(&id->lock);
	cm_av_clear(&av);
	return err;
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	union cm_mad mad;
	int err;

	err = cm_format_sidr_rep(&mad, param);
	if (err)
		return err;
	return cm_send_msg(cm_id, CM_SEND_SIDR_REP, &mad);
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);
