# SPDX-License-Identifier: GPL-2.0-only
"""Joins a guest's command to our own standard input, output and errors."""
import os
import select
import shutil
import signal
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .guest import Guest, Streams


def write(fd: int, data: bytes) -> None:
    while data:
        # Whoever shares the descriptor may have made it non-blocking.
        select.select([], [fd], [])
        data = data[os.write(fd, data):]


@contextmanager
def our_streams(guest: Guest, keyboard: bool) -> Iterator[Streams]:
    """The command writes to a terminal if we do, so that it buffers as it would here.

    With keyboard, and if we run in a terminal, the command also gets each key as it is
    typed, Ctrl-C too. Otherwise it gets our input through a pipe.
    """
    window = os.terminal_size((0, 0))

    def follow_window() -> None:
        nonlocal window
        if (size := shutil.get_terminal_size()) != window:
            guest.resize(window := size)

    output = 't' if os.isatty(1) else 'p'
    errors = 's' if os.path.sameopenfile(1, 2) else 'p'
    keyboard = keyboard and os.isatty(0) and os.isatty(1)
    with ExitStack() as stack:
        # In the background, a read from the terminal then fails instead of stopping us.
        stack.callback(signal.signal, signal.SIGTTIN, signal.signal(signal.SIGTTIN, signal.SIG_IGN))
        if keyboard:
            stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSADRAIN)
        follow_window()
        yield Streams(write, 'tts' if keyboard else f'p{output}{errors}', 0, follow_window)
