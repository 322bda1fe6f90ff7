/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * test_offloads is a mock HCA, "offloads0", with the operations that only newer kernels have.
 * It calls only the standard API, so it also loads on the distribution's core.
 */
#ifndef OFFLOADS_H
#define OFFLOADS_H

#include "../lib/mock_hca.h"

extern struct ib_device *offloads_device;

/* Sets the parameter "seen", from which a program learns what the driver was last given. */
__printf(1, 2) void offloads_saw(const char *format, ...);

extern const struct ib_device_ops offloads_export_ops;
/* This one is NULL if the kernel has no completion counters. */
extern const struct ib_device_ops offloads_comp_cntr_ops __weak;

void offloads_detach(void);
void offloads_test_pools(void);

#endif
