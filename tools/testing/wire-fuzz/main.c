// SPDX-License-Identifier: GPL-2.0-only
/* libFuzzer's entry points: they run an input as a script, and check that it leaves nothing. */
#include "fuzz.h"

#define MAX_STEPS	100
#define MAX_BURST	32
/* More timers than this after the end of a conversation would go on for ever. */
#define MAX_LATE_TIMERS	1000

static long allocations_at_rest = LONG_MAX;

static void step(void)
{
	switch (take_below(16)) {
	case 0 ... 4:
		target.act();
		break;
	case 5 ... 6:
		wire_deliver(1);
		break;
	case 7 ... 8:
		wire_deliver(MAX_BURST);
		break;
	case 9 ... 11:
		wire_change();
		break;
	case 12:
		wire_resize();
		break;
	case 13:
		wire_disorder();
		break;
	case 14:
		pass_time(NSEC_PER_USEC << take_below(26));
		break;
	default:
		failing_allocation = take_below(32);
	}
	run_until_idle();
}

/* Some objects outlive their owners for a while, such as a connection in its time wait. */
static void settle(void)
{
	int timers = 0;

	do
		run_until_idle();
	while (timers++ < MAX_LATE_TIMERS && run_next_timer(U64_MAX));
	wire_clear();
	if (live_allocations > allocations_at_rest) {
		describe_allocations();
		found("%ld allocations are left over", live_allocations - allocations_at_rest);
	}
}

int fuzzer_run(const u8 *data, size_t size)
{
	input_start(data, size);
	restart_random();
	forget_allocations();
	target.begin();
	run_until_idle();
	for (int i = 0; i < MAX_STEPS && !input_ended(); i++)
		step();
	wire_deliver(MAX_BURST);
	failing_allocation = 0;
	target.end();
	settle();
	return 0;
}

int fuzzer_init(int *argc, char ***argv)
{
	memory_init();
	sched_init_program();
	wire_clear();
	target.init();
	/* The first use of a device makes what it then keeps. */
	fuzzer_run(NULL, 0);
	allocations_at_rest = live_allocations;
	return 0;
}
