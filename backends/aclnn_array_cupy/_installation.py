"""Finds CuPy, the driver, the cards and the CUDA Toolkit, and says what is missing."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from typing import Any

from aclnn_array import DeviceError
from aclnn_array.backend import Finding
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_cupy._errors import INSTALL_TOOLKIT

# A card's node on Linux, and the one that stands for all cards under WSL.
_DEVICE_FOLDER, _CARD_NODES = Path("/dev"), ("nvidia[0-9]*", "dxg")
_ERROR_NO_DEVICE = 100

_INSTALL = "install aclnn-array[cuda12] or aclnn-array[cuda13], whichever nvidia-smi says fits"
FREE_THE_CARD = "see in nvidia-smi whether another process holds the card or its memory"


class UnusableError(DeviceError):
    def __init__(self, code: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}: {fix}")
        self.finding = Finding(code, problem, fix)


def has_card_node() -> bool:
    return any(any(_DEVICE_FOLDER.glob(pattern)) for pattern in _CARD_NODES)


def _has_cupy() -> bool:
    if "cupy" in sys.modules:
        return sys.modules["cupy"] is not None
    return importlib.util.find_spec("cupy") is not None


def import_cupy() -> Any:
    if not _has_cupy():
        raise UnusableError("cupy-missing", "CuPy is not installed", _INSTALL)
    try:
        release = int(lazy_module("cupy").__version__.partition(".")[0])
    except Exception as error:
        fix = f"uninstall every cupy package, then {_INSTALL}"
        raise UnusableError("cupy-broken", f"CuPy cannot be imported ({error})", fix) from error
    cupy = sys.modules["cupy"]
    if release < 14:
        raise UnusableError("cupy-old", f"CuPy {cupy.__version__} is older than 14", _INSTALL)
    return cupy


def count_cards(cupy: Any) -> int:
    runtime = cupy.cuda.runtime
    try:
        count: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        no_driver = not runtime.driverGetVersion() and not has_card_node()
        if error.status != _ERROR_NO_DEVICE and not no_driver:
            raise UnusableError(
                "cuda-driver",
                f"CuPy cannot use the NVIDIA driver ({error})",
                "check that nvidia-smi works and shows a CUDA version no older than CuPy's. "
                "In a child process, start it with 'spawn' instead of 'fork'",
            ) from error
        count = 0
    if not count:
        raise UnusableError(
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
        raise UnusableError("nvrtc-missing", problem, INSTALL_TOOLKIT) from error


def missing_parts(cupy: Any) -> list[Finding]:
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
        return [Finding("cuda-busy", f"the card cannot be opened ({error})", FREE_THE_CARD)]
    findings = []
    for part, (problem, probe) in probes.items():
        try:
            probe()
        except Exception as error:
            findings.append(Finding(f"{part}-missing", f"{problem} ({error})", INSTALL_TOOLKIT))
    return findings


def means_no_card(unusable: UnusableError) -> bool:
    if unusable.finding.code in ("cupy-broken", "cupy-old"):
        return not has_card_node()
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
