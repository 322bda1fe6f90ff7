// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of ib_pack(), path records and UD headers against fixed bytes. The suite also runs
 * on the distribution's core, which confirms those bytes.
 */

#include <linux/hex.h>
#include <rdma/ib_pack.h>
#include <rdma/ib_sa.h>

#include "../../../../compat/testing.h"
#include "mad_test.h"

static bool is_hex(const void *data, int len, const char *hex)
{
	u8 expected[128];

	if (len == strlen(hex) / 2 && !hex2bin(expected, hex, len) && !memcmp(data, expected, len))
		return true;
	seq_printf(tap_state.report, "# got %*phN\n", min(len, 64), data);
	return false;
}

struct sample {
	__be64 wide;
	__be32 flow;
	__be16 lid;
	u8 nibble;
	u8 flag;
	u8 gid[16];
};

#define AT(name) offsetof(struct sample, name)

static void test_table(void)
{
	static const struct ib_field table[] = {
		{ AT(lid), 2, 0, 0, 16 },
		{ AT(wide), 8, 0, 16, 48 },
		{ AT(nibble), 1, 2, 0, 4 },
		{ AT(flow), 4, 2, 4, 20 },
		{ 0, 0, 2, 24, 7 },
		{ AT(flag), 1, 2, 31, 1 },
		{ AT(gid), 16, 3, 0, 128 },
	};
	struct sample in = { cpu_to_be64(0x010203040506), cpu_to_be32(0xbcdef), cpu_to_be16(0x1234),
			     0xa, 1, { 0xfe, [15] = 0x77 } }, out;
	u8 wire[28] __aligned(8) = {};

	ib_pack(table, ARRAY_SIZE(table), &in, wire);
	ok(is_hex(wire, sizeof(wire), "1234010203040506abcdef01fe000000000000000000000000000077"),
	   "ib_pack() places each field");
	memset(&out, 0xff, sizeof(out));
	ib_unpack(table, ARRAY_SIZE(table), wire, &out);
	ok(is_hex(&out, sizeof(out),
		  "0000010203040506000bcdef12340a01fe000000000000000000000000000077"),
	   "ib_unpack() undoes it");
}

static void test_path(void)
{
	struct sa_path_rec in = {
		.service_id = cpu_to_be64(0x0102030405060708),
		.dgid.raw = { 0xd0, [15] = 0xdf }, .sgid.raw = { 0x50, [15] = 0x5f },
		.ib = { cpu_to_be16(0x1122), cpu_to_be16(0x3344), 1 },
		.flow_label = cpu_to_be32(0xabcde), .hop_limit = 0x55, .traffic_class = 0x66,
		.reversible = 1, .numb_path = 3, .pkey = cpu_to_be16(0x8001),
		.qos_class = cpu_to_be16(0x789), .sl = 0xa,
		.mtu_selector = 2, .mtu = 4, .rate_selector = 1, .rate = 7,
		.packet_life_time_selector = 3, .packet_life_time = 18, .preference = 9,
	}, out = {};
	u8 wire[64] __aligned(8) = {}, again[64] __aligned(8) = {};

	ib_sa_pack_path(&in, wire);
	ok(is_hex(wire, 24, "0102030405060708d00000000000000000000000000000df") &&
	   is_hex(wire + 24, 16, "5000000000000000000000000000005f") &&
	   is_hex(wire + 40, 24, "112233448abcde5566838001789a8447d209000000000000"),
	   "a path record is packed");
	ib_sa_unpack_path(wire, &out);
	ib_sa_pack_path(&out, again);
	ok(!memcmp(wire, again, sizeof(wire)), "and unpacked");
}

static void address(struct ib_ud_header *header)
{
	header->bth.pkey = cpu_to_be16(0xffff);
	header->bth.destination_qpn = cpu_to_be32(1);
	header->bth.psn = cpu_to_be32(0x123456);
	header->deth.qkey = cpu_to_be32(IB_QP1_QKEY);
	header->deth.source_qpn = cpu_to_be32(2);
}

static void test_ud_headers(void)
{
	/* NULL on a core that lacks it. arm64 can test a weak symbol's address only in data. */
	static typeof(ib_ud_header_unpack) *unpack = ib_ud_header_unpack;
	static const char transport[] = "6400ffff00000001001234568001000000000002";
	struct ib_ud_header header, back = {};
	u8 wire[128] __aligned(8) = {};
	int len;

	need(!ib_ud_header_init(256, 1, 0, 0, 1, 0, 0, 0, &header));
	address(&header);
	header.lrh.service_level = 3;
	header.lrh.destination_lid = cpu_to_be16(5);
	header.lrh.source_lid = cpu_to_be16(6);
	header.grh.traffic_class = 0x12;
	header.grh.flow_label = cpu_to_be32(0x34567);
	header.grh.hop_limit = 1;
	len = ib_ud_header_pack(&header, wire);
	ok(is_hex(wire, 16, "00330005005200066123456701181b01") &&
	   is_hex(wire + 48, len - 48, transport), "the headers of a MAD on InfiniBand");
	if (READ_ONCE(unpack)) {
		ok(!ib_ud_header_unpack(wire, &back) && back.grh_present &&
		   back.lrh.service_level == 3 && back.grh.flow_label == header.grh.flow_label &&
		   back.bth.psn == header.bth.psn && back.deth.qkey == header.deth.qkey,
		   "are read back");
		wire[48] = IB_OPCODE_RC_SEND_ONLY;
		ok(ib_ud_header_unpack(wire, &back) == -EINVAL, "unless they are not UD's");
	}

	need(!ib_ud_header_init(256, 0, 1, 1, 0, 4, 1, 0, &header));
	address(&header);
	header.vlan.type = cpu_to_be16(ETH_P_IP);
	header.ip4.ttl = 64;
	header.ip4.saddr = cpu_to_be32(0x0a090001);
	header.ip4.daddr = cpu_to_be32(0x0a090002);
	header.ip4.check = ib_ud_ip4_csum(&header);
	header.udp.dport = cpu_to_be16(ROCE_V2_UDP_DPORT);
	len = ib_ud_header_pack(&header, wire);
	ok(is_hex(wire + 12, 34,
		  "8100000008004500013400000000401165a50a0900010a090002000012b701200000") &&
	   is_hex(wire + 46, len - 46, transport), "the headers of a MAD on RoCEv2 in a VLAN");
}

void test_packing(void)
{
	test_table();
	test_path();
	test_ud_headers();
}
