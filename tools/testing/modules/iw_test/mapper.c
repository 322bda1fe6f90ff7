// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of port mapping, with the real daemon iwpmd. The shell test runs these suites one by
 * one and restarts the daemon between them, so the listener lasts from suite to suite.
 */
#include <linux/net.h>
#include <net/net_namespace.h>

#include "../../../../compat/testing.h"
#include "iw_test.h"

#define SERVER_PORT	7300
#define CLIENT_PORT	7301
#define UNUSED_PORT	7302

static struct end server, client;

static bool tcp_can_bind(u16 port)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct socket *sock;
	int err;

	if (!need(!sock_create_kern(&init_net, AF_INET, SOCK_STREAM, 0, &sock)))
		return false;
	err = kernel_bind(sock, (struct sockaddr_unsized *)&addr, sizeof(addr));
	sock_release(sock);
	return !err;
}

static bool is_reserved(const struct iw_cm_id *id)
{
	return eventually(!tcp_can_bind(port_of(id->m_local_addr)));
}

static bool connect_to(u16 port)
{
	return end_open(&client, CLIENT_PORT, port) &&
	       need(!iw_cm_connect(client.id, &client.param));
}

static void close_client(void)
{
	u16 port = client.id ? port_of(client.id->m_local_addr) : 0;

	end_close(&client);
	ok(port && eventually(tcp_can_bind(port)), "the client's port is given back");
}

static void listen_suite(void)
{
	if (end_open(&server, SERVER_PORT, 0) && need(!iw_cm_listen(server.id, 1)))
		ok(server.id->mapped && port_of(server.id->m_local_addr) != SERVER_PORT &&
		   is_reserved(server.id), "a listener gets a port that TCP can't have");
}

static void connect_suite(void)
{
	if (!need(server.id) || !ok(is_reserved(server.id), "the listener's port is reserved"))
		return;
	if (connect_to(SERVER_PORT)) {
		ok(port_of(client.id->m_local_addr) != CLIENT_PORT && is_reserved(client.id) &&
		   port_of(client.id->m_remote_addr) == port_of(server.id->m_local_addr),
		   "a client gets a port of its own, and is sent to the listener's");
		server.handler_ret = 1;
		ok(eventually(!report_request(server.id, &client.id->m_local_addr, NULL)) &&
		   gets_event(&server, IW_CM_EVENT_CONNECT_REQUEST, 0) &&
		   port_of(server.last.event.local_addr) == SERVER_PORT &&
		   port_of(server.last.event.remote_addr) == CLIENT_PORT,
		   "the listener sees the ports that the two ends asked for");
	}
	close_client();
}

static void unknown_port_suite(void)
{
	if (connect_to(UNUSED_PORT))
		ok(client.id->mapped && port_of(client.id->m_remote_addr) == UNUSED_PORT,
		   "a port that the peer's daemon doesn't know is called as it is");
	close_client();
}

static void unanswered_suite(void)
{
	if (connect_to(UNUSED_PORT))
		ok(!client.id->mapped && port_of(client.id->m_local_addr) == CLIENT_PORT &&
		   port_of(client.id->m_remote_addr) == UNUSED_PORT,
		   "a connection goes on unmapped if the daemon gives no answer");
	end_close(&client);
}

static void unlisten_suite(void)
{
	u16 port = server.id ? port_of(server.id->m_local_addr) : 0;

	end_close(&server);
	ok(port && eventually(tcp_can_bind(port)), "the listener's port is given back");
}

void mapper_add_suites(struct dentry *dir)
{
	tap_add_suite(dir, "listen", listen_suite);
	tap_add_suite(dir, "connect", connect_suite);
	tap_add_suite(dir, "stranger", unknown_port_suite);
	tap_add_suite(dir, "unanswered", unanswered_suite);
	tap_add_suite(dir, "unlisten", unlisten_suite);
}

void mapper_exit(void)
{
	end_close(&server);
}
