"""Without any one of the operators that move data, its work stays on the card and stays right."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_sim._config import Fault
from tests.support import assert_same

CHANCE = np.random.default_rng(0)
WIDE = CHANCE.integers(-(2**63), 2**63, (3, 4))[:, CHANCE.integers(0, 4, 9)] // [
    [1],
    [2**30],
    [2**50],
]
PICKS = np.array([2, 0, 2, 1, 0])


def written(x, key, values):
    x[key] = values
    return x


def searched(m, x):
    keys = m.concat([x[0] - 1, x[0], x[0] + 1])
    sides = ("left", "right")
    return m.stack(
        [m.searchsorted(m.sort(x[0, :n]), keys, side=s) for n in (1, 2, 5, 8) for s in sides]
    )


WORK = [
    ("Cast", lambda m, x: m.astype(x[:, ::2], m.float64)),
    ("InplaceCopy", lambda m, x: written(x, np.s_[:, 1::3], x[0, :3] * 1)),
    ("InplaceCopy", lambda m, x: written(x > 0, np.s_[:, 1], True)),
    ("Flip", lambda m, x: x[::-1, ::-2] * 1),
    ("Arange", lambda m, x: m.concat([m.arange(n) for n in (1, 2, 5, 8, 9)])),
    ("IndexSelect", lambda m, x: m.concat([x[PICKS], x[:, PICKS].T], axis=1)),
    ("IndexPutImpl", lambda m, x: written(x, np.s_[PICKS, 1:4], x[PICKS[::-1], 5:8])),
    ("IndexPutImpl", lambda m, x: m.bincount(m.asarray(PICKS))),
    ("SearchSorted", searched),
]


@pytest.mark.parametrize("dtype", ["int64", "float32"])
@pytest.mark.parametrize(("operator", "work"), WORK)
def test_a_missing_operator(operator, work, dtype, new_card):
    values = WIDE.astype(dtype)
    with xp.use_device(new_card(missing={operator})), xp.options(fallback="error"):
        with pytest.warns(xp.DeviceWarning, match=f"{operator} is missing"):
            result = work(xp, xp.asarray(values))
        assert_same(result, work(np, values.copy()))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    ("operator", "ours", "right"),
    [
        ("Sort", xp.sort, np.sort),
        ("Sort", lambda x: xp.argsort(x, descending=True), lambda x: np.argsort(~x, stable=True)),
    ],
)
def test_a_kernel_that_is_dropped_for_one_dtype(operator, ours, right, dtype, new_card):
    card = new_card(faults=[Fault(operator, "refuse", dtype)])
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match=operator):
        result = ours(xp.asarray(WIDE.astype(dtype), device=card))
    assert_same(result, right(WIDE.astype(dtype)))
