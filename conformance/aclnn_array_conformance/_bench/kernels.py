"""Reductions, strided and small elementwise work, scans and counts, in shapes with GPU targets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from aclnn_array_conformance._bench.answers import Values
from aclnn_array_conformance._bench.libraries import Library
from aclnn_array_conformance._bench.targets import LEVEL_WITH_PEERS, NEAR_A_COPY, Target
from aclnn_array_conformance._bench.work import Generator, Work, uniform

_Shape = tuple[int, ...]
_BINS = 256
_NARROW_WIDTHS = (3, 16, 100, 255)
# The last is one short of a block's whole tile.
_SMALL_SIZES = (256, 1024, 4095)


def _work(
    name: str,
    case: str,
    dtype: str,
    shapes: Sequence[_Shape],
    target: Target,
    call: Callable[..., Any],
) -> Work:
    """`call` takes the library's function of this name, and then the operands."""

    def operands(generator: Generator) -> tuple[Values, ...]:
        if dtype == "bool":  # `any` and `all` have to read every element.
            return tuple(np.full(shape, name == "all") for shape in shapes)
        high = 1000 if dtype == "int64" else 0.9
        return tuple(uniform(generator, 0.1, high, shape, dtype) for shape in shapes)

    def function(library: Library) -> Callable[..., Any] | None:
        found = library.function(name)
        return found and (lambda *arrays: call(found, *arrays))

    return Work("kernel", name, case, dtype, operands, function, target=target)


def _reductions(dtype: str, side: int) -> Iterator[Work]:
    # Booleans get more elements, or they would fit in a GPU's cache.
    names, side = (("any", "all"), 4 * side) if dtype == "bool" else (("sum", "max"), side)
    square = [(side, side)]
    for name in names:
        yield _work(name, "whole", dtype, square, NEAR_A_COPY, lambda f, u: f(u))
        yield _work(name, "interior", dtype, square, NEAR_A_COPY, lambda f, u: f(u[1:-1, 1:-1]))
        for width in _NARROW_WIDTHS:
            rows = side**2 >> (width.bit_length() - 1)
            case = f"axis=0 of {width} columns"
            yield _work(name, case, dtype, [(rows, width)], NEAR_A_COPY, lambda f, u: f(u, axis=0))


def _strided(dtype: str, side: int) -> Iterator[Work]:
    square = (side, side)
    cases: dict[str, tuple[_Shape, Callable[..., Any]]] = {
        "a row": ((side,), lambda add, a, b: add(a, b)),
        "a column": ((side, 1), lambda add, a, b: add(a, b)),
        "slices": (square, lambda add, a, b: add(a[1:-1, 2:], b[1:-1, :-2])),
        "a transpose": (square, lambda add, a, b: add(a, b.T)),
    }
    for case, (second, call) in cases.items():
        yield _work("add", case, dtype, [square, second], NEAR_A_COPY, call)


def _small(dtype: str) -> Iterator[Work]:
    for size in _SMALL_SIZES:
        one = [(size,)]
        yield _work("add", "small", dtype, 2 * one, LEVEL_WITH_PEERS, lambda f, a, b: f(a, b))
        yield _work("exp", "small", dtype, one, LEVEL_WITH_PEERS, lambda f, a: f(a))


def _scans(dtype: str, side: int) -> Iterator[Work]:
    def scan(case: str, shape: _Shape, axis: int) -> Work:
        return _work(
            "cumulative_sum", case, dtype, [shape], LEVEL_WITH_PEERS, lambda f, x: f(x, axis=axis)
        )

    yield scan("vector", (side**2,), 0)
    yield scan("columns", (side, side), 0)
    yield scan("rows", (side, side), 1)


def _bincount(library: Library) -> Callable[..., Any]:
    length = {"length" if library.name == "JAX" else "minlength": _BINS}  # Or JAX cannot jit it.
    return lambda x: library.namespace.bincount(x, **length)


def _histogram(library: Library) -> Callable[..., Any]:
    if histc := library.function("histc"):  # PyTorch's `histogram` runs only on the CPU.
        return lambda x: histc(x, _BINS, 0, _BINS)
    return lambda x: library.namespace.histogram(x, bins=_BINS, range=(0, _BINS))[0]


def _counts(dtype: str, size: int) -> Iterator[Work]:
    name, function = ("bincount", _bincount) if dtype == "int64" else ("histogram", _histogram)

    def count(case: str, used: int) -> Work:
        def operands(generator: Generator) -> tuple[Values]:
            # In the middle of its bin, no library's rounding moves a value to another.
            return ((generator.integers(0, used, size) + 0.5).astype(dtype),)

        return Work("kernel", name, case, dtype, operands, function, target=LEVEL_WITH_PEERS)

    yield count(f"{_BINS} bins", _BINS)
    yield count(f"2 of {_BINS} bins", 2)


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    if dtype == "float16":
        return
    side = 64 if quick else 4096
    yield from _reductions(dtype, side)
    if dtype.startswith("float"):
        yield from _strided(dtype, side)
        yield from _small(dtype)
    if dtype != "bool":
        yield from _scans(dtype, side)
        yield from _counts(dtype, side**2)
