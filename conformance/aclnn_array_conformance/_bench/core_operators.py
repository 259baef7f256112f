"""The five core operators, at the sizes for which they have targets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import aclnn_array as xp
from aclnn_array_conformance._bench.answers import Values, agrees_closely
from aclnn_array_conformance._bench.targets import (
    LEVEL_WITH_CUPY,
    LEVEL_WITH_PEERS,
    STREAMING,
    TINY_INVERSES,
    Target,
    faster,
)
from aclnn_array_conformance._bench.work import Generator, Work, uniform

_Maker = Callable[[Generator], tuple[Values, ...]]


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    if dtype not in ("float32", "float64"):
        return
    shrink = 2**12 if quick else 1
    size, batch_elements = 2**26 // shrink, 2**28 // shrink // np.dtype(dtype).itemsize

    def values(generator: Generator, *shape: int) -> Values:
        return uniform(generator, 1, 9, shape, dtype)

    def work(operation: str, operands: _Maker, target: Target) -> Work:
        name, _, case = operation.partition(" ")
        is_right = partial(agrees_closely, operation)
        return Work(
            "operator",
            name,
            case,
            dtype,
            operands,
            lambda library: library.operations[operation],
            is_right,
            target,
        )

    def inverse(order: int, count: int | None, target: Target) -> Work:
        def operands(generator: Generator) -> tuple[Values]:
            # The large entries lie off the diagonal, so every step has to pivot.
            matrices = values(generator, *([count] if count else []), order, order)
            return (matrices + 9 * order * np.roll(np.eye(order, dtype=dtype), 1, axis=0),)

        return work("inv", operands, target)._replace(
            name="linalg.inv",
            case=f"{order}x{order}",
            flops=2 * order**3 * (count or 1),
            variants=(("checked", xp.linalg.inv),),
        )

    def trace(target: Target, *shape: int) -> Work:
        plain = work("trace", lambda generator: (values(generator, *shape),), target)
        return plain._replace(name="linalg.trace", streams=False)

    def streams(count: int, target: Target) -> Iterator[Work]:
        def with_infinities(generator: Generator) -> tuple[Values]:
            a = values(generator, count)
            return (np.where(a > 8, np.inf, a),)

        def mixed_signs(generator: Generator) -> tuple[Values, Values]:
            a, b = values(generator, count), values(generator, count)
            b[::7] *= -1
            return a, b

        def equal(generator: Generator) -> tuple[Values, Values]:
            a = values(generator, count)
            return a, a.copy()

        yield work("isposinf", with_infinities, target)
        yield from (work(name, mixed_signs, target) for name in ("div", "div trunc", "div floor"))
        yield work("array_equal", equal, target)

    def differing(generator: Generator) -> tuple[Values, Values]:
        first = values(generator, size)
        second = first.copy()
        second[100] = 0
        return first, second

    for order in range(2, 9):
        yield inverse(order, batch_elements // order**2, TINY_INVERSES)
    for order in (16, 32):
        yield inverse(order, batch_elements // order**2, faster(2, "2x peers"))
    for order, count in [(64, 2), (96, None)] if quick else [(64, 1024), (128, 256), (2048, None)]:
        yield inverse(order, count, LEVEL_WITH_CUPY)
    yield inverse(32, None, LEVEL_WITH_CUPY)
    yield from streams(size, STREAMING)
    yield from streams(1024, LEVEL_WITH_CUPY)
    early = work("array_equal", differing, faster(5, "5x peers"))
    yield early._replace(case="differing early", streams=False)
    yield trace(LEVEL_WITH_PEERS, 2**20 // shrink, 4, 4)
    yield trace(LEVEL_WITH_CUPY, 32, 32)
