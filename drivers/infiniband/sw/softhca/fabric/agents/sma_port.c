// SPDX-License-Identifier: GPL-2.0-only
/*
 * The subnet management agent's PortInfo attribute (IBA 14.2.5.6). With it the subnet
 * manager (SM) assigns a port's LID, chooses its rates and MTU, and moves it to the state
 * Active. Mellanox's ExtendedPortInfo is here too: tools learn of the speed FDR10 from
 * it.
 */
#include "fabric/agents/internal.h"

/* PortInfo. The kernel's struct ib_port_info lacks the last four bytes. */
struct port_info {
	__be64 mkey;
	__be64 gid_prefix;
	__be16 lid;
	__be16 sm_lid;
	__be32 cap_mask;
	__be16 diag_code;
	__be16 mkey_lease;
	u8 local_port;
	u8 width_enabled;
	u8 width_supported;
	u8 width_active;
	u8 speed_supported_state;
	u8 phys_state_down_default;
	u8 mkey_protect_lmc;
	u8 speed_active_enabled;
	u8 mtu_sm_sl;
	u8 vl_cap_init_type;
	u8 vl_high_limit;
	u8 arbitration_caps[2];
	u8 init_reply_mtu_cap;
	u8 stall_and_lifetime;
	u8 vls_enforce;
	__be16 violations[FABRIC_NR_VIOLATIONS];
	u8 guid_cap;
	u8 reregister_timeout;
	u8 response_time;
	u8 error_thresholds;
	__be16 max_credit_hint;
	__be32 round_trip_latency;
	__be16 cap_mask2;
	u8 ext_speed_active_supported;
	u8 ext_speed_enabled;
} __packed;

static_assert(sizeof(struct port_info) == IB_SMP_DATA_SIZE);

/*
 * Where a member's name joins two fields, the first is the high nibble and the second
 * the low one. The other masks here are the exceptions.
 */
#define HIGH_NIBBLE		GENMASK(7, 4)
#define LOW_NIBBLE		GENMASK(3, 0)
#define MKEY_PROTECT		GENMASK(7, 6)
#define LMC			GENMASK(2, 0)
#define REREGISTER		BIT(7)
#define SUBNET_TIMEOUT		GENMASK(4, 0)
#define EXT_SPEED_ENABLED	GENMASK(4, 0)
#define MODIFIER_PORT		GENMASK(30, 0)	/* the top bit: the SM knows extended speeds */

#define ALL_WIDTHS		0xff

/* Two values of LinkSpeedExtEnabled: enable all that are supported, and disable all. */
#define ALL_EXT_SPEEDS		31
#define NO_EXT_SPEEDS		30

/*
 * The bits of enum ib_port_speed that go in PortInfo's LinkSpeed fields (SDR to QDR), in
 * Mellanox's ExtendedPortInfo, and in PortInfo's LinkSpeedExt fields (FDR to NDR).
 */
#define BASE_SPEEDS		GENMASK(2, 0)
#define FDR10_SPEED		BIT(3)
#define EXT_SPEEDS		GENMASK(7, 4)

struct mlnx_port_info {
	__be32 state_change_enable;
	__be32 speed_supported;
	__be32 speed_enabled;
	__be32 speed_active;
};

#define MLNX_FDR10		cpu_to_be32(1)

static u8 nibbles(u8 high, u8 low)
{
	return FIELD_PREP(HIGH_NIBBLE, high) | FIELD_PREP(LOW_NIBBLE, low);
}

static void get_endport(const struct fabric_endport *endport, struct port_info *info,
			bool hide_mkey)
{
	info->mkey = hide_mkey ? 0 : endport->mkey;
	info->gid_prefix = endport->gid_prefix;
	info->lid = cpu_to_be16(endport->lid);
	info->sm_lid = cpu_to_be16(endport->sm_lid);
	info->cap_mask = cpu_to_be32(endport->cap_mask);
	info->cap_mask2 = cpu_to_be16(FABRIC_CAP_MASK2);
	info->mkey_lease = cpu_to_be16(endport->mkey_lease);
	info->mkey_protect_lmc = FIELD_PREP(MKEY_PROTECT, endport->mkey_protect) | endport->lmc;
	info->mtu_sm_sl |= endport->sm_sl;
	info->init_reply_mtu_cap |= nibbles(endport->init_type_reply, 0);
	for (int i = 0; i < FABRIC_NR_VIOLATIONS; i++)
		info->violations[i] = cpu_to_be16(fabric_violation_count(endport, i));
	info->guid_cap = FABRIC_GUIDS;
	info->reregister_timeout = endport->subnet_timeout;
	info->response_time = FABRIC_RESPONSE_TIME;
}

