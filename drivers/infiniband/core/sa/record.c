// SPDX-License-Identifier: GPL-2.0-only
/*
 * The wire formats of the SA's PathRecord (IBA 15.2.5.16) and MCMemberRecord (multicast
 * member record; IBA 15.2.5.17), and their conversion to and from the kernel's structs.
 */

#include <linux/bitfield.h>

#include "sa/internal.h"

/* MTU, rate and packet lifetime each share a byte with their selector. */
#define SA_SELECTOR		GENMASK(7, 6)
#define SA_VALUE		GENMASK(5, 0)

#define SA_RAW_TRAFFIC		BIT(31)
#define SA_MEMBER_SL		GENMASK(31, 28)
#define SA_FLOW_LABEL		GENMASK(27, 8)
#define SA_HOP_LIMIT		GENMASK(7, 0)

#define SA_REVERSIBLE		BIT(7)
#define SA_NUMB_PATH		GENMASK(6, 0)
#define SA_QOS_CLASS		GENMASK(15, 4)
#define SA_PATH_SL		GENMASK(3, 0)

#define SA_SCOPE		GENMASK(7, 4)
#define SA_JOIN_STATE		GENMASK(3, 0)
#define SA_PROXY_JOIN		BIT(7)

struct sa_wire_path {
	__be64 service_id;
	u8 dgid[16];
	u8 sgid[16];
	__be16 dlid;
	__be16 slid;
	__be32 raw_flow_hops;
	u8 traffic_class;
	u8 reversible_numb_path;
	__be16 pkey;
	__be16 qos_sl;
	u8 mtu;
	u8 rate;
	u8 life_time;
	u8 preference;
	u8 reserved[6];
} __packed;

struct sa_wire_mcmember {
	u8 mgid[16];
	u8 port_gid[16];
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 life_time;
	__be32 sl_flow_hops;
	u8 scope_state;
	u8 proxy_join;
	u8 reserved[2];
} __packed;

static_assert(sizeof(struct sa_wire_path) == 64);
static_assert(sizeof(struct sa_wire_mcmember) == 52);
/* A GUIDInfoRecord has no bit fields, so the kernel's struct is its wire format. */
static_assert(sizeof(struct ib_sa_guidinfo_rec) == 72);

static u8 sa_pack_selector(u8 selector, u8 value)
{
	return FIELD_PREP(SA_SELECTOR, selector) | FIELD_PREP(SA_VALUE, value);
}

static void sa_unpack_selector(u8 wire, u8 *selector, u8 *value)
{
	*selector = FIELD_GET(SA_SELECTOR, wire);
	*value = FIELD_GET(SA_VALUE, wire);
}

static u32 sa_pack_flow_hops(__be32 flow_label, u8 hop_limit)
{
	return FIELD_PREP(SA_FLOW_LABEL, be32_to_cpu(flow_label)) |
	       FIELD_PREP(SA_HOP_LIMIT, hop_limit);
}

/**
 * ib_sa_pack_path() - convert a path record to its wire format
 * @rec: the path; an Omni-Path record is converted to an InfiniBand one
 * @attribute: 64 bytes for the result
 */
void ib_sa_pack_path(struct sa_path_rec *rec, void *attribute)
{
	struct sa_wire_path *wire = attribute;
	struct sa_path_rec ib;

	if (sa_path_is_opa(rec)) {
		sa_convert_path_opa_to_ib(&ib, rec);
		rec = &ib;
	}

	*wire = (struct sa_wire_path){
		.service_id = rec->service_id,
		.dlid = cpu_to_be16(be32_to_cpu(sa_path_get_dlid(rec))),
		.slid = cpu_to_be16(be32_to_cpu(sa_path_get_slid(rec))),
		.raw_flow_hops = cpu_to_be32((sa_path_get_raw_traffic(rec) ? SA_RAW_TRAFFIC : 0) |
					     sa_pack_flow_hops(rec->flow_label, rec->hop_limit)),
		.traffic_class = rec->traffic_class,
		.reversible_numb_path = (rec->reversible ? SA_REVERSIBLE : 0) |
					FIELD_PREP(SA_NUMB_PATH, rec->numb_path),
		.pkey = rec->pkey,
		.qos_sl = cpu_to_be16(FIELD_PREP(SA_QOS_CLASS, be16_to_cpu(rec->qos_class)) |
				      FIELD_PREP(SA_PATH_SL, rec->sl)),
		.mtu = sa_pack_selector(rec->mtu_selector, rec->mtu),
		.rate = sa_pack_selector(rec->rate_selector, rec->rate),
		.life_time = sa_pack_selector(rec->packet_life_time_selector,
					      rec->packet_life_time),
		.preference = rec->preference,
	};
	memcpy(wire->dgid, &rec->dgid, sizeof(wire->dgid));
	memcpy(wire->sgid, &rec->sgid, sizeof(wire->sgid));
}
EXPORT_SYMBOL(ib_sa_pack_path);

