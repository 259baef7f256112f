"""Arrays as text and from text, through NumPy's own code."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.public import public


@public
def array2string(a: Operand, *args: Any, **keywords: Any) -> str:
    """`numpy.array2string`. It waits."""
    return np.array2string(asnumpy(a), *args, **keywords)


@public
def savetxt(fname: Any, X: Operand, *args: Any, **keywords: Any) -> None:
    """`numpy.savetxt`. It waits."""
    np.savetxt(fname, asnumpy(X), *args, **keywords)


@public
def loadtxt(fname: Any, *args: Any, device: DeviceLike | None = None, **keywords: Any) -> Array:
    """`numpy.loadtxt`, for a table of one numeric dtype."""
    return asarray(np.loadtxt(fname, *args, **keywords), device=device)
