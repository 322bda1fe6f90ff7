/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The part of libibverbs' provider interface that we use. No package ships a header
 * for it. Members that only the library touches are opaque here, and are there for
 * their size.
 *
 * The interface differs between releases of rdma-core, and only this file knows how. The
 * other files are written for the newest. The Makefile lists the releases, and defines
 * RDMA_CORE_RELEASE and the release's PRIVATE_ABI.
 */
#ifndef LIBSOFTHCA_IBVERBS_H
#define LIBSOFTHCA_IBVERBS_H

#include <assert.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <stdbool.h>

/* The length of a gap of @count verbs that our releases before @release lack */
#define SINCE(release, count) (RDMA_CORE_RELEASE >= (release) ? (count) : 0)

struct verbs_sysfs_dev;

/* An entry of a provider's match table, which ends with a zeroed one. */
struct verbs_match_ent {
	void *opaque;
	uint64_t driver_id;
	uint16_t pci_ids[2];
	uint8_t kind;
};

#define VERBS_MATCH_DRIVER_ID 3

struct verbs_device {
	struct ibv_device device;
	void *opaque[5];
	uint64_t opaque_flags;
};

struct verbs_device_ops {
	const char *name;
	uint32_t min_abi, max_abi;
	const struct verbs_match_ent *match_table;
	void *unused_static_providers;
	bool (*match_device)(struct verbs_sysfs_dev *sysfs);
	struct verbs_context *(*alloc_context)(struct ibv_device *device, int fd, void *data);
	struct verbs_context *(*import_context)(struct ibv_device *device, int fd);
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *sysfs);
	void (*uninit_device)(struct verbs_device *device);
};

struct verbs_xrcd {
	struct ibv_xrcd xrcd;
	uint32_t opaque[2];
};

struct verbs_mr {
	struct ibv_mr mr;
	int opaque[2];
};

struct verbs_dm {
	struct ibv_dm dm;
	uint32_t handle;
};

struct verbs_cq {
	union {
		struct ibv_cq cq;
		struct ibv_cq_ex ex;
	};
};

struct verbs_srq {
	struct ibv_srq srq;
	enum ibv_srq_type type;
	void *opaque[2];
	uint32_t number;
};

struct verbs_qp {
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex ex;
	};
	uint32_t features;
	void *opaque;
};

/* In verbs_qp.features: ibv_qp_to_qp_ex() may hand the QP out. */
#define VERBS_QP_EX 0x2

/*
 * The library keeps these members in alphabetical order. Each gap_* array stands for a run of
 * verbs that we don't implement, and is named after the first of them. Most of those fail with
 * EOPNOTSUPP, but the library does alloc_buf and free_buf itself, and reg_mr_ex through reg_mr.
 */
