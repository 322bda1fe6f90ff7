# SPDX-License-Identifier: GPL-2.0-only
"""Running guests, alone or as a linked pair, and running commands in them.

The "stage" is a temporary folder of the host, which guests see as /run/ibstack.
"""
import os
import select
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import connectx
from .qemu import Machine, escaped, qemu_command
from .system import Command, LabError, System

# The messages of agent/message.h, which describes them.
HEADER = struct.Struct('<II')
RUN, INPUT, WINDOW, OUTPUT, ERRORS, EXIT = b'RIW12X'
BOOT_SECONDS = 180
TICK_SECONDS = 0.2

Show = Callable[[str], None]


class GuestLost(LabError):
    """The guest has died, or no longer answers."""


class Overdue(GuestLost):
    """A command has not ended in its time. It still runs."""


@dataclass(frozen=True)
class Streams:
    """What a command's standard input, output and errors are joined to."""
    write: Callable[[int, bytes], None]         # gets 1 or 2, and the data
    kinds: str = 'pps'                          # the agent's enum stream, for each of the three
    input: int | None = None                    # a descriptor
    tick: Callable[[], None] = field(default=lambda: None)      # called now and then


class Guest:
    """One running QEMU."""

    def __init__(self, command: Command, links: list[socket.socket], cards: bool) -> None:
        self.console = tempfile.NamedTemporaryFile()
        self.channel, theirs = socket.socketpair()
        self.channel.setblocking(False)
        self.unread = bytearray()
        self.unsent = bytearray()
        command = command + [
            '-chardev', f'file,id=console,path={escaped(self.console.name)}',
            '-serial', 'chardev:console',
            '-chardev', f'socket,id=channel,fd={theirs.fileno()}',
            '-device', 'virtio-serial-pci,max_ports=3',
            '-device', 'virtserialport,chardev=channel,nr=1']
        if cards:
            command += ['-device', 'virtserialport,chardev=control,nr=2']
        for link in links:
            mac = f'52:54:00:00:00:{link.fileno():02x}'
            command += ['-netdev', f'socket,id=link{link.fileno()},fd={link.fileno()}',
                        '-device', f'virtio-net-pci,netdev=link{link.fileno()},mac={mac},romfile=']
        # setpriv ends QEMU if we are killed. Its own process group keeps Ctrl-C from it.
        self.qemu = subprocess.Popen(['setpriv', '--pdeathsig', 'KILL', *command],
                                     stdin=subprocess.DEVNULL, process_group=0,
                                     pass_fds=[end.fileno() for end in (theirs, *links)])
        theirs.close()

    def stop(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.channel.close()
        self.console.close()

    def console_lines(self) -> list[str]:
        return Path(self.console.name).read_text(errors='replace').splitlines()

    def send(self, kind: int, payload: bytes) -> None:
        self.unsent += HEADER.pack(kind, len(payload)) + payload

    def resize(self, size: os.terminal_size) -> None:
        self.send(WINDOW, struct.pack('<4H', size.lines, size.columns, 0, 0))

    def messages(self) -> Iterator[tuple[int, bytes]]:
        while len(self.unread) >= HEADER.size:
            kind, length = HEADER.unpack_from(self.unread)
            if len(self.unread) < (end := HEADER.size + length):
                return
            payload = bytes(self.unread[HEADER.size:end])
            del self.unread[:end]
            yield kind, payload

    def exchange(self, source: int | None) -> bool:
        """Waits a moment for the agent. Returns whether source, if given, can be read."""
        channel = self.channel.fileno()
        # Input is taken no faster than the guest takes it.
        sources = [channel] if source is None or self.unsent else [channel, source]
        readable, writable, _ = select.select(sources, [channel] * bool(self.unsent), [],
                                              TICK_SECONDS)
        try:
            if writable:
                del self.unsent[:self.channel.send(self.unsent)]
            if channel in readable:
                if not (data := self.channel.recv(1 << 18)):
                    raise ConnectionResetError
                self.unread += data
        except ConnectionError:
            raise GuestLost('the guest has died') from None
        return source in readable

    def wait(self, streams: Streams, seconds: float | None) -> int:
        """Relays the running command's input and output, and returns its exit status."""
        start = time.monotonic()
        source = streams.input
        while True:
            for kind, payload in self.messages():
                if kind == EXIT:
                    return payload[0]
                streams.write(1 if kind == OUTPUT else 2, payload)
            streams.tick()
            if seconds is not None and time.monotonic() - start > seconds:
                raise Overdue(f'the guest has not answered in {seconds:g} s')
            if self.exchange(source) and source is not None:
                try:
                    data = os.read(source, 1 << 16)
                except OSError:     # as from a terminal, to a job in the background
                    data = b''
                self.send(INPUT, data)
                source = source if data else None

    def run(self, argv: Sequence[str], streams: Streams, seconds: float | None,
            directory: str = '/', environment: Mapping[str, str] | None = None) -> int:
        variables = [f'{name}={value}' for name, value in (environment or {}).items()]
        words = [streams.kinds, directory, *variables, '', *argv]
        self.send(RUN, b''.join(os.fsencode(word) + b'\0' for word in words))
        if streams.input is None:
            self.send(INPUT, b'')
        return self.wait(streams, seconds)

    def run_lines(self, argv: Sequence[str], show: Show, seconds: float,
                  environment: Mapping[str, str] | None = None) -> int:
        """Runs a command with no input, and shows each line of its output and errors."""
        partial = b''

        def write(_: int, data: bytes) -> None:
            nonlocal partial
            *lines, partial = (partial + data).split(b'\n')
            for line in lines:
                show(line.decode(errors='replace'))

        try:
            return self.run(argv, Streams(write), seconds, environment=environment)
        finally:
            if partial:
                write(1, b'\n')


def cable() -> tuple[socket.socket, socket.socket]:
    """The two ends of an Ethernet link."""
    # Datagrams keep frames apart. On a stream QEMU can miss a frame's start, and abort.
    return socket.socketpair(type=socket.SOCK_DGRAM)


@contextmanager
def started(system: System, stage: Path, machine: Machine, links: Sequence[socket.socket] = (),
            card_link: socket.socket | None = None) -> Iterator[Guest]:
    """One guest, with a NIC on each link. With card_link it has one card, not two, cabled there."""
    with ExitStack() as stack:
        if machine.cards and machine.cards.on_fabric:
            ends = [stack.enter_context(end) for end in cable()]
            card_link, links = ends[0], ends[1:]
        if machine.cards:
            options = stack.enter_context(connectx.model(system, machine.cards, machine.memory,
                                                         card_link))
            machine = replace(machine, options=(*options, *machine.options))
        guest = Guest(qemu_command(system, stage, machine), list(links), bool(machine.cards))
        stack.callback(guest.stop)
        yield guest


@contextmanager
def guests(system: System, stage: Path, machine: Machine, count: int = 1) -> Iterator[list[Guest]]:
    """Starts one guest, or two with two links between them. They end with the context.

    If the first of two has a card, the first link leads to that card.
    """
    cables = [cable() for _ in range(2 if count == 2 else 0)]
    group: list[Guest] = []
    with ExitStack() as stack:
        for index in range(count):
            number = f' guest_number={index + 1}' if cables else ''
            numbered = replace(machine, parameters=machine.parameters + number,
                               cards=None if index else machine.cards)
            links = [ends[index] for ends in cables]
            card_link = links.pop(0) if numbered.cards and links else None
            group.append(stack.enter_context(started(system, stage, numbered, links, card_link)))
        for ends in cables:
            for end in ends:
                end.close()
        yield group


def wait_for_boot(system: System, group: list[Guest]) -> None:
    for guest in group:
        guest.wait(Streams(lambda fd, data: None), BOOT_SECONDS * system.slowdown)
