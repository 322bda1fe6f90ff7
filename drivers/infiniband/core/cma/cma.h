/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The RDMA CM: <rdma/rdma_cm.h>, and the rdma_cm char device above it.
 * Documentation/writing-a-ulp.md gives the handler's contract.
 *
 * Locks
 *   cma_id.gate            held while the handler runs, and by nothing that a
 *                          handler may call. Handlers take ULPs' locks under it.
 *     cma_id.lock          held through each call, but never around the handler
 *       cma_iw_mutex       wildcard listeners on iWARP devices
 *         the iWARP CM's locks
 *           rtnl           in drivers that listen
 *             cma_devices_rwsem  the devices and the wildcard listeners
 *               cma_device.lock  its IDs; a spinlock
 *       cma_net.lock       a namespace's ports
 *       cma_neigh_lock     IDs by next hop; a spinlock, taken from softirqs
 *       the IB CM's locks
 *     ucma_id.lock         which file has the ID; a spinlock
 *       ucma_file.lock     its IDs and their events; a spinlock
 */
#ifndef IBCORE_CMA_H
#define IBCORE_CMA_H

int ibcore_cma_init(void);
void ibcore_cma_exit(void);

#endif /* IBCORE_CMA_H */
