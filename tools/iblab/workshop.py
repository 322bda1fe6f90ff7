# SPDX-License-Identifier: GPL-2.0-only
"""iblab run and iblab shell: a user's command in a guest, in the user's folder."""
import os
import signal
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from . import debugger
from .guest import Guest, GuestLost, Overdue, Streams, guests, wait_for_boot
from .qemu import Cards, Machine
from .system import LabError, System, through_loader
from .terminal import our_streams, write
from .trace import Symbolizer

TIMED_OUT = 124
SET_UP_SECONDS = 900
FLUSH_SECONDS = 10
# The guest's clock is set a little ahead, since setting it takes time.
CLOCK_LEAD_SECONDS = 2


class KernelLog:
    """Passes on what the guest's kernel says on its console: warnings and worse."""

    def __init__(self, guest: Guest, symbolizer: Symbolizer) -> None:
        self.console = guest.console
        self.symbolizer = symbolizer
        self.partial = b''

    def skip(self) -> None:
        self.console.seek(0, os.SEEK_END)

    def show(self) -> None:
        *lines, self.partial = (self.partial + self.console.read()).split(b'\r\n')
        # A terminal may be in raw mode.
        end = '\r\n' if os.isatty(2) else '\n'
        for line in self.symbolizer.annotate([line.decode(errors='replace') for line in lines]):
            if 'taints kernel' not in line and 'tainting kernel' not in line:
                write(2, f'{line}{end}'.encode())


def devices(system: System, stage: Path, options: Namespace) -> list[str]:
    """The last arguments of scripts/guest/workshop. A faulty fabric is refused here."""
    if options.topology is not None:
        request = ['show', '--topology', '--', options.topology]
    elif options.fat_tree:
        request = ['fat-tree', str(options.fat_tree)]
    else:
        return [options.card or ('none' if options.bare else 'roce')]
    ibfabric = through_loader(system.root, system.build / 'ibfabric')
    with (stage / 'fabric.topo').open('w') as file:
        if subprocess.run([*ibfabric, *request], stdout=file).returncode:
            raise LabError('there is no fabric to build')
    return ['fabric', '/run/ibstack/fabric.topo']


def machine_for(options: Namespace, stage: Path, folder: Path) -> Machine:
    cards = Cards(roce=options.card == 'connectx-roce', capture=options.capture)
    return Machine(options.cpus, options.memory, f'core={options.core}',
                   debugger.qemu_options(stage) if options.gdb else (), folder=folder,
                   cards=cards if options.card else None)


def set_up(system: System, guest: Guest, folder: Path, wanted: list[str]) -> str:
    """Returns the path of the user's folder in the guest."""
    said = {1: b'', 2: b''}

    def keep(fd: int, data: bytes) -> None:
        said[fd] += data

    command = ['/ibstack/scripts/guest/workshop', str(folder),
               f'{time.time() + CLOCK_LEAD_SECONDS:f}', *wanted]
    if guest.run(command, Streams(keep, 'ppp'), SET_UP_SECONDS * system.slowdown,
                 environment={'SLOWDOWN': str(system.slowdown)}):
        write(2, said[2])
        raise LabError('cannot make the guest ready')
    return os.fsdecode(said[1].removesuffix(b'\n'))


def flush(system: System, guest: Guest) -> None:
    """Writes what is still in the guest's page cache to the user's folder."""
    with suppress(GuestLost):
        guest.run_lines(['sync'], lambda line: None, FLUSH_SECONDS * system.slowdown)


def run_command(system: System, guest: Guest, log: KernelLog, options: Namespace,
                directory: str) -> int:
    shell = options.action == 'shell'
    environment = {'TERM': os.environ.get('TERM', 'dumb'), 'LANG': 'C.UTF-8', **options.env}
    try:
        with our_streams(guest, keyboard=shell) as ours:
            def tick() -> None:
                ours.tick()
                log.show()

            # With "run --gdb", gdb reads our standard input, so the command gets none.
            streams = replace(ours, tick=tick, input=None if options.gdb and not shell else 0)
            return guest.run(options.command or ['bash', '-i'], streams, options.timeout,
                             directory, environment)
    except Overdue:
        print(f'iblab: timed out after {options.timeout:g} s', file=sys.stderr)
        return TIMED_OUT
    finally:
        flush(system, guest)


def run(system: System, options: Namespace) -> int:
    folder = Path.cwd()
    with ExitStack() as stack:
        stage = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='iblab-')))
        wanted = devices(system, stage, options)
        machine = machine_for(options, stage, folder)
        # Wait for gdb only after the guest has stopped, so that gdb sees its target go.
        after_guest = stack.enter_context(ExitStack())
        guest, = stack.enter_context(guests(system, stage, machine))
        log = KernelLog(guest, Symbolizer(system, folder))
        try:
            wait_for_boot(system, [guest])
            directory = set_up(system, guest, folder, wanted)
            log.skip()
            if options.gdb:
                if gdb := debugger.attach(system, stage, guest, folder, options.action == 'run'):
                    after_guest.callback(gdb.wait)
            status = run_command(system, guest, log, options, directory)
        except BrokenPipeError:
            status = 128 + signal.SIGPIPE
        finally:
            with suppress(BrokenPipeError):
                log.show()
    return status
