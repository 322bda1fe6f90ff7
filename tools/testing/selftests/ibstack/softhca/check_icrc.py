# SPDX-License-Identifier: GPL-2.0-only
"""check_icrc.py CAPTURE KINDS PADS: has scapy compute the ICRC of one packet of each kind.

Packets of one kind have the same IP ID, opcode and length. There must be at least KINDS kinds,
with PADS lengths of padding.
"""
import sys

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

IP_ID_END = 14 + 5
BTH_OFFSET = 14 + 20 + 8

samples = {(raw[IP_ID_END], raw[BTH_OFFSET], raw[BTH_OFFSET + 1], len(raw)): raw
           for raw, _ in RawPcapReader(sys.argv[1])}
pads = set()
for raw in samples.values():
    packet = Ether(raw)
    pads.add(packet[BTH].padcount)
    assert not any(raw[len(raw) - 4 - packet[BTH].padcount:-4]), raw.hex()
    packet[BTH].icrc = None
    assert bytes(packet) == raw, raw.hex()
assert len(samples) >= int(sys.argv[2]) and len(pads) >= int(sys.argv[3]), (pads, len(samples))
