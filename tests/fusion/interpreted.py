"""The simplest target: it interprets kernels, and holds them to what `kernel.py` promises."""

import ctypes
from itertools import combinations

import numpy as np

from aclnn_array.backend.fusion import (
    KernelScript,
    Limits,
    Rules,
    Target,
    interpret_kernel,
    tasks_of,
)


def _memory(address, count, dtype):
    return np.frombuffer((ctypes.c_char * (count * dtype.itemsize)).from_address(address), dtype)


def _address(x):
    return x.device._backend.host_view(x).ctypes.data


class _Script(KernelScript):
    def address(self, buffer):
        return f"{self.name(_address)}({self.array(buffer)})"

    def cleared(self, address):
        return f"{self.name(ctypes.memset)}({address}, 0, 1)"


class Interpreted(Target):
    rules = Rules(lambda node: True)
    needs_trials = False

    def __init__(self, *, affine=False):
        self.limits = Limits(affine=affine, flags=not affine, long_dots=affine)
        self.kernels, self.transform = [], lambda kernel: kernel

    def build(self, kernel):
        self.kernels.append(kernel)
        assert 1 not in kernel.shape + kernel.reduced
        accesses = [write.access for write in kernel.writes]
        if self.limits.affine:
            assert all(index.is_affine for index in kernel.indices)
            assert not kernel.flags
            assert all(node.opcode != "within" for node in kernel.nodes)
            accesses += (node.attribute for node in kernel.loads)
        for slot, at in accesses:
            assert kernel.parameters[slot].low <= at.low <= at.high < kernel.parameters[slot].high
        transformed = self.transform(kernel)

        def launch(*values):
            given = [
                x if p.by_value else _memory(x + p.low * p.dtype.itemsize, p.high - p.low, p.dtype)
                for p, x in zip(kernel.parameters, values, strict=True)
            ]
            for (p, x), (q, y) in combinations(zip(kernel.parameters, given, strict=True), 2):
                assert not ((p.is_written or q.is_written) and np.may_share_memory(x, y))
            interpret_kernel(transformed, *given)

        return launch

    def runner(self, schedule):
        return _Script(schedule, tasks_of(schedule)).function()
