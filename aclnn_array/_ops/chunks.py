"""Recognises Dask's arrays and loads our hooks, without importing Dask or slowing other calls."""

from __future__ import annotations

from contextvars import ContextVar

#: Set by a hook while Dask calls a function on a single zero, only to learn the result's dtype.
inferring_dtype: ContextVar[bool] = ContextVar("inferring_dtype", default=False)