static void get_port(const struct fabric_port *port, struct port_info *info)
{
	/*
	 * The active width and speed mean nothing while the link is down (IBA C14-24.2.1), but
	 * tools complain of a zero.
	 */
	u8 width = port->active.width ?: IB_WIDTH_4X;
	u8 speed = port->active.speed ?: IB_SPEED_SDR;

	info->width_enabled = port->enabled.width;
	info->width_supported = port->supported.width;
	info->width_active = width;
	info->speed_supported_state = nibbles(port->supported.speed & BASE_SPEEDS, port->state);
	info->phys_state_down_default = nibbles(fabric_port_phys_state(port),
						port->link_down_default);
	/* A faster link shows QDR in LinkSpeedActive, and its real speed elsewhere. */
	info->speed_active_enabled = nibbles(min_t(u8, speed, IB_SPEED_QDR),
					     port->enabled.speed & BASE_SPEEDS);
	info->ext_speed_active_supported = nibbles(FIELD_GET(EXT_SPEEDS, speed),
						   FIELD_GET(EXT_SPEEDS, port->supported.speed));
	info->ext_speed_enabled = FIELD_GET(EXT_SPEEDS, port->enabled.speed);
	info->mtu_sm_sl = nibbles(port->mtu, 0);
	info->vl_cap_init_type = nibbles(FABRIC_VL_CAP, 0);
	info->vl_high_limit = port->arbiter.high_limit;
	memset(info->arbitration_caps, FABRIC_ARBITRATION_CAP, sizeof(info->arbitration_caps));
	info->init_reply_mtu_cap = IB_MTU_4096;
	info->stall_and_lifetime = port->stall_and_lifetime;
	info->vls_enforce = nibbles(port->operational_vls, port->enforce);
	info->error_thresholds = port->error_thresholds;
}

/*
 * Applies one of PortInfo's "enabled" fields, which covers the bits @part of *@enabled.
 * Those bits become what is both @requested and @supported. Returns false if that leaves
 * none. If @requested has none of them, nothing changes.
 */
static bool update_enabled(u8 *enabled, u8 part, u8 requested, u8 supported)
{
	if (!(requested & part))
		return true;
	*enabled = (*enabled & ~part) | (requested & supported & part);
	return *enabled & part;
}

/*
 * Computes in @rate what a Set enables, and returns false if that is invalid. In each
 * field, 0 means no change. The new rates apply when the link next trains.
 */
static bool parse_enabled_rates(const struct fabric_port *port, const struct port_info *info,
				struct fabric_rate *rate)
{
	u8 base = FIELD_GET(LOW_NIBBLE, info->speed_active_enabled);
	u8 ext = FIELD_GET(EXT_SPEED_ENABLED, info->ext_speed_enabled);
	u8 speeds = port->supported.speed;

	*rate = port->enabled;
	if (ext == NO_EXT_SPEEDS || (ext == ALL_EXT_SPEEDS && !(speeds & EXT_SPEEDS))) {
		rate->speed &= ~EXT_SPEEDS;
		ext = 0;
	}
	if (!update_enabled(&rate->width, ALL_WIDTHS, info->width_enabled, port->supported.width))
		return false;
	if (!update_enabled(&rate->speed, BASE_SPEEDS, base, speeds))
		return false;
	return update_enabled(&rate->speed, EXT_SPEEDS, ext << 4, speeds);
}

