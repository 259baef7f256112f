"""Options: a `with` block first, then `set_options`, then the environment."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import numpy as np

from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.tracing import current, tracers

Policy = Literal["allow", "warn", "error"]
Checks = Literal["immediate", "deferred"]
Scalars = Literal["warn", "numpy", "mutable"]

# The first choice of each is its default.
CHOICES = {
    "fallback": ("warn", "allow", "error"),
    "implicit_transfer": ("allow", "warn", "error"),
    "checks": ("immediate", "deferred"),
    "default_float": ("float64", "float32"),
    "scalars": ("warn", "numpy", "mutable"),
}
_VARIABLES = {name: f"ACLNN_ARRAY_{name.upper()}" for name in CHOICES}
_ENCODED = {name: text.encode() for name, text in _VARIABLES.items()}
#: What holds where nothing is chosen. See `prefer_scalars`.
defaults = {name: choices[0] for name, choices in CHOICES.items()}
_process: dict[str, str] = {}
_scoped: ContextVar[Mapping[str, str] | None] = ContextVar("options", default=None)


def _chosen(source: str, value: object, choices: tuple[str, ...]) -> str:
    if isinstance(value, np.dtype | type):
        value = np.dtype(value).name
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{source} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def _validated(*values: object) -> dict[str, str]:
    return {
        name: _chosen(name, value, choices)
        for (name, choices), value in zip(CHOICES.items(), values, strict=True)
        if value is not None
    }


# `os.environ.get` takes as long as a small call. This is the dictionary of bytes behind it.
_ENVIRONMENT = getattr(os.environ, "_data", None) if os.name == "posix" else None
_ENCODING = sys.getfilesystemencoding()


def variable(name: str) -> str | None:
    """An environment variable, as it is now."""
    if _ENVIRONMENT is None:
        return os.environ.get(name)
    value = _ENVIRONMENT.get(name.encode())
    return None if value is None else str(value, _ENCODING, "surrogateescape")


def _from_environment(name: str, choices: tuple[str, ...], default: str) -> str:
    value = variable(name)
    return _chosen(name, value, choices) if value else default


def option(name: str) -> str:
    """The value in force."""
    if tracers and (tracer := current()):
        tracer.consulted.add(name)
    scoped = _scoped.get()
    if scoped and name in scoped:
        return scoped[name]
    if name in _process:
        return _process[name]
    if _ENVIRONMENT is not None and _ENCODED[name] not in _ENVIRONMENT:
        return defaults[name]
    return _from_environment(_VARIABLES[name], CHOICES[name], defaults[name])


def prefer_scalars(meaning: Scalars) -> None:
    """Called once by each namespace that has a default of its own. Two that disagree cancel."""
    defaults["scalars"] = meaning if defaults["scalars"] == "warn" else "warn"


def switch(name: str, default: bool) -> bool:
    """An environment variable that is 0 or 1."""
    return _from_environment(name, ("1", "0") if default else ("0", "1"), str(int(default))) == "1"


def set_options(
    *,
    fallback: Policy | None = None,
    implicit_transfer: Policy | None = None,
    checks: Checks | None = None,
    default_float: DTypeLike | None = None,
    scalars: Scalars | None = None,
) -> None:
    """Set options for the whole process. See `options` for their meaning.

    >>> xp.set_options(default_float="float32")
    >>> print(xp.linspace(0, 1, 5).dtype)
    float32
    """
    _process.update(_validated(fallback, implicit_transfer, checks, default_float, scalars))


@contextmanager
def options(
    *,
    fallback: Policy | None = None,
    implicit_transfer: Policy | None = None,
    checks: Checks | None = None,
    default_float: DTypeLike | None = None,
    scalars: Scalars | None = None,
) -> Iterator[None]:
    """Set options inside a `with` block, for this thread or task.

    fallback: what happens when an operation has to run on the host.
    implicit_transfer: what happens when `np.asarray(x)` copies an array to the host.
    checks: "deferred" raises errors that depend on device data at the next wait, not at once.
    default_float: the dtype of new floating arrays, float64 or float32.
    scalars: with "numpy", `s += 1` makes a new value where NumPy's `s` would be a scalar, as from
        a reduction. With "mutable" it changes `s` in place, and "warn" says so the first time.

    >>> with xp.options(default_float="float32", fallback="error"):
    ...     print(xp.ones(3).dtype)
    float32
    """
    changes = _validated(fallback, implicit_transfer, checks, default_float, scalars)
    token = _scoped.set({**(_scoped.get() or {}), **changes})
    try:
        yield
    finally:
        _scoped.reset(token)
