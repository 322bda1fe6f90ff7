/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The vendor_err of softhca's completions: why the QP failed. Requests that are
 * flushed carry the same value as the one that failed, or SOFTHCA_ERR_NONE if
 * the QP's owner moved it to the error state. The kernel log has the details.
 */
#ifndef SOFTHCA_ERRORS_H
#define SOFTHCA_ERRORS_H

enum softhca_vendor_err {
	SOFTHCA_ERR_NONE		= 0x00,

	/* A key of this end, named by a local request or by the peer's */
	SOFTHCA_ERR_KEY_UNKNOWN		= 0x10,	/* never made, deregistered or invalidated */
	SOFTHCA_ERR_KEY_PD		= 0x11,	/* of another PD */
	SOFTHCA_ERR_KEY_RIGHT		= 0x12,	/* lacks the access right */
	SOFTHCA_ERR_KEY_RANGE		= 0x13,	/* does not cover the addresses */
	SOFTHCA_ERR_KEY_WINDOW		= 0x14,	/* a window, as an L_Key or on another QP */
	SOFTHCA_ERR_KEY_PAGE		= 0x15,	/* an on-demand page could not be had */
	SOFTHCA_ERR_KEY_CHANGE		= 0x16,	/* cannot be bound, registered or invalidated */

	/* A work request, or the request that the peer sent */
	SOFTHCA_ERR_OPCODE		= 0x20,	/* unknown, not for this QP, or out of turn */
	SOFTHCA_ERR_LENGTH		= 0x21,	/* a bad length or alignment */
	SOFTHCA_ERR_SCATTER_LIST	= 0x22,	/* too many entries, or too much inline data */
	SOFTHCA_ERR_ADDRESS		= 0x23,	/* a bad address handle or P_Key index */
	SOFTHCA_ERR_RECV_TOO_SHORT	= 0x24,	/* the message overflows the receive buffer */
	SOFTHCA_ERR_QP_RIGHT		= 0x25,	/* qp_access_flags lacks the right */
	SOFTHCA_ERR_RD_ATOMIC		= 0x26,	/* more than max_dest_rd_atomic in flight */
	SOFTHCA_ERR_XRC_SRQ		= 0x27,	/* no such SRQ in the QP's domain */

	/* The peer. If it is a softhca, its own log says why it refused. */
	SOFTHCA_ERR_PEER_ACCESS		= 0x30,	/* refused the key, range or right */
	SOFTHCA_ERR_PEER_INVALID	= 0x31,	/* found the request invalid */
	SOFTHCA_ERR_PEER_OPERATION	= 0x32,	/* failed for a reason of its own */
	SOFTHCA_ERR_PEER_NOT_READY	= 0x33,	/* had no receive posted, rnr_retry times */
	SOFTHCA_ERR_PEER_SILENT		= 0x34,	/* did not answer, retry_cnt times */
	SOFTHCA_ERR_PEER_RESPONSE	= 0x35,	/* sent a response that fits no request */

	/* This end's port and queues */
	SOFTHCA_ERR_PATH_MTU		= 0x40,	/* no answer to packets above the port's MTU */
	SOFTHCA_ERR_CQ_OVERFLOW		= 0x41,
};

#endif
