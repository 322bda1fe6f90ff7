// SPDX-License-Identifier: GPL-2.0-only
/*
 * wire.bin DEVICE GID NETDEV: plays the peer of a QP, packet by packet, on NETDEV.
 * That is the far end of the device's veth pair, and has 10.9.0.2 but no device.
 */
#include <arpa/inet.h>
#include <unistd.h>

#include "endpoints.h"
#include "roce_peer.h"

#define PEER_QPN	0x4321
#define PSN(n)		((FIRST_PSN + (n)) & 0xffffff)

static const union ibv_gid peer_gid = { .raw = { [10] = 0xff, 0xff, 10, 9, 0, 2 } };
static struct packet out, in;
static size_t out_length;

static void begin(enum opcode opcode, int psn)
{
	peer_begin(&out);
	out.opcode = opcode;
	out.pkey = 0xffff;
	out.qpn = htonl(b.qp->qp_num);
	out.psn = htonl(1U << 31 | PSN(psn));
	out_length = offsetof(struct packet, rest);
}

static void put(uint64_t value, int bytes)
{
	while (bytes--)
		((uint8_t *)&out)[out_length++] = value >> 8 * bytes;
}

static void put_address(size_t offset)
{
	put((uintptr_t)b.memory + offset, 8);
	put(b.mr->rkey, 4);
}

static void put_payload(size_t length)
{
	out.flags = (-length & 3) << 4;
	for (size_t i = 0; i < ((length + 3) & ~3); i++)
		put(i < length ? 0x5a : 0, 1);
}

static void send_with(uint32_t icrc_error)
{
	peer_send(&out, out_length, icrc_error);
}

static void expect_packet(enum opcode opcode, int psn)
{
	expect(peer_receive(&in, PATIENCE_MS));
	if (in.opcode != opcode || (ntohl(in.psn) & 0xffffff) != (uint32_t)PSN(psn))
		tap_diag("heard opcode %#x, PSN %#x", in.opcode, ntohl(in.psn));
	expect(in.opcode == opcode && (ntohl(in.psn) & 0xffffff) == (uint32_t)PSN(psn));
	expect(in.qpn == htonl(PEER_QPN));
}

static void answered(enum syndrome syndrome, int psn)
{
	send_with(0);
	expect_packet(ACKNOWLEDGE, psn);
	expect(in.rest[0] == syndrome);
}

static void start_with(uint8_t timeout)
{
	struct qp_options options = qp_defaults(IBV_QPT_RC);

	options.timeout = timeout;
	create_qp(&b, options);
	start_qp(&b, options, peer_gid, PEER_QPN);
	post_recv(&b, 0, 0, 4 * MTU);
	while (peer_receive(&in, 0))
		;
}

/* With no timeout, the QP says only what it is made to. */
static void start(void)
{
	start_with(0);
}

static void invalid(void)
{
	answered(NAK_INVALID, 0);
	expect(state_of(&b) == IBV_QPS_ERR && is_zero(b.memory, 4 * MTU));
	start();
}

static void rdma(enum opcode opcode, int psn, uint32_t claimed, size_t payload)
{
	begin(opcode, psn);
	put_address(0);
	put(claimed, 4);
	put_payload(payload);
}

static void fetch_add(int psn, size_t offset)
{
	begin(FETCH_ADD, psn);
	put_address(offset);
	put(5, 8);
	put(0, 8);
}

static void wrong_lengths(void)
{
	static const struct { enum opcode opcode; uint32_t claimed, payload; } cases[] = {
		{ ATOMIC_WRITE, 8, 0 }, { ATOMIC_WRITE, 8, 4 }, { ATOMIC_WRITE, 8, 12 },
		{ ATOMIC_WRITE, 16, 16 }, { WRITE_ONLY, 8, 9 }, { WRITE_ONLY, 8, 7 },
		{ WRITE_ONLY, MTU + 4, MTU + 4 }, { WRITE_FIRST, 2 * MTU, MTU - 4 },
		{ WRITE_FIRST, MTU, MTU }, { WRITE_FIRST, 0x80000001, MTU },
		{ READ_REQUEST, 8, 4 }, { READ_REQUEST, 0x80000001, 0 },
	};

	start();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rdma(cases[i].opcode, 0, cases[i].claimed, cases[i].payload);
		invalid();
	}
	fetch_add(0, 0);
	put_payload(8);
	invalid();
	fetch_add(0, 4);
	invalid();
}

