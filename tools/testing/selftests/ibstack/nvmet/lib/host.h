/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An NVMe host on librdmacm that sends whatever it is told to. It connects from
 * $HOST_ADDRESS to $TARGET_ADDRESS, and to the subsystem $NQN.
 */
#ifndef HOST_H
#define HOST_H

#include <rdma/rdma_cma.h>

#include "nvme.h"
#include "ibtest.h"

#define QUEUE_SIZE	32
#define DATA_SIZE	(1024 * 1024)
#define BLOCK		512
#define NO_RESPONSE	(-1)
#define DISK_HOLD	"/sys/module/test_disk/parameters/hold"
#define DISK_HELD	"/sys/module/test_disk/parameters/held"

struct queue {
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	uint16_t qid, next_cid;
	struct cqe last;		/* the latest response */
	uint32_t invalidated;		/* the key that came with it, or 0 */
	struct queue_memory {
		struct cqe responses[QUEUE_SIZE];
		struct sqe commands[QUEUE_SIZE];
		uint8_t data[DATA_SIZE];
	} *memory;
	uint8_t *data;			/* for keyed SGLs and for in-capsule data */
};

struct controller {
	struct queue admin, io;
	uint16_t cntlid;
};

/* connection.c */
struct cm_request default_request(uint16_t qid);
struct rdma_cm_event *next_cm_event(struct rdma_cm_id *id);
struct rdma_cm_id *resolve_target(void);
void send_request(struct rdma_cm_id *id, const struct cm_request *request, uint8_t ird);
void destroy_id(struct rdma_cm_id *id);
int queue_try_open(struct queue *queue, const struct cm_request *request, uint8_t ird);
void queue_open(struct queue *queue, uint16_t qid);
void queue_close(struct queue *queue);
bool target_disconnects(struct queue *queue);
void post_capsule(struct queue *queue, const struct sqe *sqe, size_t sqe_len, size_t data_len);
int next_status(struct queue *queue);

/* command.c */
extern char host_nqn[], host_id[16];
void set_inline(struct sqe *sqe, uint64_t offset, uint32_t len);
void set_keyed(struct sqe *sqe, uint64_t addr, uint32_t len, uint32_t key);
struct sqe new_command(struct queue *queue, uint8_t opcode, uint32_t nsid, uint32_t len);
struct sqe rw_command(struct queue *queue, uint8_t opcode, uint64_t lba, uint32_t blocks);
struct sqe log_command(struct queue *queue, uint8_t lid, uint32_t len);
struct sqe connect_command(struct queue *queue, uint16_t cntlid);
uint16_t submit(struct queue *queue, struct sqe sqe, size_t data_len);
int execute_with_data(struct queue *queue, struct sqe sqe, size_t data_len);
int execute(struct queue *queue, struct sqe sqe);
int execute_feature(struct queue *admin, uint8_t opcode, uint32_t id, uint32_t value);
void set_cc(struct queue *admin, uint32_t value);
uint32_t get_csts(struct queue *admin);
bool csts_becomes(struct queue *admin, uint32_t value);
void admin_connect(struct controller *ctrl);
void io_connect(struct controller *ctrl);
void controller_open(struct controller *ctrl);
void controller_close(struct controller *ctrl);
bool all_bytes_are(const uint8_t *bytes, size_t len, uint8_t value);
void run_shell(const char *line);

/* auth.c */
struct sqe auth_command(struct queue *queue, uint8_t type, uint32_t len);
struct negotiate default_negotiate(void);
struct chap reply_to(const struct chap *challenge);

/* Waits for a count of the test modules, by which a test stalls the target or its disk. */
static inline bool parameter_reaches(const char *path, long least)
{
	return wait_until(read_number(path) >= least, 1000);
}

#endif
