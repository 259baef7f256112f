"""The door to NumPy's further keywords, which `protocols/numpy_keywords.py` handles for all.

A function ends its signature with `*rest` and `**more`, and starts with
`if rest or more: return with_keywords(function, locals())`. A wrapper would cost each call a frame.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from aclnn_array._core import hooks

_T = TypeVar("_T")


def with_keywords(function: Callable[..., _T], arguments: dict[str, Any]) -> _T:
    """Finish a call of `function`, or of its method, that has more of NumPy's arguments."""
    result: _T = hooks.keywords.finish_call(function, arguments)
    return result
