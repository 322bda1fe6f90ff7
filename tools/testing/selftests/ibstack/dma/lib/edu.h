/* SPDX-License-Identifier: GPL-2.0-only */
/* For the programs that use the first device of test_edu. Calls return 0 or an errno. */
#ifndef EDU_H
#define EDU_H

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../../../modules/edu/abi.h"
#include "raw_uverbs.h"

#define READABLE	0
#define WRITABLE	IB_UVERBS_ACCESS_LOCAL_WRITE
#define ON_DEMAND	IB_UVERBS_ACCESS_ON_DEMAND

/* In place of an MR: the address is one on the bus. */
#define BUS		UINT32_MAX
/* What edu_reads_memory() and edu_writes_memory() move. */
#define MESSAGE		600

extern struct raw edu;

void edu_open(void);

int edu_try_reg(const void *start, uint64_t length, uint64_t iova, int access, uint32_t *mr);
int edu_try_import(int fd, enum edu_import how, uint64_t offset, uint64_t length, uint32_t *mr);
/* These three end the program if they fail. An imported MR has IMPORTED + offset for its iova. */
uint32_t edu_reg(const void *start, uint64_t length, int access);
uint32_t edu_import(int fd, enum edu_import how, uint64_t offset, uint64_t length);
void edu_dereg(uint32_t mr);
#define IMPORTED	0x7000000UL

/* Each of these takes the device 200 ms or more. */
int edu_read(uint32_t mr, uint64_t addr, void *to, size_t length);
int edu_write(uint32_t mr, uint64_t addr, const void *from, size_t length);
/*
 * The first checks that edu reads, at @addr, new bytes that are put at @memory. The second
 * checks that what edu writes at @addr shows at @memory, and changes no byte beside it.
 */
bool edu_reads_memory(uint32_t mr, uint64_t addr, void *memory);
bool edu_writes_memory(uint32_t mr, uint64_t addr, void *memory);

int edu_prefetch(uint32_t mr, uint64_t addr, uint64_t length, uint64_t *pages);
struct edu_state edu_query(uint32_t mr, uint64_t addr);
/* The IOMMU sends each page of the MR from @addr to that of @memory, which this scribbles on. */
bool edu_translates(uint32_t mr, uint64_t addr, void *memory, size_t length);
bool bus_mapped(uint64_t dma);

void *anonymous(size_t length, int flags);
void scramble(void *memory, size_t length);

/* A buffer of test_exporter: the file that controls it, and the dma-buf. */
extern int exporter, dmabuf;

void exporter_open(void);
/* It has so many attachments, and is pinned and mapped or else neither. */
bool exporter_has(uint32_t attachments, bool held);

static inline uint64_t at(const void *pointer)
{
	return (uintptr_t)pointer;
}

#endif
