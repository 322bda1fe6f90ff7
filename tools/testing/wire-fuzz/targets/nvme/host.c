// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two hosts, each with an admin queue and an I/O queue. A command starts as one that is right,
 * or nearly; then the script may change any byte of it or of its data.
 */
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>

#include "nvme.h"
#include "endpoint.h"

#define QUEUE_SIZE	4
#define DATA_SIZE	SZ_8K
#define BLOCK_LEN	512
#define HASH_LEN	32
#define CC_ENABLED	(NVME_CC_ENABLE | NVME_CC_IOSQES | NVME_CC_IOCQES)

/* The data follows the command, so one send can carry both. */
struct capsule {
	struct nvme_command command;
	u8 data[DATA_SIZE];
};

static struct queue {
	struct endpoint ep;
	struct link link;
	struct ib_mr *mr;
	struct capsule capsule;
	struct nvme_completion completion;
	__le16 controller;
} queues[4];

static u16 qid_of(const struct queue *queue)
{
	return (queue - queues) % 2;
}

static bool has_key(const struct queue *queue)
{
	return queue >= queues + 2;
}

/* Starts a command, and returns the room for its data. */
static void *start(struct queue *queue, u8 opcode, u8 fabrics_type)
{
	memset(&queue->capsule, 0, sizeof(queue->capsule));
	queue->capsule.command.fabrics.opcode = opcode;
	queue->capsule.command.common.flags = NVME_CMD_SGL_METABUF;
	queue->capsule.command.fabrics.fctype = fabrics_type;
	return queue->capsule.data;
}

/* Sends the command with @len bytes of data. Unless the script says so, it also completes. */
static void submit(struct queue *queue, u32 len)
{
	struct nvme_command *command = &queue->capsule.command;
	u32 lkey = queue->ep.pd->local_dma_lkey;
	struct ib_sge sges[] = {
		{ (uintptr_t)&queue->completion, sizeof(queue->completion), lkey },
		{ (uintptr_t)command, sizeof(*command), lkey },
	};
	struct ib_recv_wr recv = { .sg_list = &sges[0], .num_sge = 1 };
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED,
		.sg_list = &sges[1], .num_sge = 1,
	};
	enum { KEYED, IN_CAPSULE = 1, CHANGED = 2, LEFT_WAITING = 4 } how = take_below(8);
	struct ib_wc wc;

	if (how & IN_CAPSULE && len <= PAGE_SIZE) {
		command->common.dptr.sgl.length = cpu_to_le32(len);
		command->common.dptr.sgl.type = NVME_SGL_FMT_DATA_DESC << 4 | NVME_SGL_FMT_OFFSET;
		sges[1].length += len;
	} else {
		put_unaligned_le24(len, command->common.dptr.ksgl.length);
		put_unaligned_le32(queue->mr->rkey, command->common.dptr.ksgl.key);
		command->common.dptr.ksgl.type = NVME_KEY_SGL_FMT_DATA_DESC << 4;
	}
	if (how & CHANGED) {
		take_changes(command, sizeof(*command));
		take_changes(queue->capsule.data, min(len, DATA_SIZE));
	}
	while (ib_poll_cq(queue->ep.cq, 1, &wc) > 0)
		;
	ib_post_recv(queue->ep.qp, &recv, NULL);
	ib_post_send(queue->ep.qp, &send, NULL);
	run_until_idle();
	if (!(how & LEFT_WAITING))
		wire_deliver(16);
}

static void send_connect(struct queue *queue)
{
	struct nvmf_connect_command *command = &queue->capsule.command.connect;
	struct nvmf_connect_data *data;
	u16 qid = qid_of(queue);

	data = start(queue, nvme_fabrics_command, nvme_fabrics_type_connect);
	command->qid = cpu_to_le16(qid);
	command->sqsize = cpu_to_le16(QUEUE_SIZE - 1);
	command->kato = cpu_to_le32(qid ? 0 : 5 * MSEC_PER_SEC);
	data->hostid.b[0] = 1 + has_key(queue);
	data->cntlid = qid ? queue[-1].controller : cpu_to_le16(NVME_CNTLID_DYNAMIC);
	strscpy(data->subsysnqn, take_below(8) == 1 ? NVME_DISC_SUBSYS_NAME : SUBSYSTEM_NQN);
	strscpy(data->hostnqn, has_key(queue) ? KEYED_HOST_NQN : PLAIN_HOST_NQN);
	submit(queue, sizeof(*data));
	queue->controller = queue->completion.result.u16;
}

