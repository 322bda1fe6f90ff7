/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The RDMA connection manager (RDMA CM, or CMA), which implements <rdma/rdma_cm.h>. It lets
 * ULPs and programs listen and connect by IP address and port. It finds the device and the path
 * for an address, and then has a transport make the connection: the IB CM on InfiniBand and
 * RoCE, and the iWARP CM on iWARP. An "ID" is its counterpart of a socket, and its user gets
 * events through a handler. Documentation/writing-a-ulp.md gives the rules for handlers.
 *
 * Files
 *   state.c       the states of an ID
 *   id.c          creating and destroying an ID; the handler mutex
 *   event.c       delivering events to the handler
 *   addr.c        binding, and resolving the peer's address
 *   service.c     finding the peer by a service's ID or name
 *   source.c      choosing the local device, port and GID
 *   port.c        port spaces, and finding the listener for a request
 *   route.c       resolving the path
 *   connect.c     listen, connect, accept, reject and disconnect
 *   qp.c          the ID's QP
 *   ib.c          the transport over the IB CM; ib_request.c has its passive side
 *   iw.c          the transport over the iWARP CM; iw_listen.c has its passive side
 *   multicast.c   multicast groups
 *   device.c      devices that come and go, and the IDs attached to each
 *   wildcard.c    lists a listener that is bound to no device in every device's resources
 *   netdev.c      changes of MAC addresses
 *   sockaddr.c    helpers for socket addresses
 *   configfs.c, resource.c, log.c   settings, "rdma resource", and the log
 *   main.c        starting the layer
 *   ucma/         the char device for librdmacm
 *
 * Locks
 *   cma_id.handler_mutex   held while the handler runs, so ULPs' locks nest inside it.
 *                          The calls that a handler makes on its own ID don't take it.
 *     cma_id.lock          an ID's state; held through each call, never around the handler
 *       cma_iw_mutex       wildcard listeners on iWARP devices
 *         the iWARP CM's locks
 *           rtnl           in drivers that listen
 *             cma_devices_rwsem  the lists of devices and of wildcard listeners
 *               cma_device.lock  a device's IDs; a spinlock
 *       cma_net.lock       a namespace's ports
 *       cma_neigh_lock     IDs by peer address; a spinlock, taken from softirqs
 *       the IB CM's locks
 *     ucma_id.lock         which file has the ID; a spinlock
 *       ucma_file.lock     a file's IDs and their events; a spinlock
 */
#ifndef IBCORE_CMA_H
#define IBCORE_CMA_H

/**
 * ibcore_cma_init - start the RDMA CM and its char device
 *
 * The SA client, the IB CM and the iWARP CM must be running.
 *
 * Return: 0 or a negative errno.
 */
int ibcore_cma_init(void);

/**
 * ibcore_cma_exit - stop the RDMA CM, once its users have destroyed their IDs
 */
void ibcore_cma_exit(void);

#endif /* IBCORE_CMA_H */
