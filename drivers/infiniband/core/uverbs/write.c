// SPDX-License-Identifier: GPL-2.0-only
/*
 * The write encoding of commands. A command has a number, a request and perhaps a
 * response. The request and the response each have a part for the core, followed
 * by a part for the driver. A command arrives in one of three forms:
 *
 *   plain     write() of a header, the request and the driver's input. If there is
 *             a response, the request starts with its address.
 *   extended  write() of a header, a second header, the request and the driver's
 *             input. The second header has that address and the driver's lengths.
 *   wrapped   the INVOKE_WRITE ioctl, with an attribute for each of the four parts
 *
 * In each case attrs->ucore is pointed at the core's parts and attrs->driver_udata
 * at the driver's, and then run_command() calls the handler.
 */

#include <rdma/ib.h>

#include "uverbs/internal.h"

/*
 * Copies the request in. A shorter one than ours is padded with zeros. A longer one is
 * accepted if its extra bytes are zero, or if they are a list that the handler reads.
 */
static int read_request(const struct uverbs_command *cmd, const struct ib_udata *core, void *to)
{
	size_t len = core->inlen;
	int err;

	if (cmd->flags & (UVERBS_CMD_DATA_PATH | UVERBS_CMD_HAS_TAIL))
		len = cmd->req_size;
	err = copy_struct_from_user(to, cmd->req_size, core->inbuf, len);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

/*
 * Returns a copy of the @size bytes that follow a request of @offset bytes, or an error
 * pointer. Any input after those bytes must be zero.
 */
const void *uverbs_read_tail(struct uverbs_attr_bundle *attrs, size_t offset, size_t size)
{
	size_t len = attrs->ucore.inlen - offset;
	void *tail;
	int err;

	if (len < size)
		return ERR_PTR(-ENOSPC);
	tail = uverbs_alloc(attrs, size);
	if (IS_ERR(tail))
		return tail;
	err = copy_struct_from_user(tail, size, attrs->ucore.inbuf + offset, len);
	if (err == -E2BIG)
		return ERR_PTR(-EOPNOTSUPP);
	if (err)
		return ERR_PTR(err);
	return tail;
}

static int run_command(struct uverbs_call *call, const struct uverbs_command *cmd)
{
	u64 response[UVERBS_RESPONSE_MAX / sizeof(u64)] __uninitialized;
	u64 request[UVERBS_REQUEST_MAX / sizeof(u64)] __uninitialized;
	bool data_path = cmd->flags & UVERBS_CMD_DATA_PATH;
	struct ib_udata *core = &call->bundle.ucore;
	int err;

	if (core->inlen < cmd->req_min || core->outlen < cmd->resp_min)
		return -ENOSPC;
	err = uverbs_call_begin(call, cmd->flags);
	if (err)
		return err;
	err = read_request(cmd, core, request);
	if (err)
		return err;

	/*
	 * Clear the response buffer. That zeroes any fields that only a newer program
	 * knows, and finds a bad address before the handler changes anything.
	 */
	if (!data_path && clear_user(core->outbuf, core->outlen))
		return -EFAULT;

	memset(response, 0, cmd->resp_size);
	err = cmd->handler(&call->bundle, request, response);
	if (err && !data_path)
		return err;
	if (copy_to_user(core->outbuf, response, min_t(size_t, core->outlen, cmd->resp_size)))
		return -EFAULT;
	return err;
}

/* Gives the driver all but the first @in and @out bytes of the core's buffers. */
static void split_buffers(struct uverbs_attr_bundle *attrs, size_t in, size_t out)
{
	struct ib_udata *core = &attrs->ucore, *driver = &attrs->driver_udata;

	if (core->inlen > in) {
		driver->inbuf = core->inbuf + in;
		driver->inlen = core->inlen - in;
		core->inlen = in;
	}
	if (core->outlen > out) {
		driver->outbuf = core->outbuf + out;
		driver->outlen = core->outlen - out;
		core->outlen = out;
	}
}

/* Lengths count 4-byte words, and in_words includes the header. */
static int parse_plain_header(struct uverbs_attr_bundle *attrs, const struct uverbs_command *cmd,
			      const struct ib_uverbs_cmd_hdr *hdr, const char __user *body,
			      size_t len)
{
	u64 response;

	if (hdr->in_words * 4 != sizeof(*hdr) + len)
		return -EINVAL;
	if (len < cmd->req_min)
		return -ENOSPC;

	attrs->ucore.inbuf = body;
	attrs->ucore.inlen = len;
	if (cmd->resp_size) {
		if (get_user(response, (const u64 __user *)body))
			return -EFAULT;
		attrs->ucore.outbuf = u64_to_user_ptr(response);
		attrs->ucore.outlen = hdr->out_words * 4;
	}
	if (!(cmd->flags & UVERBS_CMD_DATA_PATH))
		split_buffers(attrs, cmd->req_size, cmd->resp_size);
	return 0;
}

/* Lengths count 8-byte words, and leave the headers out. */
static int parse_extended_header(struct uverbs_attr_bundle *attrs,
				 const struct ib_uverbs_cmd_hdr *hdr, const char __user *body,
				 size_t len)
{
	struct ib_udata *core = &attrs->ucore;
	struct ib_uverbs_ex_cmd_hdr ex;

	if (len < sizeof(ex))
		return -EINVAL;
	if (copy_from_user(&ex, body, sizeof(ex)))
		return -EFAULT;

	core->inbuf = body + sizeof(ex);
	core->inlen = (hdr->in_words + ex.provider_in_words) * 8;
	core->outbuf = u64_to_user_ptr(ex.response);
	core->outlen = (hdr->out_words + ex.provider_out_words) * 8;
	/* The response's address and its length must both be given, or neither. */
	if (ex.cmd_hdr_reserved || core->inlen != len - sizeof(ex) ||
	    !core->outbuf != !core->outlen)
		return -EINVAL;
	split_buffers(attrs, hdr->in_words * 8, hdr->out_words * 8);
	return 0;
}

static int write_command(struct uverbs_file *ufile, const char __user *buf, size_t count)
{
	struct uverbs_call call __uninitialized;
	const struct uverbs_command *cmd;
	struct ib_uverbs_cmd_hdr hdr;
	size_t len;
	int err;

	if (check_sub_overflow(count, sizeof(hdr), &len))
		return -EINVAL;
	if (copy_from_user(&hdr, buf, sizeof(hdr)))
		return -EFAULT;
	if (hdr.command & ~(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_CMD_COMMAND_MASK))
		return -EINVAL;
	cmd = uverbs_api_command(ufile->udev->api, hdr.command);
	if (!cmd)
		return -EOPNOTSUPP;

	uverbs_call_init(&call, ufile);
	if (hdr.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		err = parse_extended_header(&call.bundle, &hdr, buf + sizeof(hdr), len);
	else
		err = parse_plain_header(&call.bundle, cmd, &hdr, buf + sizeof(hdr), len);
	if (!err)
		err = run_command(&call, cmd);
	return uverbs_call_finish(&call, err);
}

ssize_t uverbs_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct uverbs_file *ufile = file->private_data;
	struct uverbs_doorbell doorbell;
	int err;

	/*
	 * A command makes the kernel write to addresses that the command names. So an
	 * attacker must not be able to issue one in a privileged program's name, for
	 * example by handing it this file as its standard error.
	 */
	if (!ib_safe_file_access(file)) {
		pr_err_ratelimited("%s (%d) wrote to a verbs device that it opened under other credentials\n",
				   current->comm, task_tgid_vnr(current));
		return -EACCES;
	}

	if (uverbs_read_doorbell(&doorbell, buf, count))
		err = uverbs_write_doorbell(ufile, &doorbell);
	else
		err = write_command(ufile, buf, count);
	return err ? err : (ssize_t)count;
}

static int UVERBS_HANDLER(UVERBS_METHOD_INVOKE_WRITE)(struct uverbs_attr_bundle *attrs)
{
	u64 number = uverbs_attr_u64(attrs, UVERBS_ATTR_WRITE_CMD);
	const struct uverbs_command *cmd;
	int err;

	if (number > U32_MAX)
		return -EINVAL;
	cmd = uverbs_api_command(to_ufile(attrs->ufile)->udev->api, number);
	if (!cmd)
		return -EOPNOTSUPP;

	uverbs_udata_set_input(attrs, UVERBS_ATTR_CORE_IN, &attrs->ucore);
	uverbs_udata_set_output(attrs, UVERBS_ATTR_CORE_OUT, &attrs->ucore);
	err = run_command(uverbs_call_of(attrs), cmd);
	if (err)
		return err;
	return uverbs_attr_mark_written(attrs, UVERBS_ATTR_CORE_OUT);
}

DECLARE_UVERBS_NAMED_METHOD(UVERBS_METHOD_INVOKE_WRITE,
			    UVERBS_ATTR_CONST_IN(UVERBS_ATTR_WRITE_CMD, enum ib_uverbs_write_cmds,
						 UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(UVERBS_ATTR_CORE_IN, UVERBS_ATTR_MIN_SIZE(4)),
			    UVERBS_ATTR_PTR_OUT(UVERBS_ATTR_CORE_OUT, UVERBS_ATTR_MIN_SIZE(0)),
			    UVERBS_ATTR_UHW());

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(UVERBS_METHOD_INVOKE_WRITE));

const struct uverbs_definitions uverbs_write_defs = { &UVERBS_OBJECT(UVERBS_OBJECT_DEVICE) };
