// SPDX-License-Identifier: GPL-2.0-only
/* The completion counters' entry in the summary of a device's resources. */

#include "device/nldev/internal.h"

int nldev_put_comp_cntr_summary(struct nldev_request *req)
{
	struct ib_comp_cntr_caps caps = {};
	struct ib_device *dev = req->dev;

	if (dev->ops.query_comp_cntr_caps && dev->ops.query_comp_cntr_caps(dev, &caps, NULL))
		caps.max_counters = 0;
	return nldev_put_summary_entry(req, RDMA_RESTRACK_COMP_CNTR, "comp_cntr",
				       caps.max_counters);
}
