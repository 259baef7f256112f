"""What a local cluster changes in the process that made it, for as long as one is open."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask

from aclnn_array._core import device
from aclnn_array.dask._arrays import BACKEND

# Dask's peer-to-peer rechunking handles NumPy's arrays only.
_SETTINGS = {"array.backend": BACKEND, "array.rechunk.method": "tasks"}

_lock = threading.Lock()
_undo = ExitStack()
_clusters = 0


def _has_device() -> bool:
    """Whether this process has chosen a default device, or is already using a card."""
    chosen = device._process_default or os.environ.get("ACLNN_ARRAY_DEVICE")
    host = device.host_device()._opened
    return bool(chosen) or any(backend is not host for backend in device.open_backends())


def _release_cpu() -> None:
    if device._process_default is device.host_device():
        device.set_default_device(None)


def _apply() -> None:
    defaults = (None, "numpy")
    unset = {key: ours for key, ours in _SETTINGS.items() if dask.config.get(key, None) in defaults}
    _undo.enter_context(dask.config.set(unset))
    if not _has_device():  # Or the first `meta` or result would open a worker's card here too.
        device.set_default_device("cpu")
        _undo.callback(_release_cpu)


@contextmanager
def client_defaults() -> Iterator[None]:
    """Clusters may close in any order, so the first one applies these and the last undoes them."""
    global _clusters
    with _lock:
        if not _clusters:
            _apply()
        _clusters += 1
    try:
        yield
    finally:
        with _lock:
            _clusters -= 1
            if not _clusters:
                _undo.close()
