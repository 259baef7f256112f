import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.exceptions import AxisError

import aclnn_array as xp
from tests.standard.moved_values import (
    CORE,
    MOVED,
    assert_identical,
    draw_array,
    shapes,
    values_of,
)

A = xp.asarray


def some_axes(data, ndim):
    axes = data.draw(st.permutations(range(ndim)))[: data.draw(st.integers(0, ndim))]
    return tuple(axis - ndim * data.draw(st.booleans()) for axis in axes)


def assert_agrees(call, x, values):
    """`call(namespace, array)` gives the same here, in NumPy and in array-api-strict."""
    actual = call(xp, x)
    for expected in (call(np, values), call(strict, strict.asarray(values))):
        pairs = (
            zip(actual, expected, strict=True) if type(actual) is tuple else [(actual, expected)]
        )
        for ours, theirs in pairs:
            assert_identical(ours, theirs)


@settings(max_examples=12)
@given(data=st.data())
def test_views_match_both_references(device, data):
    shape = data.draw(shapes())
    values, x = draw_array(data, device, shape, data.draw(st.sampled_from(MOVED)))
    axes, new = some_axes(data, x.ndim), data.draw(st.integers(-x.ndim - 1, x.ndim))
    order = tuple(data.draw(st.permutations(range(x.ndim))))
    units = tuple(axis for axis in axes if shape[axis] == 1)
    for call in (
        lambda ns, x: ns.flip(x),
        lambda ns, x: ns.flip(x, axis=axes),
        lambda ns, x: ns.expand_dims(x, axis=new),
        lambda ns, x: ns.expand_dims(x, axis=(-1, 0)),
        lambda ns, x: ns.squeeze(x, axis=units),
        lambda ns, x: ns.moveaxis(x, axes, order[: len(axes)]),
        lambda ns, x: ns.permute_dims(x, order),
        lambda ns, x: ns.reshape(x, shape[::-1]),
        lambda ns, x: ns.broadcast_arrays(x, ns.zeros((2, *[1] * x.ndim))),
        lambda ns, x: ns.unstack(ns.expand_dims(x, axis=0), axis=new),
    ):
        assert_agrees(call, x, values)


@settings(max_examples=12)
@given(data=st.data())
def test_copies_match_both_references(device, data):
    shape = data.draw(shapes())
    values, x = draw_array(data, device, shape, data.draw(st.sampled_from(MOVED)))
    axes, new = some_axes(data, x.ndim), data.draw(st.integers(-x.ndim - 1, x.ndim))
    shift, count = data.draw(st.integers(-9, 9)), data.draw(st.integers(0, 3))
    tiles = tuple(data.draw(st.lists(st.integers(0, 3), max_size=4)))
    calls = [
        lambda ns, x: ns.stack([x, ns.flip(x), x], axis=new),
        lambda ns, x: ns.concat([x, ns.flip(x)], axis=None),
        lambda ns, x: ns.roll(x, shift),
        lambda ns, x: ns.repeat(x, count),
        lambda ns, x: ns.tile(x, tiles),
    ]
    if axes:
        axis = axes[0]
        counts = np.random.default_rng(count).integers(0, 4, shape[axis])
        cut = (*[slice(None)] * (axis % x.ndim), slice(min(count, shape[axis])), ...)
        calls += [
            lambda ns, x: ns.concat([x[cut], x, ns.flip(x)], axis=axis),
            lambda ns, x: ns.roll(x, tuple(shift + a for a in axes), axis=axes),
            lambda ns, x: ns.repeat(x, count, axis=axis),
            lambda ns, x: ns.repeat(x, ns.asarray(counts), axis=axis),
        ]
    for call in calls:
        assert_agrees(call, x, values)
        result = call(xp, x)
        assert result._layout.dense
        assert not result.size or result._buffer is not x._buffer


def test_views_launch_nothing_and_share_memory(device):
    x = xp.zeros((1, 2, 3))
    with xp.profile() as seen:
        views = [xp.flip(x), xp.squeeze(x), xp.expand_dims(x, 1), xp.moveaxis(x, 0, 2)]
        views += [*xp.unstack(x, axis=2), *xp.broadcast_arrays(x, x[0]), xp.reshape(x, -1)]
    x += 1
    assert seen.launches == []
    assert all(xp.asnumpy(view).all() for view in views)


def test_joining_promotes_as_numpy_does_even_with_empty_parts(device):
    wide, half = np.array([2**24 + 1]), np.array([0.5], "f4")
    assert_identical(xp.concat([A(wide), half]), [2.0**24 + 1, 0.5])
    assert_identical(xp.concat([A(wide), A(half)[:0]]), [2.0**24 + 1])
    assert_identical(xp.stack([A([-1], xp.int8), A([255], xp.uint8)]), np.int16([[-1], [255]]))


