"""Random numbers made on the device, by SplitMix64 over the namespace's integer operations."""

from __future__ import annotations

import math
import operator
import threading
from typing import Any

import numpy as np

from aclnn_array._api.arguments import beside
from aclnn_array._api.standard.elementwise import clip, log, maximum, minimum, sqrt
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.device import Device
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import cast, part, reinterpret
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Shape, as_shape, broadcast
from aclnn_array._core.tracing import DRAWS, interrupt
from aclnn_array._core.transfer import default_float
from aclnn_array._ops.creation import iota
from aclnn_array._ops.trigonometry import COS_WITHIN_A_TURN
from aclnn_array._ops.views import reshape

Size = int | Shape | None

_STEP = 0x9E3779B97F4A7C15
_MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_LOW_63_BITS = 2**63 - 1
# The widest range of integers that is drawn as 63 random bits modulo the range. Up to it, no value
# is favoured by more than one part in 2**31.
_WIDEST_RANGE = 2**32
# One lock serves all generators, since a generator that held a lock could not be pickled.
_advancing = threading.Lock()


def _as_int64(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def _top_bits(words: Array, count: int) -> Array:
    return (words >> 64 - count) & (1 << count) - 1


def splitmix64(state: int, count: int, device: Device) -> Array:
    """The `count` words that follow `state`, as int64. Each depends only on its position."""
    words = iota(count, device) * _as_int64(_STEP) + _as_int64(state + _STEP)
    for shift, multiplier in zip((30, 27), _MULTIPLIERS, strict=True):
        words = (words ^ _top_bits(words, 64 - shift)) * _as_int64(multiplier)
    return words ^ _top_bits(words, 64 - 31)


def _float_dtype(dtype: DTypeLike | None) -> DType:
    chosen = default_float() if dtype is None else dt.as_dtype(dtype)
    if chosen not in (dt.float32, dt.float64):
        raise TypeError(f"random floats are float32 or float64, not {chosen}")
    return chosen


def _shape_for(size: Size, *parameters: Any) -> Shape:
    shapes = [x.shape if type(x) is Array else np.shape(x) for x in parameters]
    shape = broadcast((), *shapes) if size is None else as_shape(size)
    if broadcast(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not fit size {shape}")
    return shape


def _require_scale(scale: Any) -> None:
    """A scale on a device goes unchecked, as looking at it would be a wait."""
    if type(scale) is not Array and np.any(np.less(scale, 0)):
        raise ValueError("scale < 0")


@public(module="random")
class DeviceGenerator:
    """Draws on the device, uploading only scalars and never waiting. Its stream is not NumPy's.

    A seed gives the same integers and `random` floats on every device, and other floats to within
    rounding. Every result is an array, 0-d if there is no size.

    >>> rng = xp.random.default_rng(0, device="sim:a2", on_device=True)
    >>> print(rng.integers(1, 7, size=5), rng.random(dtype=xp.float32).device)
    [5 1 4 5 5] sim:a2
    >>> draws = rng.uniform(2, 4, 999), rng.normal(5, 2, 999), rng.exponential(2, 999)
    >>> draws += rng.standard_normal(999), rng.standard_exponential(999)
    >>> [round(float(x.mean())) for x in draws]
    [3, 5, 2, 0, 1]
    """

    def __init__(self, seed: Any, device: Device) -> None:
        sequence = seed if type(seed) is np.random.SeedSequence else np.random.SeedSequence(seed)
        self._state = int(sequence.generate_state(1, np.uint64)[0])
        self._device = device

    def _words(self, shape: Shape) -> Array:
        interrupt(DRAWS)
        count = math.prod(shape)
        with _advancing:
            state, self._state = self._state, (self._state + count * _STEP) % 2**64
        return reshape(splitmix64(state, count, self._device), shape)

    def random(self, size: Size = None, dtype: DTypeLike | None = None) -> Array:
        """Floats from 0 up to, but never, 1."""
        chosen = _float_dtype(dtype)
        digits, words = np.finfo(chosen).nmant + 1, self._words(_shape_for(size))
        if chosen == dt.float32:
            words = part(words, dt.int32, 0)
        return cast(words & (1 << digits) - 1, chosen) * 2.0**-digits

    def uniform(self, low: Operand = 0.0, high: Operand = 1.0, size: Size = None) -> Array:
        """Floats spread evenly between `low` and `high`, and never outside them."""
        fractions = self.random(_shape_for(size, low, high))
        values = (1 - fractions) * low + fractions * high  # `high - low` could overflow.
        # Rounding may overshoot either end.
        if isinstance(low, int | float) and isinstance(high, int | float):
            return clip(values, min(low, high), max(low, high))
        ends = beside(values, low), beside(values, high)
        return clip(values, minimum(*ends), maximum(*ends))

    def standard_exponential(self, size: Size = None, dtype: DTypeLike | None = None) -> Array:
        """Exponential variables of mean 1."""
        chosen = _float_dtype(dtype)
        words = self._words(_shape_for(size))
        # With 62 random bits float32 reaches as far into the tail as float64. The sum is never 0.
        low, high = (cast(part(words, dt.int32, half) & 2**31 - 1, chosen) for half in (0, 1))
        return abs(log(high * 2.0**-31 + (low + 0.5) * 2.0**-62))

    def exponential(self, scale: Operand = 1.0, size: Size = None) -> Array:
        """Exponential variables of mean `scale`."""
        _require_scale(scale)
        return self.standard_exponential(_shape_for(size, scale)) * scale

    def standard_normal(self, size: Size = None, dtype: DTypeLike | None = None) -> Array:
        """Normal variables of mean 0 and variance 1, by the Box-Muller transform."""
        radius = sqrt(self.standard_exponential(size, dtype) * 2)
        return radius * COS_WITHIN_A_TURN(self.random(size, dtype) * math.tau)

    def normal(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None) -> Array:
        """Normal variables of mean `loc` and standard deviation `scale`."""
        _require_scale(scale)
        return self.standard_normal(_shape_for(size, loc, scale)) * scale + loc

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Size = None,
        dtype: DTypeLike = dt.int64,
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, or from 0 up to `low`: at most 2**32 different ones."""
        low, high = map(operator.index, (0, low) if high is None else (low, high))
        chosen, span = dt.as_dtype(dtype), high - low + bool(endpoint)
        if chosen.kind not in "iu":
            raise TypeError(f"integers needs an integer dtype, not {chosen}")
        if not np.iinfo(chosen).min <= low < low + span <= np.iinfo(chosen).max + 1:
            raise ValueError(f"the range from {low} to {high} is empty or does not fit {chosen}")
        if span > _WIDEST_RANGE:
            raise ValueError(f"on_device=True draws among at most 2**32 integers, not {span}")
        steps = (self._words(_shape_for(size)) & _LOW_63_BITS) % span
        values = steps + _as_int64(low)
        return reinterpret(values, chosen) if chosen == dt.uint64 else cast(values, chosen)
