# SPDX-License-Identifier: GPL-2.0-only
"""make fuzz: the tests of the group 'fuzz', and the fuzzers of our programs, for a time."""
import os
import random
import shutil
import subprocess

import selftests
from config import SELFTESTS, Config, count_setting
from iblab.system import TOP

MINUTES = 15
# These run on the host.
PROGRAMS = ('topology', 'connectx')


def main(config: Config) -> int:
    os.environ['MINUTES'] = str(count_setting('MINUTES', MINUTES))
    os.environ['SEED'] = str(count_setting('SEED', random.randrange(1, 1 << 31)))
    wanted = os.environ.get('T', '').split()
    wire = [word for word in wanted if word.partition('/')[0] == 'wire']
    in_guests = [f'fuzz/{word.removeprefix("fuzz/")}' for word in wanted
                 if word not in (*PROGRAMS, *wire)]
    print(f'# SEED={os.environ["SEED"]} MINUTES={os.environ["MINUTES"]}')

    # A fuzzer keeps the input that it is running here, and removes it if all goes well.
    inputs = config.stage / 'fuzz'
    inputs.mkdir()
    status = 0
    if in_guests or not wanted:
        status = selftests.run_tests(config, in_guests or ['fuzz'])
    for found in inputs.iterdir():
        kept = shutil.copy(found, SELFTESTS / 'fuzz')
        print(f'# The last input is in {kept}. It is run first until you delete it.')
    for program in PROGRAMS:
        if program in wanted or not wanted:
            status |= subprocess.run([TOP / 'scripts/fuzz-program', program]).returncode
    if wire or not wanted:
        targets = [] if 'wire' in wire else [word.removeprefix('wire/') for word in wire]
        status |= subprocess.run([TOP / 'scripts/fuzz-wire', *targets]).returncode
    return status
