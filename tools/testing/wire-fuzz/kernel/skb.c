// SPDX-License-Identifier: GPL-2.0-only
/* Socket buffers. One may have a page fragment, which is the end of its own linear buffer. */
#include <linux/skbuff.h>

#include "kernel.h"

#define REDZONE	64

struct sk_buff *__alloc_skb(unsigned int size, gfp_t flags, int type, int node)
{
	unsigned int end = ALIGN(size, sizeof(long));
	struct sk_buff *skb = kzalloc(sizeof(*skb), flags);
	void *head = kmalloc(end + sizeof(struct skb_shared_info), flags);

	if (!skb || !head) {
		kfree(skb);
		kfree(head);
		return NULL;
	}
	skb->head = head;
	skb->data = head;
	skb->end = end;
	skb->mac_header = ~0;
	refcount_set(&skb->users, 1);
	*skb_shinfo(skb) = (struct skb_shared_info){ .dataref = ATOMIC_INIT(1) };
	return skb;
}

/* Returns a packet beyond whose end nothing may be read, or NULL. */
struct sk_buff *skb_from_wire(const void *data, unsigned int len)
{
	struct sk_buff *skb = alloc_skb(len + REDZONE, GFP_ATOMIC);

	if (skb) {
		skb_put_data(skb, data, len);
		__asan_poison_memory_region(skb_tail_pointer(skb), skb_tailroom(skb));
	}
	return skb;
}

/* Leaves @len bytes in the linear part, and makes a fragment of the rest. */
void skb_fragment(struct sk_buff *skb, unsigned int len)
{
	void *rest = skb->data + len;

	skb->data_len = skb->len - len;
	skb_set_tail_pointer(skb, len);
	skb_frag_fill_page_desc(skb_shinfo(skb)->frags, virt_to_page(rest), offset_in_page(rest),
				skb->data_len);
	skb_shinfo(skb)->nr_frags = 1;
}

/* Moves the start of the fragment by @delta bytes, and its end to byte @len of the packet. */
static void resize_fragment(struct sk_buff *skb, unsigned int delta, unsigned int len)
{
	unsigned int linear_len = min(skb_headlen(skb) + delta, len);

	skb->len = len;
	skb_fragment(skb, linear_len);
	skb_shinfo(skb)->nr_frags = !!skb->data_len;
}

void *__pskb_pull_tail(struct sk_buff *skb, int delta)
{
	resize_fragment(skb, delta, skb->len);
	return skb_tail_pointer(skb);
}

int ___pskb_trim(struct sk_buff *skb, unsigned int len)
{
	resize_fragment(skb, 0, len);
	return 0;
}

void sk_skb_reason_drop(struct sock *sk, struct sk_buff *skb, enum skb_drop_reason reason)
{
	if (!skb || !refcount_dec_and_test(&skb->users))
		return;
	if (atomic_dec_and_test(&skb_shinfo(skb)->dataref))
		kfree(skb->head);
	kfree(skb);
}

void kfree_skb_list_reason(struct sk_buff *skb, enum skb_drop_reason reason)
{
	struct sk_buff *next;

	skb_list_walk_safe(skb, skb, next)
		kfree_skb(skb);
}

struct sk_buff *skb_clone(struct sk_buff *skb, gfp_t flags)
{
	struct sk_buff *clone = kmemdup(skb, sizeof(*skb), flags);

	if (clone) {
		refcount_set(&clone->users, 1);
		atomic_inc(&skb_shinfo(skb)->dataref);
	}
	return clone;
}

struct sk_buff *skb_copy(const struct sk_buff *skb, gfp_t flags)
{
	struct sk_buff *copy = alloc_skb(skb->end, flags);

	if (copy) {
		memcpy(copy->head, skb->head, skb->tail);
		memcpy(copy->cb, skb->cb, sizeof(skb->cb));
		skb_reserve(copy, skb_headroom(skb));
		skb_put(copy, skb->len);
	}
	return copy;
}

void *skb_put(struct sk_buff *skb, unsigned int len)
{
	if (len > skb_tailroom(skb))
		found("%u bytes don't fit after a packet", len);
	return __skb_put(skb, len);
}

void *skb_push(struct sk_buff *skb, unsigned int len)
{
	if (len > skb_headroom(skb))
		found("%u bytes don't fit before a packet", len);
	return __skb_push(skb, len);
}

int skb_copy_bits(const struct sk_buff *skb, int offset, void *to, int len)
{
	if (offset > (int)skb->len - len)
		return -EFAULT;
	memcpy(to, skb->data + offset, len);
	return 0;
}

void skb_queue_tail(struct sk_buff_head *queue, struct sk_buff *skb)
{
	__skb_queue_tail(queue, skb);
}

struct sk_buff *skb_dequeue(struct sk_buff_head *queue)
{
	return __skb_dequeue(queue);
}
