/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softhca

#if !defined(SOFTHCA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SOFTHCA_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

#define softhca_state_name(state)					\
	__print_symbolic(state, { 0, "RESET" }, { 1, "INIT" }, { 2, "RTR" },	\
			 { 3, "RTS" }, { 4, "SQD" }, { 5, "SQE" }, { 6, "ERR" })

TRACE_EVENT(softhca_qp_state,
	    TP_PROTO(const struct ib_qp *qp, enum ib_qp_state from, enum ib_qp_state to),
	    TP_ARGS(qp, from, to),
	    TP_STRUCT__entry(__field(u32, device)
			     __field(u32, qpn)
			     __field(u8, from)
			     __field(u8, to)),
	    TP_fast_assign(__entry->device = qp->device->index;
			   __entry->qpn = qp->qp_num;
			   __entry->from = from;
			   __entry->to = to;),
	    TP_printk("device %u qp %u: %s -> %s", __entry->device, __entry->qpn,
		      softhca_state_name(__entry->from),
		      softhca_state_name(__entry->to))
);

TRACE_EVENT(softhca_qp_report,
	    TP_PROTO(const struct ib_qp *qp, const char *text),
	    TP_ARGS(qp, text),
	    TP_STRUCT__entry(__string(device, dev_name(&qp->device->dev))
			     __string(text, text)),
	    TP_fast_assign(assign_trace_string(device, dev_name(&qp->device->dev));
			   assign_trace_string(text, text);),
	    TP_printk("%s: %s", __get_str(device), __get_str(text))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
