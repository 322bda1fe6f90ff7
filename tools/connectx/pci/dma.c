// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ranges of I/O addresses that QEMU has mapped for a card. Behind an IOMMU each page may
 * be a range, and comes with a descriptor of the same file. So each file is mapped once.
 */
#include <errno.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "pci/dma.h"

struct dma_file {
	LIST_ENTRY(dma_file) node;
	struct stat stat;
	u8 *memory;
};

struct dma_range {
	u64 first;
	u64 last;
	int prot;
	u8 *memory;
};

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct dma_range *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

static struct dma_range *find(struct dma_space *space, u64 first, u64 last)
{
	struct dma_range key = { .first = first, .last = last };
	struct dma_range **found = tfind(&key, &space->ranges, compare);

	return found ? *found : NULL;
}

static struct dma_file *map_file(struct dma_space *space, int fd)
{
	struct dma_file *file;
	struct stat stat;
	void *memory;

	if (fstat(fd, &stat))
		return NULL;
	for (file = LIST_FIRST(&space->files); file; file = LIST_NEXT(file, node))
		if (file->stat.st_dev == stat.st_dev && file->stat.st_ino == stat.st_ino)
			return file;

	memory = mmap(NULL, stat.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return NULL;
	file = zalloc(sizeof(*file));
	file->stat = stat;
	file->memory = memory;
	LIST_INSERT_HEAD(&space->files, file, node);
	return file;
}

/* Returns 0 or a negative errno. The caller keeps @fd. */
int dma_map(struct dma_space *space, u64 iova, u64 size, int prot, int fd, u64 offset)
{
	struct dma_file *file = map_file(space, fd);
	struct dma_range *range;
	u64 file_size;

	if (!file)
		return -errno;
	file_size = file->stat.st_size;
	if (!size || iova + size - 1 < iova || size > file_size || offset > file_size - size)
		return -EINVAL;
	if (find(space, iova, iova + size - 1))
		return -EEXIST;

	range = zalloc(sizeof(*range));
	*range = (struct dma_range) { iova, iova + size - 1, prot, file->memory + offset };
	if (!tsearch(range, &space->ranges, compare)) {
		free(range);
		return -ENOMEM;
	}
	return 0;
}

/* Removes the whole of each range that the given one touches. */
void dma_unmap(struct dma_space *space, u64 iova, u64 size)
{
	struct dma_range *range;

	space->last_used = NULL;
	while (size && (range = find(space, iova, iova + MIN(size - 1, ~iova)))) {
		tdelete(range, &space->ranges, compare);
		free(range);
	}
}

void dma_release(struct dma_space *space)
{
	struct dma_file *file;

	tdestroy(space->ranges, free);
	while ((file = LIST_FIRST(&space->files))) {
		LIST_REMOVE(file, node);
		munmap(file->memory, file->stat.st_size);
		free(file);
	}
	*space = (struct dma_space) {};
}

/* Cuts *@length to what is contiguous. Returns NULL unless @iova is mapped with @prot. */
void *dma_translate(struct dma_space *space, u64 iova, int prot, size_t *length)
{
	struct dma_range *range = space->last_used;

	if (!range || iova < range->first || iova > range->last)
		range = find(space, iova, iova);
	if (!range || !(range->prot & prot))
		return NULL;
	space->last_used = range;
	*length = MIN(*length, range->last - iova + 1);
	return range->memory + (iova - range->first);
}
