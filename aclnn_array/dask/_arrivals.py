"""Arrays that reach a card's worker inside tasks and scattered data, while a message is read."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from dask.typing import Key
from numpy.typing import NDArray

from aclnn_array._core.array import Array
from aclnn_array._core.errors import DeviceFaultError, OutOfMemoryError
from aclnn_array.dask import _wire
from aclnn_array.dask._spilled import is_on_card, spill
from aclnn_array.dask._store import CardStore

logger = logging.getLogger("distributed.worker")


class Arrivals:
    """An error would cut the connection, so what the card cannot take is left on the host."""

    def __init__(self, store: CardStore, on_fault: Callable[[DeviceFaultError], object]) -> None:
        self._store, self._on_fault = store, on_fault
        #: The bytes in use and asked for when the card was last found full. Finding that is slow.
        self._shortage: tuple[int | None, int] | None = None

    def land(self, data: NDArray[Any]) -> Array:
        try:
            if not data.size:
                return _wire.on_default_device(data)
            self._store.make_room(data.nbytes)
            if self._shortage != self._demand(data):
                return self._upload(data)
        except DeviceFaultError as fault:
            self._on_fault(fault)
        except OutOfMemoryError as error:
            logger.warning("An array that has arrived is left on the host: %s", error)
        return _wire.on_host(data)

    def _demand(self, data: NDArray[Any]) -> tuple[int | None, int]:
        return self._store.device._backend.memory_info().in_use, data.nbytes

    def _upload(self, data: NDArray[Any]) -> Array:
        try:
            return _wire.on_default_device(data)
        except OutOfMemoryError:
            self._store.spill_all()
        try:
            return _wire.on_default_device(data)
        except OutOfMemoryError:
            self._shortage = self._demand(data)
            raise

    def stored(self, data: dict[Key, Any]) -> dict[Key, Any]:
        """Scattered values, of which those that were left on the host now count as spilled."""
        if self._shortage is None:
            return data
        self._shortage = None
        return {key: value if is_on_card(value) else spill(value) for key, value in data.items()}