/* The SM may take a port Down, or from Initialize to Armed to Active (IBA 7.2). */
static bool transition_allowed(const struct fabric_port *port, u8 state)
{
	switch (state) {
	case IB_PORT_NOP:
	case IB_PORT_DOWN:
		return true;
	case IB_PORT_ARMED:
	case IB_PORT_ACTIVE:
		return port->state == state || port->state == state - 1;
	default:
		return false;
	}
}

static bool link_info_valid(const struct fabric_port *port, const struct port_info *info)
{
	u8 state = FIELD_GET(LOW_NIBBLE, info->speed_supported_state);
	u8 phys_state = FIELD_GET(HIGH_NIBBLE, info->phys_state_down_default);
	u8 down_default = FIELD_GET(LOW_NIBBLE, info->phys_state_down_default);
	u8 vls = FIELD_GET(HIGH_NIBBLE, info->vls_enforce);
	u8 mtu = FIELD_GET(HIGH_NIBBLE, info->mtu_sm_sl);

	return transition_allowed(port, state) && phys_state <= IB_PORT_PHYS_STATE_DISABLED &&
	       down_default <= IB_PORT_PHYS_STATE_POLLING && vls <= FABRIC_VL_CAP &&
	       mtu >= IB_MTU_256 && mtu <= IB_MTU_4096;
}

static bool endport_info_valid(const struct port_info *info)
{
	return be16_to_cpu(info->lid) < FABRIC_FIRST_MLID &&
	       be16_to_cpu(info->sm_lid) < FABRIC_FIRST_MLID;
}

static void set_endport(struct fabric_endport *endport, const struct port_info *info)
{
	u16 lid = be16_to_cpu(info->lid), sm_lid = be16_to_cpu(info->sm_lid);
	u8 lmc = FIELD_GET(LMC, info->mkey_protect_lmc);
	u8 sm_sl = FIELD_GET(LOW_NIBBLE, info->mtu_sm_sl);
	bool new_lid = lid != endport->lid || lmc != endport->lmc;
	bool new_sm = sm_lid != endport->sm_lid || sm_sl != endport->sm_sl;
	bool new_prefix = info->gid_prefix != endport->gid_prefix;

	WRITE_ONCE(endport->lid, lid);
	WRITE_ONCE(endport->lmc, lmc);
	WRITE_ONCE(endport->sm_lid, sm_lid);
	WRITE_ONCE(endport->sm_sl, sm_sl);
	WRITE_ONCE(endport->gid_prefix, info->gid_prefix);
	WRITE_ONCE(endport->subnet_timeout, FIELD_GET(SUBNET_TIMEOUT, info->reregister_timeout));
	endport->init_type_reply = FIELD_GET(HIGH_NIBBLE, info->init_reply_mtu_cap);
	endport->mkey = info->mkey;
	endport->mkey_protect = FIELD_GET(MKEY_PROTECT, info->mkey_protect_lmc);
	endport->mkey_lease = be16_to_cpu(info->mkey_lease);
	if (!endport->mkey_lease)
		endport->mkey_lease_end = 0;
	/* Only a zero resets a counter: an SM writes back old values that it has read. */
	for (int i = 0; i < FABRIC_NR_VIOLATIONS; i++)
		if (!info->violations[i])
			atomic_long_set(&endport->violations[i], 0);

	if (new_prefix)
		fabric_port_dispatch_event(endport->port, IB_EVENT_GID_CHANGE);
	if (new_lid)
		fabric_port_dispatch_event(endport->port, IB_EVENT_LID_CHANGE);
	if (new_sm)
		fabric_port_dispatch_event(endport->port, IB_EVENT_SM_CHANGE);
	if (info->reregister_timeout & REREGISTER)
		fabric_port_dispatch_event(endport->port, IB_EVENT_CLIENT_REREGISTER);
}

static void set_link(struct fabric_port *port, const struct port_info *info)
{
	u8 down_default = FIELD_GET(LOW_NIBBLE, info->phys_state_down_default);
	u8 vls = FIELD_GET(HIGH_NIBBLE, info->vls_enforce);

	WRITE_ONCE(port->mtu, FIELD_GET(HIGH_NIBBLE, info->mtu_sm_sl));
	WRITE_ONCE(port->operational_vls, vls ?: port->operational_vls);
	if (!fabric_is_endport(port))
		WRITE_ONCE(port->enforce,
			   info->vls_enforce & (FABRIC_ENFORCE_IN | FABRIC_ENFORCE_OUT));
	port->link_down_default = down_default ?: port->link_down_default;
	WRITE_ONCE(port->arbiter.high_limit, info->vl_high_limit);
	WRITE_ONCE(port->stall_and_lifetime, info->stall_and_lifetime);
	port->error_thresholds = info->error_thresholds;
}

