"""The 0-d results that NumPy gives as scalars, and the option `scalars`.

Such a result is marked by its layout. Plans and traces are cached by layout, so they tell it from
other 0-d arrays at no cost, and a view of it, which has a layout of its own, is an ordinary array.
"""

from __future__ import annotations

import sys
import weakref
from functools import lru_cache
from typing import TYPE_CHECKING, Any, final

from aclnn_array._core.callers import Author, author_of_frame, warn
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import Layout
from aclnn_array._core.options import option

if TYPE_CHECKING:
    from aclnn_array._core.array import Array
    from aclnn_array._core.device import Device

_CHOICE = (
    "Choose with set_options(scalars='numpy') for NumPy's meaning, or scalars='mutable' to keep "
    "this one (or set ACLNN_ARRAY_SCALARS)"
)
CHANGED_IN_PLACE = (
    "this assignment changes a 0-d result in place, so every other name or list that holds it "
    "changes too, where NumPy's scalar would make a new value"
)
MULTIPLIES_SEQUENCE = (
    "this multiplies each item of a sequence by a 0-d result, where NumPy's scalar would repeat "
    "the sequence"
)
WRITES_TO_COPY = (
    "this writes to a copy, which indexing by a 0-d result gave, where NumPy's scalar would give a "
    "view and the write would reach the array that was indexed"
)

_warned: set[str] = set()
#: By the id of its buffer, each live result of `matrix[s]` that a write would be warned of.
copies_for_views: dict[int, weakref.ref[Array]] = {}


@final
class ScalarLayout(Layout):
    """The layout of a 0-d result that NumPy gives as a scalar."""

    __slots__ = ()


@lru_cache(maxsize=1024)
def scalar_layout(device: Device, dtype: DType) -> Layout:
    return ScalarLayout(device, dtype, (), ())


def is_immutable(layout: Layout) -> bool:
    """Whether an array of this layout has the meaning of a NumPy scalar."""
    return type(layout) is ScalarLayout and option("scalars") == "numpy"


def note_copy_for_view(x: Array) -> None:
    if x.size and WRITES_TO_COPY not in _warned and option("scalars") == "warn":
        key, forget = id(x._buffer), copies_for_views.pop
        copies_for_views[key] = weakref.ref(x, lambda _: forget(key, None))


def acts_as_numpy(danger: str | None) -> bool:
    """For an operator that differs for scalars. Until the user chooses, `danger` is a warning."""
    choice = option("scalars")
    if choice == "warn" and danger and danger not in _warned and _is_called_by_user():
        warn(f"{danger}. {_CHOICE}", RuntimeWarning)
        _warned.add(danger)  # Afterwards, so that a filter of "error" raises every time.
    return choice == "numpy"


def _is_called_by_user() -> bool:
    """Whether the operator that called `acts_as_numpy` is written outside any installed library."""
    frame = sys._getframe(2).f_back
    return frame is not None and author_of_frame(frame) is Author.USER


class _Probe:
    """Counts the references to the element in `x[i] += 1`, which vary with Python's version."""

    def __getitem__(self, key: int) -> Any:
        return _Probe()

    def __iadd__(self, other: int) -> Any:
        return sys.getrefcount(self)

    def __setitem__(self, key: int, count: int) -> None:
        self.count = count


_probe = _Probe()
_probe[0] += 1
#: What `sys.getrefcount(self)` gives in an in-place operator, if no name or container holds `self`.
TEMPORARY_REFERENCES = _probe.count
