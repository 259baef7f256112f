"""Small whole programs, written once for every library, and transfers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from aclnn_array_conformance._bench.answers import Values
from aclnn_array_conformance._bench.libraries import in_library
from aclnn_array_conformance._bench.work import Generator, Work, uniform

_STEPS = 10
_FEATURES = 32


def _heat(xp: Any, grid: Any) -> Any:
    """Diffusion on a torus."""
    for _ in range(_STEPS):
        across = xp.roll(grid, 1, axis=1) + xp.roll(grid, -1, axis=1)
        down = xp.roll(grid, 1, axis=0) + xp.roll(grid, -1, axis=0)
        grid = 0.6 * grid + 0.1 * (across + down)
    return grid


def _attention(xp: Any, queries: Any, keys: Any, values: Any) -> Any:
    scores = queries @ keys.T / math.sqrt(_FEATURES)
    weights = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True) @ values


def _logistic_regression(xp: Any, samples: Any, labels: Any, weights: Any) -> Any:
    """Gradient descent."""
    for _ in range(_STEPS):
        errors = 1 / (1 + xp.exp(-(samples @ weights))) - (labels + 1) / 2
        weights = weights - errors @ samples / samples.shape[0]
    return weights


def _drawn(shapes: list[tuple[int, ...]], dtype: str, generator: Generator) -> tuple[Values, ...]:
    return tuple(uniform(generator, -1, 1, shape, dtype) for shape in shapes)


def workloads(dtype: str, sizes: tuple[int, ...]) -> Iterator[Work]:
    for size in sizes if dtype in ("float32", "float64") else ():
        side, rows = math.isqrt(size), size // _FEATURES
        # The operands' shapes, and the arithmetic of the products or the stencil.
        programs: list[tuple[Callable[..., Any], list[tuple[int, ...]], int]] = [
            (_heat, [(side, side)], 6 * _STEPS * side**2),
            (_attention, [(side, _FEATURES)] * 3, 4 * _FEATURES * side**2),
            (_logistic_regression, [(rows, _FEATURES), (rows,), (_FEATURES,)], 4 * _STEPS * size),
        ]
        for program, shapes, flops in programs:
            operands, function = partial(_drawn, shapes, dtype), partial(in_library, program)
            name = program.__name__.lstrip("_")
            yield Work("program", name, "", dtype, operands, function, flops=flops, streams=False)


def transfers(dtype: str, sizes: tuple[int, ...]) -> Iterator[Work]:
    for size in sizes if dtype == "float32" else ():
        operands = partial(_drawn, [(size,)], dtype)
        yield Work("transfer", "upload", "", dtype, operands, lambda library: library.upload)
        yield Work("transfer", "download", "", dtype, operands, lambda library: library.download)
