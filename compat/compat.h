/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * ibstack's source is written for the newest kernel. Every file is compiled with this header
 * in front, which makes an older kernel look like the newest. Documentation/kernels.md has
 * the method.
 *
 *   series.sh         the kernels that are supported
 *   probes.c, probe   find out what the kernel has, and define HAVE_*
 *   objects.mk        tells Kbuild files the same
 *   linux.h           the kernel at large
 *   bdev.h, nvme.h    block devices; NVMe
 *   crc32.[ch]        a fast CRC-32, for softhca
 *   workqueue.[ch]    workqueues
 *   rdma.h            the kernel's RDMA API
 *   rdma_abi.h        the numbers and structures that programs share with it
 *   testing.h         what only the tests' modules need
 *   include/          headers that older kernels lack
 *   nvmet/            ib_nvmet's authentication, on kernels with older helpers or none
 *   core/             ib_core's files for kernels that lack a whole feature
 */
#ifndef IBSTACK_COMPAT_H
#define IBSTACK_COMPAT_H

#include "probed.h"

#include "linux.h"
#include "bdev.h"
#include "nvme.h"
#include "workqueue.h"
#include "rdma_abi.h"
#include "rdma.h"

/* COMPAT_IF(1, a, b) is a. With any other first argument, such as an undefined HAVE_*, it is b. */
#define COMPAT_IF(have, yes, no)	COMPAT_IF_(__is_defined(have), yes, no)
#define COMPAT_IF_(bit, yes, no)	COMPAT_PICK(bit, yes, no)
#define COMPAT_PICK(bit, yes, no)	COMPAT_PICK_##bit(yes, no)
#define COMPAT_PICK_1(yes, no)		yes
#define COMPAT_PICK_0(yes, no)		no

/* Stand-ins, by name, for the fields that some kernels' structures lack. */
union compat_absent {
	bool bind_opcnt;
	bool cc_dma_bounce;
	void (*counter_init)(struct rdma_counter *counter);
	int (*dellink)(struct ib_device *dev);
	unsigned long dma_attrs;
	struct ib_dmah *dmah;
	u64 enabled_caps;
	u32 index;
	unsigned int num_service_recs;
	void (*pinned_revoke)(void *priv);
	void (*release_cleanup)(struct ib_uobject *uobj);
	struct sa_service_rec *service_recs;
	size_t size_rdma_counter;
	void (*ufile_hw_cleanup)(struct ib_uverbs_file *ufile);
	bool uverbs_robust_udata;
};

/* @ptr->@field. Where the kernel lacks the field, it reads as zero, and a store is dropped. */
#define OPTIONAL_FIELD(ptr, field) \
	COMPAT_IF(HAVE_##field, (ptr), ((void)(ptr), &(union compat_absent){ .dmah = NULL }))->field

/* In an initialiser, ".field = value," where the kernel has the field. */
#define OPTIONAL_INIT(field, value) \
	COMPAT_IF(HAVE_##field, COMPAT_INIT, COMPAT_NO_INIT)(field, value)
#define COMPAT_INIT(field, value)	.field = (value),
#define COMPAT_NO_INIT(field, value)

/* In a list of parameters, "type name," where the kernel passes it. */
#define OPTIONAL_PARAM(type, name) \
	COMPAT_IF(HAVE_##name, COMPAT_PARAM, COMPAT_NO_INIT)(type, name)
#define COMPAT_PARAM(type, name)	type name,

/* A function's parameter @name, or @otherwise where the kernel passes none. */
#define OPTIONAL_ARG(name, otherwise) COMPAT_IF(HAVE_##name, name, otherwise)

#endif
