// SPDX-License-Identifier: GPL-2.0-only
/* The attribute that describes an SRQ's buffer to the driver: see buffer.c. */

#include "uverbs/internal.h"

ADD_UVERBS_ATTRIBUTES_SIMPLE(srq_buffers, UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE,
			     UVERBS_ATTR_UMEM(UVERBS_ATTR_CREATE_SRQ_BUF_UMEM, UA_OPTIONAL));

const struct uverbs_definitions uverbs_srq_buffer_defs = { &srq_buffers };
