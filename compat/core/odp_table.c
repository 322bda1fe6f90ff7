// SPDX-License-Identifier: GPL-2.0-only
/*
 * An on-demand umem's table on older kernels, in place of verbs/odp_table.c. Here the core maps
 * each page for DMA, and counts it in npages. The driver reads dma_list, whose entries have the
 * rights in their low bits.
 */
#include "verbs/odp_table.h"

size_t ibcore_odp_table_bytes(const struct ib_umem_odp *odp, size_t pages)
{
	return pages * (sizeof(*odp->dma_list) + sizeof(*odp->pfn_list));
}

int ibcore_odp_table_alloc(struct ib_umem_odp *odp, size_t pages)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOWARN;

	odp->dma_list = kvcalloc(pages, sizeof(*odp->dma_list), gfp);
	if (!odp->dma_list)
		return -ENOMEM;
	odp->pfn_list = kvcalloc(pages, sizeof(*odp->pfn_list), gfp);
	if (!odp->pfn_list) {
		kvfree(odp->dma_list);
		return -ENOMEM;
	}
	return 0;
}

void ibcore_odp_table_free(struct ib_umem_odp *odp)
{
	kvfree(odp->dma_list);
	kvfree(odp->pfn_list);
}

bool ibcore_odp_mask_asks_write(u64 access_mask)
{
	return access_mask & ODP_WRITE_ALLOWED_BIT;
}

bool ibcore_odp_entry_allows(const struct ib_umem_odp *odp, size_t i, bool write)
{
	return odp->dma_list[i] & (write ? ODP_WRITE_ALLOWED_BIT : ODP_READ_ALLOWED_BIT);
}

int ibcore_odp_entry_fill(struct ib_umem_odp *odp, size_t i, unsigned long hmm_pfn)
{
	struct ib_device *device = odp->umem.ibdev;
	u64 dma;

	if (!odp->dma_list[i]) {
		dma = ib_dma_map_page(device, hmm_pfn_to_page(hmm_pfn), 0, BIT(odp->page_shift),
				      DMA_BIDIRECTIONAL);
		if (ib_dma_mapping_error(device, dma))
			return -ENOMEM;
		odp->dma_list[i] = dma;
		odp->npages++;
	}
	odp->dma_list[i] |= ib_umem_odp_access(hmm_pfn & HMM_PFN_WRITE);
	odp->pfn_list[i] = hmm_pfn | (odp->pfn_list[i] & HMM_PFN_WRITE);
	return 0;
}

void ibcore_odp_entry_clear(struct ib_umem_odp *odp, size_t i)
{
	if (!odp->dma_list[i])
		return;
	ib_dma_unmap_page(odp->umem.ibdev, odp->dma_list[i] & ODP_DMA_ADDR_MASK,
			  BIT(odp->page_shift), DMA_BIDIRECTIONAL);
	odp->dma_list[i] = 0;
	odp->pfn_list[i] = 0;
	odp->npages--;
}
