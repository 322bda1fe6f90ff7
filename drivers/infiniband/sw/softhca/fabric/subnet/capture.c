// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/softhca_capture, through which one reader at a time gets copies of packets. The
 * reader writes "all", "NODE_GUID PORT" or "stop" to choose the packets, and reads
 * whole records. Closing the file ends the capture, so none outlasts its reader.
 */
#include <linux/miscdevice.h>
#include <linux/poll.h>

#include "fabric/subnet/internal.h"

#define MAX_QUEUED_BYTES	SZ_32M

/* The header of a record, in host order. The frame follows it; see frame.h. */
struct capture_record {
	u32 lost_before;	/* packets not captured since the previous record */
	u32 seconds;
	u32 nanoseconds;
	u32 len;
};

/*
 * Chooses the packets on one port's cable. If @guid is 0, chooses every packet in the
 * subnet, but only on its first hop in this kernel.
 */
struct capture_filter {
	u64 guid;
	u8 port;
	struct rcu_head rcu;
};

static struct capture_filter __rcu *filter;
static unsigned long is_open;
static DEFINE_MUTEX(reader_lock);	/* covers changing the filter and taking records */
static DECLARE_WAIT_QUEUE_HEAD(readable);

/* The records that wait for the reader. records.lock also covers queued_bytes and lost. */
static struct sk_buff_head records;
static unsigned int queued_bytes;
static u32 lost;

static bool filter_matches_port(const struct capture_filter *f, const struct fabric_port *port)
{
	return port && port->node->id.guid == f->guid && port->num == f->port;
}

bool fabric_is_capturing(void)
{
	return rcu_access_pointer(filter);
}

/* Is a packet on the cable of @port captured? @port is NULL for a packet that loops back. */
bool fabric_capture_matches(const struct fabric_port *port, const struct fabric_packet *packet)
{
	const struct capture_filter *f = rcu_dereference(filter);

	if (likely(!f))
		return false;
	if (!f->guid)
		return !packet->hops;
	return port && (filter_matches_port(f, port) ||
			filter_matches_port(f, rcu_dereference(port->peer)));
}

static struct sk_buff *alloc_record(const struct sk_buff *packet)
{
	unsigned int len = fabric_packet(packet)->len + FABRIC_VCRC_LEN;
	struct capture_record *record;
	struct timespec64 now;
	struct sk_buff *skb;

	skb = alloc_skb(sizeof(*record) + len, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	ktime_get_real_ts64(&now);
	record = skb_put(skb, sizeof(*record));
	*record = (struct capture_record){
		.seconds = now.tv_sec,
		.nanoseconds = now.tv_nsec,
		.len = len,
	};
	fabric_frame_copy(skb_put(skb, len), packet);
	return skb;
}

/* Queues a copy of @packet for the reader, or counts it as lost. Reading it adds the CRCs. */
void fabric_capture_packet(const struct sk_buff *packet)
{
	struct sk_buff *skb = alloc_record(packet);

	spin_lock(&records.lock);
	if (skb && queued_bytes + skb->truesize <= MAX_QUEUED_BYTES) {
		((struct capture_record *)skb->data)->lost_before = lost;
		lost = 0;
		queued_bytes += skb->truesize;
		__skb_queue_tail(&records, skb);
	} else {
		kfree_skb(skb);
		lost++;
	}
	spin_unlock(&records.lock);
	wake_up_interruptible(&readable);
}

static struct sk_buff *peek_record(void)
{
	struct sk_buff *skb;

	lockdep_assert_held(&reader_lock);
	spin_lock_bh(&records.lock);
	skb = skb_peek(&records);
	spin_unlock_bh(&records.lock);
	return skb;
}

static void remove_record(struct sk_buff *skb)
{
	spin_lock_bh(&records.lock);
	__skb_unlink(skb, &records);
	queued_bytes -= skb->truesize;
	spin_unlock_bh(&records.lock);
	consume_skb(skb);
}

/* Returns the bytes of the whole records that were copied, 0 if none waits, or an error. */
static ssize_t read_records(char __user *buf, size_t size)
{
	struct sk_buff *skb;
	ssize_t done = 0;

	guard(mutex)(&reader_lock);
	while ((skb = peek_record())) {
		if (skb->len > size - done)
			return done ?: -EINVAL;
		fabric_frame_set_crcs(skb->data + sizeof(struct capture_record),
				      skb->len - sizeof(struct capture_record));
		if (copy_to_user(buf + done, skb->data, skb->len))
			return done ?: -EFAULT;
		done += skb->len;
		remove_record(skb);
		cond_resched();
	}
	return done;
}

static ssize_t capture_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	for (;;) {
		ssize_t ret = read_records(buf, size);

		if (ret)
			return ret;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(readable, !skb_queue_empty_lockless(&records)))
			return -ERESTARTSYS;
	}
}

static void set_filter(struct capture_filter *new)
{
	struct capture_filter *old;

	old = rcu_replace_pointer(filter, new, lockdep_is_held(&reader_lock));
	if (old)
		kfree_rcu(old, rcu);
}

/* Parses "all" or "NODE_GUID PORT" into the zeroed @f. */
static int parse_filter(char *text, struct capture_filter *f)
{
	char *port = text;
	char *guid = strsep(&port, " ");

	if (sysfs_streq(guid, "all"))
		return 0;
	if (!port)
		return -EINVAL;
	if (kstrtou64(guid, 0, &f->guid) || !f->guid)
		return -EINVAL;
	if (kstrtou8(port, 10, &f->port))
		return -EINVAL;
	return 0;
}

static ssize_t capture_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	struct capture_filter wanted = {}, *new = NULL;
	char text[40] = {};

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, buf, size))
		return -EFAULT;

	if (!sysfs_streq(text, "stop")) {
		int err = parse_filter(text, &wanted);

		if (err)
			return err;
		new = kmemdup(&wanted, sizeof(wanted), GFP_KERNEL);
		if (!new)
			return -ENOMEM;
	}
	guard(mutex)(&reader_lock);
	set_filter(new);
	return size;
}

static __poll_t capture_poll(struct file *file, poll_table *wait)
{
	poll_wait(file, &readable, wait);
	return skb_queue_empty_lockless(&records) ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int capture_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_NET_RAW))
		return -EPERM;
	if (test_and_set_bit_lock(0, &is_open))
		return -EBUSY;
	return stream_open(inode, file);
}

static int capture_release(struct inode *inode, struct file *file)
{
	scoped_guard(mutex, &reader_lock)
		set_filter(NULL);
	/* After this no packet can add a record, so the rest needs no lock. */
	synchronize_rcu();
	__skb_queue_purge(&records);
	queued_bytes = 0;
	lost = 0;
	clear_bit_unlock(0, &is_open);
	return 0;
}

static const struct file_operations capture_fops = {
	.owner = THIS_MODULE,
	.open = capture_open,
	.release = capture_release,
	.read = capture_read,
	.write = capture_write,
	.poll = capture_poll,
};

static struct miscdevice capture_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "softhca_capture",
	.fops = &capture_fops,
	.mode = 0600,
};

int fabric_capture_init(void)
{
	skb_queue_head_init(&records);
	return misc_register(&capture_device);
}

void fabric_capture_exit(void)
{
	misc_deregister(&capture_device);
}
