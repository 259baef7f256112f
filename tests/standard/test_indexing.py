import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array_ascend._routes import indexing as ascend_routes
from aclnn_array_sim._config import Fault
from tests.standard.moved_values import (
    CORE,
    MOVED,
    assert_identical,
    draw_array,
    shapes,
    values_of,
)
from tests.support import assert_sound, placed

A = xp.asarray
LONG = 5000  # More indices than are checked on the host.


def random_part(rng, lengths, picked):
    """One part of a key for the axes that are left, and how many of them it uses."""
    kind = rng.choice(["none", "flag", *["slice", "int", "array", "array", "mask"] * bool(lengths)])
    if kind in ("none", "flag"):
        return (None if kind == "none" else np.asarray(rng.random() < 0.85)), 0
    if kind == "slice":
        return slice(rng.choice([None, 1]), None, rng.choice([None, -1, 2])), 1
    if kind == "mask":
        used = rng.integers(1, min(2, len(lengths)) + 1)
        return rng.random(lengths[:used]) < 0.6, used
    reach = max(lengths[0] + (rng.random() < 0.05), 1)
    if kind == "int":
        return int(rng.integers(-reach, reach)), 1
    shape = tuple(rng.choice([n, n, 1]) for n in picked[rng.integers(len(picked) + 1) :])
    return np.asarray(rng.integers(-reach, reach, shape), rng.choice(["i8", "i8", "i1", "i4"])), 1


def random_key(rng, shape):
    """A key in NumPy's terms. Some are wrong, by an index or by shapes that do not fit."""
    picked = tuple(rng.choice([0, 1, 2, 2, 3, 3, 3, 4], rng.integers(1, 3)))
    parts, lengths, ellipsis = [], shape, rng.integers(6)
    for position in range(rng.integers(1, 5)):
        if position == ellipsis:
            parts.append(...)
            lengths = lengths[rng.integers(len(lengths) + 1) :]
        part, used = random_part(rng, lengths, picked)
        parts.append(part)
        lengths = lengths[used:]
    return (*parts, *[slice(None)] * len(lengths) * any(part is ... for part in parts))


def in_any_form(rng, part, device):
    form = rng.integers(4)
    if not isinstance(part, np.ndarray) or form == 0:
        return part
    if form == 1 and part.size:
        return part.tolist()
    return placed(part, device, rng.choice(ARRANGEMENTS))


def cases(device, seed):
    rng = np.random.default_rng(seed)
    for _ in range(600 if str(device) == "cpu" else 70):
        shape = tuple(map(int, rng.choice([0, 1, 1, *[2, 3, 4] * 4], rng.integers(5))))
        values = values_of(shape, MOVED[rng.integers(len(MOVED))])
        key = random_key(rng, shape)
        ours = tuple(in_any_form(rng, part, device) for part in key)
        yield rng, values, placed(values, device, rng.choice(ARRANGEMENTS)), key, ours


def test_reading_by_any_key_matches_numpy(device):
    for _, values, x, key, ours in cases(device, 1):
        try:
            expected = np.asarray(values[key])
        except IndexError:
            with pytest.raises(IndexError):
                x[ours]
        else:
            assert_identical(x[ours], expected)