/**
 * ib_sa_unpack_path() - convert a path record from its wire format
 * @attribute: the 64 bytes of a PathRecord
 * @rec: the result, of type SA_PATH_REC_TYPE_IB
 */
void ib_sa_unpack_path(void *attribute, struct sa_path_rec *rec)
{
	const struct sa_wire_path *wire = attribute;
	u32 word = be32_to_cpu(wire->raw_flow_hops);
	u16 qos_sl = be16_to_cpu(wire->qos_sl);

	memset(rec, 0, sizeof(*rec));
	rec->rec_type = SA_PATH_REC_TYPE_IB;
	rec->service_id = wire->service_id;
	memcpy(&rec->dgid, wire->dgid, sizeof(rec->dgid));
	memcpy(&rec->sgid, wire->sgid, sizeof(rec->sgid));
	rec->ib.dlid = wire->dlid;
	rec->ib.slid = wire->slid;
	rec->ib.raw_traffic = FIELD_GET(SA_RAW_TRAFFIC, word);
	rec->flow_label = cpu_to_be32(FIELD_GET(SA_FLOW_LABEL, word));
	rec->hop_limit = FIELD_GET(SA_HOP_LIMIT, word);
	rec->traffic_class = wire->traffic_class;
	rec->reversible = FIELD_GET(SA_REVERSIBLE, wire->reversible_numb_path);
	rec->numb_path = FIELD_GET(SA_NUMB_PATH, wire->reversible_numb_path);
	rec->pkey = wire->pkey;
	rec->qos_class = cpu_to_be16(FIELD_GET(SA_QOS_CLASS, qos_sl));
	rec->sl = FIELD_GET(SA_PATH_SL, qos_sl);
	sa_unpack_selector(wire->mtu, &rec->mtu_selector, &rec->mtu);
	sa_unpack_selector(wire->rate, &rec->rate_selector, &rec->rate);
	sa_unpack_selector(wire->life_time, &rec->packet_life_time_selector,
			   &rec->packet_life_time);
	rec->preference = wire->preference;
}
EXPORT_SYMBOL(ib_sa_unpack_path);

void sa_pack_mcmember(const struct ib_sa_mcmember_rec *rec, void *record)
{
	struct sa_wire_mcmember *wire = record;

	*wire = (struct sa_wire_mcmember){
		.qkey = rec->qkey,
		.mlid = rec->mlid,
		.mtu = sa_pack_selector(rec->mtu_selector, rec->mtu),
		.traffic_class = rec->traffic_class,
		.pkey = rec->pkey,
		.rate = sa_pack_selector(rec->rate_selector, rec->rate),
		.life_time = sa_pack_selector(rec->packet_life_time_selector,
					      rec->packet_life_time),
		.sl_flow_hops = cpu_to_be32(FIELD_PREP(SA_MEMBER_SL, rec->sl) |
					    sa_pack_flow_hops(rec->flow_label, rec->hop_limit)),
		.scope_state = FIELD_PREP(SA_SCOPE, rec->scope) |
			       FIELD_PREP(SA_JOIN_STATE, rec->join_state),
		.proxy_join = rec->proxy_join ? SA_PROXY_JOIN : 0,
	};
	memcpy(wire->mgid, &rec->mgid, sizeof(wire->mgid));
	memcpy(wire->port_gid, &rec->port_gid, sizeof(wire->port_gid));
}

void sa_unpack_mcmember(const void *record, struct ib_sa_mcmember_rec *rec)
{
	const struct sa_wire_mcmember *wire = record;
	u32 word = be32_to_cpu(wire->sl_flow_hops);

	memset(rec, 0, sizeof(*rec));
	memcpy(&rec->mgid, wire->mgid, sizeof(rec->mgid));
	memcpy(&rec->port_gid, wire->port_gid, sizeof(rec->port_gid));
	rec->qkey = wire->qkey;
	rec->mlid = wire->mlid;
	sa_unpack_selector(wire->mtu, &rec->mtu_selector, &rec->mtu);
	rec->traffic_class = wire->traffic_class;
	rec->pkey = wire->pkey;
	sa_unpack_selector(wire->rate, &rec->rate_selector, &rec->rate);
	sa_unpack_selector(wire->life_time, &rec->packet_life_time_selector,
			   &rec->packet_life_time);
	rec->sl = FIELD_GET(SA_MEMBER_SL, word);
	rec->flow_label = cpu_to_be32(FIELD_GET(SA_FLOW_LABEL, word));
	rec->hop_limit = FIELD_GET(SA_HOP_LIMIT, word);
	rec->scope = FIELD_GET(SA_SCOPE, wire->scope_state);
	rec->join_state = FIELD_GET(SA_JOIN_STATE, wire->scope_state);
	rec->proxy_join = FIELD_GET(SA_PROXY_JOIN, wire->proxy_join);
}
