# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What "make install", "make uninstall" and "make deb" share: which files go where.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
cd "$TOP" || exit
umask 022
shopt -s nullglob

: "${DESTDIR:=}" "${PREFIX:=/usr/local}" "${ONLY:=}"
: "${LIBDIR:=$PREFIX/lib}"
# Under /lib/modules/RELEASE. DKMS has a folder of its own.
MODULE_DIR=updates/ibstack
DEPMOD_CONF=/etc/depmod.d/ibstack.conf
LOAD_CONF=/etc/modules-load.d/ibstack.conf
export MODULE_DIR DEPMOD_CONF LOAD_CONF

say() {
	echo "ibstack: $*" >&2
}

kernel_release() {
	cut -sd'"' -f2 "$1/include/generated/utsrelease.h"
}

# modules: the path of each module that is installed, without its ".ko".
modules() {
	local names=(drivers/infiniband/core/aliases/*.c) name

	echo drivers/infiniband/sw/softhca/softhca
	[ -z "$ONLY" ] || return 0
	echo drivers/infiniband/core/ib_core
	for name in "${names[@]}"; do
		[[ $name == *.mod.c ]] || echo "${name%.c}"
	done
	echo drivers/infiniband/ulp/nvmet/ib_nvmet
	echo drivers/char/ummunotify/ummunotify
}

# depmod_overrides DIR: the modules there win over others of their names, whatever
# order the system searches in. A kernel that has none there is not affected.
depmod_overrides() {
	echo "# ibstack's modules come before the kernel's."
	modules | sed "s|.*/\(.*\)|override \1 * $1|"
}

# modules_at_boot: the text for modules-load.d. ummunotify has no fixed device number, so
# opening its device cannot load it.
modules_at_boot() {
	echo "# ibstack's /dev/ummunotify, for libraries' caches of registered memory."
	echo ummunotify
}

# user_files: a line of "MODE SOURCE DESTINATION" for each file that is not a module.
user_files() {
	local file

	echo "755 tools/ibfabric/ibfabric $PREFIX/sbin/ibfabric"
	echo "644 tools/ibfabric/ibfabric.8 $PREFIX/share/man/man8/ibfabric.8"
	for file in tools/libsofthca/libsofthca-rdmav*.so; do
		echo "644 $file $LIBDIR/${file##*/}"
	done
	for file in README.md CHANGELOG.md LICENSE $(find Documentation ! -name '*.mod.c' -type f \
		\( -name '*.md' -o -name '*.[ch]' -o -name Kbuild -o -name Makefile \)); do
		echo "644 $file $PREFIX/share/doc/${ONLY:-ibstack}/$file"
	done
	[ -z "$ONLY" ] || return 0
	for file in include/uapi/*/*.h; do
		echo "644 $file $PREFIX/include/${file#include/uapi/}"
	done
}

# iblab builds the stack for its guests, so it comes with the source.
install_iblab() {
	local home=$1$PREFIX/share/ibstack tests=tools/testing/selftests/ibstack

	rm -rf "$home"
	install_sources "$home" .gitignore Kbuild VERSION compat drivers include scripts \
		tools/{connectx,ibfabric,iblab,libsofthca} \
		$tests/{harness/{process,stack}.sh,fabric/lib.sh,connectx/cards_lib.sh}
	mkdir -p "$1$PREFIX/bin"
	ln -sf ../share/ibstack/scripts/iblab "$1$PREFIX/bin"
}

# install_sources DIR PATH...
install_sources() {
	local file

	project_files "${@:2}" | while read -r file; do
		install -D -m "$([ -x "$file" ] && echo 755 || echo 644)" "$file" "$1/$file"
	done
}

# install_user_files ROOT. A provider for another release of rdma-core may have another name.
install_user_files() {
	local mode source destination

	rm -f "$1$LIBDIR"/libsofthca-rdmav*.so
	user_files | while read -r mode source destination; do
		install -D -m "$mode" "$source" "$1$destination"
	done
	[ -n "$ONLY" ] || install_iblab "$1"
}

# Both ways of installing would claim the same modules, and with PREFIX=/usr the same files.
refuse_beside_package() {
	local name

	for name in ibstack softhca; do
		[ ! -e "$DESTDIR/usr/libexec/$name/dkms-build" ] ||
			die "the package $name-dkms is installed; remove it first"
	done
}

refuse_without_privilege() {
	[ -n "$DESTDIR" ] || [ "$(id -u)" = 0 ] || die "without DESTDIR, only root can do this"
}
