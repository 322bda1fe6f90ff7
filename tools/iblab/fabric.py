# SPDX-License-Identifier: GPL-2.0-only
"""Chooses a guest's devices, and writes the topology of its fabric. A faulty one is refused."""
import json
import subprocess
from argparse import Namespace
from pathlib import Path
from typing import Any

from .system import LabError, System, through_loader

# As in the selftests' connectx/cards_lib.sh
CARD_NEIGHBOUR = '198.51.100.1'
SPINES = 2


def vm_address(number: int) -> str:
    return f'192.0.2.{number + 1}'


def ibfabric(system: System, *arguments: str | Path, text: bytes | None = None) -> bytes:
    command = through_loader(system.root, system.build / 'ibfabric')
    done = subprocess.run([*command, *arguments], input=text, stdout=subprocess.PIPE)
    if done.returncode:
        raise LabError('there is no fabric to build')
    return done.stdout


def spread_tree(hosts: int) -> bytes:
    """Each host has a leaf of its own, and the first two a spine, so that none needs another."""
    lines = []
    for host in range(hosts):
        lines += [f'machine={vm_address(host)}', f'Hca 1 "hca{host}"',
                  f'Switch 8 "leaf{host}"', f'[1] "hca{host}"[1] 4xEDR',
                  *(f'[{5 + spine}] "spine{spine}"[{host + 1}] 4xEDR' for spine in range(SPINES))]
    for spine in range(SPINES):
        lines += [f'machine={vm_address(spine)}', f'Switch 36 "spine{spine}"']
    return '\n'.join(lines).encode()


def smallest_switch(hosts: int) -> int:
    """The fewest ports with which two levels hold that many hosts; so there are spines."""
    return next(ports for ports in (4, 8, 12) if hosts <= ports * ports // 2)


def machine_addresses(options: Namespace) -> list[str]:
    return [CARD_NEIGHBOUR] if options.card else list(map(vm_address, range(options.vms or 0)))


def topology(system: System, options: Namespace) -> bytes:
    addresses = machine_addresses(options)
    place = ['--machines', ','.join(addresses)] if addresses else []
    if options.topology is not None:
        given = ibfabric(system, 'show', '--topology', '--', options.topology)
        if b'\nmachine=' in b'\n' + given:
            return given
        return ibfabric(system, 'show', '--topology', *place, '-', text=given)
    if options.fat_tree:
        return ibfabric(system, 'fat-tree', str(options.fat_tree), *place)
    if options.vms:
        return ibfabric(system, 'show', '--topology', '-', text=spread_tree(options.vms))
    return ibfabric(system, 'fat-tree', str(options.nodes),
                    '--ports', str(smallest_switch(options.nodes)))


def free_switch_port(fabric: Any) -> str:
    taken = {(end['node'], end['port']) for cable in fabric['cables'] for end in cable['ends']}
    for node in fabric['nodes']:
        for port in node['ports'][1:] if node['type'] == 'switch' else []:
            if (node['name'], port['port']) not in taken:
                return f"{node['ports'][0]['guid']}:{port['port']}"
    raise LabError('no switch has a free port for the card')


def host_hcas(fabric: Any, hosts: int) -> list[Any]:
    """The first so many HCAs, or on several machines the first of each."""
    firsts: dict[str, Any] = {}
    for node in fabric['nodes']:
        if node['live']:
            firsts.setdefault(node.get('machine', node['guid']), node)
    if len(firsts) < hosts:
        raise LabError(f'the fabric has too few HCAs for {hosts} hosts')
    hcas = list(firsts.values())[:hosts]
    linked = {end['node'] for cable in fabric['cables'] for end in cable['ends']
              if cable['up'] and end['port'] == 1}
    for hca in hcas:
        if hca['name'] not in linked:
            raise LabError(f"a host would get {hca['name']}, whose port 1 has no link")
    return hcas


def devices(system: System, stage: Path, options: Namespace) -> list[str]:
    """The last arguments of scripts/guest/workshop."""
    hosts = options.nodes or options.vms
    if options.topology is None and not options.fat_tree and not hosts:
        return [options.card or ('none' if options.bare else 'roce')]
    file = stage / 'fabric.topo'
    file.write_bytes(topology(system, options))
    fabric = json.loads(ibfabric(system, 'show', '--json', '--live', 'all', file))
    machines = {node.get('machine') for node in fabric['nodes']} - {None}
    if machines - set(machine_addresses(options)):
        raise LabError("the file's machine= lines must name the guests of --vms: 192.0.2.1 and on")
    if options.card:
        return ['fabric-card', free_switch_port(fabric)]
    if not hosts:
        return ['fabric']
    hcas = host_hcas(fabric, hosts)
    return ['vm', '0', str(hosts)] if options.vms else ['nodes', *(hca['guid'] for hca in hcas)]
