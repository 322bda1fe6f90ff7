# SPDX-License-Identifier: GPL-2.0-only
"""make bench: measures our stack and the distribution's in turn, and prints the ratios.

A benchmark is a script in tools/testing/bench that prints figures with result().
One with a line such as '# compares: ours distro core' is run with each word as its argument.
A word of LAYERS means that only that layer is ours, and is run only with LAYERS=1. With
'baseline', the script does some of the same work without RDMA, and uses the same names.
"""
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from config import Config, count_setting
from iblab.qemu import kvm_works
from iblab.system import TOP
from script import Script, headers
from session import Session

ROUNDS = 3
LAYERS = ('core', 'driver', 'target')
LESS_IS_BETTER = ('s', 'ms', 'us', 'bytes', 'instr.')

# (name, unit) -> stack -> each run's figure
Figures = defaultdict[tuple[str, str], defaultdict[str, list[float]]]


def find_benchmarks(wanted: list[str]) -> list[Path]:
    known = {path.stem: path for path in sorted((TOP / 'tools/testing/bench').glob('*.sh'))
             if path.read_text().startswith('#!')}
    for word in wanted:
        if word not in known:
            sys.exit(f"no benchmark is named '{word}'; there are: {' '.join(known)}")
    return [known[word] for word in wanted or known]


def measure(session: Session, path: Path, stack: str, figures: Figures) -> bool:
    lines: list[str] = []
    outcome = session.run(Script.of(path, stack), lines.append)
    if outcome.status != 0 or not outcome.clean:
        print(*lines, f'{path.stem} failed on {stack}', sep='\n')
        return False
    for line in lines:
        if line.startswith('result\t'):
            _, name, value, unit = line.split('\t')
            figures[name, unit][stack].append(float(value))
            print(f'  {stack:7} {name}: {value} {unit}')
        elif line.startswith('note\t'):
            print(f'  {stack:7}', line.partition('\t')[2])
    return True


def number(value: float) -> str:
    return f'{value:,.0f}' if value >= 100 else f'{value:.1f}'


def gains(runs: dict[str, list[float]], choice: str, other: str, unit: str) -> list[float]:
    """How many times better than the other that choice was, in each round."""
    pairs = zip(runs.get(choice, []), runs.get(other, []))
    return [theirs / ours if unit in LESS_IS_BETTER else ours / theirs for ours, theirs in pairs]


def row(runs: dict[str, list[float]], unit: str, layers: tuple[str, ...]) -> list[str]:
    def median(values: list[float], form: Callable[[float], str] = '{:.2f}x'.format) -> str:
        return form(statistics.median(values)) if values else ''

    ours = gains(runs, 'ours', 'distro', unit)
    return [*(median(runs.get(choice, []), number) for choice in ('ours', 'distro')),
            median(ours), f'{min(ours):.1f}-{max(ours):.1f}' if len(ours) > 1 else '',
            median(gains(runs, 'ours', 'baseline', unit), '{:.2f}'.format),
            *(median(gains(runs, layer, 'distro', unit)) for layer in layers)]


def print_table(figures: Figures, width: int, layers: tuple[str, ...]) -> None:
    titles = ['Ours', 'Theirs', 'Better by', 'Spread', '/ baseline', *map(str.title, layers)]
    rows = [(name, unit, row(runs, unit, layers)) for (name, unit), runs in figures.items()]
    for name, unit, cells in [('Work', 'Unit', titles), *rows]:
        print(f'{name:{width}} {unit:6}', ' '.join(f'{cell:>10}' for cell in cells).rstrip())


def print_chart(figures: Figures, width: int) -> None:
    """A bar of '#' reaches the worst round, and one of '-' goes on to the best."""
    bars = [(statistics.median(ours), min(ours), max(ours), name)
            for (name, unit), runs in figures.items()
            if unit != 'instr.' and (ours := gains(runs, 'ours', 'distro', unit))]
    for median, worst, best, name in sorted(bars, reverse=True):
        print(f'{name:{width}} {median:4.1f}x', ('#' * round(worst)).ljust(round(best), '-'))


def main(config: Config) -> int:
    figures: Figures = defaultdict(lambda: defaultdict(list))
    rounds = count_setting('ROUNDS', ROUNDS)
    layers = LAYERS if count_setting('LAYERS', 0) else ()
    sound = True
    with closing(Session(config, checks=False)) as session:
        for path in find_benchmarks(os.environ.get('T', '').split()):
            print(f'{path.stem}:')
            choices = [word for word in headers(path).get('compares', '').split()
                       if word in layers or word not in LAYERS]
            # Counts of instructions hardly vary.
            repeats = 1 if 'counting' in Script.of(path).machine.split() else rounds
            for choice in choices * repeats or ['ours']:
                sound &= measure(session, path, choice, figures)

    machine = 'KVM' if kvm_works(config.system) else 'emulation'
    print(f'\n{config.system.name}, under {machine}. Times are medians of {rounds} rounds. '
          'So are their ratios,\nwhose spread is from the worst round to the best.\n')
    width = max((len(name) for name, _ in figures), default=0)
    print_table(figures, width, layers)
    print()
    print_chart(figures, width)
    return int(not sound)
