/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Repeated lookups in a device's tables of keys and QPs. A QP tends to use the same key and
 * the same peer for many packets, so it remembers the last one that it found.
 *
 * The objects are freed by RCU, and a remembered pointer outlives the read section in which it
 * was found. So all removals from those tables are counted, and the pointer is used only while
 * that count stays the same. The count rises before the object's grace period begins.
 */
#ifndef SOFTHCA_BASE_LOOKUP_H
#define SOFTHCA_BASE_LOOKUP_H

#include <linux/atomic.h>
#include <linux/xarray.h>

/**
 * struct softhca_lookup - the last lookup and its result; zeroed before the first
 * @table: the table
 * @index: the index in it
 * @removals: what softhca_removals was just before
 * @entry: what was found, or NULL
 */
struct softhca_lookup {
	const struct xarray *table;
	u32 index;
	long removals;
	void *entry;
};

extern atomic_long_t softhca_removals;

void *softhca_lookup_anew(struct softhca_lookup *last, struct xarray *table, u32 index);
void softhca_table_remove(struct xarray *table, u32 index);

/**
 * softhca_lookup() - Find an entry, as xa_load() does
 * @last: the caller's last lookup, which the caller's lock covers
 * @table: a table whose entries are never replaced, and are removed by softhca_table_remove()
 * @index: the entry's index
 *
 * Context: An RCU read section.
 * Return: the entry, or NULL.
 */
static inline void *softhca_lookup(struct softhca_lookup *last, struct xarray *table, u32 index)
{
	if (last->index == index && last->table == table && last->entry &&
	    last->removals == atomic_long_read(&softhca_removals))
		return last->entry;
	return softhca_lookup_anew(last, table, index);
}

#endif
