"""The unit that a profile reports is the one that the simulator works out from the real call."""

from collections import Counter

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_sim._config import CHIPS
from tests.support import assert_same, simulator_of

CORE, CPU = "AI Core", "AI CPU"

pytestmark = pytest.mark.usefixtures("unchecked")


def units_of(work, card):
    """The units of the launches, on which the backend and the simulator must agree."""
    seen = simulator_of(card).units
    seen.clear()
    with xp.profile() as counted:
        work()
    assert Counter((kernel.name, kernel.unit) for kernel in counted.kernels) == seen
    return {unit for _, unit in seen}


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint16"])
@pytest.mark.parametrize(
    ("shape", "view", "unit"),
    [
        ((64, 64), lambda z: z[::2, ::2], CPU),
        ((64, 64), lambda z: z[:, ::3], CPU),
        ((16, 16, 3), lambda z: z[1:-1, 1:-1, 0], CPU),
        ((6, 6, 33), lambda z: z[1:-1, 1:-1, 1:-1], CPU),
        ((6, 6, 34), lambda z: z[1:-1, 1:-1, 1:-1], CORE),
        ((64, 64), lambda z: z[1:-1, 1:-1], CORE),
        ((64, 64), lambda z: z[:, 3], CORE),
        ((64, 64), lambda z: z[:, None, 3], CORE),
        ((64, 64), lambda z: z[None, :, 3:4], CORE),
        ((8, 8, 8), lambda z: z[:, 2:3, 1:-1], CORE),
        ((64, 64), lambda z: z[1:-1, 1:-1].T, CORE),
        ((64, 64), lambda z: z.T, CORE),
    ],
)
def test_strided_writes(shape, view, unit, dtype, new_card):
    card, expected = new_card(), np.zeros(shape, dtype)
    values = np.arange(view(expected).size, dtype=dtype).reshape(view(expected).shape)
    z, source = xp.asarray(expected, device=card), xp.asarray(values, device=card)
    assert units_of(lambda: view(z).__setitem__(..., source), card) == {unit}
    view(expected)[...] = values
    if dtype == "float32":
        assert units_of(lambda: view(z).__iadd__(source[:1]), card) == {unit}
        view(expected)[...] += values[:1]
    assert_same(z, expected)


@pytest.mark.parametrize("function", [xp.add, xp.subtract, xp.multiply])
def test_a_strided_complex_operand(function, new_card):
    card = new_card()
    z = xp.ones((8, 8), dtype=xp.complex64, device=card)
    assert units_of(lambda: function(z[:4], z[4:]), card) == {CORE}
    assert units_of(lambda: function(z[:, :4], z[:, 4:]), card) == {CPU}


@pytest.mark.parametrize(
    ("function", "dtype", "unit"),
    [
        (xp.sort, "float32", CORE),
        (xp.sort, "int32", CPU),
        (xp.sort, "int64", CPU),
        (lambda x: xp.cumulative_sum(x, dtype=x.dtype), "int32", CORE),
        (xp.cumulative_sum, "int64", CPU),
    ],
)
def test_sorts_and_running_sums(function, dtype, unit, new_card):
    card = new_card()
    x = xp.ones(8, dtype=dtype, device=card)
    assert units_of(lambda: function(x), card) == {unit}


@pytest.mark.filterwarnings("ignore::aclnn_array.DeviceWarning")
@pytest.mark.parametrize("chip", CHIPS)
def test_the_two_agree_on_random_views(chip, new_card):
    card, chance, found = new_card(chip), np.random.default_rng(0), set()
    parts = [slice(None), slice(1, -1), slice(None, None, 2), slice(2, 3), 1]
    for _ in range(60):
        shape = (*chance.integers(3, 6, chance.integers(0, 4)), chance.choice([4, 7, 70]))
        key = (*(parts[i] for i in chance.integers(0, len(parts), len(shape))), ...)
        expected = np.arange(np.prod(shape)).reshape(shape)
        expected = expected.astype(chance.choice(["float32", "int64", "complex64", "int8"]))
        order = tuple(chance.permutation(expected[key].ndim))
        z = xp.asarray(expected, device=card)
        view = xp.permute_dims(z[key], order)[..., None]
        found |= units_of(lambda v=view: v.__setitem__(..., v.__iadd__(1) + v), card)
        expected[key] = (expected[key] + 1) * 2
        assert_same(z, expected)
    assert found == {CORE, CPU}


@pytest.mark.filterwarnings("ignore::aclnn_array.DeviceWarning")
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("dtype", ["float32", "int64", "uint8"])
def test_the_two_agree_on_writes_by_index(chip, dtype, new_card):
    card = new_card(chip)
    for count, width in [(100, 1), (101, 1), (4, 80), (4, 110), (4, 129)]:
        z, picks = xp.zeros((200, width), dtype=dtype, device=card), np.arange(count)
        assert units_of(lambda z=z, picks=picks: z.__setitem__(picks, 1), card)
        assert units_of(lambda picks=picks: xp.bincount(xp.asarray(picks, device=card)), card)
