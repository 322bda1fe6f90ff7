// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sockets of remote cables. There is one for each other machine, all on the same address
 * and port. Each is connected, so the kernel gives it only that machine's datagrams, and a
 * machine that is gone fills no send buffer but its own. A work item sends, and waits while
 * the buffer is full, so that a burst is not lost in the netdev's queue.
 */
#include <net/udp_tunnel.h>

#include "fabric/subnet/remote.h"

#define SEND_BATCH	64
#define SEND_TIMEOUT	HZ
#define STATUS_PERIOD	msecs_to_jiffies(SOFTHCA_CABLE_STATUS_MS)

static void update_links(struct work_struct *work);

/* This machine's own address. It changes only while there is no node, under fabric_lock. */
union fabric_address fabric_own_address;

static LIST_HEAD(machines);
static DECLARE_WORK(link_work, update_links);
static struct workqueue_struct *send_wq;

static void update_links(struct work_struct *work)
{
	struct fabric_machine *machine;
	struct fabric_remote *remote;

	guard(mutex)(&fabric_lock);
	list_for_each_entry(machine, &machines, link)
		list_for_each_entry(remote, &machine->cables, machine_link)
			fabric_remote_update_link(remote);
}

/* Has the ports' links follow the sessions soon. */
void fabric_machines_update_links(void)
{
	queue_work(fabric_wq, &link_work);
}

void fabric_machine_kick(struct fabric_machine *machine)
{
	queue_work(send_wq, &machine->send_work);
}

static void tick(struct timer_list *timer)
{
	struct fabric_machine *machine = timer_container_of(machine, timer, timer);
	struct fabric_remote *remote;

	guard(fabric_traffic)();
	list_for_each_entry(remote, &machine->cables, machine_link)
		fabric_remote_tick(remote);
	mod_timer(timer, jiffies + STATUS_PERIOD);
}

/* Sends @length bytes of @machine->body. After an error the rest is lost, as on a network. */
static int send_pieces(struct fabric_machine *machine, struct softhca_cable_header *header,
		       unsigned int length)
{
	header->length = cpu_to_be16(length);
	for (unsigned int offset = 0; offset < length; offset += SOFTHCA_CABLE_PIECE) {
		unsigned int piece = min_t(unsigned int, length - offset, SOFTHCA_CABLE_PIECE);
		struct kvec parts[] = {
			{ header, sizeof(*header) }, { machine->body.frame + offset, piece }
		};
		struct msghdr msg = {};
		int sent;

		header->offset = cpu_to_be16(offset);
		sent = kernel_sendmsg(machine->sock, &msg, parts, ARRAY_SIZE(parts),
				      sizeof(*header) + piece);
		if (sent < 0)
			return sent;
	}
	return 0;
}

static void send_work_fn(struct work_struct *work)
{
	struct fabric_machine *machine = container_of(work, struct fabric_machine, send_work);

	for (int i = 0; i < SEND_BATCH; i++) {
		unsigned int length = sizeof(machine->body.status);
		struct softhca_cable_header header;
		struct sk_buff *skb;
		bool found;

		scoped_guard(fabric_traffic)
			found = fabric_remote_dequeue(machine, &header, &skb);
		if (!found)
			return;
		if (skb) {
			length = fabric_packet(skb)->len + FABRIC_VCRC_LEN;
			fabric_frame_copy(machine->body.frame, skb);
			fabric_frame_set_crcs(machine->body.frame, length);
			consume_skb(skb);
		}
		/* After a time-out, don't keep someone who flushes this work for a whole batch. */
		if (send_pieces(machine, &header, length) == -EAGAIN)
			break;
		cond_resched();
	}
	fabric_machine_kick(machine);
}

static int encap_rcv(struct sock *sk, struct sk_buff *skb)
{
	struct fabric_machine *machine = rcu_dereference_sk_user_data(sk);

	if (machine)
		fabric_remote_receive(machine, skb, sizeof(struct udphdr));
	consume_skb(skb);
	return 0;
}

static int bind_and_connect(struct socket *sock, union fabric_address *peer)
{
	int err;

	/* Unlike SO_REUSEADDR, this shares the port with no other user. */
	sock_set_reuseport(sock->sk);
	err = kernel_bind(sock, (void *)&fabric_own_address, sizeof(fabric_own_address));
	if (err) {
		pr_err("cannot bind to %pISpc: %pe\n", &fabric_own_address, ERR_PTR(err));
		return err;
	}
	err = kernel_connect(sock, (void *)peer, sizeof(*peer), 0);
	if (err)
		pr_err("cannot reach %pISpc: %pe\n", peer, ERR_PTR(err));
	return err;
}

/* The socket is in the caller's network namespace, and keeps that alive. */
static int open_socket(struct fabric_machine *machine)
{
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = machine, .encap_type = 1, .encap_rcv = encap_rcv,
	};
	struct net *net = current->nsproxy->net_ns;
	struct socket *sock;
	int err;

	if (machine->address.sa.sa_family != fabric_own_address.sa.sa_family)
		return -EAFNOSUPPORT;
	err = sock_create_kern(net, machine->address.sa.sa_family, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return err;
	err = bind_and_connect(sock, &machine->address);
	if (err) {
		sock_release(sock);
		return err;
	}
	get_net(net);
	machine->sock = sock;
	setup_udp_tunnel_sock(net, sock->sk, &tunnel);
	/* Storage may lie behind the cable. */
	sock->sk->sk_allocation = GFP_NOIO;
	WRITE_ONCE(sock->sk->sk_sndtimeo, SEND_TIMEOUT);
	return 0;
}

/* Finds or makes the machine at @address. The caller holds fabric_lock, and adds a cable. */
struct fabric_machine *fabric_machine_get(const union fabric_address *address)
{
	struct fabric_machine *machine;
	int err;

	list_for_each_entry(machine, &machines, link)
		if (fabric_addresses_equal(&machine->address, address))
			return machine;

	machine = kzalloc(sizeof(*machine), GFP_KERNEL);
	if (!machine)
		return ERR_PTR(-ENOMEM);
	machine->address = *address;
	INIT_LIST_HEAD(&machine->cables);
	INIT_LIST_HEAD(&machine->senders);
	INIT_WORK(&machine->send_work, send_work_fn);
	timer_setup(&machine->timer, tick, 0);
	err = open_socket(machine);
	if (err) {
		kfree(machine);
		return ERR_PTR(err);
	}
	list_add_tail(&machine->link, &machines);
	mod_timer(&machine->timer, jiffies + STATUS_PERIOD);
	return machine;
}

/* Frees a machine that has lost its last cable. The caller holds fabric_lock. */
void fabric_machine_put(struct fabric_machine *machine)
{
	struct net *net = sock_net(machine->sock->sk);

	if (!list_empty(&machine->cables))
		return;
	list_del(&machine->link);
	timer_shutdown_sync(&machine->timer);
	disable_work_sync(&machine->send_work);
	udp_tunnel_sock_release(machine->sock->sk);
	/* Wait for the datagrams that are being received. */
	synchronize_net();
	put_net(net);
	kfree(machine);
}

int fabric_machines_init(void)
{
	send_wq = alloc_workqueue("softhca_cable", WQ_MEM_RECLAIM | WQ_UNBOUND | WQ_HIGHPRI, 0);
	return send_wq ? 0 : -ENOMEM;
}

void fabric_machines_exit(void)
{
	disable_work_sync(&link_work);
	destroy_workqueue(send_wq);
}
