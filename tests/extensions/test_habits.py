"""What NumPy programs expect of single elements, and the small helpers that they reach for."""

import io
import math
from collections import Counter

import numpy
import pytest

import aclnn_array as xp
from tests.extensions.placement import assert_like, on_cpu_and_a2, place

__all__ = ["place"]

VALUES = numpy.array([[3, -1, 4, 1], [5, 9, -2, 6], [5, 3, 5, 8]], "float32")


def elements_are_copies(np, a):
    a[0, 0], a[1, 1] = a[1, 1], a[0, 0]
    total, picked, row = a[2, 0], a[a[0].argmin(), 2], list(a[2])
    total += 100
    a[1:, 2] = 0
    a[0, 1, ...][...] = 7
    return a, total, picked, row


def through_text(np, a):
    stream = io.StringIO()
    np.savetxt(stream, a, delimiter=",")
    stream.seek(0)
    return np.loadtxt(stream, delimiter=","), np.array2string(a / 3, precision=2)


CALLS = {
    "elements": elements_are_copies,
    "keys": lambda np, a: (Counter(a[2])[5], a[0, 0] in {3}, math.trunc(a.mean(dtype=float))),
    "text": through_text,
    "r_": lambda np, a: (np.r_[0, a[0], 2.5], np.r_[a, a], np.r_[1:4, 0:1:3j, [7]], np.r_[1, 2]),
    "c_": lambda np, a: (np.c_[a, a[:, 0]], np.c_[1, 2], np.c_[0:3, a[:, 1]]),
    "grids": lambda np, a: (np.mgrid[:2, 0:1:3j], np.ogrid[:2, 1:4], np.mgrid[: a.argmax()]),
    "indices": lambda np, a: (np.indices((2, 3)), np.indices((2, 3), "f4", sparse=True)),
    "ix_": lambda np, a: (a[np.ix_([2, 0], a[0] > 2)], np.ix_(a[0].argsort(), [])),
    "unravel_index": lambda np, a: [np.unravel_index(a.argmax(i), (2, 3, 2)) for i in (None, 0)],
    "from": lambda np, a: (
        np.diag_indices_from(a[:, :3]),
        np.triu_indices_from(a, 1),
        np.tril_indices_from(a, -1),
    ),
    "delete": lambda np, a: [
        np.delete(a, obj, 1) for obj in (-1, [], [0, 0, 2], slice(1, 3), a[0] > 2, a[0].argmax())
    ],
    "insert": lambda np, a: (
        np.insert(a, 1, 7),
        np.insert(a, -1, [1, 2, 3], 1),
        np.insert(a, [1], a, 1),
        np.insert(a, [4, 0, 0], a[0, :3], 1),
        np.insert(a, slice(0, 2), a[0], 0),
        np.insert(a[0], 2, a[1]),
        np.insert(a[0], [], []),
        np.insert(a, 3, a[:2], 0),
    ),
    "rot90": lambda np, a: [
        np.rot90(a, k, axes) for k in range(-1, 4) for axes in [(0, 1), (1, 0)]
    ],
    "sets": lambda np, a: (
        np.union1d(a, [0.5]),
        np.intersect1d(a[0], a[1:]),
        np.setdiff1d(a, a[0]),
        np.setdiff1d(a[0], [4], True),
    ),
    "tapers": lambda np, a: (np.bartlett(5), np.blackman(5), np.hamming(5), np.hanning(5)),
    "unwrap": lambda np, a: (
        np.unwrap(a),
        np.unwrap(a, 5, 0),
        np.unwrap(a.astype(int), period=4),
        np.unwrap(a.astype(int), period=5),
        np.unwrap(a.astype(int)),
        np.unwrap(a[:, :1]),
    ),
    "partitions": lambda np, a: (np.partition(a, 1)[:, 1], np.argpartition(a[:2], -1)[:, -1]),
    "apply_along_axis": lambda np, a: (
        np.apply_along_axis(np.diag, 0, a),
        np.apply_along_axis(len, -1, a),
    ),
    "multi_dot": lambda np, a: (
        np.linalg.multi_dot([a, a.T, a, a[0]]),
        np.linalg.multi_dot([a[0], a.T, a, a[1]]),
    ),
    "fft2": lambda np, a: (np.fft.ifft2(np.fft.fft2(a)), np.fft.irfft2(np.fft.rfft2(a), a.shape)),
}


@on_cpu_and_a2
@pytest.mark.parametrize("name", CALLS)
def test_like_numpy(place, name):
    with xp.use_device(place):
        result = CALLS[name](xp, xp.asarray(VALUES, copy=True))
    assert_like(result, CALLS[name](numpy, VALUES.copy()), place)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda a: xp.r_["0,2", a], ValueError, "directives"),
        (lambda a: xp.unravel_index(12, a.shape), ValueError, "out of bounds"),
        (lambda a: xp.partition(a, 4), ValueError, "out of bounds"),
        (lambda a: xp.insert(a, 13, 0), IndexError, "out of bounds"),
        (lambda a: xp.rot90(a, 1, (0, -2)), ValueError, "different axes"),
        (lambda a: xp.random.default_rng(0).normal(a), xp.UnsupportedError, "implicitly"),
    ],
)
def test_what_is_refused(a2, call, error, cause):
    with pytest.raises(error, match=cause):
        call(xp.asarray(VALUES))
