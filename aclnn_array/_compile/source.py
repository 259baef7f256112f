"""Builds the Python functions that `compile` generates: guards, shortcuts, floats and replays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any


class Source:
    """The body of one function. Objects reach it by `name`, so it holds no text of the user's."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        #: The function's globals. With this `__name__`, its frames count as the library's.
        self.names = {**names, "__name__": __name__}
        self.lines: list[str] = []
        self._by_id: dict[int, str] = {}

    def name(self, value: Any) -> str:
        """The global variable that holds `value`."""
        name = self._by_id.setdefault(id(value), f"c{len(self.names)}")
        self.names[name] = value
        return name

    def define(self, title: str, parameters: Iterable[str]) -> Callable[..., Any]:
        """The function. `title` is what tracebacks and profilers call it."""
        text = "\n  ".join([f"def {title}({', '.join(parameters)}):", *self.lines])
        exec(compile(text, f"<{title}>", "exec"), self.names)
        # Left among its own globals it would be a cycle, and keep arrays alive.
        function: Callable[..., Any] = self.names.pop(title)
        return function


def tuple_of(expressions: Iterable[str]) -> str:
    return f"({''.join(f'{x}, ' for x in expressions)})"