struct verbs_context_ops {
	int (*advise_mr)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
			 struct ibv_sge *sges, uint32_t count);
	void *gap_alloc_buf[SINCE(65, 1)];
	struct ibv_dm *(*alloc_dm)(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
	void *gap_alloc_dmah[SINCE(65, 1)];
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	void *gap_alloc_null_mr[2];
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	void *gap_alloc_td[3];
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	int (*close_xrcd)(struct ibv_xrcd *xrcd);
	void *gap_cq_event[1];
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
	void *gap_create_comp_cntr[SINCE(65, 1)];
	void *gap_create_counters[1];
	struct ibv_cq *(*create_cq)(struct ibv_context *context, int cqe,
				    struct ibv_comp_channel *channel, int vector);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	void *gap_create_flow[2];
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
	void *gap_create_rwq_ind_table[1];
	struct ibv_srq *(*create_srq)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *context,
					 struct ibv_srq_init_attr_ex *attr);
	void *gap_create_wq[1];
	void *gap_dealloc_dmah[SINCE(65, 1)];
	int (*dealloc_mw)(struct ibv_mw *mw);
	int (*dealloc_pd)(struct ibv_pd *pd);
	void *gap_dealloc_td[1];
	int (*dereg_mr)(struct verbs_mr *mr);
	int (*destroy_ah)(struct ibv_ah *ah);
	void *gap_destroy_comp_cntr[SINCE(65, 1)];
	void *gap_destroy_counters[1];
	int (*destroy_cq)(struct ibv_cq *cq);
	void *gap_destroy_flow[2];
	int (*destroy_qp)(struct ibv_qp *qp);
	void *gap_destroy_rwq_ind_table[1];
	int (*destroy_srq)(struct ibv_srq *srq);
	void *gap_destroy_wq[1];
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	void *gap_dm_export_dmabuf_fd[SINCE(65, 2)];
	void (*free_context)(struct ibv_context *context);
	int (*free_dm)(struct ibv_dm *dm);
	int (*get_srq_num)(struct ibv_srq *srq, uint32_t *number);
	struct ibv_dm *(*import_dm)(struct ibv_context *context, uint32_t handle);
	struct ibv_mr *(*import_mr)(struct ibv_pd *pd, uint32_t handle);
	struct ibv_pd *(*import_pd)(struct ibv_context *context, uint32_t handle);
	void *gap_inc_comp_cntr[SINCE(65, 2)];
	void *gap_modify_cq[2];
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	void *gap_modify_qp_rate_limit[1];
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	void *gap_modify_wq[1];
	struct ibv_qp *(*open_qp)(struct ibv_context *context, struct ibv_qp_open_attr *attr);
	struct ibv_xrcd *(*open_xrcd)(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
	int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
	void *gap_post_srq_ops[1];
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
	void *gap_qp_attach_comp_cntr[SINCE(65, 2)];
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t size);
	void *gap_query_ece[1];
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
	void *gap_query_port_speed[SINCE(65, 1)];
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	void *gap_query_qp_data_in_order[1];
	int (*query_rt_values)(struct ibv_context *context, struct ibv_values_ex *values);
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
	void *gap_read_comp_cntr[SINCE(65, 1)];
	void *gap_read_counters[1];
	void *gap_read_err_comp_cntr[SINCE(65, 1)];
	struct ibv_mr *(*reg_dm_mr)(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				    size_t length, unsigned int access);
	void *gap_reg_dmabuf_mr[1];
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				 int access);
	void *gap_reg_mr_ex[SINCE(65, 1)];
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	int (*rereg_mr)(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			size_t length, int access);
	int (*resize_cq)(struct ibv_cq *cq, int cqe);
	void *gap_set_comp_cntr[SINCE(65, 1)];
	void *gap_set_ece[1];
	void *gap_set_err_comp_cntr[SINCE(65, 1)];
	void (*unimport_dm)(struct ibv_dm *dm);
	void (*unimport_mr)(struct ibv_mr *mr);
	void (*unimport_pd)(struct ibv_pd *pd);
};

static_assert(sizeof(struct verbs_context_ops) == (76 + SINCE(65, 17)) * sizeof(void *),
	      "the library reads this many verbs");

/* The function's name ends with the number of the private ABI. */
#define PASTE(a, b) a##b
#define WITH_NUMBER(name, number) PASTE(name, number)
#define verbs_register_driver WITH_NUMBER(verbs_register_driver_, PRIVATE_ABI)

void verbs_register_driver(const struct verbs_device_ops *ops);
/* Returns @size zeroed bytes with the library's context at @offset; closes @fd on failure. */
void *_verbs_init_and_alloc_context(struct ibv_device *device, int fd, size_t size,
				    struct verbs_context *offset, uint32_t driver_id);
void verbs_uninit_context(struct verbs_context *context);
void verbs_set_ops(struct verbs_context *context, const struct verbs_context_ops *ops);
int ibv_read_ibdev_sysfs_file(char *buf, size_t size, struct verbs_sysfs_dev *sysfs,
			      const char *name, ...);

/*
 * The ibv_cmd_*() functions send a command to the kernel, and return 0 or an errno.
 * @cmd is a buffer for the header, the core's request and the driver's request, in that
 * order. @resp is one for the core's response and the driver's. The two macros give the
 * size of all but the driver's part, in 64-bit words. @link would add a driver's attributes
 * to an ioctl, @fds would prove privileges and @buffer would be a CQ's memory; we pass NULL.
 */
#define COMMAND_WORDS(name) \
	((sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_##name)) / sizeof(uint64_t))
#define RESPONSE_WORDS(name) (sizeof(struct ib_uverbs_##name##_resp) / sizeof(uint64_t))

int ibv_cmd_query_context(struct ibv_context *context, void *link);
int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t size, void *resp,
			     size_t *resp_size);
int ibv_cmd_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		       void *cmd, size_t cmd_size);

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, void *cmd, size_t cmd_size,
		     void *resp, size_t resp_size);
int ibv_cmd_dealloc_pd(struct ibv_pd *pd);
int ibv_cmd_open_xrcd(struct ibv_context *context, struct verbs_xrcd *xrcd, int size,
		      struct ibv_xrcd_init_attr *attr, void *cmd, size_t cmd_size, void *resp,
		      size_t resp_size);
int ibv_cmd_close_xrcd(struct verbs_xrcd *xrcd);
int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access,
		   struct verbs_mr *mr, void *cmd, size_t cmd_size, void *resp, size_t resp_size);
