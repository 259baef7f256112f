"""NumPy's window functions. They are made on the host and uploaded."""

from __future__ import annotations

import operator

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._core.array import Array
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.public import public


@public
def bartlett(M: int, *, device: DeviceLike | None = None) -> Array:
    """The triangular window of `M` points."""
    return asarray(np.bartlett(operator.index(M)), device=device)


@public
def blackman(M: int, *, device: DeviceLike | None = None) -> Array:
    """Blackman's window of `M` points."""
    return asarray(np.blackman(operator.index(M)), device=device)


@public
def hamming(M: int, *, device: DeviceLike | None = None) -> Array:
    """Hamming's window of `M` points."""
    return asarray(np.hamming(operator.index(M)), device=device)


@public
def hanning(M: int, *, device: DeviceLike | None = None) -> Array:
    """Hann's window of `M` points."""
    return asarray(np.hanning(operator.index(M)), device=device)