static void *start_auth(struct queue *queue, u8 fabrics_type, u32 len)
{
	void *data = start(queue, nvme_fabrics_command, fabrics_type);
	struct nvmf_auth_send_command *command = &queue->capsule.command.auth_send;

	command->secp = NVME_AUTH_DHCHAP_PROTOCOL_IDENTIFIER;
	command->spsp0 = 1;
	command->spsp1 = 1;
	command->tl = cpu_to_le32(len);
	return data;
}

static void receive_auth(struct queue *queue)
{
	start_auth(queue, nvme_fabrics_type_auth_receive, SZ_1K);
	submit(queue, SZ_1K);
}

static void authenticate(struct queue *queue)
{
	struct nvmf_auth_dhchap_negotiate_data *negotiate;
	struct nvmf_auth_dhchap_protocol_descriptor *offer;
	struct nvmf_auth_dhchap_success2_data *success;
	struct nvmf_auth_dhchap_reply_data *reply;
	bool with_dh = take_flag(), mutual = take_flag();
	u32 len = struct_size(negotiate, auth_protocol, 1);

	negotiate = start_auth(queue, nvme_fabrics_type_auth_send, len);
	negotiate->napd = 1;
	offer = &negotiate->auth_protocol[0].dhchap;
	*offer = (typeof(*offer)){ NVME_AUTH_DHCHAP_AUTH_ID, .halen = 1, .dhlen = 1 };
	offer->idlist[0] = NVME_AUTH_HASH_SHA256;
	offer->idlist[sizeof(offer->idlist) / 2] = with_dh;
	submit(queue, len);
	receive_auth(queue);

	len = struct_size(reply, rval, 2 * HASH_LEN + with_dh * DH_VALUE_SIZE);
	reply = start_auth(queue, nvme_fabrics_type_auth_send, len);
	*reply = (typeof(*reply)){
		NVME_AUTH_DHCHAP_MESSAGES, NVME_AUTH_DHCHAP_MESSAGE_REPLY, .hl = HASH_LEN,
		.cvalid = mutual, .seqnum = cpu_to_le32(mutual),
		.dhvlen = cpu_to_le16(with_dh * DH_VALUE_SIZE),
	};
	memset(reply->rval + HASH_LEN, 2, HASH_LEN + with_dh * DH_VALUE_SIZE);
	submit(queue, len);
	receive_auth(queue);
	if (!mutual)
		return;

	success = start_auth(queue, nvme_fabrics_type_auth_send, sizeof(*success));
	success->auth_type = NVME_AUTH_DHCHAP_MESSAGES;
	success->auth_id = NVME_AUTH_DHCHAP_MESSAGE_SUCCESS2;
	submit(queue, sizeof(*success));
}

static void set_configuration(struct queue *queue, u32 value)
{
	start(queue, nvme_fabrics_command, nvme_fabrics_type_property_set);
	queue->capsule.command.prop_set.offset = cpu_to_le32(NVME_REG_CC);
	queue->capsule.command.prop_set.value = cpu_to_le64(value);
	submit(queue, 0);
}

static void disconnect(struct queue *queue)
{
	link_disconnect(&queue->link);
	if (queue->mr)
		must(ib_dereg_mr(queue->mr));
	queue->mr = NULL;
	endpoint_destroy(&queue->ep);
}

static void create_qp(struct queue *queue)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { 2 * QUEUE_SIZE, 2 * QUEUE_SIZE, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	guard(no_failures)();
	must(endpoint_create(&queue->ep, hca, 4 * QUEUE_SIZE, &attr));
	queue->link.host_qp = queue->ep.qp;
}

static bool open_link(struct queue *queue)
{
	struct nvme_rdma_cm_req request = {
		.qid = cpu_to_le16(qid_of(queue)),
		.hrqsize = cpu_to_le16(QUEUE_SIZE),
		.hsqsize = cpu_to_le16(QUEUE_SIZE - 1),
	};

	create_qp(queue);
	if (take_below(8) == 1)
		take_changes(&request, sizeof(request));
	if (!link_connect(&queue->link, &request, sizeof(request)))
		return false;

	guard(no_failures)();
	queue->mr = hca_register(queue->ep.qp, queue->capsule.data, DATA_SIZE,
				 IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
				 IB_ACCESS_REMOTE_WRITE);
	return true;
}

