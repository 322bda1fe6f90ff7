#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Topologies as people keep them: in logs, as reports of ports, for ibsim, and from older releases.
. "${0%/*}/../lib.sh"
. "$SELFTESTS/fabric/lib.sh"

REPORT=$TOPOLOGIES/ports-report.topo

# says TEXT FILE: FILE is the same fabric as "dump", and TEXT is all that is said of it.
says() {
	ibfabric show --topology "$2" >got 2>said
	equal "$1" "$(<said)" && equal "$reference" "$(<got)"
}

# gives JQ_FILTER TEXT FILE [OPTION...]: TEXT is the filter's results, with blanks between them.
gives() {
	equal "$2" "$(ibfabric show --json "${@:3}" | jq -r "[$1] | join(\" \")")"
}

# refused LINE FILE
refused() {
	fails_with "^ibfabric: $2:$1: [^w]" ibfabric check "$2"
}

RATES='.cables[] | "\(.width)x\(.speed)"'
LIVE='.nodes[] | select(.live).name'

cat >dump <<'END'
#
# Topology file: generated on Fri Mar  6 09:00:00 2026

switchguid=0x100(100)
Switch	8 "S-0000000000000100"		# "leaf" base port 0 lid 1 lmc 0
[1]	"H-0000000000000010"[1](11) 		# "node1 mlx5_0" lid 2 4xHDR

caguid=0x10
Ca	1 "H-0000000000000010"		# "node1 mlx5_0"
[1](11) 	"S-0000000000000100"[1]		# lid 2 lmc 0 "leaf" lid 1 4xHDR
END
reference=$(ibfabric show --topology dump)
dump=$(<dump)

printf '%s\r\n' '=~=~= PuTTY log =~=~=' 'switch login: admin' 'Do not log in' 'Speed matters' \
	'[root@ca-1 ~]# ibnetdiscover' "${dump//$'\n'/$'\r\n'}" $'\rswitch1 [ standalone ] # ' >log
check "a terminal's log, with a note of the lines around the dump" says "\
ibfabric: log:1: warning: passed over lines 1 to 5, before the topology
ibfabric: log:16: warning: passed over this line, after the topology" log
printf '\e]0;root@node1\a\e[?2004h\e(B\e[?2004l\r%s\n' \
	"${dump/caguid/$'\e[7m--More--\e[27m\r\e[Kcaguix\b \bd'}" >log
check "titles, modes, backspaces and a pager's erased prompt" says '' log
awk '{ printf "[2026-03-06 09:00:%02d] %s\n", NR, $0 }' dump >log
check "the time before each line" says '' log
echo "> ${dump//$'\n'/$'\n> '}" | sed 's/ $//' >log
check "a dump quoted in a mail" says '' log

echo "${dump/caguid/$'Connection reset\ncaguid'}" >log
check "other text in the middle is an error" refused 8 log
for line in '2] "a"[1]' '[2' 'Hcaa 1 "a"' 'Hca "a"' 'Hca 1 a' 'sped=4' 'caguid 5' 'lid 1 4xHDR'; do
	printf '%s\n' '$ cat' "$dump" "$line" >log
	check "and so is a damaged line at the end: $line" refused 12 log
done
printf '%s\n' 'node1: Switch 8 "a"' "$dump" >log
check "or at the start" refused 1 log
printf '%s\n' '' 'CA: node1 mlx5_0:' >log
check "a file of another kind" fails_with 'log:2: .* not from ibnetdiscover' ibfabric check log
printf '%s\n\0' "$dump" >log
check "a NUL byte" fails_with 'line 11 has a NUL' ibfabric check log

check "a report of ports: its nodes" gives '.nodes[] | "\(.name[-3:]):\(.ports[-1].port)"' \
	'108:1 100:10 011:2 020:2 030:1 031:1' "$REPORT"
check "its rates" gives "$RATES" '4xHDR 4xQDR 4xFDR10 4xFDR 4xFDR 2xHDR 4xEDR' "$REPORT"
check "its descriptions and GUIDs" gives '.nodes[1].description, .nodes[3].ports[].guid[-2:]' \
	"rack #1 'A' side 20 28" "$REPORT"
sed "s/'/\xe2\x80\x99/g; s/ - / \xe2\x80\x93 /g; s/  */\t/" "$REPORT" >log
check "the same from a word processor" \
	equal "$(ibfabric show "$REPORT" 2>&1)" "$(ibfabric show log)"
grep ^CA "$REPORT" >log
check "a part of one draws a warning" prints 'from one end only' ibfabric check log
head -c -30 "$REPORT" >log
check "one that is cut within a line is refused" refused 20 log

cat >net <<'END'
Switch 8 "s"
[1] "a"[1] 4xDDR
[2] "b"[1]	12X qdr	# a remark
[3] "c"[1] lid 7 2xHDR
[4] "d" s=0 w=1 v=4
[5] "e"[1] # 4x EDR
Hca 1 "a"
Hca 1 "b"
Hca 1 "c"
Hca 1 "d"
Hca 1 "e"
END
check "whatever ibsim takes after the peer" gives "$RATES" '4xDDR 12xQDR 2xHDR 1xQDR 4xEDR' net
sed 's/4xDDR/3xDDR/' net >log
check "a rate that no link has is refused" refused 2 log
sed 's/4xDDR/4xXDR/; s/2xHDR/2x???/' net >log
check "rates that softhca lacks draw one warning" equal 1 "$(ibfabric check log 2>&1 | grep -c NDR)"

printf '%s\n' devid=0xcf09 'Ca 1 "sharp"' devid=0x101b 'Ca 1 "host"' >net
check "an aggregation node is not live by default" gives "$LIVE" host net
check "nor counted" gives "$LIVE" H-0200000000000011 "$REPORT" --live 1
check "unless it is named" gives "$LIVE" sharp net --live sharp

printf '%s\n' MACHINE=x86_64 "$dump" >log
check "a shell's variable is not a setting" prints '^1 HCA' ibfabric check log
for line in power=off machine=10.0.0.1 pace=2 machine=0.0.0.0 '[1] "x" drop=101'; do
	printf '%s\n' '' "$dump" "$line" >log
	check "a setting that can't apply is refused: $line" refused 12 log
done
printf '%s\n' machine=10.0.0.1 'Hca 1 "a"' 'machine=[fd00::1]:5' 'Hca 1 "b"' >log
check "machines of both IPv4 and IPv6" refused 4 log
printf '%s\n' 'Hca 1 "a"' '[1] "b" pulled' 'Hca 1 "b"' '[1] "a" delay=5' >log
check "a cable whose ends disagree on its faults" refused 4 log

check "a file of format 1 opens whole" equal "$(tail -n +3 "$TOPOLOGIES/format-1.topo")" \
	"$(ibfabric show --topology "$TOPOLOGIES/format-1.topo" 2>&1)"
finish
