/* SPDX-License-Identifier: GPL-2.0-only */
/* What the test host needs of NVMe and its RDMA transport. For little-endian machines. */
#ifndef NVME_H
#define NVME_H

#include <assert.h>
#include <stdint.h>

enum {
	OP_FLUSH = 0x00, OP_WRITE = 0x01, OP_READ = 0x02, OP_WRITE_ZEROES = 0x08, OP_DSM = 0x09,
	OP_COMPARE = 0x05, OP_VERIFY = 0x0c,
	OP_REGISTER = 0x0d, OP_REPORT = 0x0e, OP_ACQUIRE = 0x11, OP_RELEASE = 0x15,
	OP_GET_LOG = 0x02, OP_IDENTIFY = 0x06, OP_ABORT = 0x08, OP_SET_FEATURES = 0x09,
	OP_GET_FEATURES = 0x0a, OP_ASYNC_EVENT = 0x0c, OP_KEEP_ALIVE = 0x18, OP_FABRICS = 0x7f,
};

enum { FABRICS_PROPERTY_SET = 0, FABRICS_CONNECT = 1, FABRICS_PROPERTY_GET = 4 };
enum { FABRICS_AUTH_SEND = 5, FABRICS_AUTH_RECEIVE, CONNECT_AUTHENTICATE = 1 << 17 };
enum { PROPERTY_CAP = 0x00, PROPERTY_CC = 0x14, PROPERTY_CSTS = 0x1c };
enum { CC_ENABLE = 0x460001, CC_SHUTDOWN = 0x4000 };
enum { CSTS_READY = 1, CSTS_FATAL = 2, CSTS_SHUT_DOWN = 8 };
enum { CNS_NAMESPACE, CNS_CONTROLLER, CNS_LIST, CNS_DESCRIPTORS };
enum { LOG_ERROR = 1, LOG_SMART, LOG_FIRMWARE, LOG_CHANGED, LOG_EFFECTS, LOG_DISCOVERY = 0x70 };
enum { FEATURE_QUEUES = 0x07, FEATURE_EVENTS = 0x0b, FEATURE_KATO = 0x0f, FEATURE_HOST_ID = 0x81 };
enum { LOG_RESERVATION = 0x80, FEATURE_NOTICE_MASK = 0x82, FEATURE_PERSISTENCE };
enum { FLAGS_SGL = 0x40, DSM_DEALLOCATE = 4 };
enum { SGL_INLINE = 0x01, SGL_KEYED = 0x40, SGL_INVALIDATE = 0x4f };

/* Status code types and status codes, without Do Not Retry. */
enum {
	SC_SUCCESS = 0x00, SC_OPCODE = 0x01, SC_FIELD = 0x02, SC_ABORTED = 0x07,
	SC_NAMESPACE = 0x0b, SC_SEQUENCE = 0x0c, SC_SGL_LENGTH = 0x0f, SC_SGL_TYPE = 0x11,
	SC_SGL_OFFSET = 0x16, SC_LBA_RANGE = 0x80, SC_EVENT_LIMIT = 0x105, SC_LOG_PAGE = 0x109,
	SC_NOT_SAVEABLE = 0x10d, SC_CONNECT_FORMAT = 0x180, SC_CONNECT_BUSY = 0x181,
	SC_CONNECT_PARAMETER = 0x182, SC_CONNECT_HOST = 0x184, SC_AUTHENTICATE = 0x191,
	SC_HOST_ID_FORMAT = 0x18, SC_PREEMPTED = 0x1b, SC_NO_HOST_ID = 0x27, SC_CONFLICT = 0x83,
	SC_NOT_CHANGEABLE = 0x10e,
};

enum {
	REJECT_FORMAT = 2, REJECT_QID, REJECT_HSQSIZE, REJECT_HRQSIZE, REJECT_RESOURCES,
	REJECT_IRD, REJECT_ORD, REJECT_CNTLID,
};

struct sqe {
	uint8_t opcode, flags;
	uint16_t cid;
	uint32_t nsid;		/* a Fabrics command's type */
	uint64_t unused[2];
	uint64_t sgl_addr;
	uint8_t sgl_rest[7], sgl_type;
	uint32_t dw10, dw11, dw12, dw13, dw14, dw15;
};

struct cqe {
	uint64_t result;
	uint16_t sq_head, sq_id, cid, status;
};

struct connect_data {
	uint8_t hostid[16];
	uint16_t cntlid;
	uint8_t reserved[238];
	char subnqn[256], hostnqn[256];
	uint8_t reserved2[256];
};

struct dsm_range {
	uint32_t attributes, blocks;
	uint64_t lba;
};

struct cm_request {
	uint16_t format, qid, hrqsize, hsqsize, cntlid, reserved[11];
};

/* The messages of DH-HMAC-CHAP, for SHA-256 */

#define PROTOCOL_DHCHAP	0xe9010100
#define HASH_LEN	32

enum { AUTH_COMMON, AUTH_DHCHAP };
enum {
	MESSAGE_NEGOTIATE, MESSAGE_CHALLENGE, MESSAGE_REPLY, MESSAGE_SUCCESS1, MESSAGE_SUCCESS2,
	MESSAGE_FAILURE2 = 0xf0, MESSAGE_FAILURE1,
};

struct header {
	uint8_t type, id;
	uint16_t reserved, t_id;
};

struct negotiate {
	struct header header;
	uint8_t secure_channel, protocols;
	uint8_t protocol, reserved, nr_hashes, nr_groups, hashes[30], groups[30];
};

/* A Challenge, a Reply or a Success1 */
struct chap {
	struct header header;
	uint8_t hash_len, reserved;
	union {
		uint8_t hash, challenges;
	};
	uint8_t group;
	uint16_t dh_len;
	uint32_t seqnum;
	uint8_t value[HASH_LEN], challenge[HASH_LEN];
};

static_assert(sizeof(struct sqe) == 64 && sizeof(struct cqe) == 16, "queue entries");
static_assert(sizeof(struct connect_data) == 1024 && sizeof(struct cm_request) == 32, "Connect");

#endif
