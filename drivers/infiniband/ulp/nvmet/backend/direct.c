// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asynchronous direct I/O to files, so that no worker sleeps while the disk works.
 *
 * Submitting can wait too, for a lock or for blocks to be allocated. So a command is first
 * submitted in a batch with others, and with IOCB_NOWAIT. If the file system refuses that,
 * the command gets a work item of its own, which may wait.
 */
#include <linux/fs.h>
#include <linux/uio.h>

#include "nvmet.h"

static bool is_write(const struct nvt_cmd *cmd)
{
	return cmd->direct.iocb.ki_flags & IOCB_WRITE;
}

/* Repeats a transfer that has stopped short. That finishes it, or finds the reason. */
static void repeat_synchronously(struct nvt_cmd *cmd)
{
	const struct nvt_transfer transfer = {
		.pos = nvt_io_pos(cmd),
		.write = is_write(cmd),
		.fua = cmd->direct.iocb.ki_flags & IOCB_DSYNC,
	};

	nvt_file_transfer(cmd, &transfer);
}

/* The I/O can end before its submission returns, which still uses the kiocb and the file. */
static void put_iocb(struct nvt_cmd *cmd)
{
	struct nvt_direct_io *io = &cmd->direct;
	bool nowait;

	if (!refcount_dec_and_test(&io->users))
		return;
	nowait = io->iocb.ki_flags & IOCB_NOWAIT;
	if (likely(io->result == cmd->len)) {
		nvt_io_done(cmd, 0);
	} else if (nowait && (io->result == -EAGAIN || io->result == -EOPNOTSUPP)) {
		io->iocb.ki_flags &= ~IOCB_NOWAIT;
		nvt_cmd_queue_work(cmd, cmd->ns->store->wq);
	} else if (io->result >= 0) {
		cmd->run = repeat_synchronously;
		nvt_cmd_queue_work(cmd, cmd->ns->store->wq);
	} else {
		nvt_io_done(cmd, io->result);
	}
}

static void iocb_complete(struct kiocb *iocb, long result)
{
	struct nvt_cmd *cmd = container_of(iocb, struct nvt_cmd, direct.iocb);

	if (is_write(cmd))
		kiocb_end_write(iocb);
	cmd->direct.result = result;
	put_iocb(cmd);
}

static void submit(struct nvt_cmd *cmd)
{
	struct nvt_direct_io *io = &cmd->direct;
	struct iov_iter iter;
	ssize_t result;

	refcount_set(&io->users, 2);
	io->iocb.ki_pos = nvt_io_pos(cmd);
	iov_iter_bvec(&iter, is_write(cmd) ? ITER_SOURCE : ITER_DEST, cmd->bvec, cmd->nr_bvecs,
		      cmd->len);
	if (is_write(cmd))
		result = vfs_iocb_iter_write(cmd->ns->file, &io->iocb, &iter);
	else
		result = vfs_iocb_iter_read(cmd->ns->file, &io->iocb, &iter);
	if (result != -EIOCBQUEUED) {
		io->result = result;
		refcount_set(&io->users, 1);
	}
	put_iocb(cmd);
}

static void prepare(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	struct kiocb *iocb = &cmd->direct.iocb;

	init_sync_kiocb(iocb, cmd->ns->file);
	iocb->ki_complete = iocb_complete;
	if (transfer->write)
		iocb->ki_flags |= IOCB_WRITE;
	if (transfer->fua)
		iocb->ki_flags |= IOCB_DSYNC;
	cmd->run = submit;
}

/* The backend's transfer operation */
void nvt_direct_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	prepare(cmd, transfer);
	submit(cmd);
}

/* Its start_transfer operation */
void nvt_direct_start_transfer(struct nvt_cmd *cmd, const struct nvt_transfer *transfer)
{
	prepare(cmd, transfer);
	if (cmd->ns->file->f_mode & FMODE_NOWAIT) {
		cmd->direct.iocb.ki_flags |= IOCB_NOWAIT;
		nvt_cmd_queue_batched(cmd);
	} else {
		nvt_cmd_queue_work(cmd, cmd->ns->store->wq);
	}
}
