# SPDX-License-Identifier: GPL-2.0-only
"""iblab build: a user's kernel module, built in its folder for the guest's kernel."""
import os
import subprocess
import sys
from pathlib import Path

from .system import HOST, LabError, System, on_host

# The kernel's build can't take a space or a colon in a path, so it is given this link.
MODULE = '/mnt/module'


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise LabError(f'{folder}: no such folder')
    if not (folder / 'Kbuild').exists() and not (folder / 'Makefile').exists():
        raise LabError(f"{folder} has no Kbuild or Makefile; one with 'obj-m := NAME.o' will do")


def build(system: System, folder: Path, arguments: list[str]) -> int:
    inside = on_host(folder)
    command = system.sandboxed(
        '--ro-bind', '/', HOST, '--bind', folder, inside, '--symlink', inside, MODULE,
        'make', '--no-print-directory', f'-j{len(os.sched_getaffinity(0))}',
        '-C', '/kernel/build', f'M={MODULE}', 'CONFIG_DEBUG_INFO_BTF_MODULES=',
        'KCPPFLAGS=-g -I/ibstack/include -I/ibstack/include/uapi',
        'KBUILD_EXTRA_SYMBOLS=/build/Module.symvers', *arguments)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as make:
        # With the folder's own name, an editor can follow the compiler's messages.
        for line in make.stdout or ():
            sys.stdout.buffer.write(line.replace(MODULE.encode(), bytes(folder)))
            sys.stdout.flush()
    return make.returncode
