"""The error for a name that NumPy has and we lack. Libraries probe with `hasattr`, so it stays one."""

from __future__ import annotations

from types import ModuleType


def no_such_name(module: str, name: str, counterpart: ModuleType) -> AttributeError:
    message = f"module {module!r} has no attribute {name!r}"
    if name in counterpart.__all__ and not name.startswith("_"):
        theirs = f"{counterpart.__name__}.{name}"
        found = vars(counterpart).get(name)
        if callable(found) and not isinstance(found, type):
            message += (
                f". Call {theirs}(x) instead: it runs on the host, as a counted fallback, and "
                "gives our arrays if it is given any"
            )
        else:
            message += f". Use {theirs}, and asarray() for the arrays that it gives"
    return AttributeError(message)
