# SPDX-License-Identifier: GPL-2.0-only
"""iblab build: a user's kernel module, built in its folder for the guest's kernel."""
import os
import re
import subprocess
import sys
from pathlib import Path

from .system import LabError, System

# The kernel's build is given this link, which leads to the user's folder below SURROUNDINGS.
MODULE = '/mnt/module'
SURROUNDINGS = Path('/mnt/surroundings')


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise LabError(f'{folder}: no such folder')
    if not (folder / 'Kbuild').exists() and not (folder / 'Makefile').exists():
        raise LabError(f"{folder} has no Kbuild or Makefile; one with 'obj-m := NAME.o' will do")


def surroundings(folder: Path) -> Path:
    """The highest folder from which the way down has no name that the kernel's build can't take."""
    return next(path for path in (folder, *folder.parents)
                if not re.fullmatch(r'[\w.+-]+', path.name))


def as_on_host(line: bytes, folder: Path) -> bytes:
    """A line of the build's output, with file names that an editor can follow."""
    # Newer kernels build inside the folder, and name its files from there.
    place = re.match(rb'([\w./+-]+):\d+:', line)
    if place and not line.startswith(b'/') and (folder / os.fsdecode(place[1])).exists():
        return bytes(folder) + b'/' + line
    return line.replace(MODULE.encode(), bytes(folder))


def build(system: System, folder: Path, arguments: list[str]) -> int:
    top = surroundings(folder.resolve())
    inside = SURROUNDINGS / folder.resolve().relative_to(top)
    command = system.sandboxed(
        '--ro-bind', top, SURROUNDINGS, '--bind', folder, inside, '--symlink', inside, MODULE,
        'make', '--no-print-directory', f'-j{len(os.sched_getaffinity(0))}',
        '-C', '/kernel/build', f'M={MODULE}', 'CONFIG_DEBUG_INFO_BTF_MODULES=',
        'KCPPFLAGS=-g -I/ibstack/include -I/ibstack/include/uapi',
        'KBUILD_EXTRA_SYMBOLS=/build/Module.symvers', *arguments)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as make:
        for line in make.stdout or ():
            sys.stdout.buffer.write(as_on_host(line, folder))
            sys.stdout.flush()
    return make.returncode
