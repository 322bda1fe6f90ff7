// SPDX-License-Identifier: GPL-2.0-only
/*
 * One user's page faults wait for a file system that is frozen, and another's are served.
 * It runs as root, in a folder on a file system of its own.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "endpoints.h"

/* More than softhca has threads for faults, in a guest with up to four processors */
#define STALLS	20

static int file;

/* As NOBODY, has pages of the file made writable, which waits while it is frozen. */
static void stall(void)
{
	uint8_t *pages = mmap(NULL, STALLS * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	struct ibv_mr *mr;

	tap_require(pages != MAP_FAILED && !setresuid(NOBODY, 0, 0));
	mr = ibv_reg_mr(a.pd, pages, STALLS * PAGE, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
	tap_require(mr && !ioctl(file, FIFREEZE, 0));
	for (int i = 0; i < STALLS; i++) {
		struct ibv_sge sge = { (uintptr_t)pages + i * PAGE, PAGE, mr->lkey };

		tap_require(!ibv_advise_mr(a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, 0, &sge, 1));
	}
	raise(SIGSTOP);
}

static void faults_are_served(void)
{
	uint64_t faults = hw_counter(&a, "page_faults");

	expect(!ibv_dereg_mr(a.mr));
	a.mr = ibv_reg_mr(a.pd, a.memory, MEMORY_SIZE, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	expect(a.mr);
	connect_ends(IBV_QPT_RC);
	post_recv(&b, 0, 0, 8);
	send_bytes(8);
	expect_wc(&a, IBV_WC_SUCCESS);
	expect(hw_counter(&a, "page_faults") > faults);
}

static void thaw(void)
{
	ioctl(file, FITHAW, 0);
}

int main(int argc, char **argv)
{
	pid_t other;
	int status;

	file = open("pages", O_RDWR | O_CREAT, 0600);
	tap_require(file >= 0 && !ftruncate(file, STALLS * PAGE));
	other = fork();
	open_ends(argc, argv);
	if (!other) {
		stall();
		_exit(0);
	}
	tap_require(waitpid(other, &status, WUNTRACED) == other && WIFSTOPPED(status));
	run_case_then("one user's stalled faults don't hold up another's", faults_are_served, thaw);
	tap_require(!kill(other, SIGCONT) && waitpid(other, &status, 0) == other);
	return tap_finish();
}
