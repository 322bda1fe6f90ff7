// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listening on iWARP. A driver passes on only the requests that it has been told to listen for.
 * So a wildcard listener needs a per-device listener on each iWARP device, present and future.
 * Each request then finds its RDMA CM listener in the port space, as on any transport.
 */
#include "cma/internal.h"

/*
 * The least backlog that a driver is given. The user's own is not a limit here: a kernel
 * handler gets each request as it comes, and the char device enforces the backlog itself.
 */
#define CMA_IW_MIN_BACKLOG 256

/* The iWARP CM listener that serves a wildcard listener on one device. */
struct cma_dev_listener {
	struct list_head link;		/* in cma_id.dev_listeners */
	struct cma_device *dev;		/* with a reference */
	struct net *net;		/* with a reference: the RDMA CM ID may be freed first */
	struct iw_cm_id *cm_id;
};

/*
 * Covers the two lists below and cma_id.dev_listeners. cma_devices_rwsem can't, because it
 * nests inside rtnl, and drivers take rtnl to listen.
 */
static DEFINE_MUTEX(cma_iw_mutex);
static LIST_HEAD(cma_iw_devices);
static LIST_HEAD(cma_iw_wildcards);

/* A listener on [::] gets an IPv4 peer's address in IPv6 form from some drivers. */
static int cma_iw_copy_addr(union cma_addr *addr, const struct sockaddr_storage *from)
{
	int err = cma_addr_copy(addr, (const struct sockaddr *)from);

	if (!err && addr->sa.sa_family == AF_INET6 && ipv6_addr_v4mapped(&addr->v6.sin6_addr)) {
		struct sockaddr_in v4 = {
			.sin_family = AF_INET,
			.sin_port = addr->v6.sin6_port,
			.sin_addr.s_addr = addr->v6.sin6_addr.s6_addr32[3],
		};

		cma_addr_copy(addr, (struct sockaddr *)&v4);
	}
	return err;
}

/* Works out where a request has arrived: the netdev, and with it the port. */
static int cma_iw_resolve_request(struct cma_request *req, struct iw_cm_id *cm_id)
{
	int err;

	req->dev_addr.net = req->net;
	err = cma_iw_copy_addr(&req->src, &cm_id->local_addr);
	if (err)
		return err;
	err = cma_iw_copy_addr(&req->dst, &cm_id->remote_addr);
	if (err)
		return err;
	err = rdma_translate_ip(&req->src.sa, &req->dev_addr);
	if (err)
		return err;
	req->port_key = RDMA_PS_TCP << 16 | cma_addr_port(&req->src);
	if (cma_addr_needs_scope(&req->src))
		req->src.v6.sin6_scope_id = req->dev_addr.bound_dev_if;
	if (cma_addr_needs_scope(&req->dst))
		req->dst.v6.sin6_scope_id = req->dev_addr.bound_dev_if;
	return cma_source_on_rnic(&req->source, cm_id->device, &req->dev_addr);
}

/* Makes the new @id the passive end. */
static int cma_iw_init_passive(struct cma_id *id, struct cma_request *req, struct iw_cm_id *cm_id)
{
	int err;

	guard(mutex)(&id->lock);
	*cma_dev_addr(id) = req->dev_addr;
	err = cma_attach(id, &req->source);
	if (err)
		return err;
	*cma_src(id) = req->src;
	*cma_dst(id) = req->dst;

	cm_id->cm_handler = cma_iw_handler;
	cm_id->context = id;
	WRITE_ONCE(id->lower_id, cm_id);
	cma_transition(id, CMA_GOT_REQUEST);
	return 0;
}

/*
 * Makes the request's ID and runs the listener's handler. Returns 0 if the new ID has taken
 * over @cm_id, even if the handler has then destroyed both.
 */
static int cma_iw_deliver_request(struct cma_request *req, struct iw_cm_id *cm_id,
				  const struct iw_cm_event *from)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_CONNECT_REQUEST };
	struct cma_id *id = cma_request_begin(req);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	cma_lock_handler(id);
	err = cma_iw_init_passive(id, req, cm_id);
	if (err) {
		id->destroy_on_unlock = true;
	} else {
		cma_iw_fill_event(&event, from);
		cma_deliver(id, &event);
	}
	cma_unlock_handler(id);
	cma_request_end(req);
	return err;
}

/*
 * The handler of every iWARP CM listener. Its context is the network namespace. Returning an
 * error has the iWARP CM reject the request.
 */
static int cma_iw_request_handler(struct iw_cm_id *cm_id, struct iw_cm_event *from)
{
	struct cma_request req = {
		.net = get_net(cm_id->context),
		.qp_type = IB_QPT_RC,
		.has_ip = true,
	};
	int err;

	err = cma_iw_resolve_request(&req, cm_id);
	if (!err)
		err = cma_iw_deliver_request(&req, cm_id, from);
	cma_source_put(&req.source);
	put_net(req.net);
	return err;
}

