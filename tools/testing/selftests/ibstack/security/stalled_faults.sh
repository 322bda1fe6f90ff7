#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A user whose page faults wait for a disk can't take all of softhca's threads.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/softhca/lib.sh"

stack ours softhca
roce_pair softhca
ends roce0 10.9.0.1 roce1 10.9.0.2
must load loop
must load ext4
must truncate -s 4M image
must mke2fs -q -t ext4 -O ^has_journal image
must mkdir disk
# "mount -o loop" keeps the device open for writing, which a kernel may refuse to mount.
loop=$(losetup --find)
must losetup "$loop" image
defer losetup --detach "$loop"
must mount -t ext4 "$loop" disk
defer umount "$PWD/disk"
defer fsfreeze --unfreeze "$PWD/disk"
check_program env -C disk stalled_faults.bin "${ENDS[@]}"
finish
