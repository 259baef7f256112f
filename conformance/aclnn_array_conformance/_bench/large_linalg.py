"""Large products, systems and transforms on a card, each beside the same work through the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array_conformance._bench.answers import Values
from aclnn_array_conformance._bench.work import Generator, Work

_QUICK_ORDERS, _FULL_ORDERS = (136,), (256, 1024, 4096)
# A prime length is the worst for a transform.
_QUICK_PRIME, _FULL_PRIME = 4099, 1_000_003


def _through_host(function: Callable[..., Any], *operands: xp.Array) -> xp.Array:
    return xp.asarray(function(*map(xp.asnumpy, operands)), device=operands[0].device)


def _operands(
    shapes: list[tuple[int, ...]], dtype: str, generator: Generator
) -> tuple[Values, ...]:
    if dtype == "int64":
        return tuple(generator.integers(-(2**62), 2**62, shape) for shape in shapes)
    return tuple(generator.standard_normal(shape).astype(dtype) for shape in shapes)


def _system(shapes: list[tuple[int, ...]], dtype: str, generator: Generator) -> tuple[Values, ...]:
    """The matrix is well conditioned, and needs a pivot at every step."""
    matrix, *sides = _operands(shapes, dtype, generator)
    matrix += np.roll(np.eye(len(matrix), dtype=dtype), 1, axis=0) * (4 * len(matrix) ** 0.5)
    return matrix, *sides


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    def work(name: str, make: Any, flops: int | None, *shapes: tuple[int, ...]) -> Work:
        return Work(
            "function",
            name,
            "large",
            dtype,
            partial(make, list(shapes), dtype),
            methodcaller("function", name),
            flops=flops,
            variants=(("host", partial(_through_host, attrgetter(name)(np))),),
        )

    orders = _QUICK_ORDERS if quick else _FULL_ORDERS
    if dtype == "int64":  # NumPy has no BLAS for integers, so the largest would take minutes.
        yield from (work("matmul", _operands, 2 * n**3, (n, n), (n, n)) for n in orders[:2])
    if dtype not in ("float32", "float64"):
        return
    for n in orders:
        yield work("matmul", _operands, 2 * n**3, (n, n), (n, n))
        yield work("linalg.inv", _system, 2 * n**3, (n, n))
        yield work("linalg.solve", _system, 2 * n**3 // 3, (n, n), (n,))
        yield work("fft.fftn", _operands, None, (n, n))
    yield work("fft.fft", _operands, None, (_QUICK_PRIME if quick else _FULL_PRIME,))
