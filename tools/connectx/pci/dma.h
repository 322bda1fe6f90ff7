/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's memory, as one card may reach it. */
#ifndef CONNECTX_DMA_H
#define CONNECTX_DMA_H

#include "base.h"

struct dma_space {
	void *ranges;			/* a tsearch() tree */
	struct dma_range *last_used;
	LIST_HEAD(, dma_file) files;
};

int dma_map(struct dma_space *space, u64 iova, u64 size, int prot, int fd, u64 offset);
void dma_unmap(struct dma_space *space, u64 iova, u64 size);
void dma_release(struct dma_space *space);
void *dma_translate(struct dma_space *space, u64 iova, int prot, size_t *length);

#endif
