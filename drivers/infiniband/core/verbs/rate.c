// SPDX-License-Identifier: GPL-2.0-only
/*
 * Static rates. An address vector's static rate limits how fast a port sends to a slower
 * peer (IBA 9.11). This file converts its encoding, enum ib_rate, to and from numbers.
 */
#include "verbs/internal.h"

/* One lane's signalling rate in kbit/s, at single, fourteen, enhanced and high data rate. */
#define SDR	2500000
#define FDR	14062500
#define EDR	25781250
#define HDR	53125000

/* @mult is the nominal rate in units of 2.5 Gbit/s, rounded; @kbps is the signalling rate. */
static const struct {
	int mult;
	u32 kbps;
} rates[] = {
	[IB_RATE_2_5_GBPS] = {   1,      SDR },
	[IB_RATE_5_GBPS]   = {   2,  2 * SDR },
	[IB_RATE_10_GBPS]  = {   4,  4 * SDR },
	[IB_RATE_20_GBPS]  = {   8,  8 * SDR },
	[IB_RATE_30_GBPS]  = {  12, 12 * SDR },
	[IB_RATE_40_GBPS]  = {  16, 16 * SDR },
	[IB_RATE_60_GBPS]  = {  24, 24 * SDR },
	[IB_RATE_80_GBPS]  = {  32, 32 * SDR },
	[IB_RATE_120_GBPS] = {  48, 48 * SDR },
	[IB_RATE_14_GBPS]  = {   6,      FDR },
	[IB_RATE_28_GBPS]  = {  11,  2 * FDR },
	[IB_RATE_56_GBPS]  = {  22,  4 * FDR },
	[IB_RATE_112_GBPS] = {  45,  8 * FDR },
	[IB_RATE_168_GBPS] = {  67, 12 * FDR },
	[IB_RATE_25_GBPS]  = {  10,      EDR },
	[IB_RATE_100_GBPS] = {  40,  4 * EDR },
	[IB_RATE_200_GBPS] = {  80,  8 * EDR },
	[IB_RATE_300_GBPS] = { 120, 12 * EDR },
	[IB_RATE_50_GBPS]  = {  20,      HDR },
	[IB_RATE_400_GBPS] = { 160,  8 * HDR },
	[IB_RATE_600_GBPS] = { 240, 12 * HDR },
	[IB_RATE_800_GBPS] = { 320, 16 * HDR },
	[IB_RATE_1600_GBPS] = { 640, 32 * HDR },
};

static bool is_rate(unsigned int rate)
{
	return rate < ARRAY_SIZE(rates) && rates[rate].mult;
}

__attribute_const__ int ib_rate_to_mult(enum ib_rate rate)
{
	return is_rate(rate) ? rates[rate].mult : -1;
}
EXPORT_SYMBOL(ib_rate_to_mult);

__attribute_const__ int ib_rate_to_mbps(enum ib_rate rate)
{
	return is_rate(rate) ? rates[rate].kbps / 1000 : -1;
}
EXPORT_SYMBOL(ib_rate_to_mbps);

__attribute_const__ enum ib_rate mult_to_ib_rate(int mult)
{
	unsigned int rate;

	for (rate = 0; rate < ARRAY_SIZE(rates); rate++)
		if (is_rate(rate) && rates[rate].mult == mult)
			return rate;
	return IB_RATE_PORT_CURRENT;
}
EXPORT_SYMBOL(mult_to_ib_rate);
