# SPDX-License-Identifier: GPL-2.0-only
"""The guests of --vms besides the first. Each has one Ethernet link, to a bridge in the first."""
import socket
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from .guest import TICK_SECONDS, Guest, cable, started, wait_for_boot
from .qemu import Machine
from .ready import KernelLog, flush, set_up, workshop
from .system import LabError, System
from .terminal import write
from .trace import Symbolizer


class Vm:
    """A host that can lose power, and boot again."""

    def __init__(self, system: System, stage: Path, machine: Machine, number: int) -> None:
        self.system, self.stage, self.machine, self.number = system, stage, machine, number
        self.name = f'node{number}'
        self.link, self.first_link = cable()
        self.running = ExitStack()
        self.guest: Guest | None = None
        self.log: KernelLog | None = None

    def boot(self) -> None:
        self.guest = self.running.enter_context(
            started(self.system, self.stage, self.machine, [self.link]))

    def make_ready(self, count: int) -> None:
        assert self.guest and self.machine.folder
        log = KernelLog(self.guest, Symbolizer(self.system, self.machine.folder), f'{self.name}: ')
        try:
            wait_for_boot(self.system, [self.guest])
            set_up(self.system, self.guest, self.machine.folder,
                   ['vm', str(self.number), str(count)])
        except LabError:
            log.show()
            raise
        log.skip()
        self.log = log

    def kill(self) -> None:
        self.guest = self.log = None
        self.running.close()

    def watch(self) -> None:
        if self.log:
            self.log.show()
        if self.guest and self.guest.qemu.poll() is not None:
            self.kill()
            write(2, f'iblab: {self.name} has stopped\n'.encode())

    def drain(self) -> None:
        """Frames for a guest that is off must go somewhere, or the first guest's NIC would hang."""
        with suppress(BlockingIOError):
            while not self.guest:
                self.link.recv(1, socket.MSG_DONTWAIT)


class OtherVms:
    """Starts them, and serves the requests of scripts/guest/vm in a thread."""

    def __init__(self, system: System, stage: Path, machine: Machine, count: int) -> None:
        self.system, self.count = system, count
        self.requests = stage / 'requests'
        plain = replace(machine, options=())
        self.vms = [Vm(system, stage, plain, number) for number in range(1, count)]
        self.first_links = [vm.first_link for vm in self.vms]
        self.ending = threading.Event()
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.booting: Vm | None = None

    def __enter__(self) -> 'OtherVms':
        for vm in self.vms:
            vm.boot()
        return self

    def __exit__(self, *_: object) -> None:
        self.ending.set()
        while self.thread.is_alive():
            if guest := self.booting and self.booting.guest:
                guest.qemu.kill()
            self.thread.join(TICK_SECONDS)
        for vm in self.vms:
            vm.kill()

    def make_ready(self, first: Guest) -> None:
        if not self.vms:
            return
        for vm in self.vms:
            vm.make_ready(self.count)
        workshop(self.system, first, ['wait', str(self.count)])
        self.requests.mkdir()
        self.thread.start()
        threading.Thread(target=self.drain, daemon=True).start()

    def drain(self) -> None:
        while not self.ending.wait(TICK_SECONDS):
            for vm in self.vms:
                vm.drain()

    def carry_out(self, action: str, name: str) -> None:
        vm = next((vm for vm in self.vms if vm.name == name), None)
        if not vm:
            raise LabError('node0 runs the command' if name == 'node0' else f"no host '{name}'")
        if action == 'kill':
            vm.kill()
            return
        if vm.guest:
            raise LabError(f'{name} is running')
        self.booting = vm
        try:
            vm.boot()
            vm.make_ready(self.count)
        except LabError:
            vm.kill()
            raise
        finally:
            self.booting = None

    def answer(self, request: Path) -> None:
        action, _, name = request.read_text(errors='replace').partition(' ')
        error = ''
        try:
            self.carry_out(action, name)
        except (LabError, OSError) as cause:
            error = str(cause)
        request.write_text(error)
        request.rename(request.with_suffix('.answer'))

    def serve(self) -> None:
        """A guest that this thread has booted dies with it, so it saves the guests' files too."""
        while not self.ending.wait(TICK_SECONDS):
            for vm in self.vms:
                with suppress(BrokenPipeError):
                    vm.watch()
            for request in sorted(self.requests.glob('*.ask')):
                self.answer(request)
        for vm in self.vms:
            if vm.guest:
                flush(self.system, vm.guest)
            with suppress(BrokenPipeError):
                vm.watch()
