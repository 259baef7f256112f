"""The calls of the host-time survey: each public function, method and operator, on small input.

Functions are found by listing the namespace, so one that is added is timed without a row here.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array._api.array.absent import INSTEAD
from aclnn_array._api.examples import EXAMPLES, example_call, public_functions
from aclnn_array._core.dtypes import DType
from aclnn_array._core.lazy import lazy_module

Names = dict[str, Any]

# In a statement, `a` and `b` are matrices, `v` a vector, `j` indices for it, `m` a mask for it, `s`
# one of its elements, and `rng` a random generator.
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^", "<<", ">>")
_OPERATORS = [
    *(f"a {sign} b" for sign in (*_ARITHMETIC, "==", "!=", "<", "<=", ">", ">=")),
    *(f"a {sign}= b" for sign in _ARITHMETIC),
    *(f"2 {sign} a" for sign in _ARITHMETIC if sign != "@"),
    *("-a", "+a", "~a", "abs(a)", "divmod(a, b)", "len(a)", "1 in v", "list(v)", "s + s", "s < 1"),
    *(f"{name}(s)" for name in ("bool", "int", "float", "complex", "hash", "round", "str")),
    "repr(a)",
]
_KEYS = ("v[1]", "a[1, 2]", "a[1]", "v[1:]", "a[1:, ::2]", "v[j]", "a[j]", "a[:, j]", "v[m]")
_SUBSCRIPTS = [*_KEYS, *(f"{key} = 1" for key in _KEYS), "a[1] = v", "a[1:] = b[1:]", "v[j] = v"]
# Members that are not listed are read, or called with no argument.
_METHODS = {
    "argpartition": "a.argpartition(1)",
    "astype": "a.astype('float32')",
    "choose": "(j * 0).choose([v, v])",
    "clip": "a.clip(0, 1)",
    "compress": "v.compress(m)",
    "dot": "a.dot(b)",
    "fill": "a.fill(1)",
    "item": "s.item()",
    "partition": "a.partition(1)",
    "put": "v.put(j, 1)",
    "repeat": "a.repeat(2)",
    "reshape": "a.reshape(-1)",
    "searchsorted": "v.searchsorted(v)",
    "set": "a.set(xp.asnumpy(b))",
    "swapaxes": "a.swapaxes(0, 1)",
    "take": "v.take(j)",
    "to_device": "a.to_device(a.device)",
}
# Functions whose usual example NumPy would not take.
_FUNCTIONS = {
    "ravel_multi_index": "xp.ravel_multi_index((j, j), a.shape)",
    "unpackbits": "xp.unpackbits(m.view('uint8'))",
    "can_cast": "xp.can_cast(a, 'float32')",
    "cumulative_prod": "xp.cumulative_prod(v)",
    "cumulative_sum": "xp.cumulative_sum(v)",
    "expand_dims": "xp.expand_dims(a, axis=0)",
    "fft.fftfreq": "xp.fft.fftfreq(len(v))",
    "fft.rfftfreq": "xp.fft.rfftfreq(len(v))",
}
_PEERS = {"div": "divide"}
_OTHERS = [
    *("xp.add.reduce(a)", "xp.add.accumulate(v)", "xp.add.outer(v, v)", "xp.add.at(v, j, 1)"),
    *("rng.random(v.shape)", "rng.normal(size=v.shape)", "rng.integers(9, size=v.shape)"),
]


class Case(NamedTuple):
    name: str
    #: Takes a dtype and a length. Gives a statement, and its variables on the default device.
    build: Callable[[DType, int], tuple[str, Names]]


def _values(shape: tuple[int, ...], dtype: DType) -> Any:
    """Valid for nearly any function: in (0, 1), or 0 and 1. A matrix is positive definite."""
    if dtype.kind == "b":
        return np.indices(shape).sum(0) % 2 == 0
    if dtype.kind in "iu":
        return np.ones(shape, dtype)
    if len(shape) == 2:
        return (0.1 + 0.8 * np.eye(*shape)).astype(dtype)
    return np.linspace(0.1, 0.9, int(np.prod(shape))).reshape(shape).astype(dtype)


def _mapped(change: Callable[[xp.Array], Any], value: Any) -> Any:
    if type(value) is list:
        return [_mapped(change, item) for item in value]
    return change(value) if type(value) is xp.Array else value


def _function(name: str, dtype: DType, length: int) -> tuple[str, Names]:
    small = EXAMPLES[name].shape if name in EXAMPLES else (4, 4)
    # A shorter axis has a meaning, such as the three coordinates of a point.
    call: Any = example_call(name, [dtype], tuple(length if n >= 4 else n for n in small))
    names = {f"x{position}": value for position, value in enumerate(call.args)}
    arguments = [*names, *(f"{keyword}={keyword}" for keyword in call.keywords)]
    filled = partial(_mapped, lambda x: xp.asarray(_values(x.shape, x.dtype)))
    names = {key: filled(value) for key, value in (names | call.keywords).items()}
    return f"f({', '.join(arguments)})", names | {"f": call.func}


def _statement(text: str, dtype: DType, length: int) -> tuple[str, Names]:
    square, line = (length, length), (length,)
    data = {
        "a": _values(square, dtype),
        "b": _values(square, dtype),
        "v": _values(line, dtype),
        "j": np.arange(length)[::-1].copy(),
        "m": _values(line, xp.bool),
    }
    names: Names = {key: xp.asarray(value) for key, value in data.items()}
    return text, names | {"s": names["v"][1], "xp": xp, "rng": xp.random.default_rng(0)}


def _members() -> Iterator[str]:
    for name, member in vars(xp.Array).items():
        if not name.startswith("_") and name not in INSTEAD:
            yield _METHODS.get(name) or f"a.{name}{'()' * inspect.isfunction(member)}"


def cases() -> list[Case]:
    texts = [*_OPERATORS, *_SUBSCRIPTS, *_members(), *_FUNCTIONS.values(), *_OTHERS]
    names = [name for name in public_functions() if name not in _FUNCTIONS]
    return [
        *(Case(name, partial(_function, name)) for name in names),
        *(Case(text, partial(_statement, text)) for text in texts),
    ]


def for_numpy(case: Case, names: Names) -> Names:
    """The same variables in NumPy. An AttributeError if it has no such function."""
    theirs = {key: _mapped(lambda x: xp.asnumpy(x)[()], value) for key, value in names.items()}
    if "f" not in names:
        return theirs | {"xp": np, "rng": np.random.default_rng(0)}
    first, *others = case.name.split(".")
    module = (
        lazy_module("scipy.special")
        if first == "special"
        else getattr(np, _PEERS.get(first, first))
    )
    theirs = {
        key: getattr(np, x.__name__) if inspect.isfunction(x) else x
        for key, x in theirs.items()
        if key != "f"
    }
    return theirs | {"f": reduce(getattr, others, module)}