static struct iw_cm_id *cma_iw_start_listening(struct cma_id *id, struct ib_device *device)
{
	struct iw_cm_id *cm_id = cma_iw_create(id, device, cma_iw_request_handler,
					       cma_dev_addr(id)->net);
	int err;

	if (IS_ERR(cm_id))
		return cm_id;
	err = iw_cm_listen(cm_id, max(id->backlog, CMA_IW_MIN_BACKLOG));
	if (!err)
		return cm_id;
	iw_destroy_cm_id(cm_id);
	return ERR_PTR(err);
}

/* Listens for an ID that is bound to one device. */
void *cma_iw_listen(struct cma_id *id)
{
	if (!cma_iw_supports_id(id))
		return ERR_PTR(-EOPNOTSUPP);
	return cma_iw_start_listening(id, id->pub.device);
}

/* Whether @device can listen for @net. A driver listens in the namespace of its netdev. */
static bool cma_iw_device_in_net(struct ib_device *device, struct net *net)
{
	struct net_device *ndev = ib_device_get_netdev(device, rdma_start_port(device));
	bool same_net = net_eq(ndev ? dev_net(ndev) : &init_net, net);

	dev_put(ndev);
	return same_net && rdma_dev_access_netns(device, net);
}

static int cma_iw_add_dev_listener(struct cma_id *id, struct cma_device *dev)
{
	struct net *net = cma_dev_addr(id)->net;
	struct cma_dev_listener *listener;
	struct iw_cm_id *cm_id;

	lockdep_assert_held(&cma_iw_mutex);
	if (!cma_iw_device_in_net(dev->ib, net))
		return 0;
	listener = kmalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return -ENOMEM;
	cm_id = cma_iw_start_listening(id, dev->ib);
	if (IS_ERR(cm_id)) {
		kfree(listener);
		/*
		 * Software devices listen through the host's TCP, where only the first can bind
		 * a loopback address. That is no reason to fail the listener.
		 */
		return cma_addr_is_loopback(cma_src(id)) ? 0 : PTR_ERR(cm_id);
	}
	atomic_inc(&dev->users);
	*listener = (struct cma_dev_listener) { .dev = dev, .net = get_net(net), .cm_id = cm_id };
	list_add_tail(&listener->link, &id->dev_listeners);
	return 0;
}

/* Waits for the handlers of the listeners' requests, so the caller must not hold cma_iw_mutex. */
static void cma_iw_destroy_dev_listeners(struct list_head *dev_listeners)
{
	struct cma_dev_listener *listener, *next;

	list_for_each_entry_safe(listener, next, dev_listeners, link) {
		iw_destroy_cm_id(listener->cm_id);
		put_net(listener->net);
		cma_device_put(listener->dev);
		kfree(listener);
	}
}

/* Listens for @id on every iWARP device. After an error, call cma_iw_wildcard_del(). */
int cma_iw_wildcard_add(struct cma_id *id)
{
	struct cma_device *dev;
	int err;

	if (!cma_iw_supports_id(id) || id->node_type == RDMA_NODE_IB_CA)
		return 0;
	guard(mutex)(&cma_iw_mutex);
	list_add_tail(&id->iw_link, &cma_iw_wildcards);
	list_for_each_entry(dev, &cma_iw_devices, iw_link) {
		err = cma_iw_add_dev_listener(id, dev);
		if (err)
			return err;
	}
	return 0;
}

/* If a request may have found @id, the caller must not hold the ID's lock: we wait for handlers. */
void cma_iw_wildcard_del(struct cma_id *id)
{
	LIST_HEAD(dev_listeners);

	if (list_empty_careful(&id->iw_link))
		return;
	scoped_guard(mutex, &cma_iw_mutex) {
		list_del_init(&id->iw_link);
		list_splice_init(&id->dev_listeners, &dev_listeners);
	}
	cma_iw_destroy_dev_listeners(&dev_listeners);
}

/* Has each wildcard listener listen on @dev. A failure is only logged. */
void cma_iw_add_device(struct cma_device *dev)
{
	struct cma_id *id;
	int err;

	guard(mutex)(&cma_iw_mutex);
	list_add_tail(&dev->iw_link, &cma_iw_devices);
	list_for_each_entry(id, &cma_iw_wildcards, iw_link) {
		err = cma_iw_add_dev_listener(id, dev);
		if (err)
			ibdev_warn_ratelimited(dev->ib, "can't listen on %pISpc: %pe\n",
					       &cma_src(id)->sa, ERR_PTR(err));
	}
}

void cma_iw_remove_device(struct cma_device *dev)
{
	struct cma_dev_listener *listener, *next;
	struct cma_id *id;
	LIST_HEAD(dev_listeners);

	scoped_guard(mutex, &cma_iw_mutex) {
		list_del(&dev->iw_link);
		list_for_each_entry(id, &cma_iw_wildcards, iw_link)
			list_for_each_entry_safe(listener, next, &id->dev_listeners, link)
				if (listener->dev == dev)
					list_move_tail(&listener->link, &dev_listeners);
	}
	cma_iw_destroy_dev_listeners(&dev_listeners);
}
