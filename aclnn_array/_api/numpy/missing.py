"""The error for a name that NumPy has and we lack. It is an AttributeError, for `hasattr`."""

from __future__ import annotations

import numpy as np


def no_such_name(name: str) -> AttributeError:
    message = f"module 'aclnn_array' has no attribute {name!r}"
    if name in np.__all__ and not name.startswith("_"):
        message += f". Use aclnn_array.numpy.{name}, in the namespace that has all of NumPy's names"
    return AttributeError(message)
