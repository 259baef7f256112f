"""The flags of a DLPack capsule, which CuPy neither reads nor sets on a card."""

from __future__ import annotations

import ctypes
from typing import Any

#: DLPack's device types.
CUDA, CUDA_MANAGED = 2, 13
READ_ONLY, IS_COPIED = 1, 2
LEGACY_STREAM = 1
_VERSIONED = b"dltensor_versioned"

_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Header(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
    )


def header_of(capsule: Any) -> Header:
    """A view of an unused capsule's header. An older capsule has none, and gets a blank."""
    if not _is_named(capsule, _VERSIONED):
        return Header()
    return Header.from_address(_pointer_in(capsule, _VERSIONED))


def capsule_of(foreign: Any, stream: int) -> Any:
    """A capsule whose memory is ready for work on `stream`."""
    try:
        return foreign.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # A producer from before versions.
        return foreign.__dlpack__(stream=stream)