/*
 * Applies a Set's physical and logical states; in both, 0 means no change. The physical
 * state Sleep ends as soon as the peer polls, so it counts as Polling. A switch's port 0 has
 * no cable to retrain, so Down takes it straight to Initialize.
 */
static void set_states(struct fabric_port *port, const struct port_info *info)
{
	u8 phys_state = FIELD_GET(HIGH_NIBBLE, info->phys_state_down_default);
	u8 state = FIELD_GET(LOW_NIBBLE, info->speed_supported_state);

	if (phys_state && port->num)
		port->disabled = phys_state == IB_PORT_PHYS_STATE_DISABLED;
	if (state == IB_PORT_DOWN && !port->num)
		fabric_port_set_state(port, IB_PORT_INIT);
	else if (state == IB_PORT_DOWN || (phys_state && port->num))
		fabric_port_retrain(port);
	else if (state)
		fabric_port_set_state(port, state);
}

static u16 set_port(struct fabric_port *port, const struct port_info *info)
{
	/* A switch's base port 0 has an address and nothing else. */
	bool has_link = port->num || port->node->id.enhanced_port0;
	struct fabric_rate rate = port->enabled;

	if (has_link && !link_info_valid(port, info))
		return FABRIC_BAD_VALUE;
	if (has_link && !parse_enabled_rates(port, info, &rate))
		return FABRIC_BAD_VALUE;
	if (fabric_is_endport(port) && !endport_info_valid(info))
		return FABRIC_BAD_VALUE;

	port->enabled = rate;
	if (has_link)
		set_link(port, info);
	if (fabric_is_endport(port))
		set_endport(port->endport, info);
	fabric_port_apply_settings(port);
	if (has_link)
		set_states(port, info);
	return 0;
}

u16 fabric_sma_port_info(struct fabric_request *req)
{
	struct fabric_port *port = fabric_request_port(req, req->modifier & MODIFIER_PORT);
	struct port_info *info = req->reply;
	u16 status = 0;

	if (!port)
		return FABRIC_BAD_VALUE;
	/*
	 * The M_Key was checked only for the port that the request came in by. Don't let that
	 * give access to another port of the HCA that has a different key.
	 */
	if (port->endport != req->in_port->endport && port->endport->mkey &&
	    port->endport->mkey != req->in_port->endport->mkey) {
		if (req->set)
			return FABRIC_BAD_VALUE;
		req->hide_mkey |= port->endport->mkey_protect;
	}

	if (req->set)
		status = set_port(port, req->set);
	get_port(port, info);
	if (fabric_is_endport(port))
		get_endport(port->endport, info, req->hide_mkey);
	info->local_port = req->in_port->num;
	return status;
}

u16 fabric_sma_mlnx_port_info(struct fabric_request *req)
{
	struct fabric_port *port = fabric_request_port(req, req->modifier & MODIFIER_PORT);
	const struct mlnx_port_info *set = req->set;
	struct mlnx_port_info *info = req->reply;

	if (!port)
		return FABRIC_BAD_VALUE;
	if (set && set->state_change_enable & MLNX_FDR10) {
		port->enabled.speed &= ~FDR10_SPEED;
		if (set->speed_enabled & MLNX_FDR10)
			port->enabled.speed |= port->supported.speed & FDR10_SPEED;
	}
	info->speed_supported = port->supported.speed & FDR10_SPEED ? MLNX_FDR10 : 0;
	info->speed_enabled = port->enabled.speed & FDR10_SPEED ? MLNX_FDR10 : 0;
	info->speed_active = port->active.speed & FDR10_SPEED ? MLNX_FDR10 : 0;
	return 0;
}
