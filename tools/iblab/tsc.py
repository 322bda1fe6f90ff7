# SPDX-License-Identifier: GPL-2.0-only
"""The rate of this host's time-stamp counter, which an emulated guest reads as its own.

A guest that measures the rate for itself on a busy host can be wrong twenty times over.
"""
import ctypes
import functools
import mmap
import time

# rdtsc; shl $32, %rdx; or %rdx, %rax; ret
READ_COUNTER = bytes.fromhex('0f31 48c1e220 4809d0 c3')


@functools.cache
def tsc_khz() -> int:
    page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE,
                     prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(READ_COUNTER)
    read = ctypes.CFUNCTYPE(ctypes.c_uint64)(ctypes.addressof(ctypes.c_char.from_buffer(page)))

    def moment() -> tuple[int, int]:
        """Nanoseconds and ticks, from the least disturbed of some readings."""
        readings = [(time.monotonic_ns(), read(), time.monotonic_ns()) for _ in range(20)]
        before, ticks, _ = min(readings, key=lambda reading: reading[2] - reading[0])
        return before, ticks

    start = moment()
    time.sleep(0.05)
    end = moment()
    return (end[1] - start[1]) * 1_000_000 // (end[0] - start[0])
