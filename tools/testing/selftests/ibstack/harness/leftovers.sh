# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What no test may leave in the kernel. Leaks show once its modules are unloaded.

# The slab allocator records who made each live object. A caller that has no name
# is in a module that has gone. Frames of the allocator's own wrappers don't count.
nameless_allocations() {
	local traces=(/sys/kernel/debug/slab/kmalloc-*/alloc_traces)

	[ ! -e "${traces[0]:-}" ] || awk '
		/^ *[0-9]+ / { count = $1; judged = 0; next }
		judged || !NF { next }
		$1 ~ /^_*(kv?(m|re)alloc|kv?memdup|kstrn?dup|kv?asprintf|v?memdup_)/ { next }
		$1 ~ /^_*(alloc_workqueue|alloc_skb|bitmap_z?alloc)/ { next }
		{ judged = 1 }
		$1 ~ /^0x/ { print FILENAME ": " count " left by " $1 }' "${traces[@]}"
}

# A module's init code goes too, so some of what was allocated at boot has no name.
note_allocations_at_boot() {
	nameless_allocations | sed 's/.* left by //' >/run/allocations-at-boot
}

no_allocation_left() {
	! nameless_allocations | grep -vFf /run/allocations-at-boot
}

# The debug kernel's leak finder reports an object on the second scan that misses it.
no_object_lost() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[ -e $kmemleak ] || return 0
	echo scan >$kmemleak && echo scan >$kmemleak && ! grep . $kmemleak
}

no_page_pinned() {
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { if (n) print n " pages are still pinned"; exit n != 0 }' /proc/vmstat
}

no_kernel_report() {
	! dmesg --read-clear | grep -E -A40 \
		-e 'WARNING:|BUG[: ]|Oops|Call Trace:|UBSAN:' \
		-e 'blocked for more than|waiting for .* to become free'
}
