# SPDX-License-Identifier: GPL-2.0-only
"""Runs the Makefile's targets that need a guest. Their settings are in the environment."""
import io
import sys
import tempfile
from pathlib import Path

import bench
import config
import exports
import fuzz
import interactive
import lines
import selftests
from iblab.system import LabError

TARGETS = {'test': selftests.main, 'shell': interactive.shell, 'bench': bench.main,
           'export-coverage': exports.main, 'coverage': lines.main, 'fuzz': fuzz.main}


def main() -> int:
    if len(sys.argv) != 2 or sys.argv[1] not in TARGETS:
        sys.exit(f'usage: make {"|".join(TARGETS)}')
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix='ibstack-') as stage:
        try:
            return TARGETS[sys.argv[1]](config.prepare(Path(stage)))
        except LabError as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            return 130


sys.exit(main())
