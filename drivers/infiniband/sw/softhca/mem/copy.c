// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every access to a consumer's memory: checking keys, copying and atomic operations. A
 * "walk" steps through the scatter/gather entries (SGEs) of a buffer, and holds the
 * current entry's key read-locked so that the key cannot be revoked meanwhile.
 *
 * An access that meets an absent on-demand page fails, and leaves the buffer's page fault
 * pending. See odp_fault.c.
 */
#include <linux/unaligned.h>
#include <rdma/ib_pack.h>

#include "mem/internal.h"

/**
 * struct walk - a position in a buffer
 * @buffer: the buffer
 * @next_sge: the entry to open after this one
 * @skip: bytes of the buffer's offset that are yet to be passed
 * @key: the open entry's key, read-locked; NULL if it needs none
 * @odp: the key's on-demand pages, read-locked; NULL if it has none
 * @pos: the next byte, counted as the key's offset is, or else a kernel address
 * @left: the bytes left in the open entry
 */
struct walk {
	const struct softhca_buffer *buffer;
	u32 next_sge;
	u32 skip;
	struct softhca_key *key;
	struct softhca_odp *odp;
	u64 pos;
	u32 left;
};

static void walk_start(struct walk *w, const struct softhca_buffer *buffer, u32 len)
{
	*w = (struct walk) {
		.buffer = buffer,
		.next_sge = 0,
		.skip = buffer->offset,
		.key = NULL,
		.odp = NULL,
		.pos = (uintptr_t)buffer->data + buffer->offset,
		.left = buffer->sge ? 0 : len,
	};
}

static void walk_close(struct walk *w)
{
	if (!w->key)
		return;
	if (unlikely(w->odp)) {
		read_unlock(&w->odp->lock);
		w->odp = NULL;
	}
	read_unlock(&w->key->lock);
	w->key = NULL;
}

static inline bool key_grants(const struct softhca_key *key, u32 value,
			      const struct softhca_buffer *buffer)
{
	if (!key->valid || key->value != value || key->pd != buffer->pd ||
	    (key->access & buffer->access) != buffer->access)
		return false;
	if (key->kind == SOFTHCA_KEY_WINDOW_2 && key->qpn != buffer->qpn)
		return false;
	/* A window has no L_Key. */
	return !key->region || buffer->access & SOFTHCA_ACCESS_REMOTE;
}

/* Locks the key @value, checks it against a whole SGE, and puts @w at the SGE's start. */
static bool walk_open(struct walk *w, u32 value, u64 addr, u32 len)
{
	const struct softhca_buffer *buffer = w->buffer;
	struct softhca_key *key;

	w->pos = addr;
	w->left = len;
	if (value == SOFTHCA_LOCAL_DMA_KEY)
		return (!buffer->pd || to_softhca_pd(buffer->pd)->kernel) &&
		       !(buffer->access & SOFTHCA_ACCESS_REMOTE);

	key = softhca_lookup(buffer->last_key, &to_softhca(buffer->pd->device)->keys,
			     FIELD_GET(SOFTHCA_KEY_INDEX, value));
	/* A program must not be able to keep the lock of another's key busy. */
	if (!key || READ_ONCE(key->pd) != buffer->pd)
		return false;
	read_lock(&key->lock);
	w->key = key;
	if (!key_grants(key, value, buffer) || !softhca_key_covers(key, addr, len))
		return false;
	w->pos = addr - key->iova + key->offset;
	if (unlikely(key->odp)) {
		w->odp = key->odp;
		read_lock(&w->odp->lock);
	}
	return true;
}

