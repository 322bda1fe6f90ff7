# SPDX-License-Identifier: GPL-2.0-only
"""make export-coverage: runs tests, and names the exported functions that none of them ran."""
import os
import sys

import selftests
from config import Config
from record import Record


def exported_functions(config: Config) -> set[str]:
    table = config.system.output('nm', '--defined-only', '/build/modules/ib_core.ko')
    symbols = [line.split() for line in table.splitlines()]
    names = {name for _, _, name in symbols}
    return {name for _, kind, name in symbols if kind == 'T' and f'__ksymtab_{name}' in names}


def main(config: Config) -> int:
    if config.system.debug:
        sys.exit("coverage is recorded on the distribution's kernel: leave out DEBUG=1")
    record = Record()

    # A guest that finds this folder watches the core, and leaves its list there.
    lists = config.stage / 'coverage'
    lists.mkdir()
    status = selftests.run_tests(config, os.environ.get('T', '').split() or ['all'])

    ran = record.add({name for path in lists.iterdir() for name in path.read_text().split()})
    exported = exported_functions(config)
    for name in sorted(exported - ran):
        print(f'# NOT RUN {name}')
    print(f'{len(exported & ran)} of {len(exported)} exported functions ran')
    return status or int(not exported or bool(exported - ran))
