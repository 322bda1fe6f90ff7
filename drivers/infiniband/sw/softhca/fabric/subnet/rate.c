// SPDX-License-Identifier: GPL-2.0-only
/* The rate of a link is a width (the number of lanes) and a speed (of each lane). */
#include "fabric/subnet/internal.h"

static const u8 widths_widest_first[] = {
	IB_WIDTH_12X, IB_WIDTH_8X, IB_WIDTH_4X, IB_WIDTH_2X, IB_WIDTH_1X
};

/* The bits of enum ib_port_width are not in order of width, unlike those of the speeds. */
static u8 widths_up_to(u8 width)
{
	u8 mask = 0;

	for (int i = 0; i < ARRAY_SIZE(widths_widest_first); i++)
		if (mask || widths_widest_first[i] == width)
			mask |= widths_widest_first[i];
	return mask;
}

static u8 widest_of(u8 mask)
{
	for (int i = 0; i < ARRAY_SIZE(widths_widest_first); i++)
		if (mask & widths_widest_first[i])
			return widths_widest_first[i];
	return 0;
}

static u8 speeds_up_to(u8 speed)
{
	return speed | (speed - 1);
}

/*
 * Makes @port support and enable the cable's rating @rated and all rates below it, with
 * two exceptions:
 *
 *  - A 1X cable is nearly always a broken 4X one. So its ports support 4X, and the
 *    diagnostics flag the link as too narrow.
 *  - Not every card has 2X and FDR10, and older tools misread them. So a port has 2X only
 *    if the rating is 2X or at least HDR, and FDR10 only if the rating is FDR10.
 */
void fabric_port_set_supported_rates(struct fabric_port *port, struct fabric_rate rated)
{
	struct fabric_rate all = {
		.width = widths_up_to(rated.width == IB_WIDTH_1X ? IB_WIDTH_4X : rated.width),
		.speed = speeds_up_to(rated.speed),
	};

	if (rated.width != IB_WIDTH_2X && rated.speed < IB_SPEED_HDR)
		all.width &= ~IB_WIDTH_2X;
	if (rated.speed != IB_SPEED_FDR10)
		all.speed &= ~IB_SPEED_FDR10;
	port->supported = all;
	port->enabled = all;
}

/* Masks of the widths and speeds to which @port would train on @cable; zeroes for no link. */
struct fabric_rate fabric_offered_rates(const struct fabric_cable *cable,
					const struct fabric_port *port)
{
	if (!cable->plugged || port->disabled || !port->node->powered || port->node->remote)
		return (struct fabric_rate){};
	return (struct fabric_rate){
		.width = widths_up_to(cable->rated.width) & widths_up_to(cable->limit.width) &
			 port->enabled.width,
		.speed = speeds_up_to(cable->limit.speed) & port->enabled.speed,
	};
}

/* The best rate that both ends offer, or zeroes if there is none. */
struct fabric_rate fabric_best_rate(struct fabric_rate a, struct fabric_rate b)
{
	u8 width = widest_of(a.width & b.width), speeds = a.speed & b.speed;

	if (!width || !speeds)
		return (struct fabric_rate){};
	return (struct fabric_rate){ width, rounddown_pow_of_two(speeds) };
}

/* The megabits of packets that one lane carries in a second, once its coding is taken off. */
unsigned int fabric_speed_mbps(u8 speed)
{
	static const unsigned int by_bit[] = {
		2000, 4000, 8000, 10000, 13636, 25000, 50000, 100000
	};

	return speed ? by_bit[__ffs(speed)] : 0;
}

unsigned int fabric_rate_mbps(struct fabric_rate rate)
{
	return rate.width ? ib_width_enum_to_int(rate.width) * fabric_speed_mbps(rate.speed) : 0;
}