/* Opens the next SGE that has bytes at or after the buffer's offset. */
static bool walk_next(struct walk *w)
{
	walk_close(w);
	while (w->next_sge < w->buffer->num_sge) {
		const struct rxe_sge *sge = &w->buffer->sge[w->next_sge++];
		u32 len = READ_ONCE(sge->length);

		if (len <= w->skip) {
			w->skip -= len;
			continue;
		}
		if (!walk_open(w, READ_ONCE(sge->lkey), READ_ONCE(sge->addr), len))
			return false;
		w->pos += w->skip;
		w->left -= w->skip;
		w->skip = 0;
		return true;
	}
	return false;
}

static void *walk_map_odp(const struct walk *w)
{
	bool write = w->buffer->access & SOFTHCA_ACCESS_WRITE;
	void *addr = softhca_odp_translate(w->odp, w->pos, write);

	if (!addr)
		softhca_fault_raise(w->buffer->fault, w->odp, w->pos, w->left, write);
	return addr;
}

/*
 * Returns the next byte's address, and cuts *@len to what is contiguous there.
 * Returns NULL if its page is absent.
 */
static __always_inline void *walk_map(const struct walk *w, u32 *len)
{
	const struct softhca_key *key = w->key;
	u64 size, offset;

	*len = min(*len, w->left);
	if (unlikely(w->odp)) {
		*len = min_t(u32, *len, PAGE_SIZE - offset_in_page(w->pos));
		return walk_map_odp(w);
	}
	if (!key || !key->blocks)
		return ib_virt_dma_to_ptr(w->pos);

	size = BIT_ULL(key->shift);
	offset = w->pos & (size - 1);
	*len = min_t(u64, *len, size - offset);
	return key->blocks[w->pos >> key->shift] + offset;
}

static void walk_advance(struct walk *w, u32 len)
{
	w->pos += len;
	w->left -= len;
}

/**
 * softhca_buffer_key_grants() - Does a buffer's key give its right, whatever the range?
 * @buffer: a buffer that the peer has named, and so has one SGE
 *
 * Context: An RCU read section, with bottom halves off.
 * Return: true if it does.
 */
bool softhca_buffer_key_grants(const struct softhca_buffer *buffer)
{
	struct softhca_key *key = softhca_key_find(buffer->pd, buffer->sge->lkey);

	if (!key)
		return false;
	guard(read_lock)(&key->lock);
	return key_grants(key, buffer->sge->lkey, buffer);
}

/**
 * softhca_buffer_keys_valid() - Do a buffer's keys allow an access now?
 * @buffer: the buffer
 * @len: the bytes to check, from its offset
 *
 * The answer can change at once, so softhca_copy() checks again.
 *
 * Context: An RCU read section, with bottom halves off.
 * Return: true if they do.
 */
bool softhca_buffer_keys_valid(const struct softhca_buffer *buffer, u32 len)
{
	struct walk w __uninitialized;

	if (!buffer->sge)
		return true;
	walk_start(&w, buffer, len);
	while (len && walk_next(&w))
		len -= min(len, w.left);
	walk_close(&w);
	return !len;
}

/**
 * softhca_buffer_accessible() - Do a buffer's keys allow an access, and are its pages present?
 * @buffer: the buffer
 * @len: the bytes to check, from its offset
 *
 * An absent page leaves the buffer's fault pending.
 *
 * Context: The QP's lock is held.
 * Return: true if the keys allow it and the pages are present.
 */
bool softhca_buffer_accessible(const struct softhca_buffer *buffer, u32 len)
{
	struct walk w __uninitialized;

	if (!buffer->sge)
		return true;
	walk_start(&w, buffer, len);
	while (len && (w.left || walk_next(&w))) {
		u32 piece = min(len, w.left);

		if (unlikely(w.odp) && !walk_map(&w, &piece))
			break;
		walk_advance(&w, piece);
		len -= piece;
	}
	walk_close(&w);
	return !len;
}

/*
 * Copies the last piece of a message. Programs poll on a message's last bytes, so those
 * are written last, and in one store if they are an aligned word.
 */
