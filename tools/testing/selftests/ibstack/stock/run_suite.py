# SPDX-License-Identifier: GPL-2.0-only
"""Runs rdma-core's Python tests, and writes down each one's verdict.

usage: run_suite.py RESULTS DEVICE GID_INDEX [PATTERN...]
"""
import gc
import importlib
import multiprocessing
import os
import sys
import time
import unittest
from unittest import mock

SUITE = '/opt/rdma-core'
SEND_SECONDS = 0.5


class Verdicts(unittest.TextTestResult):
    def startTest(self, test):
        super().startTest(test)
        self.verdict = 'failed'

    def addSuccess(self, test):
        super().addSuccess(test)
        self.verdict = 'passed'

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        self.verdict = 'skipped'

    def stopTest(self, test):
        super().stopTest(test)
        print(self.verdict, test.id(), file=results, flush=True)


class Loader(unittest.TestLoader):
    def getTestCaseNames(self, case):
        names = super().getTestCaseNames(case)
        if 'DISTRO_CORE' not in os.environ:
            return names
        # Linux 7.2's core never frees a device whose memory has been exported.
        return [name for name in names if 'export_dmabuf_fd' not in name]


def with_paused_sends(test):
    send = tests.utils.send

    def send_and_pause(*args, **options):
        send(*args, **options)
        time.sleep(SEND_SECONDS)

    return mock.patch('tests.utils.send', send_and_pause)(test)


path, device, gid, *patterns = sys.argv[1:]
# The suite's processes inherit an open device. Python 3.14 no longer forks by default.
multiprocessing.set_start_method('fork')
# pyverbs 56 crashes when the collector frees a device's objects, as it does at a normal exit too.
gc.disable()
sys.path[:0] = [SUITE, f'{SUITE}/tests']
sys.argv[1:] = ['--dev', device, '--gid', gid]
tests = importlib.import_module('tests')
tests.parser.parse_args()
# This test expects its sends to have completed, without waiting. On rdma_rxe that is luck.
cq_tests = tests.test_cq.CQTest
cq_tests.test_resize_cq = with_paused_sends(cq_tests.test_resize_cq)
loader = Loader()
loader.testNamePatterns = [f'*{pattern}*' for pattern in patterns] or None
with open(path, 'w') as results:
    unittest.TextTestRunner(resultclass=Verdicts).run(loader.loadTestsFromModule(tests))
sys.stdout.flush()
os._exit(0)
