"""Seeded arrays in awkward shapes and layouts, for functions that work along axes."""

import warnings

import array_api_strict as strict
import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, placed, saturates

SHAPES = [(), (1,), (7,), (0,), (3, 0), (4, 5), (1, 6), (2, 3, 4), (2, 1, 2, 1, 1, 1, 2, 1, 1, 3)]


def small_numbers(samples, generator, shape):
    """Halves from -2 to 2, or small integers: their sums and products round little."""
    real, imag = generator.integers(-4, 5, (2, *shape))
    if samples.kind == "c":
        return samples.of((real + 1j * imag) / 2)
    return samples.of(real / 2 if samples.kind == "f" else real)


def special_numbers(samples, generator, shape):
    return np.asarray(generator.choice(samples.special_in_parts(), shape))


def arrays(device, seed, numbers=special_numbers, dtypes=DTYPES, shapes=SHAPES, rounds=2):
    """Yields a generator, NumPy values, and the same values in some layout on the device."""
    generator = np.random.default_rng(seed)
    for dtype in dtypes * rounds:
        shape = shapes[generator.integers(len(shapes))]
        samples = Samples(dtype, nonfinite=not saturates(device))
        values = np.asarray(numbers(samples, generator, shape))
        x = placed(values, device, generator.choice(ARRANGEMENTS))
        if generator.random() < 0.2:
            values, x = np.broadcast_to(values, (2, *shape)), xp.broadcast_to(x, (2, *shape))
        yield generator, values, x


def an_axis(generator, ndim):
    return int(generator.integers(-ndim, ndim))


def some_axes(generator, ndim):
    if not ndim or generator.random() < 0.25:
        return None
    if generator.random() < 0.4:
        return an_axis(generator, ndim)
    chosen = generator.permutation(ndim)[: generator.integers(ndim + 1)]
    return tuple(int(axis - ndim * generator.integers(2)) for axis in chosen)


def from_numpy(function, values, *args, **keywords):
    """NumPy's answer, with 16-bit floats computed in float32 and rounded once."""
    half = dt.is_half(values.dtype)
    with warnings.catch_warnings(action="ignore"):
        answer = function(values.astype(np.float32) if half else values, *args, **keywords)
        answer = np.asarray(answer)
        return answer.astype(values.dtype) if half and answer.dtype == np.float32 else answer


def answers(name, values, **keywords):
    """What NumPy gives, and array-api-strict too where the standard has this dtype."""
    yield from_numpy(getattr(np, name), values, **keywords)
    yield from from_strict(name, values, **keywords)


def from_strict(name, values, **keywords):
    if values.dtype not in dt.STANDARD:
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            answer = getattr(strict, name)(strict.asarray(values.copy()), **keywords)
    except TypeError:
        return
    yield np.from_dlpack(answer)


def assert_stays(function, *operands, waits=0):
    function(*operands)  # The first call also uploads constants.
    with xp.options(fallback="error"), xp.profile() as profile:
        function(*operands)
    assert profile.syncs <= waits


# The dtypes that A2 and A3 must keep on the device.
COMMON = ("float32", "int32", "int64", "bool")
