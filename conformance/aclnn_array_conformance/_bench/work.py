"""One thing to time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from aclnn_array_conformance._bench.answers import Several, Values, agrees
from aclnn_array_conformance._bench.libraries import Library
from aclnn_array_conformance._bench.targets import Target

Generator: TypeAlias = np.random.Generator


class Work(NamedTuple):
    #: "operator", "kernel", "compiled", "function", "program" or "transfer".
    group: str
    #: As --ops spells it.
    name: str
    #: Tells apart the uses of one name.
    case: str
    dtype: str
    operands: Callable[[Generator], tuple[Values, ...]]
    #: A library's way to do it, or None if it has none.
    function: Callable[[Library], Callable[..., Any] | None]
    #: Takes the operands, the answers and NumPy's.
    is_right: Callable[[Several, Several, Several], bool] = agrees
    target: Target | None = None
    flops: int | None = None
    #: It reads its operands and writes its results once, so bytes per second mean something.
    streams: bool = True
    #: Other ways of ours to do it, which are timed beside it.
    variants: tuple[tuple[str, Callable[..., Any]], ...] = ()

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.name, self.case, self.dtype)))


def uniform(
    generator: Generator, low: float, high: float, shape: tuple[int, ...], dtype: str
) -> Values:
    return generator.uniform(low, high, shape).astype(dtype)
