/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The link: the cable, and the frames on it.
 *
 *   cable.c       carries frames between the ports
 *   socket.c      a cable whose other end is outside the model
 *   fabric.c      the protocol by which that cable joins a switch of softhca's fabric
 *   udp.c         the UDP datagrams that carry it
 *   capture.c     writes the frames to a file
 *   infiniband.c  InfiniBand's framing; RoCE's is in ethernet/
 *   grh.c         the global route header, which both use
 *   packet.c      the transport headers
 *   port.c        the port's identity and state
 *   mad.c         passes management datagrams to the agents in sma.c and pma.c
 */
#ifndef CONNECTX_LINK_H
#define CONNECTX_LINK_H

#include "card.h"

#define MAX_ETHERNET_FRAME	10240
#define ROCE_UDP_PORT		4791
#define VCRC_BYTES		2
#define GRH_NEXT_IS_BTH		0x1b
/* The sender that link_send() is given for a QP's frame. An SQ gives its transport domain. */
#define LOOPED_BY_TRANSPORT	UINT32_MAX

/* Where a frame goes */
enum {
	TO_CABLE = BIT(0),
	TO_SELF = BIT(1),
	TO_GROUP = BIT(2),	/* only for counting: it is a multicast */
};

/* cable.c */
void link_init(struct card *cards, unsigned int count);
void link_update(void);
void link_retrain(void);
void link_plug(bool plugged);
void link_send(struct card *from, unsigned int where, const u8 *frame, size_t length, u32 sender);
void link_send_packet(struct card *from, const struct packet *packet);
void link_receive_from_socket(const u8 *frame, size_t length);
bool link_is_congested(void);
void link_deliver(void);

/* infiniband.c */
void infiniband_send(struct card *card, const struct packet *packet);
void infiniband_receive(struct card *card, const u8 *frame, size_t length, bool looped);
unsigned int infiniband_lane(const u8 *frame);
bool infiniband_is_multicast(const u8 *frame);
bool infiniband_has_headers(const u8 *frame, size_t length);
size_t infiniband_add_crcs(u8 *frame, size_t length);

/* grh.c */
void grh_encode(u8 *grh, const struct path *path, const u8 *source, u8 next, size_t length);
void grh_decode(const u8 *grh, struct packet *packet);
void grh_mask(u8 *grh);

/* capture.c */
void capture_start(const char *path, bool ethernet);
void capture_frame(const u8 *frame, size_t length);

/* socket.c */
void socket_init(int fd, void (*receive)(const u8 *frame, size_t length));
bool socket_is_connected(void);
bool socket_is_congested(void);
void socket_send(const u8 *bytes, size_t length);
void socket_serve(void);

/* fabric.c */
bool fabric_train(bool card_is_ready);
void fabric_retrain(bool card_is_ready);
bool fabric_is_congested(void);
void fabric_send(const u8 *bytes, size_t length);
void fabric_receive(const u8 *datagram, size_t length);

/* udp.c */
void udp_receive(const u8 *frame, size_t length);
void udp_reply(const void *head, size_t head_length, const void *body, size_t body_length);

#endif
