/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table of an on-demand umem, which drivers read. It has an entry for each page of the size
 * that page_shift gives. umem_odp.c says when an entry changes, and holds umem_mutex for that.
 * While any entry has a page, npages is not 0.
 */
#ifndef IBCORE_VERBS_ODP_TABLE_H
#define IBCORE_VERBS_ODP_TABLE_H

#include <linux/hmm.h>
#include <rdma/ib_umem_odp.h>

size_t ibcore_odp_table_bytes(const struct ib_umem_odp *odp, size_t pages);
int ibcore_odp_table_alloc(struct ib_umem_odp *odp, size_t pages);
void ibcore_odp_table_free(struct ib_umem_odp *odp);

/* Whether a driver's access mask asks to write, and not only to read. */
bool ibcore_odp_mask_asks_write(u64 access_mask);

bool ibcore_odp_entry_allows(const struct ib_umem_odp *odp, size_t i, bool write);
/* Enters a page from hmm_range_fault(). An entry that has the page already keeps its rights. */
int ibcore_odp_entry_fill(struct ib_umem_odp *odp, size_t i, unsigned long hmm_pfn);
void ibcore_odp_entry_clear(struct ib_umem_odp *odp, size_t i);

#endif
