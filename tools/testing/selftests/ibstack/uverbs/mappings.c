// SPDX-License-Identifier: GPL-2.0-only
/* Device memory is taken back from every process on a reset, and when the driver is unloaded. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/uvt.h"

static struct raw raw;
static uint64_t offset;

static uint32_t *map(size_t size, int flags, uint64_t at)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, raw.fd, at);
}

static bool shows_device(uint32_t *page)
{
	return page != MAP_FAILED && __atomic_load_n(page, __ATOMIC_SEQ_CST) == UVT_PAGE_MAGIC;
}

/* A program may go on ringing its doorbells. */
static bool is_revoked(uint32_t *page)
{
	__atomic_store_n(page + 1, 1, __ATOMIC_SEQ_CST);
	return !shows_device(page);
}

static void open_device(void)
{
	uvt_open(&raw);
	offset = raw.driver_resp[0];
}

static void try_entries(void)
{
	uint32_t *page;

	open_device();
	tap_ok(map(PAGE, MAP_SHARED, offset) == MAP_FAILED &&
	       map(3 * PAGE, MAP_SHARED, offset) == MAP_FAILED &&
	       map(2 * PAGE, MAP_SHARED, offset + PAGE) == MAP_FAILED &&
	       map(2 * PAGE, MAP_SHARED, offset - PAGE) == MAP_FAILED &&
	       map(2 * PAGE, MAP_PRIVATE, offset) == MAP_FAILED,
	       "an entry is mapped whole and shared, or not at all");
	page = map(2 * PAGE, MAP_SHARED, offset);
	tap_ok(offset == 16 * PAGE && shows_device(page),
	       "it starts where the driver has asked, and maps");

	raw_close(&raw);
	tap_ok(!munmap((char *)page + PAGE, PAGE) && shows_device(page) && uvt_live() == 1,
	       "half a mapping keeps the entry, with the device closed");
	tap_ok(!munmap(page, PAGE) && uvt_live() == 0, "the last half frees it");
}

static int reset(bool stay)
{
	struct method m;

	method_init(&m, UVT_OBJECT_TOOLS, UVT_METHOD_RESET);
	method_u64(&m, UVT_ATTR_VALUE, stay);
	return method_run(&raw, &m);
}

static void try_reset(void)
{
	uint32_t *before = map(2 * PAGE, MAP_SHARED, offset);

	tap_require(shows_device(before));
	tap_ok(!reset(false) && is_revoked(before), "a reset revokes a mapping");
	tap_ok(shows_device(map(2 * PAGE, MAP_SHARED, offset)), "and a new one works");
}

/* Waits for the reset, and for its children. Exits with 0 if none of them sees the device. */
static void check_after_reset(uint32_t *page, int barrier)
{
	int status, failed;
	char none;

	failed = read(barrier, &none, 1) || (page && !is_revoked(page));
	while (wait(&status) > 0)
		failed |= status;
	_exit(!!failed);
}

/* Maps, touches and perhaps forks until the driver refuses. */
static void race(int barrier, int started, bool forks)
{
	uint32_t *page = NULL, *next;

	while ((next = map(2 * PAGE, MAP_SHARED, offset)) != MAP_FAILED) {
		if (page)
			munmap(page, 2 * PAGE);
		else
			tap_require(write(started, "", 1) == 1);
		page = next;
		shows_device(page);
		if (forks && !fork())
			check_after_reset(page, barrier);
	}
	check_after_reset(page, barrier);
}

static void try_races(void)
{
	int barrier[2], started[2], status, failed = 0;
	char byte;

	for (int round = 0; round < 20; round++) {
		tap_require(!reset(false) && !pipe(barrier) && !pipe(started));
		for (int i = 0; i < 3; i++) {
			if (!fork()) {
				close(barrier[1]);
				race(barrier[0], started[1], !i);
			}
		}
		for (int i = 0; i < 3; i++)
			tap_require(read(started[0], &byte, 1) == 1);
		tap_require(!reset(true) && !close(barrier[1]));
		while (wait(&status) > 0)
			failed += !!status;
		tap_require(!close(barrier[0]) && !close(started[0]) && !close(started[1]));
	}
	tap_ok(!failed && !reset(false), "nothing that is mapped or forked during a reset escapes");
}

static void try_unloading(void)
{
	uint32_t *page = map(2 * PAGE, MAP_SHARED, offset);
	uint32_t *legacy = map(PAGE, MAP_SHARED, UVT_LEGACY_OFFSET);
	struct ib_uverbs_async_event_desc event;
	uint32_t pd = raw_pd(&raw), cell, late;
	int to_child[2], status;
	char go;

	tap_require(shows_device(page) && shows_device(legacy) && !pipe(to_child));
	tap_require(!uvt_create(&raw, UVT_OBJECT_CELL, 1, &cell));
	if (!fork())
		_exit(read(to_child[0], &go, 1) == 1 && is_revoked(page) && is_revoked(legacy));

	tap_errno(0, syscall(SYS_delete_module, "test_uverbs", O_NONBLOCK) ? errno : 0,
		  "the driver unloads while its device is open and mapped");
	tap_ok(is_revoked(page), "the mapping is revoked");
	tap_ok(is_revoked(legacy), "so is one that the driver made by itself");
	tap_ok(write(to_child[1], "", 1) == 1 && wait(&status) > 0 && WIFEXITED(status) &&
	       WEXITSTATUS(status), "and a child's copies of both");

	tap_ok(read(raw.async_fd, &event, sizeof(event)) > 0 &&
	       event.event_type == EVENT_DEVICE_FATAL, "the program hears of it");
	tap_errno(EIO, map(2 * PAGE, MAP_SHARED, offset) == MAP_FAILED ? errno : 0,
		  "nothing more maps");
	tap_errno(EIO, uvt_create(&raw, UVT_OBJECT_CELL, 1, &late),
		  "the driver's methods are refused");
	tap_errno(EINVAL, method_destroy(&raw, UVERBS_OBJECT_PD, cell),
		  "its handles are still no PDs");
	tap_errno(0, method_destroy(&raw, UVERBS_OBJECT_PD, pd),
		  "the core's objects can be destroyed");
}

int main(void)
{
	try_entries();
	open_device();
	try_reset();
	try_races();
	try_unloading();
	return tap_finish();
}
