"""Values chosen to expose narrowing, wrong signs, and mishandled NaN or infinity."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape

Values: TypeAlias = NDArray[Any]


class Samples(NamedTuple):
    """A source of operands of one dtype."""

    dtype: DType
    #: Include infinities and NaN, which a saturating chip cannot compute with.
    nonfinite: bool = True
    #: Include -0.0 and subnormals, which are no reason to drop a kernel.
    delicate: bool = True
    #: Varies the ordinary values from one run to another.
    seed: int = 0

    @property
    def kind(self) -> str:
        return dt.kind(self.dtype)

    def of(self, values: Any) -> Values:
        """These numbers in the dtype. Integers wrap."""
        if self.kind in "iu":
            wrapped = np.asarray(
                np.frompyfunc(int, 1, 1)(np.asarray(values, object)) % 2**64, object
            )
            return wrapped.astype(np.uint64).astype(self.dtype)
        with np.errstate(all="ignore"):
            return np.asarray(values).astype(self.dtype)

    def special(self) -> Values:
        """About a dozen values at the edges of the dtype."""
        if self.kind == "b":
            return self.of([False, True])
        if self.kind in "iu":
            limits = np.iinfo(self.dtype)
            # The last two are the first integers that float32 and float64 cannot hold.
            inner = [0, 1, -1, 2, -3, 7, 100, -100, 3001, 2**24 + 1, 2**53 + 1]
            edges = [limits.min, limits.min + 1, limits.max - 1, limits.max]
            return self.of([n for n in inner if limits.min <= n <= limits.max] + edges)
        if self.kind == "c":
            return self.of([1, -1j, 0.1 + 0.7j, -7.3 + 2.5j, 1e3 / 3 - 1j / 7, 1 + 2**-20 + 1e-10j])
        floats = dt.float_limits(self.dtype)
        eps, largest, tiny = float(floats.eps), float(floats.max), float(floats.smallest_normal)
        values = [
            0.0,
            1.0,
            -1.0,
            1 + 32 * eps,
            0.1,
            -0.7,
            2.5,
            -7.3,
            1e3 / 3,
            largest / 3,
            tiny * 7,
        ]
        values += [np.inf, -np.inf, np.nan] * self.nonfinite + [-0.0, tiny / 4] * self.delicate
        return self.of(values)

    def special_in_parts(self) -> Values:
        """`special`, but for a complex dtype with the real specials in either part."""
        if self.kind != "c":
            return self.special()
        parts = self._replace(dtype=dt.real_part(self.dtype)).special()
        values = np.ones((2, parts.size), self.dtype)
        values[0].real, values[1].imag = parts, parts
        return values.ravel()

    def ordinary(self, *shape: int, seed: int = 0) -> Values:
        """Seeded positive values that use every bit of the dtype's precision."""
        generator = np.random.default_rng(seed + (self.seed << 32))
        if self.kind == "b":
            return np.asarray(generator.random(shape) < 0.5)
        if self.kind in "iu":
            return np.asarray(generator.integers(1, np.iinfo(self.dtype).max, shape, self.dtype))
        real, imag = generator.uniform(0.5, 4.0, (2, *shape))
        return self.of(real + 1j * imag if self.kind == "c" else real)

    def signed(self, *shape: int, seed: int = 0) -> Values:
        """`ordinary`, with a third of them negated where the dtype has signs."""
        values = self.ordinary(*shape, seed=seed)
        if self.kind not in "bu":
            values.reshape(-1)[1::3] *= self.dtype.type(-1)
        return values

    def regular(self, *shape: int, seed: int = 0) -> Values:
        """Well-conditioned matrices whose large entries are off the diagonal, to force pivots."""
        order = shape[-1]
        floats = self if self.kind in "fc" else self._replace(dtype=dt.float64)
        noise = floats.signed(*shape, seed=seed).astype(dt.promote(floats.dtype, dt.float64))
        matrices = noise + 8 * order * np.roll(np.eye(order), 1, axis=0)
        return (
            matrices > 4
            if self.kind == "b"
            else self.of(abs(matrices) if self.kind == "u" else matrices)
        )


def pairs(values: Values) -> tuple[Values, Values]:
    """Two matrices that put every value against every other."""
    first, second = np.meshgrid(values, values, indexing="ij")
    return first, second


def unary_cases(samples: Samples, values: Values | None = None) -> Iterator[tuple[Values]]:
    yield (samples.special() if values is None else values,)
    yield (samples.signed(3, 5),)


def binary_cases(samples: Samples, values: Values | None = None) -> Iterator[tuple[Values, Values]]:
    yield pairs(samples.special() if values is None else values)
    yield samples.signed(3, 1), samples.signed(5, seed=1)
    yield samples.signed(7), samples.ordinary(seed=2)


# A shape, and the axes of it to reduce over.
REDUCTIONS: tuple[tuple[Shape, tuple[int, ...] | None], ...] = (
    ((37,), None),
    ((3, 5), (0,)),
    ((3, 5), (-1,)),
    ((2, 3, 4), (0, 2)),
    ((2, 3), ()),
)
