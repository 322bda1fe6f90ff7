/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_nvmet

#if !defined(NVT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NVT_TRACE_H

#include <linux/tracepoint.h>

#include "nvmet.h"

DECLARE_EVENT_CLASS(nvt_event,
		    TP_PROTO(const struct nvt_ctrl *ctrl, u16 qid, const char *what),
		    TP_ARGS(ctrl, qid, what),
		    TP_STRUCT__entry(__field(u16, cntlid) __field(u16, qid) __string(what, what)),
		    TP_fast_assign(__entry->cntlid = ctrl ? ctrl->cntlid : 0;
				   __entry->qid = qid;
				   assign_trace_string(what, what);),
		    TP_printk("cntlid=%u qid=%u %s",
			      __entry->cntlid, __entry->qid, __get_str(what)));

DEFINE_EVENT(nvt_event, nvt_ctrl_state,
	     TP_PROTO(const struct nvt_ctrl *ctrl, u16 qid, const char *what),
	     TP_ARGS(ctrl, qid, what));

DEFINE_EVENT(nvt_event, nvt_queue_state,
	     TP_PROTO(const struct nvt_ctrl *ctrl, u16 qid, const char *what),
	     TP_ARGS(ctrl, qid, what));

/* A command has to wait; "what" says for what. */
DEFINE_EVENT(nvt_event, nvt_cmd_waits,
	     TP_PROTO(const struct nvt_ctrl *ctrl, u16 qid, const char *what),
	     TP_ARGS(ctrl, qid, what));

TRACE_EVENT(nvt_cmd_done,
	    TP_PROTO(const struct nvt_cmd *cmd),
	    TP_ARGS(cmd),
	    TP_STRUCT__entry(__field(u16, qid) __field(u8, opcode) __field(u8, sgl)
			     __field(u32, len) __field(u16, status)),
	    TP_fast_assign(__entry->qid = cmd->sq->qid;
			   __entry->opcode = cmd->sqe->common.opcode;
			   __entry->sgl = cmd->sqe->common.dptr.sgl.type;
			   __entry->len = cmd->len;
			   __entry->status = cmd->status;),
	    TP_printk("qid=%u opcode=0x%02x sgl=0x%02x len=%u status=0x%x", __entry->qid,
		      __entry->opcode, __entry->sgl, __entry->len, __entry->status));

#endif /* NVT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