static void connect(struct queue *queue)
{
	if (qid_of(queue) && !queue[-1].mr)
		connect(queue - 1);
	if (!open_link(queue)) {
		disconnect(queue);
		return;
	}
	send_connect(queue);
	if (has_key(queue) && take_below(4) != 1)
		authenticate(queue);
	if (!qid_of(queue))
		set_configuration(queue, CC_ENABLED);
}

/* The script adds a small number to dword 10 of each, which mostly says what is wanted. */
static const struct template {
	u8 opcode;
	u32 len, cdw10, cdw12;
} admin_commands[] = {
	{ nvme_admin_identify, NVME_IDENTIFY_DATA_SIZE },
	{ nvme_admin_get_log_page, SZ_1K, (SZ_1K / 4 - 1) << 16 },
	{ nvme_admin_get_log_page, 64, (64 / 4 - 1) << 16 },
	{ nvme_admin_get_features },
	{ nvme_admin_set_features },
	{ nvme_admin_async_event },
	{ nvme_admin_keep_alive },
	{ nvme_admin_abort_cmd },
	{ nvme_fabrics_command },
}, io_commands[] = {
	{ nvme_cmd_read, DATA_SIZE, .cdw12 = DATA_SIZE / BLOCK_LEN - 1 },
	{ nvme_cmd_write, DATA_SIZE, .cdw12 = DATA_SIZE / BLOCK_LEN - 1 },
	{ nvme_cmd_write, BLOCK_LEN },
	{ nvme_cmd_compare, BLOCK_LEN },
	{ nvme_cmd_verify },
	{ nvme_cmd_write_zeroes },
	{ nvme_cmd_flush },
	{ nvme_cmd_dsm, 2 * sizeof(struct nvme_dsm_range) },
	{ nvme_cmd_resv_register, 2 * sizeof(u64) },
	{ nvme_cmd_resv_acquire, 2 * sizeof(u64), NVME_PR_WRITE_EXCLUSIVE << 8 },
	{ nvme_cmd_resv_acquire, 2 * sizeof(u64), NVME_PR_EXCLUSIVE_ACCESS_ALL_REGS << 8 },
	{ nvme_cmd_resv_release, sizeof(u64), NVME_PR_WRITE_EXCLUSIVE << 8 },
	{ nvme_cmd_resv_report, 256, 256 / 4 - 1 },
};

static void send_any(struct queue *queue)
{
	const struct template *template = qid_of(queue) ? take_one_of(io_commands) :
							  take_one_of(admin_commands);
	struct nvme_common_command *command = &queue->capsule.command.common;
	static const u32 namespaces[] = { 1, 1, 0, NVME_NSID_ALL, nvme_fabrics_type_property_get };
	__le64 *words = start(queue, template->opcode, 0);
	u32 most = take_below(4) ? 4 : 256;

	/* In a Fabrics command, its type has the namespace's place. */
	command->nsid = cpu_to_le32(*take_one_of(namespaces));
	command->cdw10 = cpu_to_le32(template->cdw10 + take_below(most));
	command->cdw11 = cpu_to_le32(take_below(2) ? take_below(256) : 0);
	command->cdw12 = cpu_to_le32(template->cdw12);
	/* These are keys in the commands of reservations. */
	words[0] = cpu_to_le64(take_below(3));
	words[1] = cpu_to_le64(take_below(3));
	submit(queue, template->len);
}

void hosts_act(void)
{
	struct queue *queue = take_one_of(queues);

	if (!queue->mr) {
		connect(queue);
		return;
	}
	switch (take_below(16)) {
	case 1:
		disconnect(queue);
		break;
	case 2:
		authenticate(queue);
		break;
	case 3:
		set_configuration(queue, CC_ENABLED ^ take_u32());
		break;
	default:
		send_any(queue);
	}
}

void hosts_leave(void)
{
	for (int i = 0; i < ARRAY_SIZE(queues); i++)
		disconnect(&queues[i]);
	memset(queues, 0, sizeof(queues));
}