def test_writing_by_any_key_matches_numpy_and_the_last_repeat_wins(device):
    for rng, values, x, key, ours in cases(device, 2):
        try:
            places = np.arange(values.size).reshape(values.shape)[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[ours] = 1
        else:
            shape = np.shape(places)[rng.choice([0, 0, 1, 9]) :]
            new = values_of(tuple(rng.choice([n, n, n, 1]) for n in shape), values.dtype, seed=1)
            x[ours] = placed(new, device, rng.choice(ARRANGEMENTS))
            spread = np.broadcast_to(new, np.shape(places))
            for place, value in zip(np.ravel(places), spread.ravel(), strict=True):
                values.flat[place] = value
        assert_identical(x, values)


@settings(max_examples=12)
@given(data=st.data())
def test_take_and_take_along_axis_match_both_references(device, data):
    shape = data.draw(shapes(min_dims=1).filter(all))
    values, x = draw_array(data, device, shape, data.draw(st.sampled_from(MOVED)))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    lengths = [data.draw(st.sampled_from([n, 1])) for n in shape]
    lengths[axis] = data.draw(st.integers(0, 5))
    indices = np.random.default_rng(0).integers(-shape[axis], shape[axis], lengths)
    theirs, flat = strict.asarray(values), indices.ravel()
    assert_identical(
        xp.take(x, A(flat), axis=axis), strict.take(theirs, strict.asarray(flat), axis=axis)
    )
    assert_identical(xp.take(x, indices, axis), np.take(values, indices, axis))
    assert_identical(xp.take(x, flat.tolist()), np.take(values, flat))
    expected = strict.take_along_axis(theirs, strict.asarray(indices), axis=axis)
    assert_identical(xp.take_along_axis(x, placed(indices, device, "strided"), axis=axis), expected)


@settings(max_examples=12)
@given(data=st.data())
def test_nonzero_matches_numpy(device, data):
    shape, dtype = data.draw(shapes(min_dims=1)), data.draw(st.sampled_from(MOVED))
    values = values_of(shape, dtype) * values_of(shape, xp.bool)
    x = placed(values, device, data.draw(st.sampled_from(ARRANGEMENTS)))
    for actual, expected in zip(xp.nonzero(x), np.nonzero(values), strict=True):
        assert_identical(actual, expected)


def test_nonzero_counts_nan_tiny_and_imaginary_values_but_not_negative_zero(a2):
    assert_identical(xp.nonzero(A([-0.0, np.nan, 1e-300, 0.0]))[0], [1, 2])
    assert_identical(xp.nonzero(A([0j, 1j]))[0], [1])
    with pytest.raises(ValueError, match="at least one axis"):
        xp.nonzero(A(1))


@pytest.mark.parametrize("count", [1, LONG])
@pytest.mark.parametrize(
    ("index", "dtype", "shown"),
    [(3, "i8", "3"), (-4, "i1", "-4"), (255, "u1", "255"), (2**64 - 1, "u8", r"2\*\*63 or more")],
)
def test_an_index_out_of_bounds_is_one_error_everywhere(device, count, index, dtype, shown):
    x, host = xp.zeros((2, 3), xp.float32), np.zeros(count, dtype)
    host[-1] = index
    message = f"index {shown} is out of bounds for axis 1 of size 3"
    for indices in (host, A(host)):
        with pytest.raises(IndexError, match=message):
            xp.take(x, indices, axis=1)
        with pytest.raises(IndexError, match=message):
            x[:, indices] = 1
    assert_identical(x, np.zeros((2, 3), "f4"))
    with xp.options(checks="deferred"):
        clamped = x[:, A(host)]
    with pytest.raises(IndexError, match=message):
        xp.asnumpy(clamped)


@pytest.mark.parametrize("checks", ["immediate", "deferred"])
def test_many_negative_and_repeated_indices(device, checks):
    values, indices = np.arange(90), np.random.default_rng(0).integers(-90, 90, LONG)
    x = A(values, copy=True)
    with xp.options(checks=checks):
        assert_identical(x[A(indices)], values[indices])
        x[A(indices)] = xp.arange(LONG)
        with pytest.raises(IndexError):
            xp.take(x[:0], A([0]))
    values[indices] = np.arange(LONG)
    assert_identical(x, values)


def test_writes_cast_and_read_their_operands_first(device):
    x = xp.arange(5)
    x[[1, 2, 3, 4]] = x[:4]
    assert_identical(x, [0, 0, 1, 2, 3])
    x = A([1, 2, 0])
    x[x] = [7.9, -8.9, 9]
    assert_identical(x, [9, 7, -8])
    x[[0, 0]] += 1
    assert_identical(x, [10, 7, -8])
    flags = A([True, False, False])
    flags[flags[::-1]] = True
    assert_identical(flags, [True, False, True])
    picked = x[A(0)]
    picked[...] = 0
    assert_identical(x[[A(0), A(2)]], [10, -8])


@pytest.mark.parametrize(
    "key",
    [
        1.0,
        "a",
        [0.5],
        [[True], [True]],
        [True],
        ([0], [0], [0]),
        ([0, 1], [0, 1, 2]),
        (..., ..., [0]),
        [2**70],
    ],
)
def test_bad_keys_are_refused_before_any_kernel(a2, key):
    x = xp.zeros((2, 3))
    with xp.profile() as seen, pytest.raises(IndexError):
        x[key]
    assert seen.launches == []


def test_other_bad_input(a2):
    x = xp.zeros((2, 3), xp.int8)
    with pytest.raises(ValueError, match="sim:a2 and cpu"):
        x[A([0], device="cpu")]
    with pytest.raises(ValueError, match="cannot be broadcast"):
        x[[0, 1]] = [1, 2]
    with pytest.raises(ValueError, match="cannot be broadcast"):
        x[x == 0] = [1, 2]
    with pytest.raises(ValueError, match="broadcast view"):
        xp.broadcast_to(x, (2, 2, 3))[[0]] = 1
    with pytest.raises(OverflowError):
        x[[0]] = 300
    with pytest.raises(IndexError, match="integer indices"):
        xp.take(x, A([0.0]))
    with pytest.raises(ValueError, match="as many axes"):
        xp.take_along_axis(x, A([0]))
    with pytest.raises(IndexError, match="do not fit"):
        xp.take_along_axis(x, A([[0]] * 3))


@pytest.mark.parametrize("dtype", [*CORE, xp.float64, xp.complex128], ids=str)
def test_indexing_stays_on_the_device_and_waits_only_where_it_must(a2, dtype):
    x, few, many = xp.ones((4, 3), dtype), A([0, -1, 0]), xp.full(LONG, -1)
    mask, column = A(np.eye(4, 3, dtype=bool)), A([[0], [1], [2], [0]])

    def waits(action, *arguments, checks="immediate"):
        with xp.options(fallback="error", checks=checks), xp.profile() as seen:
            x.__copy__()  # Without queued work there is nothing to wait for.
            action(*arguments)
        xp.asnumpy(x)
        return seen.syncs

    assert waits(x.__getitem__, ([0, 1], np.array([2, 2]))) == 0
    assert waits(x.__setitem__, [0, 0], x[:2]) == 0
    assert waits(x.__setitem__, mask, 1) == 0
    assert waits(x.__setitem__, mask[:, 0], x[0]) == 0
    assert waits(x.__getitem__, mask) == waits(xp.nonzero, mask) == 1
    assert waits(xp.take_along_axis, x, column) == 1
    for indices in (few, many):
        assert waits(x.__getitem__, (indices, indices)) == 1
        assert waits(x.__getitem__, (indices, indices), checks="deferred") == 0
    assert waits(x.__setitem__, few, x[:3], checks="deferred") == 0


def test_plain_gathers_and_scatters_are_one_kernel(a2):
    x = xp.ones((4, 3), xp.float32)
    values = x[:2] * 2
    with xp.profile() as seen:
        x[:, [2, 0]]
        x[[3, 1]] = values
    assert seen.launches == ["aclnnIndexSelect", "aclnnIndexPutImpl"]


def test_ranks_above_eight_stay_on_the_device(a2):
    values = values_of((2,) * 9, xp.int32)
    x, key = A(values), (slice(None), [1, 0], ..., [0, 1])
    with xp.options(fallback="error"):
        assert_identical(x[key], values[key])
        assert_identical(xp.take(x, [1], axis=4), values.take([1], 4))
        assert_identical(xp.stack(xp.nonzero(x > 0)), np.nonzero(values > 0))
        x[key] = values[key] = 5
    assert_identical(x, values)


def test_work_beyond_the_limits_of_aclnn_goes_in_pieces(new_card, monkeypatch, unchecked):
    monkeypatch.setattr(ascend_routes, "MAX_PUT_INDICES", 4)
    monkeypatch.setattr(ascend_routes, "MAX_NONZERO_RESULT", 4)
    values = values_of((2, 5), xp.bool)
    x = A(values, device=new_card())
    with xp.options(fallback="error"), xp.profile() as seen:
        assert_identical(xp.stack(xp.nonzero(x)), np.nonzero(values))
        xp.reshape(x, -1)[list(range(9, -1, -1))] = values.ravel()
    assert_identical(x, values[::-1, ::-1])
    assert seen.launches.count("aclnnNonzeroV2") == seen.launches.count("aclnnIndexPutImpl") == 3


def test_a_sparse_nonzero_does_not_keep_its_worst_case_memory(a2):
    mask = A(np.arange(100_000) == 7)
    xp.nonzero(mask)
    before = xp.memory_info().in_use
    (found,) = xp.nonzero(mask)
    assert xp.memory_info().in_use - before < 4096
    assert_identical(found, [7])


@pytest.mark.parametrize("operator", ["Cat", "IndexPutImpl", "NonzeroV2", "IndexSelect"])
def test_a_refused_kernel_leaks_no_descriptor_and_changes_no_answer(new_card, unchecked, operator):
    card = new_card(faults=[Fault(operator, "refuse")])
    x = A([1, 0, 3], xp.float32, device=card)

    def work():
        joined = xp.concat([x, x])
        joined[[0, 4]] = x[1:]
        return joined[joined > 0]

    with pytest.warns(xp.DeviceWarning, match=operator):
        assert_identical(work(), np.float32([3, 1, 3, 3]))
    assert_sound(card)
