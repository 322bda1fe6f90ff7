# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the scripts share: the top of the source tree, the cache, and messages.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
CACHE=$(realpath -m "${IBSTACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ibstack}")
# The name of this checkout's builds in the cache.
CHECKOUT=$(sha256sum <<<"$TOP" | cut -c1-12)
export TOP CACHE CHECKOUT
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "setup: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# words FILE...: the words of lists, without their comments.
words() {
	awk '{ sub(/#.*/, ""); for (i = 1; i <= NF; i++) print $i }' "$@"
}

# digest FILE...: a short checksum, to name something in the cache after its inputs.
digest() {
	cat "$@" | sha256sum | cut -c1-12
}

# make_once DIR FUNCTION [ARG...]: runs "FUNCTION DIR ARG..." to fill DIR, unless an earlier
# run has finished. After an interrupted run, it starts again from an empty DIR.
make_once() {
	local lock

	[ ! -e "$1/.done" ] || return 0
	mkdir -p "${1%/*}"
	exec {lock}>"$1.lock"
	flock "$lock"
	if [ ! -e "$1/.done" ]; then
		rm -rf "$1"
		mkdir "$1"
		"$2" "$1" "${@:3}"
		touch "$1/.done"
	fi
	exec {lock}>&-
}

# project_files PATH...: the project's own files, relative to its top.
project_files() {
	local file

	if [ -e "$TOP/.git" ]; then
		git -C "$TOP" ls-files --cached --others --exclude-standard -- "$@"
	else
		(cd "$TOP" && find "$@" -type f ! -name '*.mod.c' ! -name '.*.cmd' \
			! -name '*.o' ! -name '*.ko' ! -name '*.mod' ! -name '*.bin' \
			! -name modules.order ! -name Module.symvers ! -name '*.so' \
			! -name ibfabric ! -name agent ! -name on | sed 's|^\./||')
	fi | while read -r file; do
		[ ! -f "$TOP/$file" ] || echo "$file"
	done
}
