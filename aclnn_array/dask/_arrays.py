"""Our arrays as the chunks of Dask's, and the `array.backend` that creates them."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from aclnn_array._api.conversion import asarray
from aclnn_array._api.random.generators import RandomState
from aclnn_array._api.standard.creation import empty, full
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import opened
from aclnn_array._ops.views import broadcast_to

BACKEND = "aclnn_array"


def _sizeof(x: Array) -> int:
    """What it would cost to send: a broadcast view is not expanded, and gaps are left out."""
    layout = x._layout
    return object.__sizeof__(x) + min(x.size, layout.high - layout.low) * x.itemsize


def _token(x: Array) -> object:
    """An empty array, such as a `meta`, has no values that would have to be downloaded."""
    return os.urandom(16).hex() if x.size else (BACKEND, x.dtype.name, x.shape)


def _count(x: Array, **keywords: Any) -> Array:
    """How many elements each result of a reduction covers. NumPy's would be uploaded whole."""
    counts = np.asarray(dispatch.numel_lookup.dispatch(np.ndarray)(x, **keywords))
    if counts.size == 1:
        return full(counts.shape, counts.item(), counts.dtype, device=x.device)
    count = full((), counts.flat[0] if counts.size else 0, counts.dtype, device=x.device)
    return broadcast_to(count, counts.shape)


def _concatenate(chunks: Sequence[Any], axis: int = 0) -> Array:
    """Reductions join many small results, for which NumPy's dispatch costs more than the work."""
    # Dask joins a grid of chunks one axis at a time, also along axes where it has only one.
    return chunks[0] if len(chunks) == 1 else concat(chunks, axis=axis)


def _to_default_device(chunk: Any) -> Array:
    return asarray(chunk, device=opened(None))


class _PCG64(np.random.PCG64):
    """Dask draws with `random.default_rng` of the package that a bit generator comes from."""


def _creator(name: str, keyword: str) -> Any:
    """Dask's own function, given one of our arrays as the model for its chunks."""
    theirs = getattr(array_creation_dispatch.dispatch("numpy"), name)

    def create(*args: Any, **keywords: Any) -> Any:
        if keywords.get(keyword) is None and _is_ours(keywords.get("dtype")):
            keywords[keyword] = empty(0)
        return theirs(*args, **keywords)

    create.__name__ = name
    return staticmethod(create)


def _is_ours(dtype: Any) -> bool:
    """Text, dates and objects stay NumPy's."""
    try:
        dt.optional_dtype(dtype)
    except TypeError:
        return False
    return True


class Backend(ArrayBackendEntrypoint):
    """Creates chunks on the default device of the worker that computes them."""

    ones = _creator("ones", "meta")
    zeros = _creator("zeros", "meta")
    empty = _creator("empty", "meta")
    full = _creator("full", "meta")
    arange = _creator("arange", "like")

    @property
    def RandomState(self) -> type:
        return RandomState

    @property
    def default_bit_generator(self) -> type:
        return _PCG64

    @classmethod
    def to_backend_dispatch(cls) -> Callable[[Any], Array]:
        return _to_default_device

    @staticmethod
    def to_backend(data: Any) -> Any:
        if type(data._meta) is Array:
            return data
        return data.map_blocks(_to_default_device, meta=_to_default_device(data._meta))


da.register_chunk_type(Array)
sizeof.register(Array, _sizeof)
normalize_token.register(Array, _token)
dispatch.numel_lookup.register(Array, _count)
dispatch.concatenate_lookup.register(Array, _concatenate)
dispatch.to_numpy_dispatch.register(Array, asnumpy)
dispatch.percentile_lookup.register(Array, dispatch.percentile_lookup.dispatch(np.ndarray))
array_creation_dispatch.register_backend(BACKEND, Backend())
