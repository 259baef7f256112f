"""`x.flags`: how an array lies in memory, under NumPy's names."""

from __future__ import annotations

from functools import cache
from typing import Any

from aclnn_array._core.array import Array
from aclnn_array._core.scalar_results import is_immutable
from aclnn_array._ops.order import is_column_major

_SHOWN = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_KEYS = {
    **{name.upper(): name for name in (*_SHOWN, "contiguous", "fortran", "forc", "fnc", "behaved")},
    **dict(zip("CFOWAX", _SHOWN, strict=True)),
    "B": "behaved",
    "CA": "carray",
    "CARRAY": "carray",
    "FA": "farray",
    "FARRAY": "farray",
}


def _named(rows: bool, columns: bool, writable: bool, owns: bool) -> dict[str, bool]:
    return {
        "c_contiguous": rows,
        "contiguous": rows,
        "f_contiguous": columns,
        "fortran": columns,
        "forc": rows or columns,
        "fnc": columns and not rows,
        "owndata": owns,
        "writeable": writable,
        "aligned": True,
        "writebackifcopy": False,
        "behaved": writable,
        "carray": writable and rows,
        "farray": writable and columns and not rows,
    }


class Flags:
    """The flags can be read as attributes or keys. None can be changed."""

    def __init__(self, rows: bool, columns: bool, writable: bool, owns: bool) -> None:
        vars(self).update(_named(rows, columns, writable, owns))

    def __getitem__(self, key: str) -> bool:
        return bool(vars(self)[_KEYS[key]])

    def __setattr__(self, name: str, value: Any) -> None:
        if bool(value) != getattr(self, name):
            raise ValueError(
                f"the flag {name} cannot be changed: it follows from the strides. "
                "To keep an array from being written to, hand out a copy"
            )

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, _KEYS[key], value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _SHOWN)


_shared = cache(Flags)


def flags_of(x: Array) -> Flags:
    layout = x._layout
    writable = not layout.overlaps and not is_immutable(layout)
    return _shared(layout.dense, is_column_major(layout), writable, x.base is None)
