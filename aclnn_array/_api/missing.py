"""The error for a name that NumPy has and we lack. It is an AttributeError, for `hasattr`."""

from __future__ import annotations

from types import ModuleType


def no_such_name(module: str, name: str, counterpart: ModuleType) -> AttributeError:
    message = f"module {module!r} has no attribute {name!r}"
    if name in counterpart.__all__ and not name.startswith("_"):
        theirs = f"{counterpart.__name__}.{name}"
        found = vars(counterpart).get(name)
        if callable(found) and not isinstance(found, type):
            message += (
                f". Call {theirs}(x) instead: given our arrays, it runs on the host as a counted "
                "fallback and gives our arrays back"
            )
        else:
            message += f". Use {theirs} itself"
    return AttributeError(message)
