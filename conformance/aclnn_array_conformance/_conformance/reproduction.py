"""Writes a failing case as a few lines that use only the public API."""

from __future__ import annotations

import inspect
import warnings
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._api.examples import public_functions
from aclnn_array._core import dtypes as dt
from aclnn_array._core.device import host_device
from aclnn_array._records.samples import Values
from aclnn_array_conformance._conformance.cases import BROADCAST, Case, Subject, public_name

_MAX_ELEMENTS = 1100
# What public functions call an operation's parameters, where that differs.
_KEYWORDS = {
    "axes": "axis",
    "count": "repeats",
    "full": "full_matrices",
    "lengths": "s",
    "mode": "rounding_mode",
}


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(_literal, value))}]" if value.ndim else _literal(value[()])
    if isinstance(value, np.dtype):
        return repr(value.name)
    if isinstance(value, np.complexfloating):
        return f"complex({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, np.generic) and dt.kind(value.dtype) == "f":
        negative_nan = np.isnan(value) and np.signbit(value)
        return "-nan" if negative_nan else repr(float(str(value)))
    return str(value) if isinstance(value, np.generic) else repr(value)


def _operand(x: Values, how: str) -> str:
    """An expression for these values with the same strides, as a view, which needs no kernel."""

    def array(values: Values) -> str:
        return f"xp.asarray({_literal(values)}, dtype={x.dtype.name!r})"

    if not x.size:
        return f"xp.empty({x.shape}, dtype={x.dtype.name!r})"
    if how == BROADCAST:
        return f"xp.broadcast_to({array(x[:1])}, {x.shape})"
    if how == "reversed" and x.ndim:
        return f"{array(x[::-1])}[::-1]"
    if how == "shifted":
        return f"{array(np.append(x.ravel()[:1], x))}[1:].reshape({x.shape})"
    if how == "strided":
        transposed = f"{array(np.repeat(x.T, 2).ravel())}[1::2].reshape({x.shape[::-1]})"
        return f"xp.permute_dims({transposed}, {tuple(reversed(range(x.ndim)))})"
    return array(x)


def _keywords(subject: Subject, case: Case, function: Any) -> dict[str, Any]:
    taken = inspect.signature(function).parameters
    names = (name if name in taken else _KEYWORDS.get(name, name) for name in subject.op.params)
    keywords = dict(zip(names, case.params, strict=True))
    if isinstance(axis := keywords.get("axis"), tuple) and len(axis) == 1:
        keywords["axis"] = axis[0]
    return keywords


def _means_the_same(subject: Subject, case: Case, function: Any, keywords: dict[str, Any]) -> bool:
    """Whether the public function, called so on the CPU, gives the operation's own results."""
    operands = case.operands(host_device())
    try:
        with warnings.catch_warnings(action="ignore"):
            public = function(*([operands] if subject.op.variadic else operands), **keywords)
            own: Any = subject.op(*operands, *case.params)
            first = [xp.asnumpy(x[0] if isinstance(x, tuple) else x) for x in (public, own)]
    except Exception:
        return False
    return first[0].shape == first[1].shape and first[0].tobytes() == first[1].tobytes()


def reproduction(subject: Subject, case: Case, device: str) -> str | None:
    """None if the operands are too long to read, or no public function makes just this call."""
    name = public_name(subject.operation)
    if name is None or sum(x.size for x in case.values) > _MAX_ELEMENTS:
        return None
    function = public_functions()[name]
    keywords = _keywords(subject, case, function)
    if not _means_the_same(subject, case, function, keywords):
        return None
    names = [f"x{number}" for number, _ in enumerate(case.values, 1)]
    operands = f"[{', '.join(names)}]" if subject.op.variadic else ", ".join(names)
    arguments = [operands, *(f"{key}={_literal(value)}" for key, value in keywords.items())]
    lines = [
        "import aclnn_array as xp",
        f"xp.set_default_device({device!r})",
        *(f"{n} = {_operand(x, how)}" for n, x, how in zip(names, *case[:2], strict=True)),
        f"print(xp.{name}({', '.join(arguments)}))",
    ]
    needs_constants = any("inf" in line or "nan" in line for line in lines[2:])
    return "\n".join(["from math import inf, nan"] * needs_constants + lines)
