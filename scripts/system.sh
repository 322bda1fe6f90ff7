# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The system that $SYSTEM names: its folders in the cache, its packages, and running its
# programs on the host. With DEBUG=1 its kernel is the debug kernel.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

SYSTEM=${SYSTEM:-debian12}
[[ $SYSTEM != */* && -f $TOP/scripts/systems/$SYSTEM ]] ||
	die "no system is named '$SYSTEM'; there are: $(cd "$TOP/scripts/systems" && echo *)"
# The system whose roots it uses. Systems that differ only in their kernels share them.
ROOTS=$SYSTEM
# Not empty if its kernel comes from the backports of its suite.
BACKPORTS=
# A suite that supplies the packages which its own lacks, if any
OLDER_SUITE=
# In Debian's words. The roots that build run on the host, and so are always for amd64.
ARCHITECTURE=amd64
# The tests and groups that are run on it, in the words of "make test T=". !NAME leaves one out.
TESTS=all
# shellcheck source=scripts/systems/debian12
. "$TOP/scripts/systems/$SYSTEM"

# CROSS is not empty if the guests have another processor than the host.
CROSS=${ARCHITECTURE#amd64}
QEMU=$CACHE/qemu${CROSS:+-$CROSS}
SOURCE=$CACHE/$SYSTEM/source
KERNEL=$CACHE/$SYSTEM/kernel
[ "${DEBUG:-}" != 1 ] || KERNEL=$CACHE/$SYSTEM/debug-$(digest "$TOP/scripts/debug-kernel.config")
# Below the kernel, so that a new kernel starts with nothing built.
BUILD=$KERNEL/builds/$CHECKOUT
export QEMU SOURCE KERNEL BUILD TESTS OLDER_SUITE

# A "root" is a folder in which Debian is installed. scripts/roots has their lists of packages.
# root_packages LIST...: prints the packages of those lists, and the compiler's.
# For another processor, the guest's root has only a cross compiler: its programs are on the disk.
root_packages() {
	local lists=("$@")

	[ -z "$CROSS" ] || lists=("${@/#guest/cross-$CROSS}")
	(cd "$TOP/scripts/roots" && words compiler "${lists[@]}")
}

# root_folder NAME PACKAGE...: where the root with those packages is kept.
root_folder() {
	echo "$CACHE/$ROOTS/$1-$(printf '%s\n' "${@:2}" | sort -u |
		digest - "$TOP/scripts/guest/configure")"
}

# tree LIST: prints the path of the root that "setup LIST" makes.
tree() {
	local packages

	mapfile -t packages < <(root_packages "$1")
	echo "$(root_folder "$1" "${packages[@]}")/root"
}

# sandbox TREE [BWRAP_OPTION...] COMMAND...: runs a program of that root, which is
# read-only, with no network and none of the host's environment. It needs no privilege.
sandbox() {
	bwrap --ro-bind "$1" / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /mnt \
		--uid 0 --gid 0 --unshare-pid --unshare-net --die-with-parent --clearenv \
		--setenv PATH /usr/sbin:/usr/bin --setenv HOME /tmp "${@:2}"
}

# in_system LIST [BWRAP_OPTION...] COMMAND...: the same, with the folders that a guest has:
# /ibstack (the source), /kernel, and /build (the source as built for that kernel).
in_system() {
	local cross=()

	[ -z "$CROSS" ] || cross=(--setenv ARCH arm64 --setenv CROSS_COMPILE aarch64-linux-gnu-
		--setenv CC aarch64-linux-gnu-gcc)
	mkdir -p "$BUILD"
	sandbox "$(tree "$1")" --ro-bind "$TOP" /ibstack --ro-bind "$KERNEL" /kernel \
		--bind "$BUILD" /build "${cross[@]}" "${@:2}"
}

# bootstrap LOG MMDEBSTRAP_ARG...: runs mmdebstrap with the host's proxy and retry settings.
bootstrap() {
	local options

	mapfile -t options < <(apt-config dump |
		sed -nE 's/^Acquire::(https?::|Retries|Check-)/--aptopt=&/p')
	options+=(--architectures="${ARCHITECTURES:-amd64${CROSS:+,$CROSS}}")
	# Without privilege it works as another user, who can't enter our folders.
	(cd / && TMPDIR=/var/tmp mmdebstrap "${options[@]}" "${@:2}") 2>"$1" </dev/null || {
		grep -E '^(E|W|dpkg):|Depends:' "$1" | head -n 20 >&2
		die "mmdebstrap has failed; its log is $1"
	}
}

# extract LOG SUITE TARGET MMDEBSTRAP_ARG...: unpacks packages, and runs none of their scripts.
extract() {
	bootstrap "$1" --mode=chrootless --skip=check/chrootless --variant=extract \
		"${@:4}" "$2" "$3"
}

# adding_suite SUITE OTHER: prints the option with which mmdebstrap also uses the suite OTHER.
adding_suite() {
	echo "--setup-hook=sed -i '1{p;s/ $1 / $2 /}' \"\$1\"/etc/apt/sources.list"
}

# extract_backports LOG SUITE TARGET MMDEBSTRAP_ARG...: the same, preferring SUITE's backports.
extract_backports() {
	extract "$@" --aptopt="APT::Default-Release \"$2-backports\"" \
		"$(adding_suite "$2" "$2-backports")"
}

# download_linux DIR PACKAGE...: downloads those of $SUITE's packages, and the parts of the
# kernel that they depend on. Debian divides a kernel differently from release to release.
# Its build programs run on the host, whatever the kernel's processor.
download_linux() {
	mkdir -p "$1"
	# shellcheck disable=SC2016 # for mmdebstrap's shell
	DOWNLOADS=$1 WANTED=${*:2} "extract${BACKPORTS:+_backports}" "$1/log" "$SUITE" /dev/null \
		--extract-hook='set -e
		cd "$DOWNLOADS"
		export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
		apt-get download $(apt-cache depends --recurse --important $WANTED |
			grep -E "^linux-([a-z]+-[0-9]|base$|compiler-)|^[a-z]+-[0-9]+-for-host$" |
			sed "/unsigned/d; /^linux-kbuild/s/:.*//" | sort -u)'
}
