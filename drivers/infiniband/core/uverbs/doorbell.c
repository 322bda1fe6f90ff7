// SPDX-License-Identifier: GPL-2.0-only
/*
 * Doorbells. A software device's provider writes its work requests to a ring, and then issues a
 * POST_SEND command with no requests. That happens for each message, so the form that providers
 * use has a short path here, with no struct uverbs_call. Any other form goes through post.c.
 */

#include "uverbs/internal.h"

/*
 * An empty list tells a software device to look at its send ring. hfi1 and qib, which
 * build on rdmavt, have no such ring and would crash.
 */
int uverbs_ring_doorbell(struct ib_qp *qp)
{
	enum rdma_driver_id driver = qp->device->ops.driver_id;
	const struct ib_send_wr *bad;

	if (driver == RDMA_DRIVER_HFI1 || driver == RDMA_DRIVER_QIB)
		return 0;
	return ib_post_send(qp, NULL, &bad);
}

/* Is a write() of @count bytes a doorbell in the usual form? If so, it is now in @cmd. */
bool uverbs_read_doorbell(struct uverbs_doorbell *cmd, const char __user *buf, size_t count)
{
	return count == sizeof(*cmd) && !copy_from_user(cmd, buf, sizeof(*cmd)) &&
	       cmd->hdr.command == IB_USER_VERBS_CMD_POST_SEND &&
	       cmd->hdr.in_words == sizeof(*cmd) / 4 &&
	       cmd->hdr.out_words == sizeof(struct ib_uverbs_post_send_resp) / 4 &&
	       !cmd->wr_count && !cmd->sge_count &&
	       cmd->wqe_size >= sizeof(struct ib_uverbs_send_wr);
}

static int ring_by_handle(struct uverbs_file *ufile, u32 handle)
{
	const struct uverbs_api_object *type = uverbs_api_type(ufile->udev->api, UVERBS_OBJECT_QP);
	struct uverbs_object_ref ref = { .access = UVERBS_ACCESS_READ };
	struct ib_qp *qp;
	int err;

	if (!type)
		return -EOPNOTSUPP;
	err = uverbs_object_lookup(ufile, type, handle, &ref);
	if (err)
		return err;
	qp = ref.uobj->object;
	err = uverbs_qp_has_queues(qp) ? uverbs_ring_doorbell(qp) : -EINVAL;
	atomic_dec_return_release(&ref.uobj->usecnt);
	return err;
}

int uverbs_write_doorbell(struct uverbs_file *ufile, const struct uverbs_doorbell *cmd)
{
	struct ib_uverbs_post_send_resp __user *resp = u64_to_user_ptr(cmd->response);
	struct uverbs_device *udev = ufile->udev;
	int err;

	/* A driver that has not enabled the command may have no post_send for programs' QPs. */
	if (!uverbs_api_command(udev->api, IB_USER_VERBS_CMD_POST_SEND))
		return -EOPNOTSUPP;
	if (!percpu_ref_tryget_live(&udev->active))
		return -EIO;
	if (!uverbs_file_context(ufile))
		err = -EINVAL;
	else
		err = ring_by_handle(ufile, cmd->qp_handle);
	percpu_ref_put(&udev->active);
	return put_user(0, &resp->bad_wr) ?: err;
}
