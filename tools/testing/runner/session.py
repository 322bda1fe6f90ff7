# SPDX-License-Identifier: GPL-2.0-only
"""Runs scripts in guests, which are kept for the next script while they stay sound."""
import os
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from config import SELFTESTS, Config, count_setting, in_guest
from iblab.guest import Guest, GuestLost, Overdue, Show, guests, wait_for_boot
from iblab.qemu import Machine
from iblab.system import TOP, LabError
from iblab.trace import Symbolizer
from machines import machine_for
from script import Script

HARNESS = in_guest(SELFTESTS / 'harness')
SETTINGS = ('ROUNDS', 'HCAS', 'MINUTES', 'SEED', 'V', 'IBSTACK_GATE')
# lockdep keeps the traces of unloaded modules. Its table is full after some 40 tests.
TESTS_PER_DEBUG_GUEST = 15
# A test makes this file once it has taught lockdep something that is untrue of other tests.
LOCKDEP_IS_SPENT = '/run/lockdep-is-spent'
# What a guest gets, once a command is overdue, to show its blocked tasks on the console.
STALL_REPORT_SECONDS = 20
CONSOLE_LINES = 200
# How much of the kernel's log is shown after a failure.
KERNEL_LOG_LINES = 30


@dataclass(frozen=True)
class Outcome:
    status: int | None      # None if the script never ended
    clean: bool             # it left nothing behind, and the kernel reported nothing


class Session:
    def __init__(self, config: Config, checks: bool = True) -> None:
        self.system = config.system
        self.stage = config.stage
        self.checks = checks and not self.system.debug
        self.stack = ExitStack()
        self.group: list[Guest] = []
        self.machine: Machine | None = None
        self.served: list[str] = []     # the commands that the present guests have run
        self.leaks: list[str] = []      # what kmemleak or a model found in earlier guests
        self.environment = {name: os.environ[name] for name in SETTINGS if os.getenv(name)}
        self.environment['SLOWDOWN'] = str(self.system.slowdown)

    def close(self) -> None:
        for guest in self.group if self.system.debug else []:
            try:
                if guest.run_lines([f'{HARNESS}/end-guest'], lambda line: print(f'# {line}'), 600):
                    self.leaks.append(f'memory was lost by one of {" ".join(self.served)}')
            except GuestLost as lost:
                self.leaks.append(f'{lost} after {" ".join(self.served)}')
        try:
            self.stack.close()
        except LabError as error:
            self.leaks.append(f'{error} after {" ".join(self.served)}')
        self.group, self.served = [], []

    def boot(self, script: Script) -> None:
        """Boots the guests that the script needs, unless such guests are already running."""
        # For benchmarks and the debug kernel, the guests get two processors between them.
        usual = script.cpus if self.checks else 2 // script.guests
        machine = machine_for(script.machine, count_setting('CPUS', 0) or usual, self.checks,
                              self.stage)
        if len(self.group) == script.guests and self.machine == machine:
            return
        self.close()
        self.machine = machine
        self.group = self.stack.enter_context(guests(self.system, self.stage, machine,
                                                     script.guests))
        wait_for_boot(self.system, self.group)

    def serve_peer(self, show: Show) -> None:
        for peer in self.group[1:]:
            peer.run_lines([f'{HARNESS}/start-test', '--peer'], show, 60 * self.system.slowdown,
                           self.environment)

    def run(self, script: Script, show: Show) -> Outcome:
        limit = script.seconds * self.system.slowdown + 60 * count_setting('MINUTES', 0)
        if script.machine == 'host':
            return self.run_on_host(script, limit, show)
        try:
            outcome = self.run_in_guest(script, limit, show)
        except GuestLost as lost:
            show(f'# {lost}')
            self.abandon(isinstance(lost, Overdue), show)
            outcome = Outcome(None, False)
        # A card that was unplugged doesn't come back, and a model's failure shows only at exit.
        if not outcome.clean or script.machine.startswith(('edu', 'connectx')) or self.worn():
            self.close()
        return outcome

    def worn(self) -> bool:
        """Whether the guests' lockdep can no longer judge a test."""
        return self.system.debug and (
            len(self.served) >= TESTS_PER_DEBUG_GUEST or
            self.group[0].run_lines(['test', '-e', LOCKDEP_IS_SPENT], print, 60) == 0)

    def abandon(self, stalled: bool, show: Show) -> None:
        group, self.group = self.group, []
        for number, guest in enumerate(group, 1):
            if stalled:
                with suppress(GuestLost):
                    guest.run_lines(['/ibstack/scripts/guest/report-stall'], show,
                                    STALL_REPORT_SECONDS)
            for line in Symbolizer(self.system).annotate(guest.console_lines()[-CONSOLE_LINES:]):
                show(f'# console {number}: {line}')

    def run_in_guest(self, script: Script, limit: int, show: Show) -> Outcome:
        def diagnose(line: str) -> None:
            show(f'# {line}')

        self.boot(script)
        self.served.append(' '.join(script.command).removeprefix(in_guest(SELFTESTS)))
        self.serve_peer(diagnose)
        status = self.group[0].run_lines([f'{HARNESS}/start-test', str(limit), *script.command],
                                         show, limit + 30, self.environment)
        if status in (124, 137):
            diagnose(f'timed out after {limit} s')
        if status:
            self.group[0].run_lines(['sh', '-c', f'dmesg | tail -n {KERNEL_LOG_LINES}'],
                                    diagnose, 60)
        # One after the other: what the first guest deferred may call on its peer.
        ends = [guest.run_lines([f'{HARNESS}/end-test'], diagnose, 120 * self.system.slowdown,
                                self.environment) for guest in self.group]
        return Outcome(status, not any(ends))

    def run_on_host(self, script: Script, limit: int, show: Show) -> Outcome:
        """For the tests of iblab, which start their own guests."""
        path = self.system.build / Path(script.command[0]).relative_to('/build')
        with tempfile.TemporaryDirectory(prefix='ibstack-') as scratch:
            environment = {**os.environ, **self.environment, 'IBSTACK_SCRATCH': scratch,
                           'TOP': str(TOP), 'SYSTEM': self.system.name}
            # timeout signals all of the test's processes, at the limit or when we end.
            command = ['setpriv', '--pdeathsig=TERM', 'timeout', '-sKILL', str(limit), str(path)]
            with subprocess.Popen(command, cwd=scratch, env=environment, errors='replace',
                                  stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT) as test:
                for line in test.stdout or ():
                    show(line.removesuffix('\n'))
        return Outcome(test.returncode, True)