static void wrong_opcodes(void)
{
	start();
	begin(RESERVED, 0);
	invalid();
	begin(SEND_MIDDLE, 0);
	put_payload(MTU);
	invalid();

	begin(SEND_FIRST, 0);
	put_payload(MTU);
	answered(ACK, 0);
	begin(SEND_ONLY, 1);
	answered(NAK_INVALID, 1);
	expect_wc(&b, IBV_WC_WR_FLUSH_ERR);
}

/* rdma-core 44 has no names for these. */
enum { ACCESS_FLUSH_GLOBAL = 1 << 8, ACCESS_FLUSH_PERSISTENT = 1 << 9 };
enum { FETH_GLOBAL = 1, FETH_PERSISTENT = 2, FETH_WHOLE_REGION = 0x10 };

static void flush(unsigned int qp_access, uint32_t feth, const struct ibv_mr *mr, uint32_t length)
{
	struct ibv_qp_attr attr = { .qp_access_flags = qp_access };

	start();
	expect(!ibv_modify_qp(b.qp, &attr, IBV_QP_ACCESS_FLAGS));
	begin(FLUSH, 0);
	put(feth, 4);
	put((uintptr_t)mr->addr, 8);
	put(mr->rkey, 4);
	put(length, 4);
}

static void flush_is_answered(void)
{
	/* The second is a duplicate. */
	for (int i = 0; i < 2; i++) {
		send_with(0);
		expect_packet(READ_ONLY, 0);
		expect(in.rest[0] == ACK);
	}
}

static void flushes(void)
{
	const unsigned int both = ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT;
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.memory, 64, ACCESS_FLUSH_GLOBAL);

	expect(mr && !ibv_reg_mr(b.pd, b.memory, 64, both));
	flush(both, FETH_GLOBAL, mr, 64);
	flush_is_answered();
	flush(both, FETH_GLOBAL | FETH_WHOLE_REGION, mr, UINT32_MAX);
	flush_is_answered();

	flush(both, FETH_GLOBAL, mr, 65);
	answered(NAK_ACCESS, 0);
	flush(both, FETH_GLOBAL | FETH_PERSISTENT, mr, 64);
	answered(NAK_ACCESS, 0);
	flush(both, FETH_GLOBAL | FETH_WHOLE_REGION, b.mr, 0);
	answered(NAK_ACCESS, 0);
	flush(ALL_ACCESS, FETH_GLOBAL, mr, 64);
	answered(NAK_INVALID, 0);
	flush(both, 0, mr, 64);
	answered(NAK_INVALID, 0);
	expect(!ibv_dereg_mr(mr));
}

static void dropped(const char *name, uint32_t icrc_error)
{
	uint64_t before = hw_counter(&b, name);

	send_with(icrc_error);
	wait_for_counter(&b, name, before + 1);
	expect(is_zero(b.memory, 8));
	rdma(WRITE_ONLY, 0, 8, 8);
}

static void misaddressed(void)
{
	start();
	rdma(WRITE_ONLY, 0, 8, 8);
	dropped("rx_bad_icrc", 1);
	out.pkey = htons(0x8001);
	dropped("rx_bad_pkey", 0);
	out.flags |= 1; /* the version */
	dropped("rx_malformed", 0);
	out_length -= 12;
	dropped("rx_malformed", 0);
	out.qpn = htonl(0x123456);
	dropped("rx_no_qp", 0);
	out.opcode |= 0x20; /* UC */
	dropped("rx_no_qp", 0);
	out.ip.saddr = inet_addr("10.9.0.3");
	dropped("rx_no_qp", 0);
	answered(ACK, 0);
	expect(b.memory[7] == 0x5a && !b.memory[8]);
}

