/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The client of the subnet administrator (SA), which is the subnet manager's (SM's)
 * database (IBA chapter 15). This layer implements <rdma/ib_sa.h>: it looks up paths and
 * joins multicast groups.
 *
 *   port.c          the layer's start and end, and the address of each port's SM
 *   query.c         one request to the SA and its response
 *   path_query.c    PathRecord queries
 *   acm.c           asks the ibacm daemon for a path before the SA is asked
 *   guid_query.c    GUIDInfoRecord queries
 *   service_query.c ServiceRecord queries
 *   mcast_member.c  the kernel's users of a multicast group
 *   mcast_group.c   the port's membership of a group, which those users share
 *   record.c        the wire formats of records
 *   ah_attr.c       address handle attributes from records
 *
 * A query that has started calls back exactly once, from a work item that may sleep. Its
 * status is 0, -ETIMEDOUT, -EINTR (cancelled), -EINVAL (the SA refused), -EBUSY (the SA is
 * busy) or -EIO. While the port knows no SM, a query fails to start with -EAGAIN. Queries,
 * cancels and joins work in any context, given a suitable gfp_mask.
 *
 * When the SM changes, the layer joins each group again. Members get a callback, with
 * -ENETRESET, only if that fails or the group's parameters have changed.
 *
 * Locks:
 *
 *   sa_port->sm_mutex  orders updates of the SM's address
 *   sa_port->lock      the SM's address, the groups and their members; irq-safe;
 *                      held around calls to the P_Key cache
 *   sa_queries         the xarray's lock: query IDs and each query's acm_state; irq-safe;
 *                      held while a MAD is cancelled or posted
 *
 * The last two are never held together. No lock is held during a callback.
 */
#ifndef IBCORE_SA_H
#define IBCORE_SA_H

#include <rdma/ib_sa.h>

int ibcore_sa_init(void);
void ibcore_sa_exit(void);

#endif
