"""The entry point for `ascend:N`. Nothing heavy is imported until CANN has been found."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from aclnn_array import DeviceError
from aclnn_array.backend import Backend, Diagnosis, Provider
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_ascend._installation import find_installation

if TYPE_CHECKING:
    from aclnn_array_ascend import _backend, _cann, _doctor
else:
    _backend = lazy_module("aclnn_array_ascend._backend")
    _cann = lazy_module("aclnn_array_ascend._cann")
    _doctor = lazy_module("aclnn_array_ascend._doctor")

_loading = threading.Lock()
_loaded: _cann.Cann | None = None


def installed_cann() -> _cann.Cann | None:
    """This machine's CANN, loaded once; None if it has none."""
    global _loaded
    with _loading:
        if _loaded is None and (installation := find_installation()) is not None:
            _loaded = _cann.Cann(installation)
    return _loaded


def open_card(name: str) -> Backend:
    cann = installed_cann()
    if cann is None:
        raise DeviceError(
            f"{name} needs CANN, which was not found. Install it and source its set_env.sh before "
            "starting Python. Without an NPU, use 'sim:a2' or 'cpu'"
        )
    return _backend.AscendBackend(cann, int(name.partition(":")[2]), name, partial(open_card, name))


class AscendProvider(Provider):
    kind = "ascend"
    default_rank = 10

    def present(self) -> Sequence[str]:
        cann = installed_cann()
        return [f"ascend:{index}" for index in range(cann.card_count() if cann else 0)]

    def open(self, name: str) -> Backend:
        return open_card(name)

    def locate(self, foreign: Any) -> str | None:
        # DLPack's device type 12 is shared with other vendors, so ask the tensor itself (R52).
        torch = sys.modules.get("torch")
        if torch and isinstance(foreign, torch.Tensor) and foreign.device.type == "npu":
            return f"ascend:{foreign.device.index}"
        return None

    def diagnose(self) -> Diagnosis:
        return _doctor.diagnose(installed_cann)
