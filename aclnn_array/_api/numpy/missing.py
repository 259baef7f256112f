"""The error for a name that NumPy has and we lack. It is an AttributeError, for `hasattr`."""

from __future__ import annotations

import numpy as np


def no_such_name(name: str) -> AttributeError:
    message = f"module 'aclnn_array' has no attribute {name!r}"
    if name in np.__all__ and not name.startswith("_"):
        theirs = f"numpy.{name}"
        found = vars(np).get(name)
        if callable(found) and not isinstance(found, type):
            message += (
                f". Call {theirs}(x) instead: given our arrays, it runs on the host as a counted "
                "fallback and gives our arrays back"
            )
        else:
            message += f". Use {theirs} itself"
    return AttributeError(message)
