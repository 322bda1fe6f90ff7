/* SPDX-License-Identifier: GPL-2.0-only */
/* The newest kernel's API, outside RDMA, for older kernels. */
#ifndef IBSTACK_COMPAT_LINUX_H
#define IBSTACK_COMPAT_LINUX_H

#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/seq_buf.h>
#include <linux/timer.h>

/* Modules. The name of a namespace is a string; older kernels would quote it once more. */

#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, ns)

/* Strings and locks */

/* For __assign_str(), whose parameters have changed, and which only a tracepoint can see. */
#define assign_trace_string(field, from) \
	strscpy(__get_str(field), from, __get_dynamic_array_len(field))

/* Older kernels declare this but don't export it, which no probe can see. */
#define seq_buf_puts(s, text) seq_buf_printf(s, "%s", text)

#ifndef HAVE_strscpy_two_args
#define strscpy(to, from, ...)		COMPAT_STRSCPY(strscpy, to, from, ##__VA_ARGS__, sizeof(to))
#define strscpy_pad(to, from, ...) \
	COMPAT_STRSCPY(strscpy_pad, to, from, ##__VA_ARGS__, sizeof(to))
#define COMPAT_STRSCPY(copy, to, from, size, ...) (copy)(to, from, size)
#endif

#ifndef HAVE_spinlock_bh_guard
DEFINE_LOCK_GUARD_1(spinlock_bh, spinlock_t, spin_lock_bh(_T->lock), spin_unlock_bh(_T->lock))
#endif

#ifndef HAVE_rwlock_guards
DEFINE_LOCK_GUARD_1(read_lock, rwlock_t, read_lock(_T->lock), read_unlock(_T->lock))
DEFINE_LOCK_GUARD_1(write_lock, rwlock_t, write_lock(_T->lock), write_unlock(_T->lock))
#endif

/* Scheduling and timers */

/* With lazy preemption, need_resched() is false at first while an ordinary task waits. */
#define task_waits_for_cpu() \
	(need_resched() || COMPAT_IF(HAVE_tif_test_bit, tif_test_bit(TIF_NEED_RESCHED_LAZY), false))

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#ifndef HAVE_hrtimer_setup
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Memory and DMA */

#ifndef HAVE_vma_is_cow_mapping
#define vma_is_cow_mapping(vma) is_cow_mapping((vma)->vm_flags)
#endif

#ifndef HAVE_zap_special_vma_range
#define zap_special_vma_range zap_vma_ptes
#endif

#ifndef HAVE_free_kvfree
DEFINE_FREE(kvfree, void *, kvfree(_T))
#endif

#ifndef HAVE_vm_flags_mod
#define vm_flags_set(vma, set)		vm_flags_mod(vma, set, 0)

static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifndef HAVE_pgdp_get
#define pgdp_get(entry)			READ_ONCE(*(entry))
#define p4dp_get(entry)			READ_ONCE(*(entry))
#define pudp_get(entry)			READ_ONCE(*(entry))
#define pmdp_get_lockless(entry)	READ_ONCE(*(entry))
#endif

#ifndef DMA_ATTR_REQUIRE_COHERENT
#define DMA_ATTR_REQUIRE_COHERENT 0
#endif

/* DMA_BUF_NEEDS_CALLBACK: even an importer that pins the buffer must have the callback. */
#ifdef HAVE_invalidate_mappings
#define DMA_BUF_NEEDS_CALLBACK false
#else
#define DMA_BUF_NEEDS_CALLBACK true
#define invalidate_mappings move_notify
#define dma_buf_invalidate_mappings dma_buf_move_notify
#endif

/* Files. Older kernels leave it to the caller to wait for a frozen file system. */

#ifndef HAVE_write_started
static inline ssize_t compat_iter_write(struct file *file, struct iov_iter *iter, loff_t *pos,
					rwf_t flags)
{
	ssize_t written;

	file_start_write(file);
	written = vfs_iter_write(file, iter, pos, flags);
	file_end_write(file);
	return written;
}

static inline ssize_t compat_iocb_iter_write(struct file *file, struct kiocb *iocb,
					     struct iov_iter *iter)
{
	ssize_t written;

	kiocb_start_write(iocb);
	written = vfs_iocb_iter_write(file, iocb, iter);
	if (written != -EIOCBQUEUED)
		kiocb_end_write(iocb);
	return written;
}

#define vfs_iter_write compat_iter_write
#define vfs_iocb_iter_write compat_iocb_iter_write
#endif

/* Networking */

#ifndef HAVE_tunnel_takes_sock
#include <net/udp_tunnel.h>
#define setup_udp_tunnel_sock(net, sk, cfg) setup_udp_tunnel_sock(net, (sk)->sk_socket, cfg)
#define udp_tunnel_sock_release(sk) udp_tunnel_sock_release((sk)->sk_socket)
#endif

/* Older kernels attach tc filters to other fields, under another option. */
#ifdef HAVE_miniq
#define CONFIG_NET_XGRESS 1
#define tcx_ingress miniq_ingress
#define tcx_egress miniq_egress
#endif

#ifndef HAVE_skb_frags_readable
#define skb_frags_readable(skb) true
#endif

#ifndef HAVE_inet_flags
#define inet_clear_bit(flag, sk) (inet_sk(sk)->COMPAT_INET_##flag = 0)
#define COMPAT_INET_MC_LOOP mc_loop
#endif

/* What tells sysfs the network namespace of a device */
#ifdef HAVE_ns_common_tag
#define SYSFS_NS_TAG const struct ns_common *
#define sysfs_net_tag(net) (&(net)->ns)
#else
#define SYSFS_NS_TAG const void *
#define sysfs_net_tag(net) (net)
#endif

#endif
