# SPDX-License-Identifier: GPL-2.0-only
"""A system: a kernel and a user space in the cache, and our code as built for them."""
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SCRIPTS = TOP / 'scripts'
DEFAULT_SYSTEM = 'debian12'
# Where a sandbox mounts the host's files, read-only, if it needs them.
HOST = Path('/mnt/host')

Command = list[str | Path]


class LabError(Exception):
    """Something that the user must be told, with no traceback."""


def system_names() -> list[str]:
    return sorted(os.listdir(SCRIPTS / 'systems'))


def on_host(path: Path) -> Path:
    """The path of a file of the host, as a sandbox sees it under HOST."""
    return HOST / path.resolve().relative_to('/')


def through_loader(root: Path, program: Path) -> Command:
    """A command that runs a program on the host, with the libraries of the given root."""
    libraries = root / 'usr/lib/x86_64-linux-gnu'
    return [libraries / 'ld-linux-x86-64.so.2', '--library-path', libraries, program]


@dataclass(frozen=True)
class System:
    name: str
    debug: bool
    qemu: Path          # the root that holds QEMU
    kernel: Path        # a guest's /kernel
    build: Path         # a guest's /build
    root: Path          # the compiler and gdb, for use on the host
    disk: Path
    architecture: str   # as Debian names it
    tests: str          # the words that pick the tests which are run on it

    @property
    def slowdown(self) -> int:
        """How many times longer than usual anything may take."""
        if self.debug:
            return 8
        return 1 if self.architecture == 'amd64' else 3

    def sandboxed(self, *command: str | Path) -> Command:
        """A command that runs a program of the system on the host. bwrap options come first."""
        return ['env', f'SYSTEM={self.name}', f'DEBUG={self.debug:d}', SCRIPTS / 'in-system',
                *command]

    def output(self, *command: str | Path) -> str:
        return subprocess.run(self.sandboxed(*command), check=True, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout

    def features(self) -> set[str]:
        """The probes that its kernel passes, that kernel's NAME.ko, and "core" if it gets ours."""
        lines = (self.build / 'tree/compat/probed.h').read_text().splitlines()
        probes = {line.split()[1].removeprefix('HAVE_') for line in lines}
        modules = {Path(line).name for line in
                   (self.kernel / 'modules/modules.order').read_text().split()}
        return probes | modules | ({'core'} if 'ib_core' in self.unstripped_modules() else set())

    def unstripped_modules(self) -> dict[str, Path]:
        """Maps the name of each of our modules to its path in a sandbox."""
        lines = (self.build / 'tree/modules.order').read_text().splitlines()
        objects = (Path('/build/tree', line) for line in lines)
        return {path.stem.replace('-', '_'): path.with_suffix('.ko') for path in objects}


def root_packages(name: str) -> list[str]:
    """Those in a list of scripts/roots."""
    lines = (SCRIPTS / 'roots' / name).read_text().splitlines()
    return [word for line in lines for word in line.partition('#')[0].split()]


def prepare(name: str, debug: bool, parts: list[str], packages: Iterable[str] = ()) -> System:
    """Sets up what is missing, and builds those parts of scripts/guest/build."""
    settings = {'SYSTEM': name, 'DEBUG': f'{debug:d}', 'PACKAGES': ' '.join(packages)}
    steps: list[Command] = [[SCRIPTS / 'setup', 'qemu', 'kernel', 'guest', 'disk'],
                            [SCRIPTS / 'build-guest', *parts]]
    found = {}
    for step in steps:
        done = subprocess.run(step, env={**os.environ, **settings}, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        if done.returncode:
            raise LabError(f'cannot set up {name}')
        for line in done.stdout.splitlines():
            key, _, value = line.partition('=')
            found[key.lower()] = value
    architecture, tests = found.pop('architecture'), found.pop('tests')
    paths = {key: Path(path) for key, path in found.items()}
    return System(name, debug, architecture=architecture, tests=tests, **paths)