def test_long_lists_and_high_ranks_stay_on_the_device(a2):
    rows, deep = values_of((70, 2), xp.float32), values_of((2,) * 9, xp.float32)
    x = A(rows)
    with xp.options(fallback="error"):
        with xp.profile() as seen:
            assert_identical(xp.stack(xp.unstack(x)), rows)
        assert seen.launches == ["aclnnCat"] * 4
        assert_identical(xp.concat([A(deep)] * 2, axis=4), np.concatenate([deep] * 2, 4))
        assert_identical(xp.roll(A(deep), 1, axis=(0, 8)), np.roll(deep, 1, (0, 8)))
        assert_identical(xp.tile(x[:2], (2,) * 6), np.tile(rows[:2], (2,) * 6))


@pytest.mark.parametrize("chip", ["a2", "a3"])
@pytest.mark.parametrize("dtype", [*CORE, xp.float64, xp.complex128], ids=str)
def test_routes_stay_on_the_device(chip, dtype):
    names = "concat stack roll repeat tile flip unstack squeeze take take_along_axis nonzero"
    for name in [*names.split(), "tril", "triu", "meshgrid", "linspace", "from_dlpack"]:
        assert xp.route(name, dtype, device=f"sim:{chip}").kind != "host", name


def test_numpy_forms(a2):
    x = xp.arange(4)
    assert_identical(xp.roll(x, (1, 2), (0, 0)), [1, 2, 3, 0])
    assert_identical(xp.roll(x, 2**70 + 1), [3, 0, 1, 2])
    assert_identical(xp.repeat(x, [0, 2, 0, 1]), [1, 1, 3])
    assert_identical(xp.repeat(x[:2], A([2], xp.uint8)), [0, 0, 1, 1])
    assert_identical(xp.tile(x[:2], 2), [0, 1, 0, 1])
    assert xp.broadcast_shapes() == ()
    assert xp.broadcast_shapes((2, 1), 3, (0, 1, 1)) == (0, 2, 3)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: xp.concat([])),
        (TypeError, lambda x: xp.concat(row for row in x)),
        (ValueError, lambda x: xp.concat([x, x.T])),
        (ValueError, lambda x: xp.concat([x, x[0]])),
        (ValueError, lambda x: xp.concat([x, x[:0, :1]])),
        (ValueError, lambda x: xp.concat([x, xp.empty((2, 3), device="cpu")])),
        (AxisError, lambda x: xp.concat([x[0, 0, ...]])),
        (ValueError, lambda x: xp.stack([x, x[:1]])),
        (AxisError, lambda x: xp.stack([x], axis=3)),
        (IndexError, lambda x: xp.expand_dims(x, 3)),
        (ValueError, lambda x: xp.expand_dims(x, (0, -4))),
        (ValueError, lambda x: xp.squeeze(x, 0)),
        (ValueError, lambda x: xp.moveaxis(x, (0, 1), 0)),
        (AxisError, lambda x: xp.flip(x, 2)),
        (TypeError, lambda x: xp.flip(x, 1.0)),
        (AxisError, lambda x: xp.unstack(x[0, 0, ...])),
        (ValueError, lambda x: xp.roll(x, (1, 2, 3), (0, 1))),
        (ValueError, lambda x: xp.repeat(x, -1)),
        (ValueError, lambda x: xp.repeat(x, A([1, -1]), axis=0)),
        (ValueError, lambda x: xp.repeat(x, [1, 2], axis=1)),
        (ValueError, lambda x: xp.repeat(x, [2**63 - 1, 2**63 - 1, 3], axis=1)),
        (TypeError, lambda x: xp.repeat(x, 1.5)),
        (ValueError, lambda x: xp.tile(x, (-1,))),
        (ValueError, lambda x: xp.tile(x, (2**40, 2**40))),
        (ValueError, lambda x: xp.reshape(x, (4, -1))),
        (ValueError, lambda x: xp.reshape(x.T, -1, copy=False)),
        (ValueError, lambda x: xp.broadcast_arrays(x, x.T)),
    ],
)
def test_bad_input_is_refused_before_any_kernel(a2, error, call):
    x = xp.zeros((2, 3))
    with xp.profile() as seen, pytest.raises(error):
        call(x)
    assert seen.launches == []


@pytest.mark.parametrize(("axes", "name"), [((2, 0), "source"), ((0, -3), "destination")])
def test_moveaxis_names_the_argument_that_is_out_of_bounds(axes, name):
    with pytest.raises(AxisError, match=f"^{name}: axis"):
        xp.moveaxis(xp.zeros((2, 3), device="cpu"), *axes)
