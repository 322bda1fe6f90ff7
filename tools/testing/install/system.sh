# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A clean Debian in the folder $ROOT: making it, running commands in it, booting it.
# Compiling in an emulated guest would take an hour, so commands run in a chroot.

# inside CODE: runs shell code as the system's root, in /root. It has no network and no
# /sys, can load no module, and leaves no process behind.
inside() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --pid --net --ipc --uts --fork --kill-child bash -ec '
		mount -t proc -o ro proc "$0/proc"
		mount -t tmpfs dev "$0/dev"
		for node in null zero random urandom; do
			touch "$0/dev/$node"
			mount --bind "/dev/$node" "$0/dev/$node"
		done
		ln -s /proc/self/fd "$0/dev/fd"
		ln -s fd/0 "$0/dev/stdin"
		exec setpriv --bounding-set=-sys_module chroot "$0" /usr/bin/env -i -C /root \
			HOME=/root PATH=/usr/local/sbin:/usr/sbin:/usr/bin \
			DEBIAN_FRONTEND=noninteractive bash -ec "$1"' "$ROOT" "$1" </dev/null
}

configure_system() {
	mkdir -p "$ROOT"/etc/{dpkg/dpkg.cfg.d,initramfs-tools/conf.d}
	# depmod runs a dozen times, and would decompress all these each time.
	{
		echo force-unsafe-io
		printf 'path-exclude=*/modules/*/kernel/%s/*\n' sound \
			drivers/{comedi,gpu,hid,hwmon,iio,input,media,net/wireless,staging,usb}
	} >"$ROOT/etc/dpkg/dpkg.cfg.d/test"
	printf '%s\n' MODULES=list COMPRESS=gzip RESUME=none \
		>"$ROOT/etc/initramfs-tools/conf.d/test"
	echo '127.0.0.1 localhost' >"$ROOT/etc/hosts"
}

# make_system DIR: DIR/root, with every package really installed.
make_system() {
	local ROOT=$1/root

	say "installing a clean $SYSTEM in $ROOT, once"
	mkdir "$1/settings"
	ROOT=$1/settings configure_system
	# shellcheck disable=SC2016 # for mmdebstrap's shell
	ROOT_SETTINGS=$1/settings INITRD=No bootstrap "$1/log" --variant=apt \
		--include="$(words "$HERE/packages" | xargs)" \
		--include="linux-image-$FLAVOUR linux-headers-$FLAVOUR" \
		--setup-hook='cp -r "$ROOT_SETTINGS"/* "$1"' \
		--customize-hook='cd "$1/root" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG \
			apt-get download "linux-headers-$(basename "$1"/lib/modules/*)"' \
		"$SUITE" "$ROOT"
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$ROOT/usr/sbin/policy-rc.d"
	echo '/dev/vda / ext4 defaults 0 0' >"$ROOT/etc/fstab"
	# The initramfs loads an ib_core, as that of a host with a card does.
	# shellcheck disable=SC2016 # for the shell inside
	inside 'printf "%s\n" virtio_blk ext4 crc32c_generic nvme-rdma >/etc/initramfs-tools/modules
		update-initramfs -c -k "$(basename /boot/config-* | cut -d- -f2-)"
		mv linux-headers-*.deb headers.deb' >>"$1/log" 2>&1 || die "that failed; see $1/log"
}

# fetch_kernel DIR SYSTEM: the packages of another system's kernel.
fetch_kernel() {
	# shellcheck disable=SC2016 # for the inner shell
	SYSTEM=$2 bash -ec '. "$TOP/scripts/system.sh"
		download_linux "$0" linux-{image,headers}-"$FLAVOUR"' "$1"
}

# boot COMMAND: boots the system with its own kernel, initramfs and systemd, and prints what
# COMMAND does. The guest has only that disk: no folder of the host's, and no network.
boot() {
	local libraries=$QEMU/root/usr/lib/x86_64-linux-gnu output=$WORK/output status=0 options=(
		root=/dev/vda rw console=ttyS0 quiet panic=-1 oops=panic net.ifnames=0 nokaslr
		norandmaps mitigations=off tsc=reliable no_timer_check cryptomgr.notests
		"systemd.run=\"$1\"" systemd.run_success_action=poweroff-immediate
		systemd.run_failure_action=poweroff-immediate)

	rm -f "$WORK/disk" "$output"
	mke2fs -q -t ext4 -O ^has_journal -d "$ROOT" "$WORK/disk" 4G >/dev/null || return
	QEMU_MODULE_DIR=$libraries/qemu timeout --foreground 1200 \
		"$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \
		"$QEMU/root/usr/bin/qemu-system-x86_64" -L "$QEMU/root/usr/share/qemu" \
		-L "$QEMU/root/usr/share/seabios" -M q35,sata=off,smbus=off -nodefaults \
		-no-reboot -nic none -display none -m 2G -accel tcg \
		-cpu qemu64,+ssse3,+sse4.1,+sse4.2,+pclmulqdq,+popcnt \
		-kernel "$ROOT/boot/vmlinuz-$RELEASE" -initrd "$ROOT/boot/initrd.img-$RELEASE" \
		-append "${options[*]}" -drive "file=$WORK/disk,format=raw,if=virtio,cache=unsafe" \
		-serial "file:$WORK/console" -serial "file:$output" </dev/null || status=$?
	tr -d '\r' <"$output"
	grep -q '^1\.\.' "$output" || tail -n 60 "$WORK/console"
	return $status
}
