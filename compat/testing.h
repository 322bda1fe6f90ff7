/* SPDX-License-Identifier: GPL-2.0-only */
/* The differences between kernels that only the tests' modules meet. They include this file. */
#ifndef IBSTACK_COMPAT_TESTING_H
#define IBSTACK_COMPAT_TESTING_H

/*
 * Our core has these on every kernel, and Linux's only on some. A module that calls them
 * only on our core can still be loaded on Linux's.
 */
#pragma weak ib_add_sub_device
#pragma weak ib_copy_path_rec_from_user
#pragma weak ib_del_sub_device_and_put
#pragma weak ib_device_get_by_name
#pragma weak ib_find_exact_cached_pkey
#pragma weak ib_ud_header_unpack
#pragma weak ibdev_printk
#pragma weak rdma_rw_ctx_destroy_bvec
#pragma weak rdma_rw_ctx_init_bvec

/* Older kernels list a module's GPL-only exports apart. */
#define module_gpl_syms(mod)		COMPAT_IF(HAVE_gpl_syms, (mod)->gpl_syms, NULL)
#define module_num_gpl_syms(mod)	COMPAT_IF(HAVE_gpl_syms, (mod)->num_gpl_syms, 0)

/* Older kernels make a disk with default limits, which its driver then sets one by one. */
#ifndef HAVE_limits_features
#include <linux/blk-mq.h>

#define BLK_FEAT_WRITE_CACHE 1

struct compat_queue_limits {
	unsigned int features, physical_block_size;
	unsigned int max_hw_sectors, max_hw_discard_sectors, max_write_zeroes_sectors;
};

static inline struct gendisk *compat_alloc_disk(struct blk_mq_tag_set *tags,
						const struct compat_queue_limits *limits,
						void *data)
{
	struct gendisk *disk = blk_mq_alloc_disk(tags, data);

	if (IS_ERR(disk))
		return disk;
	blk_queue_write_cache(disk->queue, limits->features & BLK_FEAT_WRITE_CACHE, false);
	blk_queue_physical_block_size(disk->queue, limits->physical_block_size);
	blk_queue_max_hw_sectors(disk->queue, limits->max_hw_sectors);
	blk_queue_max_discard_sectors(disk->queue, limits->max_hw_discard_sectors);
	blk_queue_max_write_zeroes_sectors(disk->queue, limits->max_write_zeroes_sectors);
	disk->queue->limits.discard_granularity = limits->physical_block_size;
	return disk;
}

#undef blk_mq_alloc_disk
#define blk_mq_alloc_disk compat_alloc_disk
#define queue_limits compat_queue_limits
#endif

#ifndef HAVE_sockaddr_unsized
#define sockaddr_unsized sockaddr
#endif

/* Only older kernels let a module resize its CQ. */
#define resizing_is_refused(cq) \
	COMPAT_IF(HAVE_resize_user_cq, true, ib_resize_cq(cq, 1) == -EOPNOTSUPP)

/*
 * What a card's driver does with an on-demand umem, under its umem_mutex:
 *
 *   card_odp_map()     after a fault, maps the new pages for DMA
 *   card_odp_allows()  tells whether page @i may be read, or written
 *   card_odp_dma()     gives the DMA address of such a page
 *   card_odp_pages()   gives the number of mapped pages
 */
#ifdef HAVE_odp_hmm_dma_map
#include <linux/pci-p2pdma.h>

static inline bool card_odp_allows(const struct ib_umem_odp *odp, size_t i, bool write)
{
	unsigned long needed = HMM_PFN_DMA_MAPPED | (write ? HMM_PFN_WRITE : 0);

	return (odp->map.pfn_list[i] & needed) == needed;
}

static inline dma_addr_t card_odp_dma(struct ib_umem_odp *odp, size_t i)
{
	struct pci_p2pdma_map_state state = {};

	return hmm_dma_map_pfn(odp->umem.ibdev->dma_device, &odp->map, i, &state);
}

static inline int card_odp_map(struct ib_umem_odp *odp)
{
	for (size_t i = 0; i < ib_umem_odp_num_pages(odp); i++) {
		if (!(odp->map.pfn_list[i] & HMM_PFN_VALID) || card_odp_allows(odp, i, false))
			continue;
		if (ib_dma_mapping_error(odp->umem.ibdev, card_odp_dma(odp, i)))
			return -EFAULT;
		odp->npages++;
	}
	return 0;
}

/* Our core adds to npages too, so only whether that is 0 is the same on both cores. */
static inline size_t card_odp_pages(struct ib_umem_odp *odp)
{
	size_t counted = READ_ONCE(odp->npages), mapped = 0;

	for (size_t i = 0; counted && i < ib_umem_odp_num_pages(odp); i++)
		mapped += card_odp_allows(odp, i, false);
	return mapped ?: counted;
}
#else
static inline bool card_odp_allows(const struct ib_umem_odp *odp, size_t i, bool write)
{
	return odp->dma_list[i] & (write ? ODP_WRITE_ALLOWED_BIT : ODP_READ_ALLOWED_BIT);
}

static inline dma_addr_t card_odp_dma(struct ib_umem_odp *odp, size_t i)
{
	return odp->dma_list[i] & ODP_DMA_ADDR_MASK;
}

static inline int card_odp_map(struct ib_umem_odp *odp)
{
	return 0;
}

#define card_odp_pages(odp) READ_ONCE((odp)->npages)
#endif

#endif
