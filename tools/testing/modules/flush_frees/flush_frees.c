// SPDX-License-Identifier: GPL-2.0-only
/*
 * flush_frees: kfree_rcu() collects objects for five seconds or more, and until then they
 * look like leaks. Loading this module waits until all of them are free, so the harness
 * loads it before it searches for leaks.
 */
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

static int __init flush_frees_init(void)
{
	struct kmem_cache *cache = kmem_cache_create("flush_frees", sizeof(long), 0, 0, NULL);

	if (!cache)
		return -ENOMEM;
	rcu_barrier();
	/* The barrier for kfree_rcu() is not exported, but this calls it. */
	kmem_cache_destroy(cache);
	return 0;
}
module_init(flush_frees_init);

static void __exit flush_frees_exit(void)
{
}
module_exit(flush_frees_exit);

MODULE_DESCRIPTION("Completes deferred frees, for ibstack's search for leaks");
MODULE_LICENSE("GPL");
