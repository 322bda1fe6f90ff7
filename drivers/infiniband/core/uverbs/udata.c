// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading and writing the driver's part of a command (its udata) by the rules that let a program
 * and a driver differ in age. The comment on struct ib_udata in <rdma/ib_verbs.h> has the rules,
 * and <rdma/uverbs_ioctl.h> the macros through which drivers call these functions.
 */

#include "uverbs/internal.h"

/* Returns -EINVAL for too short a request, and -EOPNOTSUPP if it uses fields beyond @size. */
int _ib_copy_validate_udata_in(struct ib_udata *udata, void *req, size_t size, size_t min_size)
{
	int err;

	if (udata->inlen < min_size)
		return -EINVAL;
	err = copy_struct_from_user(req, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}
EXPORT_SYMBOL(_ib_copy_validate_udata_in);

/* The error for a request whose comp_mask has a bit that the driver does not know. */
int _ib_copy_validate_udata_cm_fail(struct ib_udata *udata, u64 given, u64 valid)
{
	pr_debug("%ps does not know the comp_mask %#llx\n", (void *)_RET_IP_, given & ~valid);
	return -EOPNOTSUPP;
}
EXPORT_SYMBOL(_ib_copy_validate_udata_cm_fail);

/* Fills the program's buffer with as much of the response as fits, and then with zeros. */
int _ib_respond_udata(struct ib_udata *udata, const void *src, size_t len)
{
	len = min(len, udata->outlen);
	if (copy_to_user(udata->outbuf, src, len) ||
	    clear_user(udata->outbuf + len, udata->outlen - len))
		return -EFAULT;
	return 0;
}
EXPORT_SYMBOL(_ib_respond_udata);
