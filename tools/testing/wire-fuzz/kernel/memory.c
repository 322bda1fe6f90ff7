// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's allocators, on malloc(), so that AddressSanitizer sees each object. A virtual
 * address is its own physical address.
 */
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/percpu-refcount.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kernel.h"

#define ADDRESS_SPACE	BIT(47)
#define RECENT		4096
/* New memory is filled with this, which no packet or consumer may then get. */
#define UNWRITTEN	0x9d3f6be1c7a58243ULL

long live_allocations;
unsigned int failing_allocation;

unsigned long page_offset_base, phys_base, vmemmap_base;
unsigned long empty_zero_page[PAGE_SIZE / sizeof(long)] __aligned(PAGE_SIZE);
atomic_long_t _totalram_pages = ATOMIC_LONG_INIT(SZ_1G / PAGE_SIZE);
kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];

static struct rcu_head *rcu_callbacks;
static void *recent[RECENT];
static unsigned int nr_recent;

/* Every page has its struct page, but only those that are used take memory. */
void memory_init(void)
{
	vmemmap_base = (unsigned long)mmap(NULL, ADDRESS_SPACE / PAGE_SIZE * sizeof(struct page),
					   PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (IS_ERR_VALUE(vmemmap_base))
		found("there is no address space for the struct pages");
}

static __no_sanitize_address void fill_unwritten(u64 *block, size_t size)
{
	for (size_t i = 0; i < size / sizeof(u64); i++)
		block[i] = UNWRITTEN;
}

/* With memmem(), libFuzzer would learn the pattern, and put it into its inputs. */
__no_sanitize_address void check_readable(const void *data, size_t size)
{
	if (__asan_region_is_poisoned(data, size))
		found("these %zu bytes are not all allocated", size);
	for (size_t at = 0; at + sizeof(u64) <= size; at++)
		if (*(const u64 *)(data + at) == UNWRITTEN)
			found("byte %zu of %zu has never been written", at, size);
}

static void *allocate(size_t size, gfp_t flags, bool pages)
{
	void *block;

	if (gfpflags_allow_blocking(flags))
		assert_may_sleep();
	if (!size)
		return ZERO_SIZE_PTR;
	if (!(flags & __GFP_NOFAIL) && failing_allocation && !--failing_allocation)
		return NULL;
	block = pages ? aligned_alloc(PAGE_SIZE, PAGE_ALIGN(size)) : malloc(size);
	if (flags & __GFP_ZERO)
		memset(block, 0, size);
	else
		fill_unwritten(block, size);
	live_allocations++;
	recent[nr_recent++ % RECENT] = block;
	return block;
}

void forget_allocations(void)
{
	nr_recent = 0;
}

/* Shows where the blocks were allocated that have come since then, and are not freed. */
void describe_allocations(void)
{
	for (unsigned int i = 0; i < min(nr_recent, RECENT); i++)
		if (!__asan_region_is_poisoned(recent[i], 1))
			__asan_describe_address(recent[i]);
}

void kfree(const void *block)
{
	if (ZERO_OR_NULL_PTR(block))
		return;
	live_allocations--;
	free((void *)block);
}

ALIAS(kvfree, kfree);
ALIAS(kfree_sensitive, kfree);
ALIAS(vfree, kfree);
ALIAS(free_percpu, kfree);

void *__kmalloc_noprof(size_t size, gfp_t flags)
{
	return allocate(size, flags, false);
}

ALIAS(__kmalloc_large_noprof, __kmalloc_noprof);

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t flags, size_t size)
{
	return allocate(size, flags, false);
}

void *__kmalloc_node_noprof(DECL_BUCKET_PARAMS(size, buckets), gfp_t flags, int node)
{
	return allocate(size, flags, false);
}

ALIAS(__kvmalloc_node_noprof, __kmalloc_node_noprof);

void *__vmalloc_noprof(unsigned long size, gfp_t flags)
{
	return allocate(size, flags, true);
}

ALIAS(alloc_pages_exact_noprof, __vmalloc_noprof);

void free_pages_exact(void *block, size_t size)
{
	kfree(block);
}

bool is_vmalloc_addr(const void *address)
{
	return false;
}

void __percpu *pcpu_alloc_noprof(size_t size, size_t align, bool reserved, gfp_t flags)
{
	return allocate(size, flags | __GFP_ZERO, false);
}

void *kmemdup_noprof(const void *data, size_t size, gfp_t flags)
{
	void *copy = allocate(size, flags, false);

	return copy ? memcpy(copy, data, size) : NULL;
}

char *kmemdup_nul(const char *text, size_t len, gfp_t flags)
{
	char *copy = allocate(len + 1, flags | __GFP_ZERO, false);

	return copy ? memcpy(copy, text, len) : NULL;
}

struct page *alloc_pages_noprof(gfp_t flags, unsigned int order)
{
	void *block = allocate(PAGE_SIZE << order, flags, true);

	if (!block)
		return NULL;
	set_page_count(virt_to_page(block), 1);
	return virt_to_page(block);
}

void __folio_put(struct folio *folio)
{
	kfree(folio_address(folio));
}

void __free_pages(struct page *page, unsigned int order)
{
	put_page(page);
}

/* Only XArrays have a cache. How many nodes they keep depends on the IDs, so those don't count. */
void *kmem_cache_alloc_lru_noprof(struct kmem_cache *cache, struct list_lru *lru, gfp_t flags)
{
	struct xa_node *node = calloc(1, sizeof(*node));

	INIT_LIST_HEAD(&node->private_list);
	return node;
}

void kmem_cache_free(struct kmem_cache *cache, void *node)
{
	free(node);
}

void call_rcu(struct rcu_head *head, rcu_callback_t callback)
{
	*head = (struct rcu_head){ rcu_callbacks, callback };
	rcu_callbacks = head;
}

/* In place of a callback, the head holds its own offset in the block. */
void kvfree_call_rcu(struct rcu_head *head, void *block)
{
	if (head)
		call_rcu(head, (rcu_callback_t)((void *)head - block));
	else
		kfree(block);
}

/* Returns false if nothing has waited for it. */
bool end_grace_period(void)
{
	struct rcu_head *head = rcu_callbacks, *next;

	if (!head)
		return false;
	for (rcu_callbacks = NULL; head; head = next) {
		next = head->next;
		if ((unsigned long)head->func < PAGE_SIZE)
			kfree((void *)head - (unsigned long)head->func);
		else
			head->func(head);
	}
	return true;
}

/* The count stays in its atomic mode. */
int percpu_ref_init(struct percpu_ref *ref, percpu_ref_func_t *release, unsigned int flags,
		    gfp_t gfp)
{
	ref->percpu_count_ptr = __PERCPU_REF_ATOMIC;
	ref->data = kzalloc(sizeof(*ref->data), gfp);
	if (!ref->data)
		return -ENOMEM;
	ref->data->release = release;
	atomic_long_set(&ref->data->count, 1);
	return 0;
}

void percpu_ref_kill_and_confirm(struct percpu_ref *ref, percpu_ref_func_t *confirm)
{
	percpu_ref_put(ref);
}

void percpu_ref_exit(struct percpu_ref *ref)
{
	kfree(ref->data);
}
