# SPDX-License-Identifier: GPL-2.0-only
"""make test: finds the tests, runs them, and reports as TAP with a closing count."""
import os
import re
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from pathlib import Path

from config import SELFTESTS, Config, count_setting, packages_of
from iblab.system import System
from script import Script, headers
from session import Outcome, Session

# A test keeps about one processor busy; this bounds the memory that the guests take.
MAX_JOBS = 4
RECAP_LINES = 40
# One guest, with one processor and no special machine.
USUAL = (1, 1, '')


def name_of(test: Path) -> str:
    return str(test.relative_to(SELFTESTS).with_suffix(''))


def find_tests(system: System, wanted: list[str]) -> list[Path]:
    """A word picks a group, a test, or the tests of that name in every group.

    A test with a '# slow:' line runs only when it is picked; 'all' picks every test.
    One with the line '# kernel: debug' or '# kernel: distribution' runs only on that kernel.
    One with a '# needs:' line runs only on a system that has those features.
    One with a '# machine:' line runs only on x86-64.
    A system may limit the gate and 'all' to some of the tests.
    """
    def picks(word: str, test: Path) -> bool:
        names = ('all', name_of(test), test.parent.name, test.stem)
        return word.removesuffix('.sh').strip('/') in names

    # The tests in any_device need devices, so tests in harness set some up and run them.
    tests = [test for test in sorted(SELFTESTS.glob('*/*.sh'))
             if test.read_text().startswith('#!') and test.parent.name != 'any_device']
    other = 'distribution' if os.environ.get('DEBUG') == '1' else 'debug'
    tests = [test for test in tests if not headers(test).get('kernel', '').startswith(other)]
    if system.architecture != 'amd64':
        tests = [test for test in tests if 'machine' not in headers(test)]
    features = system.features() | set(packages_of(system.name))
    tests = [test for test in tests
             if set(headers(test).get('needs', '').partition(',')[0].split()) <= features]
    for word in wanted:
        if not any(picks(word, test) for test in tests):
            sys.exit(f"no test or group that {system.name} can run is named '{word}'; "
                     f'see {SELFTESTS}')
    if not wanted:
        tests = [test for test in tests if 'slow' not in headers(test)]
    words = [word for word in wanted if word != 'all']
    if not wanted or 'all' in wanted:
        usual = system.tests.split()
        words += usual
        tests = [test for test in tests if f'!{name_of(test)}' not in usual]
    return [test for test in tests if any(picks(word, test) for word in words)]


def schedule(tests: list[Path], debug: bool) -> list[list[Path]]:
    """Batches of tests, the longest first, so that all jobs end together.

    The tests that need a pair of guests are one batch, and so are those that need two
    processors. Each batch then boots once, and its tests never compete with one another.
    """
    def kind(test: Path) -> tuple[int, int, str]:
        script = Script.of(test)
        return script.guests, 1 if debug else script.cpus, script.machine

    def rank(batch: list[Path]) -> tuple[bool, int]:
        # The usual guest is booted last, and so only once.
        return kind(batch[0]) != USUAL, sum(int(headers(test).get('takes', 0)) for test in batch)

    batches = defaultdict(list)
    for test in tests:
        alone = kind(test) == USUAL or Script.of(test).machine
        batches[test if alone else kind(test)].append(test)
    return sorted(batches.values(), key=rank, reverse=True)


def judge(lines: list[str], outcome: Outcome) -> tuple[int, list[str]]:
    """Returns how many checks passed, and what failed. A skipped check is a failure."""
    checks = [line for line in lines if re.match(r'(not )?ok \d', line)]
    failures = [line for line in checks if re.match(r'not |.*# (SKIP|TODO)', line, re.IGNORECASE)]
    passed = len(checks) - len(failures)
    if not checks or f'1..{len(checks)}' not in lines or (outcome.status != 0 and not failures):
        failures.append('it did not run to its end')
    if not outcome.clean:
        failures.append('the kernel was not left clean')
    return passed, failures


def recap(test: Path, lines: list[str]) -> list[str]:
    """The end of a failed test's output, for those who see only the end of the run's."""
    telling = [line for line in lines if not re.match(r'ok \d', line)]
    return [f'# {name_of(test)}: {line}' for line in telling[-RECAP_LINES:]]


class Run:
    def __init__(self, config: Config, tests: list[Path], jobs: int) -> None:
        self.config = config
        self.jobs = jobs
        self.queue = deque(schedule(tests, config.system.debug))
        self.lock = threading.Lock()
        self.counts: Counter[str] = Counter()
        self.failures: list[str] = []
        self.recaps: list[str] = []

    def run_test(self, session: Session, test: Path) -> None:
        lines: list[str] = []
        live = self.jobs == 1
        heading = f'# selftests: {name_of(test)}'

        def show(line: str) -> None:
            lines.append(line)
            if live:
                print(f'# {line}')

        if live:
            print(heading)
        start = time.monotonic()
        passed, failures = judge(lines, session.run(Script.of(test), show))
        with self.lock:
            if not live:
                print(heading, *(f'# {line}' for line in lines), sep='\n')
            self.counts.update(tests=1, passed=passed)
            self.failures += [f'{name_of(test)}: {failure}' for failure in failures]
            if failures:
                self.recaps += recap(test, lines)
            print(f'{"not ok" if failures else "ok"} {self.counts["tests"]} selftests: '
                  f'{name_of(test)} # {time.monotonic() - start:.0f} s')

    def work(self) -> None:
        session = Session(self.config)
        try:
            while True:
                with self.lock:
                    if not self.queue:
                        return
                    batch = self.queue.popleft()
                for test in batch:
                    self.run_test(session, test)
        finally:
            session.close()
            with self.lock:
                self.failures += session.leaks


def run_tests(config: Config, wanted: list[str]) -> int:
    tests = find_tests(config.system, wanted)
    # The gate, a plain "make test", skips the runs on the distribution's core for comparison.
    os.environ['IBSTACK_GATE'] = '' if wanted else '1'
    jobs = count_setting('JOBS', 0) or min(len(os.sched_getaffinity(0)), MAX_JOBS)
    run = Run(config, tests, min(jobs, len(tests)))
    print(f'TAP version 13\n1..{len(tests)}')
    # They are daemons so that Ctrl-C ends the run at once, and with it their guests.
    workers = [threading.Thread(target=run.work, daemon=True) for _ in range(run.jobs)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if missed := len(tests) - run.counts['tests']:
        run.failures.append(f'{missed} tests did not run')
    for line in run.recaps:
        print(line)
    for failure in run.failures:
        print(f'# FAILED {failure}')
    print(f'{run.counts["passed"]} passed, {len(run.failures)} failed')
    return int(bool(run.failures))


def main(config: Config) -> int:
    return run_tests(config, os.environ.get('T', '').split())
