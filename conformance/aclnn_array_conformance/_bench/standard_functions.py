"""Each computing function of the standard, at several sizes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array_conformance._bench.answers import Values, agrees
from aclnn_array_conformance._bench.libraries import Library
from aclnn_array_conformance._bench.targets import NEAR_THE_BACKEND
from aclnn_array_conformance._bench.work import Generator, Work, uniform

# Cubic work on all the elements would take minutes, so these get a side this many times shorter.
_FACTORISED_SHRINK = 4
_IN_FLOAT16 = frozenset({"add", "multiply", "divide", "exp", "tanh", "max", "matmul"})
_NOT_FLOATING = {"i": "int64", "p": "bool"}
# Arithmetic operations by the textbook's count, over the cube of the matrix's side.
_CUBIC = {"matmul": 2, "linalg.inv": 2, "linalg.solve": 8 / 3, "linalg.cholesky": 1 / 3}

# Functions by their operands. The letters name arrays of `operands`.
_PLAIN = {
    "x": """abs acos asin asinh atan atanh ceil conj cos cosh exp expm1 floor isfinite isinf isnan
        log log1p log2 log10 negative positive reciprocal round sign signbit sin sinh sqrt square
        tan tanh trunc all any argmax argmin count_nonzero max mean min std sum var
        cumulative_sum diff sort argsort fft.fft fft.rfft fft.ihfft fft.fftshift
        linalg.vector_norm""",
    "g": "acosh",
    "u": "prod cumulative_prod",
    "xy": """add atan2 copysign divide equal floor_divide greater greater_equal hypot less
        less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder subtract
        vecdot""",
    "i": "bitwise_invert unique_values unique_counts unique_inverse unique_all",
    "ik": "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift isin",
    "p": "logical_not nonzero",
    "pq": "logical_and logical_or logical_xor",
    "pxy": "where",
    "xi": "take",
    "sx": "searchsorted",
    "z": "fft.ifft fft.irfft fft.hfft",
    "m": "tril triu fft.fftn fft.ifftn fft.rfftn fft.irfftn linalg.matrix_norm",
    "mm": "matmul tensordot",
    "h": """linalg.cholesky linalg.det linalg.slogdet linalg.inv linalg.qr linalg.svd
        linalg.svdvals linalg.eigh linalg.eigvalsh linalg.eig linalg.eigvals linalg.pinv
        linalg.matrix_rank""",
    "hh": "linalg.solve",
}
# For functions with several right answers, an invariant of the first operand and the results.
_INVARIANTS: dict[str, Callable[..., tuple[Values, ...]]] = {
    "argsort": lambda x, order: (x[order],),
    "unique_values": lambda x, values: (np.sort(values),),
    "linalg.qr": lambda x, q, r: (q @ r, abs(r)),
    "linalg.svd": lambda x, u, s, vh: (s, u * s @ vh),
    "linalg.eigh": lambda x, w, v: (w, v * w @ v.T),
    "linalg.eig": lambda x, w, v: (np.sort(w.real), (v * w @ np.linalg.inv(v)).real),
    "linalg.eigvals": lambda x, w: (np.sort(w.real),),
}


class _Use(NamedTuple):
    name: str
    letters: str
    #: Takes the function, then the operands.
    call: Callable[..., Any] = operator.call
    case: str = ""

    def function(self, library: Library) -> Callable[..., Any] | None:
        found = library.function(self.name)
        return found and partial(self.call, found)


def _uses() -> Iterator[_Use]:
    for letters, names in _PLAIN.items():
        yield from (_Use(name, letters) for name in names.split())
    for name in ("sum", "max", "argmax", "var", "cumulative_sum", "sort"):
        for axis in (0, 1):
            yield _Use(name, "m", partial(_along, axis), f"axis={axis}")
    yield _Use("take_along_axis", "xi", partial(_along, 0))
    yield _Use("clip", "x", lambda clip, x: clip(x, 0.3, 0.7))
    yield _Use("concat", "xy", lambda concat, *parts: concat(parts))
    yield _Use("stack", "xy", lambda stack, *parts: stack(parts))
    yield _Use("roll", "x", lambda roll, x: roll(x, 1001))
    yield _Use("repeat", "x", lambda repeat, x: repeat(x, 2))
    yield _Use("tile", "x", lambda tile, x: tile(x, (2,)))
    yield _Use("linalg.matrix_power", "h", lambda power, h: power(h, 3))


def _along(axis: int, function: Callable[..., Any], *arrays: Any) -> Any:
    return function(*arrays, axis=axis)


def _operands(letters: str, size: int, dtype: str, generator: Generator) -> tuple[Values, ...]:
    def floats(*shape: int) -> Values:
        return uniform(generator, 0.1, 0.9, shape or (size,), dtype)

    def hermitian() -> Values:
        """Its eigenvalues are near 1, so that its determinant is finite."""
        order = side // _FACTORISED_SHRINK
        corner = floats(order, order)
        return np.asarray((corner + corner.T) / (2 * order) + np.eye(order), dtype)

    side = math.isqrt(size)
    makers: dict[str, Callable[[], Values]] = {
        "x": floats,
        "y": floats,
        "g": lambda: floats() + 1,
        "u": lambda: np.copysign(1, floats() - 0.5),  # Other products would underflow.
        "s": lambda: np.sort(floats()),
        "z": lambda: floats() + 1j * floats(),
        "m": lambda: floats(side, side),
        "h": hermitian,
        "i": lambda: generator.integers(0, size, size),
        "k": lambda: generator.integers(0, 32, size),
        "p": lambda: floats() > 0.5,
        "q": lambda: floats() > 0.5,
    }
    return tuple(makers[letter]() for letter in letters)


def workloads(dtype: str, sizes: tuple[int, ...]) -> Iterator[Work]:
    for use in _uses():
        if dtype == "float16" and use.name not in _IN_FLOAT16:
            continue
        exact = None if use.name == "where" else _NOT_FLOATING.get(use.letters[0])
        if dtype != (exact or (dtype if dtype.startswith("float") else None)):
            continue
        for size in sizes:
            side = math.isqrt(size) // (_FACTORISED_SHRINK if "h" in use.letters else 1)
            yield Work(
                "function",
                use.name,
                use.case,
                dtype,
                partial(_operands, use.letters, size, "float32" if exact else dtype),
                use.function,
                partial(agrees, invariant=_INVARIANTS.get(use.name)),
                NEAR_THE_BACKEND if size == max(sizes) else None,
                flops=round(_CUBIC.get(use.name, 0) * side**3) or None,
            )