int ibv_cmd_rereg_mr(struct verbs_mr *mr, uint32_t flags, void *addr, size_t length, uint64_t iova,
		     int access, struct ibv_pd *pd, void *cmd, size_t cmd_size, void *resp,
		     size_t resp_size);
int ibv_cmd_query_mr(struct ibv_pd *pd, struct verbs_mr *mr, uint32_t handle);
int ibv_cmd_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *sges, uint32_t count);
int ibv_cmd_dereg_mr(struct verbs_mr *mr);
int ibv_cmd_alloc_dm(struct ibv_context *context, const struct ibv_alloc_dm_attr *attr,
		     struct verbs_dm *dm, void *link);
int ibv_cmd_free_dm(struct verbs_dm *dm);
int ibv_cmd_reg_dm_mr(struct ibv_pd *pd, struct verbs_dm *dm, uint64_t offset, size_t length,
		      unsigned int access, struct verbs_mr *mr, void *link);
int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw, void *cmd,
		     size_t cmd_size, void *resp, size_t resp_size);
int ibv_cmd_dealloc_mw(struct ibv_mw *mw);
int ibv_cmd_create_ah(struct ibv_pd *pd, struct ibv_ah *ah, struct ibv_ah_attr *attr, void *resp,
		      size_t resp_size);
int ibv_cmd_destroy_ah(struct ibv_ah *ah);

int ibv_cmd_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int ibv_cmd_resize_cq(struct ibv_cq *cq, int cqe, void *cmd, size_t cmd_size, void *resp,
		      size_t resp_size);
int ibv_cmd_destroy_cq(struct ibv_cq *cq);

int ibv_cmd_create_srq_ex(struct ibv_context *context, struct verbs_srq *srq,
			  struct ibv_srq_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size);
int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask, void *cmd,
		       size_t cmd_size);
int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, void *cmd, size_t cmd_size);
int ibv_cmd_destroy_srq(struct ibv_srq *srq);

int ibv_cmd_open_qp(struct ibv_context *context, struct verbs_qp *qp, int size,
		    struct ibv_qp_open_attr *attr, void *cmd, size_t cmd_size, void *resp,
		    size_t resp_size);
int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, void *cmd, size_t cmd_size);
int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, void *cmd,
		      size_t cmd_size);
int ibv_cmd_destroy_qp(struct ibv_qp *qp);
int ibv_cmd_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int ibv_cmd_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/* The commands that have gained an argument. For an older release, a wrapper drops it. */
#if RDMA_CORE_RELEASE >= 65
int ibv_cmd_get_context(struct verbs_context *context, void *cmd, size_t cmd_size, void *fds,
			void *resp, size_t resp_size);
int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			 void *buffer, struct verbs_cq *cq, void *cmd, size_t cmd_size, void *resp,
			 size_t resp_size, uint32_t flags);
int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size, void *link);
#else
int ibv_cmd_get_context(struct verbs_context *context, void *cmd, size_t cmd_size, void *resp,
			size_t resp_size);
int ibv_cmd_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			 struct verbs_cq *cq, void *cmd, size_t cmd_size, void *resp,
			 size_t resp_size, uint32_t flags);
int ibv_cmd_create_qp_ex2(struct ibv_context *context, struct verbs_qp *qp,
			  struct ibv_qp_init_attr_ex *attr, void *cmd, size_t cmd_size, void *resp,
			  size_t resp_size);

static inline int old_get_context(struct verbs_context *context, void *cmd, size_t cmd_size,
				  void *fds, void *resp, size_t resp_size)
{
	return ibv_cmd_get_context(context, cmd, cmd_size, resp, resp_size);
}

static inline int old_create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
				void *buffer, struct verbs_cq *cq, void *cmd, size_t cmd_size,
				void *resp, size_t resp_size, uint32_t flags)
{
	return ibv_cmd_create_cq_ex(context, attr, cq, cmd, cmd_size, resp, resp_size, flags);
}

static inline int old_create_qp(struct ibv_context *context, struct verbs_qp *qp,
				struct ibv_qp_init_attr_ex *attr, void *cmd, size_t cmd_size,
				void *resp, size_t resp_size, void *link)
{
	return ibv_cmd_create_qp_ex2(context, qp, attr, cmd, cmd_size, resp, resp_size);
}

#define ibv_cmd_get_context(...) old_get_context(__VA_ARGS__)
#define ibv_cmd_create_cq_ex(...) old_create_cq(__VA_ARGS__)
#define ibv_cmd_create_qp_ex2(...) old_create_qp(__VA_ARGS__)
#endif

#endif
