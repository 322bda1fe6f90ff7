#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Prometheus's node exporter reads RoCE ports and InfiniBand ports, on either core.
# machine: host
# slow: it installs a system that has the exporter
# timeout: 900
# takes: 100
# shellcheck source=iblab/lib.sh
. "${0%/*}/lib.sh"

cat >scrape <<'END'
#!/bin/bash -e
ibfabric up --fat-tree 2
prometheus-node-exporter --collector.disable-defaults --collector.infiniband \
	--web.listen-address=127.0.0.1:9100 &
ibv_rc_pingpong -d roce0 -g 1 -s 1024 -n 100 >&2 &
until ss -ltn | grep -q :18515; do sleep 0.1; done
ibv_rc_pingpong -d roce1 -g 1 -s 1024 -n 100 localhost >&2
until ss -ltn | grep -q :9100; do sleep 0.1; done
busybox wget -qO- http://127.0.0.1:9100/metrics
END
chmod +x scrape

# metric NAME DEVICE
metric() {
	awk -v name="node_infiniband_$1{device=\"$2\",port=\"1\"}" \
		'$1 == name { printf "%d", $2 }' ../out
}

VERSION=$(<"$TOP/VERSION")
for core in ours distro; do
	attempt run --core $core --cpus 1 --timeout 5m \
		--packages prometheus-node-exporter -- ./scrape
	check "$core: the exporter answers" ended_with 0
	check "$core: its collector succeeds" \
		said out '^node_scrape_collector_success\{collector="infiniband"\} 1$'
	for device in roce0 roce1 softib0 softib1; do
		check "$core: it knows $device" said out \
			"board_id=\"softhca\",device=\"$device\",firmware_version=\"$VERSION\""
	done
	sent=$(metric port_data_transmitted_bytes_total roce0)
	check "$core: roce0 has sent 100 KiB, and some headers" \
		test "$sent" -gt 102400 -a "$sent" -lt 112640
	check "$core: which roce1 has received" \
		equal "$sent" "$(metric port_data_received_bytes_total roce1)"
done
finish
