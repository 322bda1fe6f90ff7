/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of test_edu share. main.c describes the module.
 *
 * Lock order: edu_devices_lock, edu_dev.engine_lock, the umem's own lock.
 */
#ifndef TEST_EDU_H
#define TEST_EDU_H

#include <linux/pci.h>
#include <rdma/ib_umem.h>
#include <rdma/uverbs_ioctl.h>

#include "../lib/mock_hca.h"
#include "abi.h"

#define EDU_MAX_SGE	2

struct edu_dev {
	struct ib_device ib;
	struct pci_dev *pdev;
	struct xarray keys;		/* of kernel MRs */
	struct list_head node;		/* in edu_devices */
	struct list_head foreign_mrs;	/* the other device's MRs whose DMA this one does */

	struct mutex engine_lock;	/* covers the fields below, and edu's buffer */
	void __iomem *registers;	/* NULL once the device has gone */
	void *bounce;
	dma_addr_t bounce_dma;
};

struct edu_mr {
	struct ib_mr ib;
	struct edu_dev *dma_dev;	/* the device that does its DMA */
	struct ib_umem *umem;		/* NULL in a kernel MR */
	bool writable;
	atomic_t faults, invalidations;

	/* The translation table. On-demand memory has its dma_list instead. */
	u64 *pages;
	u32 nr_pages, max_pages;
	u64 page_size;

	bool registered;		/* a kernel MR, by a work request */
	struct xarray children;		/* of an implicit MR */
	struct list_head foreign_node;
};

/* edu reads the memory, or writes it, or the caller only asks whether it is mapped. */
enum edu_use { EDU_READ, EDU_WRITE, EDU_PEEK };

/* Where a byte of an MR is on the bus. It stays there until edu_put_mapping(). */
struct edu_mapping {
	u64 dma;
	u64 room;			/* to the end of its page */
	bool writable;
	struct ib_umem *locked;
};

static inline struct edu_dev *to_edu_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct edu_dev, ib);
}

static inline struct edu_mr *to_edu_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct edu_mr, ib);
}

/* main.c */
extern struct list_head edu_devices;
extern struct mutex edu_devices_lock;

/* engine.c */
int edu_dma(struct edu_dev *edu, struct edu_mr *mr, u64 addr, u32 length, u32 at,
	    enum edu_use use);
int edu_load(struct edu_dev *edu, const void *from, u32 length);
int edu_unload(struct edu_dev *edu, void *to, u32 length);
phys_addr_t edu_translate(struct edu_dev *edu, u64 dma);

/* mr.c */
extern const struct ib_device_ops edu_mr_ops;
struct edu_mr *edu_alloc_mr(struct ib_pd *pd, int access);
int edu_free_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int edu_fill_table(struct edu_mr *mr, unsigned long page_sizes, u64 iova);
void edu_clear_table(struct edu_mr *mr);
int edu_get_mapping(struct edu_mr *mr, u64 addr, enum edu_use use, struct edu_mapping *map);
void edu_put_mapping(struct edu_mapping *map);

/* odp.c */
int edu_odp_init(struct edu_mr *mr, u64 start, u64 length, int access);
void edu_odp_free_children(struct edu_mr *mr);
int edu_odp_get_mapping(struct edu_mr *mr, u64 addr, enum edu_use use, struct edu_mapping *map);
int edu_odp_prefetch(struct edu_mr *mr, u64 addr, u64 length);
u64 edu_odp_pages(struct edu_mr *mr);

/* dmabuf.c */
extern typeof(*((struct ib_device *)NULL)->ops.reg_user_mr_dmabuf) edu_reg_dmabuf;
int edu_dmabuf_map(struct edu_mr *mr, u64 iova);
void edu_dmabuf_release(struct edu_mr *mr);
void edu_revoke_foreign_mrs(struct edu_dev *edu);

/* methods.c */
extern const struct ib_device_ops edu_user_ops;
extern const struct uapi_definition edu_definitions[];

/* qp.c */
extern const struct ib_device_ops edu_qp_ops;

/* rw.c */
void edu_add_suites(struct dentry *dir);

#endif
