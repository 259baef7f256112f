from functools import partial

import numpy as np
import pytest
from numpy.exceptions import AxisError

import aclnn_array as xp
from aclnn_array._records.samples import Samples
from aclnn_array_sim._config import Fault
from aclnn_array_sim._operators import reductions as simulated_reductions
from tests.standard.drawn import (
    COMMON,
    SHAPES,
    an_axis,
    answers,
    arrays,
    assert_stays,
    from_numpy,
    some_axes,
)
from tests.support import FLOATS, assert_same, placed

nan, inf = np.nan, np.inf


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_position_matches_numpy(name, device):
    shapes = [shape for shape in SHAPES if 0 not in shape]
    for generator, values, x in arrays(device, 3, shapes=shapes):
        axis = an_axis(generator, x.ndim) if x.ndim and generator.random() < 0.6 else None
        keywords = {"axis": axis, "keepdims": generator.random() < 0.5}
        for expected in answers(name, values, **keywords):
            assert_same(getattr(xp, name)(x, **keywords), expected, device)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_first_nan_or_else_the_first_extreme_wins(dtype, device):
    rows = [[inf, -nan, nan, -inf], [1, 5, 5, 1], [-0.0, 0, -0.0, 0], [0, -0.0, 0, nan]]
    x = xp.asarray(np.array(rows).astype(dtype))
    assert_same(xp.argmax(x, axis=1), [1, 1, 0, 3])
    assert_same(xp.argmin(x, axis=1), [1, 0, 0, 3])
    assert_same(xp.argmax(x.T), 4)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_a_kernel_whose_last_tie_wins_is_dropped(name, new_card, monkeypatch):
    def last(pick, values, axes):
        extreme = pick.reduce(values, axes[0], keepdims=True)
        from_end = np.argmax(np.flip(values == extreme, axes[0]), axes[0])
        return extreme, values.shape[axes[0]] - 1 - from_end

    monkeypatch.setattr(simulated_reductions, "_locate", last)
    values = np.array([[1, 5, 5, 1], [7, 2, 2, 7]], np.float32)
    x = xp.asarray(values, device=new_card())
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match="aclnnArgM"):
        assert_same(getattr(xp, name)(x, axis=1), getattr(np, name)(values, axis=1))
    assert_same(getattr(xp, name)(x.T), getattr(np, name)(values.T))


def test_count_nonzero_matches_numpy(device):
    for generator, values, x in arrays(device, 4):
        keywords = {"axis": some_axes(generator, x.ndim), "keepdims": generator.random() < 0.5}
        for expected in answers("count_nonzero", values, **keywords):
            assert_same(xp.count_nonzero(x, **keywords), expected, device)


def test_searchsorted_matches_numpy(device):
    for generator, keys, x2 in arrays(device, 5):
        pool = Samples(keys.dtype).special_in_parts()
        values = generator.choice(pool, generator.integers(20))
        side, order = generator.choice(["left", "right"]), from_numpy(np.argsort, values)
        wide = keys.astype(np.float32) if keys.dtype in FLOATS[2:] else keys
        expected = from_numpy(np.searchsorted, values[order], wide, side)
        x1 = placed(values[order], device, generator.choice(["strided", "reversed"]))
        assert_same(xp.searchsorted(x1, x2, side=side), expected, device)
        sorted_here = xp.searchsorted(xp.asarray(values), x2, side=side, sorter=xp.asarray(order))
        assert_same(sorted_here, expected, device)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_searchsorted_puts_nan_last(dtype, every_device):
    """Trap 14."""
    x1, x2 = (xp.asarray(np.array(v).astype(dtype)) for v in ([1, 2, nan], [3, nan, inf]))
    assert_same(xp.searchsorted(x1, x2), [2, 2, 2])
    assert_same(xp.searchsorted(x1, x2, side="right"), [2, 3, 2])


def test_searchsorted_promotes(device):
    """Trap 5."""
    assert_same(xp.searchsorted(xp.asarray([2**24 + 1]), xp.asarray([2.0**24], "f4"), "right"), [0])
    small = xp.asarray([-5, 0, 44], dtype=xp.int8)
    for key, expected in ((0.5, 2), (44, 2), (300, 3), (-(2**70), 0), ([45, -300], [3, 0])):
        assert_same(xp.searchsorted(small, key), expected, device)
    assert_same(xp.searchsorted(xp.asarray([0.1], "f4"), 0.1, side="right"), 1)


def test_a_search_kernel_that_ignores_the_side_is_dropped(new_card):
    x = xp.asarray([1, 2, 2, 3], device=new_card(faults=(Fault("SearchSorted", "ignore_mode"),)))
    with pytest.warns(xp.DeviceWarning, match="SearchSorted"):
        assert_same(xp.searchsorted(x, 2, side="right"), 3)


@pytest.mark.parametrize("dtype", [*COMMON, "float64", "bfloat16", "uint64"])
@pytest.mark.parametrize("chip", ["sim:a2", "sim:a3"])
def test_searches_stay_on_the_device(dtype, chip):
    x = xp.ones((3, 4), dtype, device=chip).T
    for function in (xp.argmax, xp.argmin, xp.count_nonzero, partial(xp.searchsorted, x[0])):
        assert_stays(function, x)
    for name in ("argmax", "argmin", "count_nonzero", "searchsorted"):
        assert xp.route(name, dtype, device=chip).kind != "host"


def test_bad_arguments(device):
    x = xp.ones(3)
    for function in (xp.argmax, xp.argmin):
        with pytest.raises(ValueError, match="empty axis"):
            function(xp.empty((2, 0)), axis=1)
        with pytest.raises(AxisError):
            function(x, axis=1)
        with pytest.raises(TypeError):
            function(x, axis=(0,))
    with pytest.raises(ValueError, match="side"):
        xp.searchsorted(x, 1, side="up")
    with pytest.raises(ValueError, match="vector"):
        xp.searchsorted(x[None], 1)
    with pytest.raises(ValueError, match="sorter has shape"):
        xp.searchsorted(x, 1, sorter=[0, 1])
    with pytest.raises(TypeError, match="sorter"):
        xp.searchsorted(x, 1, sorter=x)
    with pytest.raises(IndexError):
        xp.searchsorted(x, 1, sorter=xp.asarray([0, 1, 3]))


def test_searchsorted_refuses_two_devices(a2):
    with pytest.raises(ValueError, match="two devices"):
        xp.searchsorted(xp.ones(3), xp.ones(3, device="cpu"))
