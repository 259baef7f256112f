"""The emulation notices the faults that it claims to."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.dtypes import float32
from aclnn_array._records.samples import Samples


@pytest.mark.parametrize(
    ("old", "new", "violation"),
    [
        ("index < size; index +=", "index <= size; index +=", "a write outside an allocation"),
        ("*>(array)[index]", "*>(array + 1)[index]", "packed: a misaligned address"),
        ("i64 size) {", "int size) {", "packed: an argument of a wrong size"),
        (
            "if (start + TILE > size) {",
            "if (threadIdx.x) __syncthreads(); if (start + TILE > size) {",
            "packed: a barrier that some threads never reach",
        ),
    ],
)
def test_a_faulty_kernel_is_a_violation(emulated, edit_source, old, new, violation):
    edit_source(old, new)
    xp.isposinf(xp.asarray(np.ones(5000, float32)))
    violations = emulated._backend.cupy.cuda.violations
    assert violations == [violation]
    violations.clear()


def test_a_missing_barrier_gives_a_wrong_answer(emulated, edit_source):
    edit_source("team_barrier();\n    Element factor", "Element factor")
    values = Samples(float32).regular(13, 13)
    inverse = xp.asnumpy(xp.linalg.inv(xp.asarray(values), check=False))
    assert not np.allclose(inverse, np.linalg.inv(values), atol=1e-4)
