# SPDX-License-Identifier: GPL-2.0-only
"""The machine that a guest is, as a command line for QEMU."""
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .system import TOP, Command, LabError, System, through_loader
from .tsc import tsc_khz

# With norandmaps the emulator translates a library's code once, not for each process.
COMMAND_LINE = ('loglevel=1 panic=-1 oops=panic net.ifnames=0 nokaslr norandmaps '
                'mitigations=off tsc=reliable no_timer_check cryptomgr.notests log_buf_len=4M')
EMULATED_CPU = 'qemu64,+ssse3,+sse4.1,+sse4.2,+pclmulqdq,+popcnt'
# In strict mode the IOMMU refuses an address as soon as it is unmapped.
IOMMU_PARAMETERS = 'intel_iommu=on iommu.strict=1'
# The debug kernel's DMA checker warns when two mappings share a cache line, as two regions
# on one page do, and nvme-rdma's small buffers. The modelled cards check each DMA themselves.
CARD_PARAMETERS = 'dma_debug=off'
BARE = ['-nodefaults', '-no-user-config', '-no-reboot', '-nic', 'none', '-display', 'none']


@dataclass(frozen=True)
class Cards:
    """Modelled ConnectX cards."""
    roce: bool = False
    iommu: bool = True
    on_fabric: bool = False             # one card, whose cable leads to a NIC of its own guest
    sanitized: bool = False             # the model runs under ASan and UBSan
    capture: Path | None = None         # gets the frames on the cable


@dataclass(frozen=True)
class Machine:
    cpus: int = 2
    memory: str = '2G'
    parameters: str = ''                # for the kernel
    options: tuple[str, ...] = ()       # for QEMU, before any device of ours
    counting: bool = False              # the guest's clock counts instructions, 1 ns each
    folder: Path | None = None          # the user's, which the guest may write
    cards: Cards | None = None          # the first guest's


def escaped(path: Path | str) -> str:
    """A path as the value of one of QEMU's options."""
    return str(path).replace(',', ',,')


def emulator(system: System) -> Command:
    root = system.qemu
    processor = 'x86_64' if system.architecture == 'amd64' else 'aarch64'
    return ['env', f'QEMU_MODULE_DIR={root}/usr/lib/x86_64-linux-gnu/qemu',
            *through_loader(root, root / f'usr/bin/qemu-system-{processor}'),
            '-L', root / 'usr/share/qemu', '-L', root / 'usr/share/seabios',
            *BARE, '-kernel', system.kernel / 'vmlinuz']


@functools.cache
def kvm_works(system: System) -> bool:
    """/dev/kvm can exist and yet run nothing, so this boots a kernel, once per host boot."""
    verdict = system.qemu.parent / 'kvm-verdict'
    boot = Path('/proc/sys/kernel/random/boot_id').read_text().strip()
    if not os.access('/dev/kvm', os.R_OK | os.W_OK):
        return False
    if not verdict.exists() or not verdict.read_text().startswith(boot):
        probe = subprocess.run(
            ['timeout', '-k1', '5', *emulator(system), '-accel', 'kvm', '-cpu', 'host',
             '-m', '512', '-serial', 'stdio', '-append', 'console=ttyS0 quiet panic=-1'],
            stdin=subprocess.DEVNULL, capture_output=True)
        verdict.write_text(f'{boot} {b"Unable to mount root" in probe.stdout}')
    return verdict.read_text().endswith('True')


def share(tag: str, path: Path, writable: bool = False) -> list[str]:
    return ['-virtfs', f'local,path={escaped(path)},mount_tag={tag},security_model=none,'
            f'multidevs=remap,readonly={"off" if writable else "on"}']


def x86_board(system: System, machine: Machine) -> tuple[list[str], str]:
    """QEMU's options for the processor and the board, and the kernel's parameters for them."""
    parameters = 'console=ttyS0'
    if machine.cards:
        parameters += f' {CARD_PARAMETERS}'
    if machine.cards and machine.cards.iommu:
        parameters += f' {IOMMU_PARAMETERS}'
    if machine.counting:
        processor = ['-accel', 'tcg', '-cpu', EMULATED_CPU, '-icount', 'shift=0']
    elif kvm_works(system):
        processor = ['-accel', 'kvm', '-cpu', 'host']
    else:
        processor = ['-accel', 'tcg', '-cpu', EMULATED_CPU]
        parameters += f' tsc_early_khz={tsc_khz()}'
    return [*processor, '-M', 'q35,sata=off,smbus=off'], parameters


def arm_board(system: System, machine: Machine) -> tuple[list[str], str]:
    """The same for arm64. This processor takes pages of 4, 16 and 64 KiB."""
    if machine.cards or machine.counting or machine.options:
        raise LabError(f'{system.name} has no cards, debugger or other devices: use an x86 system')
    return ['-accel', 'tcg', '-cpu', 'neoverse-n1', '-M', 'virt,gic-version=3'], 'console=ttyAMA0'


def qemu_command(system: System, stage: Path, machine: Machine) -> Command:
    """Guest adds the console, the agent's port and the links. stage becomes /run/ibstack."""
    describe = x86_board if system.architecture == 'amd64' else arm_board
    board, parameters = describe(system, machine)
    return [*emulator(system), *board,
            '-m', machine.memory, '-smp', str(machine.cpus), *machine.options,
            '-initrd', system.build / 'initramfs',
            '-append', f'{parameters} {COMMAND_LINE} {machine.parameters}',
            '-drive', f'file={escaped(system.disk)},format=raw,if=virtio,snapshot=on',
            *share('source', TOP), *share('kernel', system.kernel), *share('build', system.build),
            *share('run', stage, writable=True),
            *(share('work', machine.folder, writable=True) if machine.folder else [])]
