# SPDX-License-Identifier: GPL-2.0-only
"""The machines that tests and benchmarks run on."""
from dataclasses import replace

from iblab.qemu import Machine

# The harness undoes all that it finds in a guest, and does so only where it sees this.
MARK = 'ibstack_test_guest=1'
# Poisoning and KFENCE find misuse; the callers of kmalloc are kept to find leaks. Only the
# slab caches that our modules draw on are poisoned: the rest would slow every new process.
CHECKS = ('slub_debug=FZPU,kmalloc-*;FZP,skbuff*,radix_tree_node,bio* page_poison=1 '
          'kfence.sample_interval=10 rcupdate.rcu_expedited=1')
# Two of QEMU's edu cards in hot-plug slots, behind an IOMMU, which must be the first device.
# In strict mode the IOMMU refuses an address as soon as it is unmapped.
CARD_DEVICES = ['intel-iommu,intremap=off',
                'pcie-root-port,id=slot1,chassis=1,slot=1', 'edu,bus=slot1,dma_mask=0xffffffff',
                'pcie-root-port,id=slot2,chassis=1,slot=2', 'edu,bus=slot2,dma_mask=0xffffffff']
CARD_PARAMETERS = 'intel_iommu=on iommu.strict=1'
# All DMA goes through 8 MiB of bounce buffers.
BOUNCE_PARAMETERS = 'swiotlb=4096,force'


def machine_for(kind: str, cpus: int, checks: bool) -> Machine:
    """For a script with the line '# machine: KIND'."""
    machine = Machine(cpus, memory='3G', parameters=MARK)
    if checks:
        # Poisoning writes to all of memory, so a checked guest boots sooner with less.
        machine = replace(machine, memory='1G', parameters=f'{MARK} {CHECKS}')
    if kind == 'cards':
        options = tuple(word for device in CARD_DEVICES for word in ('-device', device))
        return replace(machine, options=options,
                       parameters=f'{machine.parameters} {CARD_PARAMETERS}')
    if kind == 'bounce':
        return replace(machine, options=('-device', 'edu'),
                       parameters=f'{machine.parameters} {BOUNCE_PARAMETERS}')
    if kind == 'counting':
        return replace(machine, cpus=1, counting=True)
    return machine
