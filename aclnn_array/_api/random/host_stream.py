"""NumPy's own random streams, drawn on the host and uploaded."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from aclnn_array._api.conversion import asarray
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.call import common_device
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, opened
from aclnn_array._core.movement import assign
from aclnn_array._core.tracing import DRAWS, interrupt
from aclnn_array._core.transfer import default_float, from_host
from aclnn_array._ops.gathering import gather

# These return elements that they were given.
_KEEP_THEIR_DTYPE = ("choice", "permutation", "permuted")
_NOT_SAMPLES = ("seed", "get_state", "set_state", "bytes")
_DTYPE_KINDS = (type, str, np.dtype)
_BELOW_ONE = ("random", "random_sample", "rand")


class HostStream:
    """Every method of one of NumPy's generators, giving our arrays in place of NumPy's."""

    def __init__(self, source: Any, device: Device | None) -> None:
        self._source = source
        #: None: wherever the default device is at each draw.
        self._device = device

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._source, name)
        if not callable(found) or name in _NOT_SAMPLES:
            return found
        return wraps(found)(lambda *args, **keywords: self._draw(name, *args, **keywords))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *dir(self._source)]

    def _on_host(self, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        interrupt(DRAWS)
        method: Callable[..., Any] = getattr(self._source, name)
        return method(*map(_on_host, args), **{k: _on_host(v) for k, v in keywords.items()})

    def _draw(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        device = common_device(name, (*args, *keywords.values())) or self._device
        drawn = self._on_host(name, args, keywords)
        if (out := keywords.get("out")) is not None:
            if type(out) is Array:
                assign(out, from_host(drawn, out.device))
            return out
        # Single numbers stay Python's, and choices among strings or objects NumPy's.
        if not isinstance(drawn, np.ndarray) or drawn.dtype.kind in "OSUTMm":
            return drawn
        names_dtype = "dtype" in keywords or any(isinstance(a, _DTYPE_KINDS) for a in args)
        if drawn.dtype == dt.float64 and not names_dtype and name not in _KEEP_THEIR_DTYPE:
            drawn = _in_default_float(drawn, name in _BELOW_ONE)
        return asarray(np.asarray(drawn, order="C"), device=opened(device))

    def choice(self, a: Any, *args: Any, **keywords: Any) -> Any:
        """NumPy's `choice`. An array of ours stays on its device: only positions are drawn."""
        if type(a) is not Array or not a.ndim:
            return self._draw("choice", a, *args, **keywords)
        axis = normalize_axis_index(args[3] if len(args) > 3 else keywords.get("axis", 0), a.ndim)
        if len(args) > 3:
            args = (*args[:3], 0, *args[4:])
        elif "axis" in keywords:
            keywords["axis"] = 0
        positions = HostStream(self._source, a.device).choice(a.shape[axis], *args, **keywords)
        return gather(a, asarray(positions, dt.int64, device=a.device), axis=axis)

    def permutation(self, x: Any, *args: Any, **keywords: Any) -> Any:
        """NumPy's `permutation`. An array of ours stays on its device."""
        if type(x) is not Array or not x.ndim:
            return self._draw("permutation", x, *args, **keywords)
        return self._reordered(x, *args, **keywords)

    def shuffle(self, x: Any, *args: Any, **keywords: Any) -> None:
        """NumPy's `shuffle`, in place. An array of ours stays on its device."""
        if type(x) is Array:
            assign(x, self._reordered(x, *args, **keywords))
        else:
            self._source.shuffle(x, *args, **keywords)

    def _reordered(self, x: Array, axis: int = 0) -> Array:
        interrupt(DRAWS)
        axis = normalize_axis_index(axis, x.ndim)
        return gather(x, from_host(self._source.permutation(x.shape[axis]), x.device), axis=axis)


def _on_host(argument: Any) -> Any:
    if type(argument) is not Array and not arrays_within(argument):
        return argument
    x = asarray(argument)
    # One number is a wait like `float(x)`, but a whole array is a hidden copy.
    return np.array(x) if x.ndim else asnumpy(x)


def _in_default_float(drawn: Any, below_one: bool) -> Any:
    dtype = default_float()
    if dtype == drawn.dtype:
        return drawn
    rounded = drawn.astype(dtype)
    return np.minimum(rounded, 1 - np.finfo(dtype).epsneg) if below_one else rounded