static void copy_tail(void *to, const void *from, u32 len)
{
	uintptr_t end = (uintptr_t)to + len;
	u32 tail = 1;

	if (len >= sizeof(long) && IS_ALIGNED(end, sizeof(long)))
		tail = sizeof(long);
	else if (len >= sizeof(u32) && IS_ALIGNED(end, sizeof(u32)))
		tail = sizeof(u32);

	len -= tail;
	memcpy(to, from, len);
	to += len;
	from += len;
	smp_wmb(); /* pairs with the barrier after a program's poll */
	if (tail == sizeof(long))
		WRITE_ONCE(*(long *)to, get_unaligned((long *)from));
	else if (tail == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, get_unaligned((u32 *)from));
	else
		WRITE_ONCE(*(u8 *)to, *(u8 *)from);
}

/**
 * softhca_copy() - Copy between two buffers, checking their keys
 * @to: the destination
 * @from: the source
 * @len: the bytes to copy
 *
 * A bad entry in @to is found before anything is written. An absent page may be found
 * later, but never after the last byte has been written. It leaves that buffer's fault
 * pending.
 *
 * Context: The locks of the QPs that own the buffers are held.
 * Return: SOFTHCA_COPIED, or which of the buffers failed.
 */
enum softhca_copy_result softhca_copy(const struct softhca_buffer *to,
				      const struct softhca_buffer *from, u32 len)
{
	enum softhca_copy_result result = SOFTHCA_COPIED;
	struct walk dst __uninitialized, src __uninitialized;

	if (to->num_sge > 1 && !softhca_buffer_keys_valid(to, len))
		return SOFTHCA_BAD_TARGET;

	walk_start(&dst, to, len);
	walk_start(&src, from, len);
	while (len) {
		void *dst_addr, *src_addr;
		u32 piece = len;

		if (!src.left && !walk_next(&src)) {
			result = SOFTHCA_BAD_SOURCE;
			break;
		}
		if (!dst.left && !walk_next(&dst)) {
			result = SOFTHCA_BAD_TARGET;
			break;
		}
		src_addr = walk_map(&src, &piece);
		dst_addr = walk_map(&dst, &piece);
		if (unlikely(!src_addr || !dst_addr)) {
			result = src_addr ? SOFTHCA_BAD_TARGET : SOFTHCA_BAD_SOURCE;
			break;
		}
		len -= piece;
		if (len)
			memcpy(dst_addr, src_addr, piece);
		else
			copy_tail(dst_addr, src_addr, piece);
		walk_advance(&src, piece);
		walk_advance(&dst, piece);
	}
	walk_close(&dst);
	walk_close(&src);
	return result;
}

/**
 * softhca_atomic() - Do a compare-and-swap or a fetch-and-add
 * @target: names an aligned word of 8 bytes
 * @operation: IB_OPCODE_COMPARE_SWAP or IB_OPCODE_FETCH_ADD
 * @swap_add: the value to swap in or to add
 * @compare: the value to compare with
 * @original: set to the word's old value
 *
 * Context: The QP's lock is held.
 * Return: false if the key refuses, the page is absent or the word is not aligned.
 */
bool softhca_atomic(const struct softhca_buffer *target, u8 operation, u64 swap_add,
		    u64 compare, u64 *original)
{
	u32 len = sizeof(u64);
	atomic64_t *word;
	struct walk w __uninitialized;
	bool ok;

	walk_start(&w, target, len);
	ok = walk_next(&w);
	if (ok) {
		word = walk_map(&w, &len);
		/* Behind a zero-based window, an aligned address may be unaligned memory. */
		ok = word && len == sizeof(u64) && IS_ALIGNED((uintptr_t)word, sizeof(u64));
	}
	if (ok && operation == IB_OPCODE_COMPARE_SWAP)
		*original = atomic64_cmpxchg(word, compare, swap_add);
	else if (ok)
		*original = atomic64_fetch_add(swap_add, word);
	walk_close(&w);
	return ok;
}
