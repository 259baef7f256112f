"""The members of NumPy's and CuPy's arrays that ours lack. Each says what to use instead."""

from __future__ import annotations

from typing import NoReturn

_NO_POINTER = "use x.tobytes() or numpy.asarray(x) for the bytes, and DLPack to share memory"
_NO_FIELDS = "use x.real, x.imag or a slice of x.view(dtype)"


class Absent:
    """An attribute that raises with advice. `__getattr__` would slow down all the others."""

    def __init__(self, name: str, advice: str) -> None:
        self._message = f"'Array' object has no attribute {name!r}: {advice}"

    def __get__(self, instance: object, owner: object = None) -> NoReturn:
        raise AttributeError(self._message)


INSTEAD = {
    "ctypes": _NO_POINTER,
    "data": _NO_POINTER,
    "getfield": _NO_FIELDS,
    "resize": "use x.reshape(shape), or resize(x, shape) for a new array that repeats x",
    "scatter_add": "use add.at(x, indices, values)",
    "setfield": _NO_FIELDS,
    "toDlpack": "give the array itself to from_dlpack",
}
