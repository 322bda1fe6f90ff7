# SPDX-License-Identifier: GPL-2.0-only
"""A test or a benchmark, and what the comments at its head ask for."""
import re
from dataclasses import dataclass
from pathlib import Path

from config import count_setting, in_guest

DEFAULT_SECONDS = 120


def headers(path: Path) -> dict[str, str]:
    """Its lines of the form '# name: value'. Documentation/testing.md lists them."""
    return dict(re.findall(r'^# ([a-z]+): (.*)', path.read_text(), re.MULTILINE))


@dataclass(frozen=True)
class Script:
    command: tuple[str, ...]
    guests: int = 1
    seconds: int = DEFAULT_SECONDS
    machine: str = ''
    cpus: int = 1

    @staticmethod
    def of(path: Path, *arguments: str) -> 'Script':
        found = headers(path)
        rounds = count_setting('ROUNDS', 1) if 'ROUNDS' in path.read_text() else 1
        return Script((in_guest(path), *arguments), int(found.get('guests', 1)),
                      int(found.get('timeout', DEFAULT_SECONDS)) * rounds,
                      found.get('machine', ''), int(found.get('cpus', 1)))