static void gaps_and_duplicates(void)
{
	start();
	rdma(WRITE_ONLY, 2, 8, 8);
	answered(NAK_SEQUENCE, 0);
	rdma(WRITE_ONLY, 3, 8, 8);
	send_with(0);
	for (int i = 0; i < 2; i++) {
		begin(SEND_ONLY, 0);
		answered(ACK, 0);
		post_recv(&b, 0, 0, 8);
	}
	expect_wc(&b, IBV_WC_SUCCESS);
	expect(cq_is_empty(&b) && is_zero(b.memory, 8));

	for (int i = 0; i < 2; i++) {
		fetch_add(1, 0);
		send_with(0);
		expect_packet(ATOMIC_ACKNOWLEDGE, 1);
		expect(is_zero(in.rest + 4, 8) && *(uint64_t *)b.memory == 5);
	}
	for (int i = 0; i < 2; i++) {
		b.memory[0] = 10 + i;
		rdma(READ_REQUEST, 2, 1, 0);
		send_with(0);
		expect_packet(READ_ONLY, 2);
		expect(in.rest[4] == 10 + i && is_zero(in.rest + 5, 3));
	}
}

static void read_by_key(int psn, uint32_t rkey)
{
	begin(READ_REQUEST, psn);
	put((uintptr_t)b.memory, 8);
	put(rkey, 4);
	put(8, 4);
}

/*
 * Storage protocols give up a key as soon as its data has been read. A requester that has
 * the data ignores the NAK of a late copy, and one that lost the reply learns why it has none.
 */
static void stale_read(void)
{
	struct ibv_mr *mr = ibv_reg_mr(b.pd, b.memory, MTU, ALL_ACCESS);
	uint32_t rkey;

	expect(mr);
	rkey = mr->rkey;
	start();
	read_by_key(0, rkey);
	send_with(0);
	expect_packet(READ_ONLY, 0);
	expect(!ibv_dereg_mr(mr));

	answered(NAK_ACCESS, 0);
	rdma(WRITE_ONLY, 1, 8, 8);
	answered(ACK, 1);
	expect(state_of(&b) == IBV_QPS_RTS);

	read_by_key(2, rkey);
	answered(NAK_ACCESS, 2);
	expect(state_of(&b) == IBV_QPS_ERR);
}

static void read_after_right_is_withdrawn(void)
{
	struct ibv_qp_attr attr = { .qp_access_flags = IBV_ACCESS_REMOTE_WRITE };

	start();
	read_by_key(0, b.mr->rkey);
	send_with(0);
	expect_packet(READ_ONLY, 0);
	expect(!ibv_modify_qp(b.qp, &attr, IBV_QP_ACCESS_FLAGS));
	answered(NAK_ACCESS, 0);
	expect(state_of(&b) == IBV_QPS_RTS);
}

static void post_sized(enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_sge sge = local_sge(&b, 0, length);
	struct ibv_send_wr wr = { .opcode = opcode, .send_flags = IBV_SEND_SIGNALED,
				  .sg_list = &sge, .num_sge = 1 };

	post_send(&b, &wr);
}

static void post_request(enum ibv_wr_opcode opcode)
{
	post_sized(opcode, 8);
}

static void respond(enum opcode opcode, enum syndrome syndrome, int psn, size_t payload)
{
	begin(opcode, psn);
	put((uint32_t)syndrome << 24, 4);
	put_payload(payload);
	send_with(0);
}

static void requester_goes_back(void)
{
	start();
	post_request(IBV_WR_SEND);
	post_request(IBV_WR_RDMA_READ);
	post_request(IBV_WR_SEND);
	expect_packet(SEND_ONLY, 0);
	expect_packet(READ_REQUEST, 1);
	expect_packet(SEND_ONLY, 2);

	/* An ACK for nothing that was sent, and then one that passes over the read */
	respond(ACKNOWLEDGE, ACK, 3, 0);
	respond(ACKNOWLEDGE, ACK, 2, 0);
	expect_packet(READ_REQUEST, 1);
	expect_packet(SEND_ONLY, 2);
	expect(expect_wc(&b, IBV_WC_SUCCESS).opcode == IBV_WC_SEND && cq_is_empty(&b));

	respond(READ_ONLY, ACK, 1, 8);
	expect(expect_wc(&b, IBV_WC_SUCCESS).opcode == IBV_WC_RDMA_READ && b.memory[7] == 0x5a);
	respond(ACKNOWLEDGE, NAK_SEQUENCE, 2, 0);
	expect_packet(SEND_ONLY, 2);
	respond(ACKNOWLEDGE, ACK, 2, 0);
	expect_wc(&b, IBV_WC_SUCCESS);
}

