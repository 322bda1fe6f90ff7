# SPDX-License-Identifier: GPL-2.0-only
"""Runs rdma-core's Python tests with the active end of each connection on another HCA.

usage: suite_apart.py NAMESPACE ADDRESS RUN_SUITE_ARGUMENT...

The suite forks a process for each end, and gives both the server's address as
their source, so nothing would leave its HCA. It has no option for that. Here the
active process enters NAMESPACE and takes ADDRESS as its source.

OpenSM answers a multicast join before it sets the switches' tables, and the suite never
sends a datagram twice. So both ends pause here, as mckey does. All else is the suite's.
"""
import ctypes
import multiprocessing.context
import os
import runpy
import sys
import time

from pyverbs.cmid import AddrInfo

CLONE_NEWNET = 0x40000000
ROUTING_SECONDS = 3


def from_here(args):
    return {**args, 'src': address} if 'dst_service' in args else args


class AddrInfoApart(AddrInfo):
    def __init__(self, **args):
        super().__init__(**from_here(args))

    def get_addrinfo(self, *words, **args):
        super().get_addrinfo(*words, **from_here(args))


def move_away():
    with open(f'/run/netns/{namespace}') as file:
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), 'setns')
    for module in ('tests.base_rdmacm', 'tests.rdmacm_utils'):
        sys.modules[module].AddrInfo = AddrInfoApart


def pause_after_joining(connection):
    join = connection.join_to_multicast

    def join_and_pause(self, **args):
        join(self, **args)
        self.syncer.wait()
        time.sleep(ROUTING_SECONDS)

    connection.join_to_multicast = join_and_pause


def run_end(process):
    args = process._kwargs
    if not args['passive']:
        move_away()
    # The test of leaving passes if it is still waiting after a moment.
    if hasattr(args['connection_resources'], 'join_to_multicast') and not args.get('leave_test'):
        pause_after_joining(args['connection_resources'])
    run(process)


namespace, address = sys.argv[1:3]
del sys.argv[1:3]
run = multiprocessing.context.ForkProcess.run
multiprocessing.context.ForkProcess.run = run_end
runpy.run_path(f'{os.environ["SELFTESTS"]}/stock/run_suite.py', run_name='__main__')
