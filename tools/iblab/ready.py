# SPDX-License-Identifier: GPL-2.0-only
"""A guest for a user's command: readying it, passing on its kernel's log, and saving its files."""
import os
import time
from contextlib import suppress
from pathlib import Path

from .guest import Guest, GuestLost, Streams
from .system import LabError, System
from .terminal import write
from .trace import Symbolizer

SET_UP_SECONDS = 900
FLUSH_SECONDS = 10
# The guest's clock is set a little ahead, since setting it takes time.
CLOCK_LEAD_SECONDS = 2


class KernelLog:
    """Passes on what the guest's kernel says on its console: warnings and worse."""

    def __init__(self, guest: Guest, symbolizer: Symbolizer, prefix: str = '') -> None:
        self.console = guest.console
        self.symbolizer = symbolizer
        self.prefix = prefix
        self.partial = b''

    def skip(self) -> None:
        self.console.seek(0, os.SEEK_END)

    def show(self) -> None:
        *lines, self.partial = (self.partial + self.console.read()).split(b'\r\n')
        # A terminal may be in raw mode.
        end = '\r\n' if os.isatty(2) else '\n'
        for line in self.symbolizer.annotate([line.decode(errors='replace') for line in lines]):
            if 'taints kernel' not in line and 'tainting kernel' not in line:
                write(2, f'{self.prefix}{line}{end}'.encode())


def workshop(system: System, guest: Guest, arguments: list[str]) -> str:
    """Runs scripts/guest/workshop, and returns what it prints."""
    said = {1: b'', 2: b''}

    def keep(fd: int, data: bytes) -> None:
        said[fd] += data

    if guest.run(['/ibstack/scripts/guest/workshop', *arguments], Streams(keep, 'ppp'),
                 SET_UP_SECONDS * system.slowdown, environment={'SLOWDOWN': str(system.slowdown)}):
        write(2, said[2])
        raise LabError('cannot make the guest ready')
    return os.fsdecode(said[1].removesuffix(b'\n'))


def set_up(system: System, guest: Guest, folder: Path, wanted: list[str]) -> str:
    """Returns the path of the user's folder in the guest."""
    return workshop(system, guest, [str(folder), f'{time.time() + CLOCK_LEAD_SECONDS:f}', *wanted])


def flush(system: System, guest: Guest) -> None:
    """Writes what is still in the guest's page cache to the user's folder."""
    with suppress(GuestLost):
        guest.run_lines(['sync'], lambda line: None, FLUSH_SECONDS * system.slowdown)
