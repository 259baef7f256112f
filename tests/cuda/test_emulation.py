"""The emulation notices the faults that it claims to."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.dtypes import float32
from aclnn_array._fusion.body import Body
from aclnn_array._records.samples import Samples
from aclnn_array_cupy import _expression


@pytest.mark.parametrize(
    ("old", "new", "violation"),
    [
        ("threadIdx.x >= work.tail", "threadIdx.x > work.tail", "a write outside an allocation"),
        ("*>(array + offset)", "*>(array + offset + 1)", "packed: a misaligned address"),
        ("Offset tail;", "Offset tail, more;", "packed: an argument of a wrong size"),
        (
            "if (work.tail &&",
            "if (threadIdx.x) __syncthreads(); if (work.tail &&",
            "packed: a barrier that some threads never reach",
        ),
    ],
)
def test_a_faulty_kernel_is_a_violation(emulated, edit_source, old, new, violation):
    edit_source(old, new)
    xp.isposinf(xp.asarray(np.ones(5001, float32)))
    violations = emulated._backend.cupy.cuda.violations
    assert violations == [violation]
    violations.clear()


def test_a_missing_barrier_gives_a_wrong_answer(emulated, edit_source):
    edit_source("team_barrier();\n    Element factor", "Element factor")
    values = Samples(float32).regular(13, 13)
    inverse = xp.asnumpy(xp.linalg.inv(xp.asarray(values), check=False))
    assert not np.allclose(inverse, np.linalg.inv(values), atol=1e-4)


@pytest.mark.parametrize("distance", [1, -1, 8, -8, 128, -128, 512, -512])
def test_a_race_gives_a_wrong_answer(emulated, monkeypatch, distance):
    """Between lanes, warps or blocks, whichever of the two threads writes."""

    def shift(x):
        x[512:-512] = x[512 + distance :][:4096] * 2

    monkeypatch.setattr(Body, "has_race", lambda self: False)
    values = np.arange(5120, dtype=float32)
    x = xp.asarray(values)
    xp.compile(shift)(x)
    shift(values)
    assert not np.array_equal(xp.asnumpy(x), values)


def test_a_signed_overflow_is_a_violation(emulated, monkeypatch):
    monkeypatch.setattr(_expression, "_WRAPPING", ())
    xp.compile(lambda x: x * x)(xp.asarray([2**20], dtype=xp.int32))
    assert emulated._backend.cupy.cuda.violations.pop() == "fused: a signed overflow"