static void bad_responses(void)
{
	for (int i = 0; i < 3; i++) {
		start();
		post_request(i < 2 ? IBV_WR_RDMA_READ : IBV_WR_SEND);
		expect_packet(i < 2 ? READ_REQUEST : SEND_ONLY, 0);
		respond(READ_ONLY, ACK, 0, i == 0 ? 7 : i == 1 ? 12 : 8);
		expect_wc(&b, IBV_WC_BAD_RESP_ERR);
		expect(is_zero(b.memory, 16));
	}
}

static void congestion_notice(const char *source, const char *counter_name)
{
	uint64_t before = hw_counter(&b, counter_name);

	begin(CONGESTION_NOTICE, 0);
	out.ip.saddr = inet_addr(source);
	out.qpn |= htonl(1U << 30); /* BECN */
	out.psn = 0;
	put(0, 8);
	put(0, 8);
	send_with(0);
	wait_for_counter(&b, counter_name, before + 1);
}

/* Expects the window's packets from @first on, and that no more come before an ACK does. */
static void window_is(int first, int packets)
{
	expect_packet(first ? WRITE_MIDDLE : WRITE_FIRST, first);
	for (int i = 1; i < packets; i++)
		expect_packet(WRITE_MIDDLE, first + i);
	expect(in.psn & htonl(1U << 31));
	rdma(WRITE_ONLY, -1, 8, 8);
	answered(ACK, -1);
}

static void congestion(void)
{
	uint64_t malformed = hw_counter(&b, "rx_malformed");

	start();
	congestion_notice("10.9.0.3", "rx_no_qp");
	for (int i = 0; i < 2; i++)
		congestion_notice("10.9.0.2", "rx_congestion_notices");
	post_sized(IBV_WR_RDMA_WRITE, 200 * MTU);
	window_is(0, 32);

	/* Notices about one flight of packets halve the window once, and an ACK adds one. */
	for (int i = 0; i < 3; i++)
		congestion_notice("10.9.0.2", "rx_congestion_notices");
	respond(ACKNOWLEDGE, ACK, 31, 0);
	window_is(32, 17);
	expect(hw_counter(&b, "rx_malformed") == malformed);
}

/* The kernel's log, which is checked after the test, is the judge. */
static void destroy_under_timer(void)
{
	for (int i = 0; i < 40; i++) {
		start_with(1);
		post_request(IBV_WR_SEND);
		usleep(rand() % 12000);
		expect_packet(SEND_ONLY, 0);
	}
}

int main(int argc, char **argv)
{
	tap_require(argc == 4);
	open_end(&b, argv[1], argv[2]);
	peer_open(argv[3]);

	run_case("a wrong length or alignment gets a NAK and touches nothing", wrong_lengths);
	run_case("so does an opcode that is unknown or out of turn", wrong_opcodes);
	if (!getenv("NO_FLUSH"))
		run_case("a flush needs its rights and range, and gets an empty response", flushes);
	run_case("damaged and misaddressed packets are counted and dropped", misaddressed);
	run_case("a gap gets one NAK; only a read is executed twice", gaps_and_duplicates);
	run_case("a repeated read whose key has gone is refused, and harms nothing", stale_read);
	run_case("so is one whose QP has lost the right", read_after_right_is_withdrawn);
	run_case("a congestion notice is counted, and halves the window", congestion);
	run_case("the requester goes back for a lost reply or a NAK", requester_goes_back);
	run_case("a response of the wrong length or kind is an error", bad_responses);
	run_case("a QP is destroyed while its retry timer runs", destroy_under_timer);
	return tap_finish();
}
