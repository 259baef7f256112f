"""Finds NVIDIA cards, and says what is wrong when one cannot be used."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aclnn_array import DeviceError
from aclnn_array.backend import Backend, Diagnosis, Finding, Provider
from aclnn_array_cupy._errors import INSTALL_TOOLKIT

# A card's node on Linux, and the one that stands for all cards under WSL.
_DEVICE_FOLDER, _CARD_NODES = Path("/dev"), ("nvidia[0-9]*", "dxg")
_ERROR_NO_DEVICE = 100

_INSTALL = "install aclnn-array[cuda12] or aclnn-array[cuda13], whichever nvidia-smi says fits"
_FREE_THE_CARD = "see in nvidia-smi whether another process holds the card or its memory"


class _Unusable(DeviceError):
    def __init__(self, code: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}: {fix}")
        self.finding = Finding(code, problem, fix)


def _has_card_node() -> bool:
    return any(any(_DEVICE_FOLDER.glob(pattern)) for pattern in _CARD_NODES)


def _has_cupy() -> bool:
    if "cupy" in sys.modules:
        return sys.modules["cupy"] is not None
    return importlib.util.find_spec("cupy") is not None


def _import_cupy() -> Any:
    if not _has_cupy():
        raise _Unusable("cupy-missing", "CuPy is not installed", _INSTALL)
    try:
        cupy = importlib.import_module("cupy")
        release = int(cupy.__version__.partition(".")[0])
    except Exception as error:
        fix = f"uninstall every cupy package, then {_INSTALL}"
        raise _Unusable("cupy-broken", f"CuPy cannot be imported ({error})", fix) from error
    if release < 14:
        raise _Unusable("cupy-old", f"CuPy {cupy.__version__} is older than 14", _INSTALL)
    return cupy


def _count_cards(cupy: Any) -> int:
    runtime = cupy.cuda.runtime
    try:
        count: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        no_driver = not runtime.driverGetVersion() and not _has_card_node()
        if error.status != _ERROR_NO_DEVICE and not no_driver:
            raise _Unusable(
                "cuda-driver",
                f"CuPy cannot use the NVIDIA driver ({error})",
                "check that nvidia-smi works and shows a CUDA version no older than CuPy's. "
                "In a child process, start it with 'spawn' instead of 'fork'",
            ) from error
        count = 0
    if not count:
        raise _Unusable(
            "cupy-without-gpu",
            "CuPy is installed, but it sees no NVIDIA GPU",
            "check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a container the GPU (--gpus all). "
            "On a machine without one, use another device",
        )
    return count


def _nvrtc_version(cupy: Any) -> str:
    try:
        return ".".join(map(str, cupy.cuda.nvrtc.getVersion()))
    except Exception as error:
        problem = f"NVRTC, which compiles every kernel, cannot be loaded ({error})"
        raise _Unusable("nvrtc-missing", problem, INSTALL_TOOLKIT) from error


def _missing_parts(cupy: Any) -> list[Finding]:
    """Tries each part of the CUDA Toolkit that CuPy loads only when a call needs it."""
    cuda = cupy.cuda
    probes = {
        "cuda-headers": ("CuPy cannot compile its own kernels", lambda: cupy.arange(2)),
        "cublas": ("cuBLAS, for matrix products, cannot be used", cuda.device.get_cublas_handle),
        "cusolver": (
            "cuSOLVER, for factorisations, cannot be used",
            cuda.device.get_cusolver_handle,
        ),
        "cufft": ("cuFFT, for transforms, cannot be used", lambda: cuda.cufft.getVersion()),
    }
    try:
        cuda.runtime.memGetInfo()
    except cuda.runtime.CUDARuntimeError as error:
        return [Finding("cuda-busy", f"the card cannot be opened ({error})", _FREE_THE_CARD)]
    findings = []
    for part, (problem, probe) in probes.items():
        try:
            probe()
        except Exception as error:
            findings.append(Finding(f"{part}-missing", f"{problem} ({error})", INSTALL_TOOLKIT))
    return findings


def _means_no_card(unusable: _Unusable) -> bool:
    if unusable.finding.code in ("cupy-broken", "cupy-old"):
        return not _has_card_node()
    return unusable.finding.code != "cuda-driver"


def software(cupy: Any) -> dict[str, Any]:
    return {
        "CuPy": cupy.__version__,
        "CUDA driver": cupy.cuda.runtime.driverGetVersion(),
        "NVRTC": _nvrtc_version(cupy),
    }


def card_name(cupy: Any, index: int) -> str:
    card = cupy.cuda.runtime.getDeviceProperties(index)
    return f"{card['name'].decode()} (sm_{card['major']}{card['minor']})"


def _fingerprint(cupy: Any, index: int) -> str:
    from aclnn_array_cupy._programs import digest_of_sources

    return f"{card_name(cupy, index)} {software(cupy)} kernels {digest_of_sources()}"


class CudaProvider(Provider):
    kind = "cuda"
    default_rank = 20

    def present(self) -> Sequence[str]:
        try:
            return [f"cuda:{index}" for index in range(_count_cards(_import_cupy()))]
        except _Unusable as unusable:
            if _means_no_card(unusable):
                return []
            raise DeviceError(str(unusable)) from unusable

    def open(self, name: str) -> Backend:
        from aclnn_array_cupy._card import Card

        index = int(name.partition(":")[2])
        try:
            cupy = _import_cupy()
            count = _count_cards(cupy)
            if index >= count:
                raise DeviceError(
                    f"{name} does not exist: the last GPU here is cuda:{count - 1}. "
                    "CUDA_VISIBLE_DEVICES decides which cards are seen"
                )
            fingerprint = _fingerprint(cupy, index)
        except _Unusable as unusable:
            raise DeviceError(f"{name} cannot be used. {unusable}") from unusable
        try:
            return Card(cupy, index, fingerprint)
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise DeviceError(f"{name} cannot be opened ({error}): {_FREE_THE_CARD}") from error

    def locate(self, foreign: Any) -> str | None:
        cupy = sys.modules.get("cupy")
        if cupy is not None and isinstance(foreign, cupy.ndarray):
            return f"cuda:{foreign.data.device_id}"
        return None

    def locate_dlpack(self, dl_device: tuple[int, int]) -> str | None:
        from aclnn_array_cupy._dlpack import CUDA, CUDA_MANAGED

        return f"cuda:{dl_device[1]}" if dl_device[0] in (CUDA, CUDA_MANAGED) else None

    def diagnose(self) -> Diagnosis:
        facts: dict[str, Any] = {"CuPy": None}
        try:
            cupy = _import_cupy()
            facts["CuPy"] = cupy.__version__
            cards = range(_count_cards(cupy))
            facts["cards"] = {f"cuda:{index}": card_name(cupy, index) for index in cards}
            facts |= software(cupy)
        except _Unusable as unusable:
            nothing_to_use = unusable.finding.code == "cupy-missing" and not _has_card_node()
            return Diagnosis(facts, () if nothing_to_use else (unusable.finding,))
        return Diagnosis(facts, _missing_parts(cupy))
