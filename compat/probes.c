// SPDX-License-Identifier: GPL-2.0-only
/*
 * What does this kernel have? The script "probe" compiles this file, and defines HAVE_NAME
 * for each PROBE(NAME) that has no error. Each probe is written for the newest kernel.
 *
 * A probe must use no function that an earlier one found missing, since the compiler
 * reports that only once. A macro needs no probe: use #ifndef.
 */
#include <linux/blk-mq.h>
#include <linux/crc32.h>
#include <linux/dma-buf.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/nvme.h>
#include <linux/nvme-auth.h>
#include <linux/nvme-rdma.h>
#include <net/udp_tunnel.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_umem_odp.h>
#include <rdma/rdma_cm.h>
#include <rdma/rdma_netlink.h>
#include <rdma/uverbs_ioctl.h>

#define PROBE(name)		static void __maybe_unused probe_##name(void)
#define NAME(name)		{ typeof(name) *it __maybe_unused; }
#define FIELD(type, field)	{ (void)((struct type *)NULL)->field; }
#define RETURNS(type, call)	{ static_assert(__same_type(type, call)); }
#define COMPILES(statement)	{ statement; }

/* The kernel at large */

PROBE(crc32_optimizations)	NAME(crc32_optimizations)
PROBE(hrtimer_setup)		NAME(hrtimer_setup)
PROBE(strscpy_two_args)		COMPILES(char to[1]; strscpy(to, ""))
PROBE(spinlock_bh_guard)	NAME(class_spinlock_bh_constructor)
PROBE(rwlock_guards)		NAME(class_read_lock_constructor)
PROBE(free_kvfree)		NAME(__free_kvfree)
PROBE(tif_test_bit)		NAME(tif_test_bit)
PROBE(system_bh_wq)		NAME(system_bh_wq)
PROBE(vm_flags_mod)		NAME(vm_flags_mod)
PROBE(pgdp_get)			COMPILES(pgd_present(pgdp_get(NULL)))
PROBE(miniq)			FIELD(net_device, miniq_ingress)
PROBE(skb_frags_readable)	NAME(skb_frags_readable)
PROBE(inet_flags)		FIELD(inet_sock, inet_flags)
PROBE(write_started)		NAME(file_write_not_started)
PROBE(bdev_files)		NAME(bdev_file_open_by_path)
PROBE(nvme_sct)			NAME(NVME_SCT_MASK)
PROBE(nvme_rdma_default_size)	NAME(NVME_RDMA_DEFAULT_QUEUE_SIZE)
PROBE(cntlid)			FIELD(nvme_rdma_cm_req, cntlid)
PROBE(wq_percpu)		NAME(WQ_PERCPU)
PROBE(system_dfl_wq)		NAME(system_dfl_wq)
PROBE(vma_is_cow_mapping)	NAME(vma_is_cow_mapping)
PROBE(zap_special_vma_range)	NAME(zap_special_vma_range)
PROBE(invalidate_mappings)	FIELD(dma_buf_attach_ops, invalidate_mappings)
PROBE(nvme_optperf)		NAME(NVME_NS_FEAT_OPTPERF_SHIFT)
PROBE(nvme_auth)		COMPILES(nvme_auth_alloc_key(0, 0);
					 static_assert(IS_ENABLED(CONFIG_NVME_AUTH)))
PROBE(nvme_auth_hmac)		NAME(nvme_auth_hmac_init)
PROBE(nvme_auth_session_key)	NAME(nvme_auth_gen_session_key)
PROBE(nvme_auth_digest_size)	NAME(NVME_AUTH_MAX_DIGEST_SIZE)
PROBE(nvme_pr_types)		NAME(NVME_PR_WRITE_EXCLUSIVE)
PROBE(nvme_pr_log)		FIELD(nvme_pr_log, count)
PROBE(nvme_pr_preempted)	NAME(NVME_PR_LOG_RESERVATION_PREEMPTED)
PROBE(nvme_pr_event)		NAME(NVME_AEN_RESV_LOG_PAGE_AVAILABLE)
PROBE(nvme_rhii)		NAME(NVME_CTRL_ATTR_RHII)
PROBE(nvme_supported_logs)	NAME(NVME_LOG_SUPPORTED)
PROBE(tunnel_takes_sock)	COMPILES(udp_tunnel_sock_release((struct sock *)NULL))
PROBE(ns_common_tag)		RETURNS(const struct ns_common *,
					((struct class *)NULL)->namespace(NULL))
