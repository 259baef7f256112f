"""The entry point: lists and opens NVIDIA cards. Importing it loads neither CuPy nor the routes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from aclnn_array import DeviceError
from aclnn_array.backend import Backend, Diagnosis, Provider
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_cupy._dlpack import CUDA, CUDA_MANAGED
from aclnn_array_cupy._installation import (
    FREE_THE_CARD,
    UnusableError,
    card_name,
    count_cards,
    has_card_node,
    import_cupy,
    means_no_card,
    missing_parts,
    software,
)

if TYPE_CHECKING:
    from aclnn_array_cupy import _backend
else:
    _backend = lazy_module("aclnn_array_cupy._backend")


class CudaProvider(Provider):
    kind = "cuda"
    default_rank = 20

    def present(self) -> Sequence[str]:
        try:
            return [f"cuda:{index}" for index in range(count_cards(import_cupy()))]
        except UnusableError as unusable:
            if means_no_card(unusable):
                return []
            raise DeviceError(str(unusable)) from unusable

    def open(self, name: str) -> Backend:
        index = int(name.partition(":")[2])
        try:
            cupy = import_cupy()
            count = count_cards(cupy)
            if index >= count:
                raise DeviceError(
                    f"{name} does not exist: the last GPU here is cuda:{count - 1}. "
                    "CUDA_VISIBLE_DEVICES decides which cards are seen"
                )
            fingerprint = _backend.fingerprint_of(cupy, index)
        except UnusableError as unusable:
            raise DeviceError(f"{name} cannot be used. {unusable}") from unusable
        try:
            return _backend.CudaBackend(cupy, index, fingerprint)
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise DeviceError(f"{name} cannot be opened ({error}): {FREE_THE_CARD}") from error

    def locate(self, foreign: Any) -> str | None:
        cupy = sys.modules.get("cupy")
        if cupy is not None and isinstance(foreign, cupy.ndarray):
            return f"cuda:{foreign.data.device_id}"
        return None

    def locate_dlpack(self, dl_device: tuple[int, int]) -> str | None:
        return f"cuda:{dl_device[1]}" if dl_device[0] in (CUDA, CUDA_MANAGED) else None

    def diagnose(self) -> Diagnosis:
        facts: dict[str, Any] = {"CuPy": None}
        try:
            cupy = import_cupy()
            facts["CuPy"] = cupy.__version__
            cards = range(count_cards(cupy))
            facts["cards"] = {f"cuda:{index}": card_name(cupy, index) for index in cards}
            facts |= software(cupy)
        except UnusableError as unusable:
            nothing_to_use = unusable.finding.code == "cupy-missing" and not has_card_node()
            return Diagnosis(facts, () if nothing_to_use else (unusable.finding,))
        return Diagnosis(facts, missing_parts(cupy))
