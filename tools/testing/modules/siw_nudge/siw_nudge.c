// SPDX-License-Identifier: GPL-2.0-only
/*
 * siw_nudge: keeps a race in siw, the kernel's software iWARP driver, from failing our tests.
 *
 * siw_accept() sends its reply before it hands the socket to the QP. Data that comes in
 * between is announced to siw's handshake code, which ignores it, and is then never read.
 * This module announces such data again. Load it after siw.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <net/sock.h>

#define NUDGE_DELAY_MS 50

struct nudge {
	struct work_struct work;
	struct sock *sk;
};

static struct workqueue_struct *nudge_wq;

/* If the handshake code still has the socket, this leads to another nudge. */
static void nudge_work(struct work_struct *work)
{
	struct nudge *nudge = container_of(work, struct nudge, work);
	struct sock *sk = nudge->sk;

	msleep(NUDGE_DELAY_MS);
	lock_sock(sk);
	if (sk->sk_state == TCP_ESTABLISHED && !skb_queue_empty(&sk->sk_receive_queue)) {
		local_bh_disable();
		sk->sk_data_ready(sk);
		local_bh_enable();
	}
	release_sock(sk);
	sock_put(sk);
	kfree(nudge);
}

static int handshake_hears_of_data(struct kprobe *probe, struct pt_regs *regs)
{
	struct nudge *nudge = kmalloc(sizeof(*nudge), GFP_ATOMIC);

	if (nudge) {
		nudge->sk = (struct sock *)regs_get_kernel_argument(regs, 0);
		sock_hold(nudge->sk);
		INIT_WORK(&nudge->work, nudge_work);
		queue_work(nudge_wq, &nudge->work);
	}
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "siw:siw_cm_llp_data_ready",
	.pre_handler = handshake_hears_of_data,
};

static int __init siw_nudge_init(void)
{
	int err;

	nudge_wq = alloc_workqueue("siw_nudge", WQ_PERCPU, 0);
	if (!nudge_wq)
		return -ENOMEM;
	err = register_kprobe(&probe);
	if (err)
		destroy_workqueue(nudge_wq);
	return err;
}
module_init(siw_nudge_init);

static void __exit siw_nudge_exit(void)
{
	unregister_kprobe(&probe);
	destroy_workqueue(nudge_wq);
}
module_exit(siw_nudge_exit);

MODULE_DESCRIPTION("Keeps siw from overlooking a client's first message, for ibstack's tests");
MODULE_LICENSE("GPL");
