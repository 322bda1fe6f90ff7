// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of an on-demand umem: a struct hmm_dma_map. The core enters page frames in its
 * pfn_list. A card's driver maps them for DMA, and adds each to npages; the core unmaps them.
 *
 * mlx5 ignores an invalidation while npages is 0. A fault may fill entries and drop umem_mutex
 * before the driver has seen them, so the core counts each filled entry in npages too.
 */
#include "verbs/odp_table.h"

/* The kernel sizes the table, and the IOMMU's range for it, in small pages. */
static size_t small_pages(const struct ib_umem_odp *odp, size_t pages)
{
	return pages << (odp->page_shift - PAGE_SHIFT);
}

size_t ibcore_odp_table_bytes(const struct ib_umem_odp *odp, size_t pages)
{
	return small_pages(odp, pages) * (sizeof(*odp->map.pfn_list) + sizeof(*odp->map.dma_list));
}

int ibcore_odp_table_alloc(struct ib_umem_odp *odp, size_t pages)
{
	struct ib_device *device = odp->umem.ibdev;

	if (!ib_uses_virt_dma(device))
		return hmm_dma_map_alloc(device->dma_device, &odp->map, small_pages(odp, pages),
					 BIT(odp->page_shift));
	odp->map.pfn_list = kvcalloc(pages, sizeof(*odp->map.pfn_list),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return odp->map.pfn_list ? 0 : -ENOMEM;
}

void ibcore_odp_table_free(struct ib_umem_odp *odp)
{
	struct ib_device *device = odp->umem.ibdev;

	if (ib_uses_virt_dma(device))
		kvfree(odp->map.pfn_list);
	else
		hmm_dma_map_free(device->dma_device, &odp->map);
}

bool ibcore_odp_mask_asks_write(u64 access_mask)
{
	return access_mask & HMM_PFN_WRITE;
}

bool ibcore_odp_entry_allows(const struct ib_umem_odp *odp, size_t i, bool write)
{
	return odp->map.pfn_list[i] & (write ? HMM_PFN_WRITE : HMM_PFN_VALID);
}

int ibcore_odp_entry_fill(struct ib_umem_odp *odp, size_t i, unsigned long hmm_pfn)
{
	unsigned long *entry = &odp->map.pfn_list[i];

	/* The page is the same, and the entry's other flags say how the driver has mapped it. */
	if (*entry & HMM_PFN_VALID) {
		*entry |= hmm_pfn & HMM_PFN_WRITE;
		return 0;
	}
	*entry = hmm_pfn;
	odp->npages++;
	return 0;
}

void ibcore_odp_entry_clear(struct ib_umem_odp *odp, size_t i)
{
	if (!(odp->map.pfn_list[i] & HMM_PFN_VALID))
		return;
	if (hmm_dma_unmap_pfn(odp->umem.ibdev->dma_device, &odp->map, i))
		odp->npages--;
	odp->map.pfn_list[i] = 0;
	odp->npages--;
}
