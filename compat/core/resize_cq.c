// SPDX-License-Identifier: GPL-2.0-only
/* Resizing a kernel module's CQ, which only older kernels' drivers can do. */
#include "verbs/internal.h"

int ib_resize_cq(struct ib_cq *cq, int cqe)
{
	return ibcore_resize_cq(cq, cqe, NULL);
}
EXPORT_SYMBOL(ib_resize_cq);