PROBE(limits_features)		FIELD(queue_limits, features)
PROBE(sockaddr_unsized)		COMPILES((void)sizeof(struct sockaddr_unsized))
PROBE(kvfree_rcu_barrier)	NAME(kvfree_rcu_barrier)
PROBE(gpl_syms)			FIELD(module, gpl_syms)

/* Fields of the RDMA API, for OPTIONAL_FIELD() */

PROBE(bind_opcnt)		FIELD(rdma_counter_mode, bind_opcnt)
PROBE(cc_dma_bounce)		FIELD(ib_device, cc_dma_bounce)
PROBE(counter_init)		FIELD(ib_device_ops, counter_init)
PROBE(dellink)			FIELD(rdma_link_ops, dellink)
PROBE(dma_attrs)		FIELD(ib_umem, dma_attrs)
PROBE(dmah)			FIELD(ib_mr, dmah)
PROBE(enabled_caps)		FIELD(ib_ucontext, enabled_caps)
PROBE(index)			FIELD(rdmacg_device, index)
PROBE(num_service_recs)		FIELD(rdma_route, num_service_recs)
PROBE(pinned_revoke)		FIELD(ib_umem_dmabuf, pinned_revoke)
PROBE(post_destroy_cq)		FIELD(ib_device_ops, post_destroy_cq)
PROBE(pre_destroy_cq)		FIELD(ib_device_ops, pre_destroy_cq)
PROBE(release_cleanup)		FIELD(uverbs_obj_fd_type, release_cleanup)
PROBE(report_port_event)	FIELD(ib_device_ops, report_port_event)
PROBE(service_recs)		FIELD(rdma_route, service_recs)
PROBE(size_rdma_counter)	FIELD(ib_device_ops, size_rdma_counter)
PROBE(ufile_hw_cleanup)		FIELD(ib_device_ops, ufile_hw_cleanup)
PROBE(uverbs_robust_udata)	FIELD(ib_device_ops, uverbs_robust_udata)

/* The rest of the RDMA API */

PROBE(atomic_write)		NAME(IB_WR_ATOMIC_WRITE)
PROBE(comp_cntr)		NAME(UVERBS_OBJECT_COMP_CNTR)
PROBE(counter_port)		COMPILES(((struct ib_device *)NULL)->ops.counter_unbind_qp(NULL, 1))
PROBE(create_cq_attrs)		RETURNS(int (*)(struct ib_cq *, const struct ib_cq_init_attr *,
						struct uverbs_attr_bundle *),
					((struct ib_device *)NULL)->ops.create_cq)
PROBE(create_user_cq)		FIELD(ib_device_ops, create_user_cq)
PROBE(device_net)		COMPILES(_ib_alloc_device(0, NULL))
PROBE(dmabuf_export)		NAME(UVERBS_OBJECT_DMABUF)
PROBE(flush)			NAME(IB_WR_FLUSH)
PROBE(frmr_pools)		FIELD(ib_device, frmr_pools)
PROBE(ib_rate_1600_gbps)	NAME(IB_RATE_1600_GBPS)
PROBE(ib_send_cm_mra)		NAME(ib_send_cm_mra)
PROBE(odp_hmm_dma_map)		FIELD(ib_umem_odp, map)
PROBE(odp_support_flush)	NAME(IB_ODP_SUPPORT_FLUSH)
PROBE(port_speed)		FIELD(ib_device_ops, query_port_speed)
PROBE(rename_events)		NAME(RDMA_RENAME_EVENT)
PROBE(resize_user_cq)		FIELD(ib_device_ops, resize_user_cq)
PROBE(robust_udata_flag)	NAME(IB_UVERBS_CORE_SUPPORT_ROBUST_UDATA)
PROBE(srq_buf_umem)		NAME(UVERBS_ATTR_CREATE_SRQ_BUF_UMEM)
PROBE(summary_entry_max)	NAME(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX)
PROBE(u32_restrack_count)	RETURNS(u32, rdma_restrack_count(NULL, 0, false))
PROBE(u64_umem_virt)		RETURNS(unsigned long (*)(struct ib_umem *, unsigned long, u64),
					&ib_umem_find_best_pgsz)
PROBE(umem_buffers)		NAME(ib_umem_get_desc)
PROBE(uverbs_file)		FIELD(ib_uverbs_file, uobjects)
PROBE(virt_dma_to_ptr)		NAME(ib_virt_dma_to_ptr)

PROBE(never)			NAME(ibstack_no_kernel_has_this)
