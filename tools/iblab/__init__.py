# SPDX-License-Identifier: GPL-2.0-only
"""QEMU guests that run ibstack: for scripts/iblab, and for the tests and benchmarks."""
