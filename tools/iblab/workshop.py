# SPDX-License-Identifier: GPL-2.0-only
"""iblab run and iblab shell: a user's command in a guest, in the user's folder."""
import os
import signal
import sys
import tempfile
from argparse import Namespace
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from . import debugger, fabric
from .guest import Guest, Overdue, started, wait_for_boot
from .qemu import Cards, Machine
from .ready import KernelLog, flush, set_up
from .system import System
from .terminal import our_streams
from .trace import Symbolizer
from .vms import OtherVms

TIMED_OUT = 124
ON_FIRST_HOST = '/ibstack/scripts/guest/on-node0'


def machine_for(options: Namespace, stage: Path, folder: Path) -> Machine:
    cards = Cards(roce=options.card == 'connectx-roce', capture=options.capture,
                  on_fabric=options.topology is not None or bool(options.fat_tree))
    return Machine(options.cpus, options.memory, f'core={options.core}',
                   debugger.qemu_options(stage) if options.gdb else (), folder=folder,
                   cards=cards if options.card else None)


def run_command(system: System, guest: Guest, log: KernelLog, options: Namespace,
                directory: str) -> int:
    shell = options.action == 'shell'
    environment = {'TERM': os.environ.get('TERM', 'dumb'), 'LANG': 'C.UTF-8', **options.env}
    command = options.command or ['bash', '-i']
    if options.nodes or options.vms:
        command = [ON_FIRST_HOST, *command]
    try:
        with our_streams(guest, keyboard=shell) as ours:
            def tick() -> None:
                ours.tick()
                log.show()

            # With "run --gdb", gdb reads our standard input, so the command gets none.
            streams = replace(ours, tick=tick, input=None if options.gdb and not shell else 0)
            return guest.run(command, streams, options.timeout, directory, environment)
    except Overdue:
        print(f'iblab: timed out after {options.timeout:g} s', file=sys.stderr)
        return TIMED_OUT
    finally:
        flush(system, guest)


def run(system: System, options: Namespace) -> int:
    folder = Path.cwd()
    with ExitStack() as stack:
        stage = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='iblab-')))
        wanted = fabric.devices(system, stage, options)
        machine = machine_for(options, stage, folder)
        # Wait for gdb only after the guest has stopped, so that gdb sees its target go.
        after_guest = stack.enter_context(ExitStack())
        others = stack.enter_context(OtherVms(system, stage, machine, options.vms or 1))
        guest = stack.enter_context(started(system, stage, machine, others.first_links))
        log = KernelLog(guest, Symbolizer(system, folder))
        try:
            wait_for_boot(system, [guest])
            directory = set_up(system, guest, folder, wanted)
            others.make_ready(guest)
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
