# SPDX-License-Identifier: GPL-2.0-only
"""The command line of iblab."""
import argparse
import os
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import connectx, module, workshop
from .system import DEFAULT_SYSTEM, LabError, prepare, root_packages, system_names

# iblab's own failure. timeout(1) and env(1) use this status too, and commands seldom do.
FAILED = 125
# libibumad finds 64 ports in a kernel, and the first guest has a PCI slot for each other one.
MAX_NODES = 64
MAX_VMS = 16
EXAMPLES = '''examples:
  iblab run -- make check
  iblab run --fat-tree 8 -- iblinkinfo
  iblab run --nodes 16 -- mpirun ./myjob
  iblab run --card connectx -- ibv_devinfo
  iblab build mymodule && iblab run --gdb -- insmod mymodule/mine.ko

The exit status is the command's; 124 after --timeout; 125 if iblab or the guest fails.'''


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(FAILED, f"iblab: {message}\nSee '{self.prog} --help'.\n")


def matching(pattern: str, text: str, what: str) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"'{text}' is not {what}")
    return match


def count(text: str) -> int:
    return int(matching(r'0*[1-9]\d*', text, 'a whole number above 0')[0])


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= count(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not from {least} to {most}")
        return count(text)
    return number


def memory(text: str) -> str:
    number, unit = matching(r'(\d+(?:\.\d+)?) ?(?:([MG])(?:i?B)?)?', text,
                            'a size such as 512M or 4G').groups('M')
    mebibytes = int(float(number) * (1024 if unit in 'Gg' else 1))
    if mebibytes < 256:
        raise argparse.ArgumentTypeError(f'{mebibytes} MiB is less than the 256 that a guest needs')
    return f'{mebibytes}M'


def duration(text: str) -> float:
    number, unit = matching(r'(?=.*[1-9])(\d+(?:\.\d+)?)([smh])?', text,
                            'a time such as 90, 90s or 5m').groups('s')
    return float(number) * {'s': 1, 'm': 60, 'h': 3600}[unit.lower()]


def packages(text: str) -> list[str]:
    return [matching(r'[a-z0-9][a-z0-9+.-]+', name, "a Debian package's name")[0]
            for name in text.replace(',', ' ').split()]


def variable(text: str) -> list[tuple[str, str]]:
    name, given, value = text.partition('=')
    matching(r'[a-z_]\w*', name, "a variable's name")
    if given:
        return [(name, value)]
    return [(name, os.environ[name])] if name in os.environ else []


def guest_options() -> Parser:
    parser = Parser(add_help=False)
    fabric = parser.add_mutually_exclusive_group()
    fabric.add_argument('--topology', metavar='FILE',
                        help='that InfiniBand fabric under OpenSM, in place of roce0 and roce1')
    fabric.add_argument('--fat-tree', metavar='N', type=count, help='a fat tree of N HCAs')
    fabric.add_argument('--bare', action='store_true', help='no devices, and nothing loaded')
    hosts = parser.add_mutually_exclusive_group()
    hosts.add_argument('--nodes', metavar='N', type=between(1, MAX_NODES),
                       help='N hosts on that fabric, or on a fat tree, as namespaces')
    hosts.add_argument('--vms', metavar='N', type=between(2, MAX_VMS),
                       help='the same hosts as N guests, each with its own kernel')
    hosts.add_argument('--card', choices=connectx.KINDS,
                       help='two modelled cards under the mlx5 drivers, cabled together; '
                            'with a fabric, one card on a switch')
    parser.add_argument('--capture', metavar='FILE', type=Path,
                        help="with --card, write the cable's frames to that pcap file")
    parser.add_argument('--core', choices=('ours', 'distro'), default='ours',
                        help='whose ib_core (ours)')
    parser.add_argument('--packages', metavar='LIST', type=packages, action='extend', default=[],
                        help='more Debian packages, separated by commas')
    parser.add_argument('--env', metavar='NAME[=VALUE]', type=variable, action='extend',
                        default=[], help='pass this variable on, or set it')
    parser.add_argument('--memory', metavar='SIZE', type=memory, default='2G',
                        help='such as 512M (2G)')
    parser.add_argument('--cpus', metavar='N', type=count, default=2, help='processors (2)')
    parser.add_argument('--timeout', metavar='TIME', type=duration,
                        help='end the command after so many seconds, or such as 5m')
    parser.add_argument('--gdb', action='store_true',
                        help="debug the guest's kernel and modules")
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    kernel = Parser(add_help=False)
    kernel.add_argument('--system', choices=system_names(), default=DEFAULT_SYSTEM,
                        help=f'the kernel and user space ({DEFAULT_SYSTEM})')
    kernel.add_argument('--debug', action='store_true',
                        help='a kernel with KASAN and lockdep, built once')

    parser = Parser(prog='iblab', epilog=EXAMPLES,
                    description='Runs your programs and modules on ibstack, in a QEMU guest.',
                    formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(dest='action', required=True)
    for name, operands, parents, summary in (
            ('run', '-- COMMAND [ARG]...', [guest_options(), kernel],
             'run a command as root in a guest, in this folder'),
            ('shell', '[-- COMMAND [ARG]...]', [guest_options(), kernel],
             'the same with a terminal; the command is bash unless given'),
            ('build', 'DIR [MAKE_ARG]...', [kernel],
             "build the module in DIR for the guest's kernel")):
        action = actions.add_parser(name, parents=parents, help=summary, description=summary,
                                    usage=f'iblab {name} [OPTION]... {operands}',
                                    allow_abbrev=False)
        if name == 'build':
            action.add_argument('folder', type=Path, help=argparse.SUPPRESS)
        action.add_argument('command', nargs='*' if name == 'build' else argparse.REMAINDER,
                            help=argparse.SUPPRESS)

    options = parser.parse_args(arguments)
    if options.command[:1] == ['--']:
        del options.command[0]
    if options.action == 'run' and not options.command:
        parser.error('run needs a command')
    if options.action != 'build':
        options.env = dict(options.env)
        if options.capture and not options.card:
            parser.error('--capture needs --card')
        if options.bare and (options.card or options.nodes or options.vms):
            parser.error('--bare is not allowed with --card, --nodes or --vms')
        if options.card == 'connectx-roce' and (options.topology is not None or options.fat_tree):
            parser.error('a fabric takes an InfiniBand card: --card connectx')
    return options


def act(options: argparse.Namespace) -> int:
    if options.action == 'build':
        module.check_folder(options.folder)
        system = prepare(options.system, options.debug, ['stack'])
        return module.build(system, options.folder, options.command)
    parts = [options.core, 'connectx'] if options.card else [options.core]
    if options.nodes or options.vms:
        options.packages += root_packages('cluster')
    return workshop.run(prepare(options.system, options.debug, parts, options.packages), options)


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return act(parse(sys.argv[1:]))
    except (LabError, OSError) as error:
        print(f'iblab: {error}', file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
