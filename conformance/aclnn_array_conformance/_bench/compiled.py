"""The programs for which `compile` has targets on a card, beside the peers' compilers."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array_conformance._bench.answers import Values
from aclnn_array_conformance._bench.libraries import OURS, Library
from aclnn_array_conformance._bench.targets import LEVEL, STREAMING, Target, faster
from aclnn_array_conformance._bench.work import Generator, Work, uniform

_CACHE = "ACLNN_ARRAY_CACHE_DIR"
_EARTH_RADIUS = 6371.0
_LEVEL_WITH_ALL = faster(1 / LEVEL, "level with every peer")


def haversine(library: Library) -> Callable[..., Any]:
    sin, cos, sqrt, asin = map(library.function, ("sin", "cos", "sqrt", "asin"))

    def haversine(a: Any, b: Any, c: Any, d: Any) -> Any:
        chord = sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2
        return 2 * _EARTH_RADIUS * asin(sqrt(chord))

    return haversine


def heat_step(library: Library) -> Callable[..., Any]:
    def heat_step(u: Any) -> Any:
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        return u[1:-1, 1:-1] + 0.1 * (around - 4 * u[1:-1, 1:-1])

    return heat_step


def n_body(library: Library) -> Callable[..., Any]:
    total = library.function("sum")

    def n_body(p: Any) -> Any:
        d = p[:, None] - p[None]
        return total(d * (total(d * d, axis=-1) + 0.01)[..., None] ** -1.5, axis=1)

    return n_body


def covariance_update(library: Library) -> Callable[..., Any]:
    # Ours looks for singular matrices without waiting. A peer's check would wait, so it is off.
    inv = xp.linalg.inv if library.name == OURS else library.operations["inv"]

    def covariance_update(p: Any, r: Any) -> Any:
        return p - p @ inv(p + r) @ p

    return covariance_update


def drawn(
    count: int, shape: tuple[int, ...], dtype: str, generator: Generator
) -> tuple[Values, ...]:
    return tuple(uniform(generator, -1, 1, shape, dtype) for _ in range(count))


def covariances(count: int, dtype: str, generator: Generator) -> tuple[Values, ...]:
    return tuple(
        x @ x.mT + np.eye(4, dtype=x.dtype) for x in drawn(2, (count, 4, 4), dtype, generator)
    )


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    if dtype != "float32":
        return
    pairs, side, matrices = (2**14, 128, 2**8) if quick else (2**24, 8192, 2**18)

    def work(program: Any, case: str, operands: Any, target: Target) -> Work:
        operands = partial(operands, dtype)
        return Work("compiled", program.__name__, case, dtype, operands, program, target=target)

    yield work(haversine, "large", partial(drawn, 4, (pairs,)), STREAMING)
    yield work(haversine, "small", partial(drawn, 4, (2**12,)), faster(1.5, "1.5x peers"))
    yield work(heat_step, "", partial(drawn, 1, (side, side)), _LEVEL_WITH_ALL)
    yield work(n_body, "", partial(drawn, 1, (side, 3)), _LEVEL_WITH_ALL)._replace(streams=False)
    yield work(covariance_update, "", partial(covariances, matrices), faster(5, "5x peers"))


@contextmanager
def empty_disk_cache() -> Iterator[None]:
    """Our first call finds no kernel on disk, as the peers' do not."""
    before = os.environ.get(_CACHE, "")
    with tempfile.TemporaryDirectory() as os.environ[_CACHE]:
        try:
            yield
        finally:
            os.environ[_CACHE] = before
