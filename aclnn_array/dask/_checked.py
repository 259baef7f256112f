"""Deferred errors, such as a compiled function's, are raised by the task that caused them."""

from __future__ import annotations

from typing import Any

from dask.typing import Key

from aclnn_array._core import deferred
from aclnn_array._core.device import Device


class CheckedTask:
    """Stands in for a task while Dask's worker runs it."""

    def __init__(self, task: Any, device: Device) -> None:
        self._task, self._device = task, device

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)

    def __repr__(self) -> str:
        return repr(self._task)

    def __call__(self, inputs: dict[Key, Any]) -> Any:
        if self._task.is_coro:
            return self._awaited(inputs)
        try:
            return self._task(inputs)
        finally:
            deferred.settle(self._device)

    async def _awaited(self, inputs: dict[Key, Any]) -> Any:
        try:
            return await self._task(inputs)
        finally:
            deferred.settle(self._device)
