#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# ibfabric reads topology files as people save them, and says what is wrong with bad ones.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

CLUSTER=$TOPOLOGIES/cluster.topo

# holds JQ_CONDITION FILE [OPTION...]
holds() {
	ibfabric show --json "${@:2}" | jq -e "$1"
}

# reads_alike FILTER...: the cluster's file means the same after FILTER.
reads_alike() {
	equal "$reference" "$("$@" <"$CLUSTER" | ibfabric show --json -)"
}

without_last_newline() {
	printf %s "$(cat)"
}

in_utf16() {
	local line i

	printf '\xff\xfe'
	while IFS= read -r line; do
		for ((i = 0; i < ${#line}; i++)); do
			printf '%s\0' "${line:i:1}"
		done
		printf '\r\0\n\0'
	done
}

# refused LINE REGEX TEXT
refused() {
	printf '%b' "$3" >bad.topo
	check "refused: $2" fails_with "bad.topo:$1: .*$2" ibfabric check bad.topo
}

reference=$(ibfabric show --json "$CLUSTER")
check "a dump keeps its GUIDs, names, widths and speeds" holds '
	([.cables[] | "\(.width)x\(.speed)"] | join(" ")) ==
		"4xHDR 2xHDR 4xNDR 8xDDR 4xEDR 12xQDR 4xFDR10 4xFDR 1xSDR" and
	.nodes[1].description == "rack #2 \"old\" switch" and
	.nodes[5].ports[1].guid == "0x0002c90300dd0012" and
	.nodes[5].system_guid == "0x0002c90300dd0013" and .nodes[7].type == "router"' "$CLUSTER"
check "CRLF, spaces for tabs, indents and a byte order mark" \
	reads_alike sed '1s/^/\xef\xbb\xbf/; s/\t/   /g; s/^\[/  [/; s/$/\r/'
check "no last newline" reads_alike without_last_newline
check "ibnetdiscover -g's headings and external ports, and colours" reads_alike sed '
	1s/$/\nChassis 1 (guid 0x1)\nNon-Chassis Nodes/
	s/\[39\]/&[ext 3]/; s/^Ca/\x1b[32m&\x1b[0m/'
check "show --topology reads back the same" reads_alike ibfabric show --topology -
check "UTF-16" prints '^2 HCAs .* 1 cable$' ibfabric check - < <(in_utf16 <"$TOPOLOGIES/pair.topo")

mkdir sub
printf 'Switch 8 "s"\n[1] "a"[1] w=12\n[2] "b"[2] s=2\ninclude hosts\n' >sub/net
printf 'Hca 2 "a"\n[1] "s"[1]\nHca 2 "b"\n' >sub/hosts
check "ibsim's files: its GUIDs, w=, s= and include" holds '
	[.nodes[].guid[-6:]] == ["200000", "100000", "100003"] and
	[.cables[] | "\(.width)x\(.speed)"] == ["12xSDR", "4xDDR"]' sub/net
check "--live chooses by host name and by GUID" holds '
	[.nodes[] | select(.live).description] == ["gpu02 mlx5_0", "store1 HCA-1"]' \
	"$CLUSTER" --live gpu02,0x2c90300dd0012
check "--live refuses a switch" fails_with 'only an HCA' ibfabric check sub/net --live s
check "Graphviz" \
	prints '"s" -- "b" .taillabel=2, headlabel=2, label="4xDDR"' ibfabric show --dot sub/net
check "a fat tree of two levels" prints '^648 HCAs \(16 live\), 54 switches, 1296 cables' \
	ibfabric check - < <(ibfabric fat-tree 648)
check "a fat tree of three" prints '^16 HCAs .*, 20 switches, 48 cables' \
	ibfabric check - < <(ibfabric fat-tree 16 --ports 4)
check "a fat tree that its switches cannot make" \
	fails_with 'at most 16' ibfabric fat-tree 17 --ports 4

two='Hca 2 "a"\nHca 2 "b"\n'
refused 1 'expected a node' 'Swich 8 "s"'
refused 1 'a port comes before' '[1] "a"[1]'
refused 1 'no closing quote' 'Hca 2 "a'
refused 1 '255 ports; it can have 1 to 254' 'Switch 255 "s"'
refused 3 '"a" is already defined .bad.topo:1' "$two"'Hca 1 "a"'
refused 3 '"b" has no port 3' "$two"'[3] "a"[1]'
refused 3 '"a" has no port 0' "$two"'[1] "a"[0]'
refused 3 '"c" is not defined' "$two"'[1] "c"[1]'
refused 3 "expected '.', but the line ends" "$two"'[1] "a"[1'
refused 3 'a port to itself' "$two"'[1] "b"[1]'
refused 4 '"a".1. already has a cable, to "b".1. .bad.topo:3' "$two"'[1] "a"[1]\n[2] "a"[1]'
refused 3 "'3xQDR' is not a rate" "$two"'[1] "a"[1] # "a" lid 1 3xQDR'
refused 4 'GUID 0x0*5 of "b" is also used by "a"' 'caguid=5\nHca 1 "a"\ncaguid=0x5\nHca 1 "b"'
refused 1 'expected a GUID' 'caguid=0x10000000000000000'
refused 1 'is there a loop' 'include bad.topo'
refused 1 'cannot open missing' 'include missing'
check "an empty file" fails_with 'defines no node' ibfabric check /dev/null
check "a mistyped option" fails_with 'drop takes' ibfabric fault a:1 --drop 101
finish
