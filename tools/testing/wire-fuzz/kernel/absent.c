// SPDX-License-Identifier: GPL-2.0-only
/* The parts of the kernel that the stack only registers with, and a UDP socket. */
#include <linux/device.h>
#include <linux/module.h>
#include <net/udp_tunnel.h>

#include "kernel.h"

/* Defines a function that returns 0, whatever its prototype is. */
#define DOES_NOTHING(name)	ALIAS(name, return_zero)

static long __used return_zero(void)
{
	return 0;
}

/* Waits, which sched.c ends without them, and semaphores, which only set-up takes */
DOES_NOTHING(__init_rwsem);
DOES_NOTHING(__init_swait_queue_head);
DOES_NOTHING(__init_waitqueue_head);
DOES_NOTHING(__srcu_read_lock);
DOES_NOTHING(__srcu_read_unlock);
DOES_NOTHING(__cond_resched);
DOES_NOTHING(__var_waitqueue);
DOES_NOTHING(__wake_up);
DOES_NOTHING(down_read);
DOES_NOTHING(down_write);
DOES_NOTHING(finish_wait);
DOES_NOTHING(init_wait_entry);
DOES_NOTHING(init_wait_var_entry);
DOES_NOTHING(prepare_to_wait_event);
DOES_NOTHING(synchronize_srcu);
DOES_NOTHING(up_read);
DOES_NOTHING(up_write);
DOES_NOTHING(wake_up_var);

/* The driver model */
DOES_NOTHING(_dev_err);
DOES_NOTHING(_dev_notice);
DOES_NOTHING(_dev_printk);
DOES_NOTHING(cc_platform_has);
DOES_NOTHING(class_register);
DOES_NOTHING(device_add);
DOES_NOTHING(device_initialize);
DOES_NOTHING(get_device);
DOES_NOTHING(kobject_init_and_add);
DOES_NOTHING(kobject_put);
DOES_NOTHING(kobject_uevent);
DOES_NOTHING(kset_find_obj);
DOES_NOTHING(misc_register);
DOES_NOTHING(put_device);

/* The network */
DOES_NOTHING(__ipv6_addr_type);
DOES_NOTHING(ip_send_check);
DOES_NOTHING(ipv6_mod_enabled);
DOES_NOTHING(kernel_bind);
DOES_NOTHING(kernel_connect);
DOES_NOTHING(register_inet6addr_notifier);
DOES_NOTHING(register_inetaddr_notifier);
DOES_NOTHING(register_netdevice_notifier);
DOES_NOTHING(register_pernet_device);
DOES_NOTHING(register_pernet_subsys);
DOES_NOTHING(rtnl_lock);
DOES_NOTHING(rtnl_unlock);
DOES_NOTHING(sock_set_reuseport);
DOES_NOTHING(udp_tunnel_sock_release);

/* Files and keys */
DOES_NOTHING(blk_check_plugged);
DOES_NOTHING(blk_finish_plug);
DOES_NOTHING(blk_start_plug);
DOES_NOTHING(errseq_check);
DOES_NOTHING(errseq_sample);
DOES_NOTHING(fput);
DOES_NOTHING(nvme_auth_gen_privkey);
DOES_NOTHING(nvme_auth_get_seqnum);
DOES_NOTHING(path_put);
DOES_NOTHING(vfs_fsync);
DOES_NOTHING(wait_for_random_bytes);

/* What ib_nvmet needs no answer to from the RDMA CM */
DOES_NOTHING(rdma_bind_addr);
DOES_NOTHING(rdma_disconnect);
DOES_NOTHING(rdma_listen);
DOES_NOTHING(rdma_notify);
DOES_NOTHING(rdma_reject);
DOES_NOTHING(rdma_set_afonly);

/* The layers of ib_core that face programs */
DOES_NOTHING(ibcore_netlink_init);
DOES_NOTHING(ibcore_nldev_init);
DOES_NOTHING(rdma_nl_chk_listeners);
DOES_NOTHING(rdma_nl_notify_event);
DOES_NOTHING(rdma_nl_register);
DOES_NOTHING(umad_init);

struct module __this_module;
struct net init_net;

static struct sock udp_sock;
static struct socket udp_socket = { .sk = &udp_sock };
static udp_tunnel_encap_rcv_t udp_receiver;

int rtnl_is_locked(void)
{
	return true;
}

int dev_set_name(struct device *dev, const char *format, ...)
{
	dev->kobj.name = "fuzz0";
	return 0;
}

struct device *__root_device_register(const char *name, struct module *owner)
{
	static struct device root;

	return &root;
}

struct kobject *kobject_create_and_add(const char *name, struct kobject *parent)
{
	static struct kobject folder;

	return &folder;
}

int sock_create_kern(struct net *net, int family, int type, int protocol, struct socket **sock)
{
	sock_net_set(&udp_sock, net);
	*sock = &udp_socket;
	return 0;
}

int udp_sock_create4(struct net *net, struct udp_port_cfg *config, struct socket **sock)
{
	return sock_create_kern(net, AF_INET, SOCK_DGRAM, IPPROTO_UDP, sock);
}

#undef setup_udp_tunnel_sock
void setup_udp_tunnel_sock(struct net *net, struct socket *sock, struct udp_tunnel_sock_cfg *config)
{
	udp_sock.sk_user_data = config->sk_user_data;
	udp_receiver = config->encap_rcv;
}

void udp_socket_receive(struct sk_buff *skb)
{
	preempt_count_add(SOFTIRQ_OFFSET);
	udp_receiver(&udp_sock, skb);
	preempt_count_sub(SOFTIRQ_OFFSET);
}
