// SPDX-License-Identifier: GPL-2.0-only
/* See lookup.h. */
#include "base/base.h"

atomic_long_t softhca_removals __cacheline_aligned_in_smp;

/**
 * softhca_lookup_anew() - The part of softhca_lookup() that reads the table
 * @last: set to this lookup
 * @table: the table
 * @index: the entry's index
 *
 * Context: An RCU read section.
 * Return: the entry, or NULL.
 */
void *softhca_lookup_anew(struct softhca_lookup *last, struct xarray *table, u32 index)
{
	last->table = table;
	last->index = index;
	/* Pairs with softhca_table_remove(): an entry whose removal is counted is not found. */
	last->removals = atomic_long_read_acquire(&softhca_removals);
	last->entry = xa_load(table, index);
	return last->entry;
}

/**
 * softhca_table_remove() - Remove an entry that softhca_lookup() may have found
 * @table: the table
 * @index: the entry's index
 *
 * The entry may be freed after an RCU grace period.
 */
void softhca_table_remove(struct xarray *table, u32 index)
{
	xa_erase(table, index);
	smp_mb__before_atomic(); /* pairs with the acquire in softhca_lookup_anew() */
	atomic_long_inc(&softhca_removals);
}
