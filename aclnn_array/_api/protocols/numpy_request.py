"""A call of one of our functions, on its way through the handlers of NumPy's keywords."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from aclnn_array._core.array import Array
from aclnn_array._core.call import common_device
from aclnn_array._core.device import opened
from aclnn_array._core.transfer import as_operand

Handler: TypeAlias = Callable[["Request", Any], Any]


@dataclass
class Request:
    #: Under `numpy`, as in "linalg.norm".
    name: str
    function: Callable[..., Any]
    #: The operands.
    args: list[Any]
    #: The options, which have names.
    named: dict[str, Any]
    #: For the options that `function` does not take, outermost first.
    handlers: dict[str, Handler]

    def run(self) -> Any:
        for key, handler in self.handlers.items():
            if key in self.named:
                return handler(self, self.named.pop(key))
        return self.function(*self.args, **self.named)

    def take(self, key: str, default: Any) -> Any:
        """Remove an option, for a handler that deals with it too."""
        return self.named.pop(key, default)

    def operand(self, *others: Any) -> Array:
        """The first operand as an array, on the device of any array among `others`."""
        device = opened(common_device(self.name, (self.args[0], *others, *self.named.values())))
        self.args[0] = x = as_operand(self.args[0], device)
        return x
