# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# These tests run on the host, as a user of iblab would, in a folder with an awkward name.

HERE=$(realpath "${0%/*}")
SELFTESTS=${HERE%/*}
. "$SELFTESTS/harness/tap.sh"
. "$SELFTESTS/harness/process.sh"

[ -n "${IBSTACK_SCRATCH:-}" ] || skip_all "it starts guests of its own: run it with make test"
IBLAB=$TOP/scripts/iblab
KERNEL=(--system "$SYSTEM")
[ "${DEBUG:-}" != 1 ] || KERNEL+=(--debug)
FOLDER="$IBSTACK_SCRATCH/my work, take 2"
must mkdir "$FOLDER"
must cd "$FOLDER"

# iblab ACTION ARG...: on the kernel of this run.
iblab() {
	"$IBLAB" "$1" "${KERNEL[@]}" "${@:2}"
}

# attempt ARG...: iblab, with its output in ../out, its errors in ../errors, and $STATUS.
attempt() {
	STATUS=0
	iblab "$@" >../out 2>../errors || STATUS=$?
}

ended_with() {
	equal "$1" "$STATUS" || ! cat ../out ../errors
}

# said out|errors REGEX
said() {
	prints "$2" cat "../$1"
}

# Each guest's command line names the folder that it shares.
no_guest_is_left() {
	! grep -lsaF -f <(echo "path=$IBSTACK_SCRATCH/") /proc/[0-9]*/cmdline | grep .
}

# scenario IBLAB_OPTION... -- NAME ARG...: runs a function of cluster_lib.sh in a cluster. Each
# "see" in that function becomes a check.
scenario() {
	local options=() what

	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	attempt run "${options[@]}" -- \
		bash /ibstack/tools/testing/selftests/ibstack/iblab/cluster_lib.sh "${@:2}"
	check "${options[*]}, $2: it runs" ended_with 0
	while read -r what; do
		check "$what" said out "^seen: $what\$"
	done < <(sed -n "/^$2() {/,/^}/s/^\tsee '\([^']*\)'.*/\1/p" "$HERE/cluster_lib.sh")
}
