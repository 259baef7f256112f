"""The programs for which `compile` has targets on the CPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array_conformance._bench import compiled
from aclnn_array_conformance._bench.answers import Values, agrees, agrees_closely
from aclnn_array_conformance._bench.libraries import OURS, Library, in_library
from aclnn_array_conformance._bench.targets import LEVEL, LEVEL_WITH_PEERS, Target, faster
from aclnn_array_conformance._bench.work import Generator, Work, uniform

_A_FIFTH = faster(5 / LEVEL, "0.2 of the peers' time")
_THREE_TENTHS = faster(1 / 0.3 / LEVEL, "0.3 of the peers' time")


def _polynomial(ns: Any, x: Any, y: Any) -> Any:
    return ((0.5 * x + y) * x - 2 * y) * x + 1


def _gelu(ns: Any, x: Any) -> Any:
    return 0.5 * x * (1 + ns.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def _torus(ns: Any, u: Any) -> Any:
    across = ns.roll(u, 1, axis=1) + ns.roll(u, -1, axis=1)
    return 0.6 * u + 0.1 * (across + ns.roll(u, 1, axis=0) + ns.roll(u, -1, axis=0))


def _symmetrise(ns: Any, x: Any) -> Any:
    return (x + x.T) * 0.5


def _distance(ns: Any, x: Any, y: Any) -> Any:
    return ns.sqrt(ns.sum((x - y) ** 2))


def _column_peaks(ns: Any, x: Any) -> Any:
    return ns.max(ns.abs(x), axis=0)


def _softmax(ns: Any, x: Any) -> Any:
    weights = ns.exp(x - ns.max(x, axis=1, keepdims=True))
    return weights / ns.sum(weights, axis=1, keepdims=True)


def _layer_norm(ns: Any, x: Any) -> Any:
    centred = x - ns.mean(x, axis=1, keepdims=True)
    return centred / ns.sqrt(ns.mean(centred * centred, axis=1, keepdims=True) + 1e-5)


# Other elementwise, stencil and reduction programs, with the number of their square operands.
_OTHERS: dict[Callable[..., Any], int] = {
    _polynomial: 2,
    _gelu: 1,
    _torus: 1,
    _symmetrise: 1,
    _distance: 2,
    _column_peaks: 1,
    _softmax: 1,
    _layer_norm: 1,
}


def _operator(operation: str, library: Library) -> Callable[..., Any]:
    # Ours looks for singular matrices, as NumPy does.
    is_checked = (operation, library.name) == ("inv", OURS)
    function = xp.linalg.inv if is_checked else library.operations[operation]
    return lambda *operands: function(*operands)


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    if dtype not in ("float32", "float64"):
        return
    side, matrices = (128, 2**8) if quick else (4096, 2**18)
    size = side**2

    def drawn(count: int, *shape: int) -> Callable[[Generator], tuple[Values, ...]]:
        return partial(compiled.drawn, count, shape, dtype)

    def program(make: Any, operands: Any, target: Target = LEVEL_WITH_PEERS) -> Work:
        return Work("compiled", make.__name__, "", dtype, operands, make, target=target)

    def operator(operation: str, operands: Any, target: Target = LEVEL_WITH_PEERS) -> Work:
        name, _, case = operation.partition(" ")
        name = f"linalg.{name}" if name in ("inv", "trace") else name
        is_right = partial(agrees_closely, operation)
        function = partial(_operator, operation)
        case = f"{case} compiled".lstrip()  # The eager operator has a row of the same name.
        return Work("compiled", name, case, dtype, operands, function, is_right, target)

    def needing_pivots(order: int, generator: Generator) -> tuple[Values]:
        values = uniform(generator, 1, 9, (matrices, order, order), dtype)
        return (values + 9 * order * np.roll(np.eye(order, dtype=dtype), 1, axis=0),)

    def quotients(generator: Generator) -> tuple[Values, Values]:
        return uniform(generator, -9, 9, (size,), dtype), uniform(generator, 1, 9, (size,), dtype)

    def with_infinities(generator: Generator) -> tuple[Values]:
        values = uniform(generator, 1, 9, (size,), dtype)
        return (np.where(values > 8, np.inf, values),)

    def equal(generator: Generator) -> tuple[Values, Values]:
        values = uniform(generator, 1, 9, (size,), dtype)
        return values, values.copy()

    yield program(compiled.haversine, drawn(4, size))
    yield program(compiled.heat_step, drawn(1, side, side))
    yield program(compiled.n_body, drawn(1, side, 3), _THREE_TENTHS)._replace(streams=False)
    covariances = partial(compiled.covariances, matrices, dtype)
    yield program(compiled.covariance_update, covariances, _A_FIFTH)
    for order in (2, 3, 4, 8):
        inverse = operator("inv", partial(needing_pivots, order), _A_FIFTH)
        yield inverse._replace(case=f"{order}x{order} compiled")
    yield from (operator(name, quotients) for name in ("div", "div trunc", "div floor"))
    yield operator("isposinf", with_infinities)
    yield operator("array_equal", equal)
    yield operator("trace", drawn(1, size // 16, 4, 4))._replace(streams=False)
    for other, count in _OTHERS.items():
        name, function = other.__name__.lstrip("_"), partial(in_library, other)
        operands = drawn(count, side, side)
        yield Work("compiled", name, "", dtype, operands, function, agrees, LEVEL_WITH_PEERS)
