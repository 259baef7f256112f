"""How a backend takes over the indexing of small arrays."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aclnn_array._core.array import Array


class Subscripter(ABC):
    """Indexing by a backend's own library, for which a plan would cost more than the work.

    It may decline any call, having written nothing. The namespace then does the work, and raises
    every error. It is not asked while calls are traced or counted, nor to read an index while a
    deferred error may be pending, which it could take for its own.
    """

    @abstractmethod
    def element(self, x: Array, key: Any) -> Array | None:
        """A copy of one element, as a scalar result. The key has an integer for each axis."""

    @abstractmethod
    def picked(self, x: Array, parts: tuple[Any, ...]) -> Array | None:
        """`x[parts]`, for a key that is not basic."""

    @abstractmethod
    def store(self, x: Array, key: Any, value: Any) -> bool:
        """`x[key] = value`, for a basic key and a writable array. False declines."""

    @abstractmethod
    def store_picked(self, x: Array, parts: tuple[Any, ...], value: Any) -> bool:
        """The same, for a key that is not basic."""
