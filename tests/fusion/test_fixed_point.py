"""exp, log, sin and cos of float64 in 32-bit lanes, against mpmath and NumPy."""

from functools import partial

import numpy as np
import pytest
from mpmath import mp

from aclnn_array._fusion.interpreter import interpret
from aclnn_array._fusion.ir import walk
from tests.fusion.accuracy import edges, hard_angles, worst_error
from tests.fusion.machines import assert_same
from tools.softfloat_cases import hard_floats, in_words, operation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_function = pytest.mark.parametrize("name", ["exp", "log", "sin", "cos"])


def run(name, x):
    return in_words(operation(name), [x], interpret)[1].view(np.float64)


@each_function
def test_the_error_is_under_one_place(name):
    error, operands = worst_error(partial(run, name), name, np.float64, 9000)
    assert error < 1, operands


@each_function
def test_hard_operands_agree_with_numpy(name):
    x = np.append(hard_floats(np.random.default_rng(5), 9000), edges(np.float64))
    got, expected, limits = run(name, x), getattr(np, name)(x), np.finfo(float)
    np.testing.assert_allclose(got, expected, 2 * limits.eps, limits.smallest_subnormal)
    is_exact = np.isin(x, [0, np.inf, -np.inf]) | (x == 1) & (name == "log")
    assert_same(got[is_exact], expected[is_exact])


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_angles_that_cancel_most_keep_their_digits(name):
    x = hard_angles(np.float64)
    expected = [float(getattr(mp, name)(angle)) for angle in x]
    np.testing.assert_allclose(run(name, x), expected, np.finfo(float).eps)


@each_function
def test_instructions_with_the_path_for_huge_angles(name):
    routine, _ = in_words(operation(name), [np.ones(1)], interpret)
    # A bitcast moves nothing, and `ceil` is a mode of the cast that follows it.
    free = ("constant", "result", "bitcast", "ceil")
    costs = [3 if x.opcode == "where" else x.opcode not in free for x in walk(routine.nodes)]
    assert sum(costs) < 1500
