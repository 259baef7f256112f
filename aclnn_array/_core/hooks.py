"""What the core calls but cannot import, because that is built on the core.

`import aclnn_array` sets every name here. None has a default, so one that is missing is an
AttributeError, and never a check that is skipped.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from inspect import Parameter

    from aclnn_array._core.array import Array
    from aclnn_array._core.backend import Kernel
    from aclnn_array._core.call import Call
    from aclnn_array._core.op import Op


class FirstUseChecks(Protocol):
    """What the router asks of `_checks.verdicts`."""

    def objection(self, call: Call, kernel: Kernel) -> str | None: ...
    def note_refusal(self, call: Call, kernel: Kernel, message: str) -> None: ...


class NumpyKeywords(Protocol):
    """What functions ask of `_api.protocols.numpy_keywords`, which is built on those functions."""

    def finish_call(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any: ...
    def spelt_out(self, function: Callable[..., Any], own: list[Parameter]) -> list[Parameter]: ...


# Set by `_api/wiring.py`.
checks: FirstUseChecks
keywords: NumpyKeywords
asarray: Callable[[Any], Array]

# Set by `movement.py`. The router copies and casts with these, and every `Op` needs the router.
assign: Op
astype: Op
