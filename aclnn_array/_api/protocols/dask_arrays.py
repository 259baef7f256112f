"""Recognises Dask's arrays and loads our hooks, without importing Dask or slowing other calls."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from typing import Any

from aclnn_array._core.array import Array

#: An attribute of Dask's arrays. Looking for it first spares other operands a call.
MARK = "numblocks"


@cache
def _chunked() -> Any:
    return import_module("aclnn_array._api.protocols.dask_operators")


def lazily(name: str, /, *args: Any, **keywords: Any) -> Array:
    """The chunked form of an operator. It gives a Dask array, which stands in for ours."""
    result: Array = getattr(_chunked(), name)(*args, **keywords)
    return result


def load_dask_hooks() -> None:
    """For a program that uses Dask and has not imported `aclnn_array.dask`."""
    if sys.modules.get("dask.array"):
        _chunked()
    if sys.modules.get("distributed"):
        _load_dask_plugin()


@cache
def _load_dask_plugin() -> None:
    """Dask imports the plugin from our entry point."""
    import_module("dask.array.backends").array_creation_dispatch.dispatch("aclnn_array")
