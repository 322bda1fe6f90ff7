# SPDX-License-Identifier: GPL-2.0-only
"""Where things are, and the settings that make passes on in the environment."""
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from iblab import system
from iblab.system import TOP, System

SELFTESTS = TOP / 'tools/testing/selftests/ibstack'
INSTALLED = Path('/build/kselftest/ibstack')


@dataclass(frozen=True)
class Config:
    system: System
    stage: Path         # this run's folder, which guests see as /run/ibstack


def in_guest(path: Path) -> str:
    if path.is_relative_to(SELFTESTS):
        return str(INSTALLED / path.relative_to(SELFTESTS))
    return f'/ibstack/{path.relative_to(TOP)}'


def count_setting(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isascii() or not text.isdigit():
        sys.exit(f'{name}={text}: that is not a whole number')
    return int(text)


def packages_of(name: str) -> list[str]:
    """What the tests' guests have on the system of that name, besides what every guest has."""
    lists = [each for each in ('tests', f'tests-{name}') if (TOP / 'scripts/roots' / each).exists()]
    return [word for each in lists for word in system.root_packages(each)]


def prepare(stage: Path) -> Config:
    name = os.environ.get('SYSTEM') or system.DEFAULT_SYSTEM
    debug = os.environ.get('DEBUG') == '1'
    return Config(system.prepare(name, debug, ['tests'], packages_of(name)), stage)
