# SPDX-License-Identifier: GPL-2.0-only
"""The machines that tests and benchmarks run on."""
from dataclasses import replace
from pathlib import Path

from iblab.qemu import IOMMU_PARAMETERS, Cards, Machine

# The harness's clean-up is destructive, so it runs only with this on the kernel's command line.
MARK = 'ibstack_test_guest=1'
# Poisoning and KFENCE find misuse; the callers of kmalloc are kept to find leaks. Only the
# slab caches that our modules draw on are poisoned: the rest would slow every new process.
CHECKS = ('slub_debug=FZPU,kmalloc-*;FZP,skbuff*,radix_tree_node,bio* page_poison=1 '
          'kfence.sample_interval=10 rcupdate.rcu_expedited=1')
# Two of QEMU's edu devices in hot-plug slots, behind an IOMMU, which must be the first device.
EDU_DEVICES = ['intel-iommu,intremap=off',
               'pcie-root-port,id=slot1,chassis=1,slot=1', 'edu,bus=slot1,dma_mask=0xffffffff',
               'pcie-root-port,id=slot2,chassis=1,slot=2', 'edu,bus=slot2,dma_mask=0xffffffff']
# All DMA goes through 8 MiB of bounce buffers.
BOUNCE_PARAMETERS = 'swiotlb=4096,force'
CARD_BOUNCE_PARAMETERS = 'swiotlb=65536,force'


def with_cards(machine: Machine, words: list[str], stage: Path) -> Machine:
    cards = Cards(roce=words[0] == 'connectx-roce', iommu='bounce' not in words, sanitized=True,
                  on_fabric='on-fabric' in words,
                  capture=stage / 'cable.pcap' if 'capture' in words else None)
    bounce = '' if cards.iommu else f' {CARD_BOUNCE_PARAMETERS}'
    return replace(machine, cards=cards, parameters=machine.parameters + bounce)


def machine_for(kind: str, cpus: int, checks: bool, stage: Path) -> Machine:
    """For a script with the line '# machine: KIND'."""
    machine = Machine(cpus, memory='3G', parameters=MARK)
    if checks:
        # Poisoning writes to all of memory, so a checked guest boots sooner with less.
        machine = replace(machine, memory='1G', parameters=f'{MARK} {CHECKS}')
    if kind == 'edu':
        options = tuple(word for device in EDU_DEVICES for word in ('-device', device))
        return replace(machine, options=options,
                       parameters=f'{machine.parameters} {IOMMU_PARAMETERS}')
    if kind == 'edu-bounce':
        return replace(machine, options=('-device', 'edu'),
                       parameters=f'{machine.parameters} {BOUNCE_PARAMETERS}')
    if kind.startswith('connectx'):
        machine = with_cards(machine, kind.split(), stage)
    if 'counting' in kind.split():
        return replace(machine, cpus=1, counting=True)
    return machine
