/* SPDX-License-Identifier: GPL-2.0-only */
/* For a program that plays the machine 127.0.0.2 of a fabric whose own machine is 127.0.0.1. */
#ifndef FAR_MACHINE_H
#define FAR_MACHINE_H

#include <rdma/softhca_cable.h>

/* Returns the connected UDP socket of all remote cables between the two. */
int open_far_socket(void);

#endif
