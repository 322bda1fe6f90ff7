/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * User verbs (uverbs): /dev/infiniband/uverbsN, through which libibverbs calls the
 * verbs layer. This layer also has what drivers need to serve programs:
 * <rdma/uverbs_*.h>, <rdma/ib_marshall.h> and the rdma_user_mmap functions.
 *
 * The machinery:
 *
 *   chardev.c, file.c     the char device; an open file, and removal of the device
 *   write.c, ioctl.c      the decoders of the two encodings of a command
 *   attr.c                reading and writing the attributes of an ioctl
 *   api.c                 the table of a device's objects, methods and commands
 *   call.c                one command in progress
 *   object.c              the handles and descriptors by which programs name objects
 *   event.c               completion channels and asynchronous event files
 *   mmap.c, mmap_entry.c  mappings of the device; the offsets that name them
 *   udata.c, buffer.c     for drivers: their part of a command; the buffers that it names
 *   marshall.c            conversion between the kernel's structs and the ABI's
 *
 * The commands:
 *
 *   context.c, query.c    the user context; queries of the device, ports and GIDs
 *   ucaps.c, port_speed.c the rights that a context may be given; a port's speed
 *   pd.c, ah.c, xrcd.c    protection domains, address handles, XRC domains
 *   mr.c, mw.c, dm.c      memory regions, memory windows, device memory
 *   reg_mr.c, dmah.c      the method that registers a region; DMA handles for it
 *   dmabuf.c              exporting a device's memory as a dma-buf
 *   cq.c, srq.c           completion queues, shared receive queues
 *   qp.c, qp_attr.c       creating and destroying QPs; modifying and querying them
 *   mcast.c               multicast groups
 *   post.c, poll.c        the data path by system call
 *   doorbell.c            the short path for a software device's posts
 *   wq.c, rss.c           work queues, and tables of them for receive-side scaling
 *   flow.c, flow_spec.c   flow steering
 *   counters.c            counters of flows
 *   comp_cntr.c           counters of completions
 *
 * Locks, outermost first:
 *
 *   udev->active        not a lock, but a reference that each command and mmap()
 *                       holds. Taking it never blocks, so it may nest with mmap_lock
 *                       either way round. Removal waits for it with no lock held.
 *   udev->lock          the device's open files
 *   ufile->lock         creating the context; shutting the file down; closing one
 *                       of its descriptors
 *   udev->xrcd_lock     the device's shared XRC domains
 *   uqp->lock           one QP's modifications and multicast groups
 *   ufile->revoke_lock  revoking the file's mappings
 *   mmap_lock           under all of the above, since commands copy to user space
 *   ufile->map_lock     the file's mappings; held around the driver's mmap_free()
 *
 * The resize_lock of a CQ, and the modify_lock of an SRQ or a work queue, rank with
 * uqp->lock.
 *
 * ufile->list_lock, ufile->offset_lock and the irq-safe lock of an event file are
 * leaves. A command never waits for an object. If another command uses the object
 * in a conflicting way, the command fails with -EBUSY.
 */
#ifndef IBCORE_UVERBS_H
#define IBCORE_UVERBS_H

/**
 * ibcore_uverbs_init() - start to give each RDMA device a char device
 *
 * Return: 0 or a negative errno.
 */
int ibcore_uverbs_init(void);

/**
 * ibcore_uverbs_exit() - remove the char devices and their class
 */
void ibcore_uverbs_exit(void);

#endif
