"""What an operation says of itself, and what follows from it."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.op import Cost, Kind
from aclnn_array._core.registry import OPS
from aclnn_array._ops.elementwise import of_kind, ufunc_op
from aclnn_array.backend import ops
from tests.support import assert_same

ROOT = Path(__file__).parent.parent
HALVES = [dt.float16, dt.bfloat16()]


@pytest.fixture
def cube_root():
    """An operation that no card has a kernel for."""
    op = ufunc_op("cube root for a test", np.cbrt, Cost.EXPENSIVE)
    yield op
    OPS.pop(op.name).forget_plans()


def naive_cube_root(x):
    return xp.exp(xp.log(x) / 3)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_naive_composition_is_accurate_in_16_bits(cube_root, dtype, a2):
    cube_root.composition(of_kind("f"))(naive_cube_root)
    values = np.geomspace(1e-4, 6e4, 200).astype(dtype)
    expected = np.cbrt(values.astype(float)).astype(dtype)
    with xp.options(fallback="error"):
        assert_same(cube_root(xp.asarray(values)), expected, a2, ulp=1)
    with pytest.raises(AssertionError):  # The same formula, with each step rounded to 16 bits.
        assert_same(naive_cube_root(xp.asarray(values)), expected, a2, ulp=1)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("rounds_once", [False, True])
def test_only_a_composition_that_rounds_once_gets_16_bit_floats(cube_root, rounds_once, dtype, a2):
    seen = set()

    @cube_root.composition(rounds_once=rounds_once)
    def note_dtype(x):
        seen.add(x.dtype)
        return x + x

    assert cube_root(xp.ones(3, dtype)).dtype == dtype
    assert seen == {dtype if rounds_once else dt.float32}


def test_an_operation_takes_its_traits_from_its_ufunc():
    assert (ops.SIN.kind, ops.SIN.dtypes, ops.SIN.ufunc) == (Kind.ELEMENTWISE, "fc", np.sin)
    assert ops.BITWISE_AND.takes(dt.bool_)
    assert not ops.BITWISE_AND.takes(dt.bfloat16())
    assert ops.ADD.cost < ops.DIVIDE.cost < ops.SIN.cost


def test_a_restricted_operation_has_the_traits_of_its_base():
    for op in OPS.values():
        assert (op.kind, op.cost, op.ufunc) == (op.base.kind, op.base.cost, op.base.ufunc)


def test_what_has_axes_to_reduce_is_a_reduction():
    reducing = [op for op in OPS.values() if "keepdims" in op.params]
    assert {op.kind for op in reducing} == {Kind.REDUCTION}


def test_the_guides_example_is_the_source_of_cbrt():
    guide = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    samples = re.findall(r"```python\n +# (\S+)\n(.*?) +```", guide, re.S)
    assert len(samples) == 4
    for path, code in samples:
        source = (ROOT / path).read_text(encoding="utf-8")
        for paragraph in textwrap.dedent(code).split("\n\n"):
            assert paragraph in source, path
