# SPDX-License-Identifier: GPL-2.0-only
"""make shell: a guest of the tests, with a person at it."""
import os
from contextlib import closing

from config import SELFTESTS, Config, in_guest
from iblab.terminal import our_streams
from script import Script
from session import Session


def shell(config: Config) -> int:
    count = 2 if os.environ.get('GUESTS') == '2' else 1
    cpus = 2 // count
    machine = os.environ.get('MACHINE', '')
    with closing(Session(config)) as session:
        if command := os.environ.get('CMD'):
            (config.stage / 'command').write_text(f'. "$SELFTESTS/lib.sh"\n{command}\n')
            script = Script(('bash', '/run/ibstack/command'), count, 3600, machine, cpus)
            outcome = session.run(script, print)
            return int(outcome.status != 0 or not outcome.clean)

        print('Booting a guest...')
        session.boot(Script((), count, machine=machine, cpus=cpus))
        session.serve_peer(print)
        environment = {**session.environment, 'SELFTESTS': in_guest(SELFTESTS),
                       'TERM': os.environ.get('TERM', 'dumb')}
        with our_streams(session.group[0], keyboard=True) as streams:
            bash = ['bash', '--rcfile', '/ibstack/scripts/guest/profile', '-i']
            return session.group[0].run(bash, streams, None, '/ibstack', environment)
