#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# fio through the distribution's NVMe host to a target that serves a file with direct I/O.
# compares: ours distro target
# timeout: 200
# shellcheck source=tools/testing/bench/common.sh
. "${0%/*}/common.sh"

# The disk takes 100 us for each request, so a target gains by having many under way.
must load null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=100000
must make_file_system /dev/nullb0 "$PWD/fs"
must dd if=/dev/zero of=fs/file bs=1M count=32 oflag=direct status=none
serve_to_host "$1" "$PWD/fs/file"
iops "NVMe-oF 4 KiB reads of a file" read 4k 32
iops "NVMe-oF 4 KiB writes to a file" write 4k 32
