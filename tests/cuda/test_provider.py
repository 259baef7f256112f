"""Finding cards, and what is said when there is none."""

import subprocess
import sys

import pytest

import aclnn_array as xp
from aclnn_array_cupy import _installation, provider
from tests.cuda.emulation.fake_cuda import CUDARuntimeError
from tests.cuda.emulation.fake_cupy import FakeCupy


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    """Stands for /dev, which holds no card."""
    monkeypatch.setattr(_installation, "_DEVICE_FOLDER", tmp_path)
    return tmp_path


@pytest.fixture
def cupy(monkeypatch, nodes):
    monkeypatch.setitem(sys.modules, "cupy", FakeCupy(None, cards=2))
    return sys.modules["cupy"]


def raising(error):
    def function():
        raise error

    return function


def codes():
    return [finding.code for finding in provider.diagnose().findings]


def test_cupy_the_routes_and_fusion_load_only_when_needed():
    code = (
        "import sys, aclnn_array as xp, aclnn_array_cupy as b\n"
        "assert str(xp.Device('cuda')) == 'cuda:0' and b.provider.locate([]) is None\n"
        "assert not {'cupy', 'aclnn_array_cupy._card'} & sys.modules.keys()\n"
        "import aclnn_array_cupy._backend\n"
        "assert not {'cupy', 'aclnn_array_cupy._codegen'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_two_cards(cupy):
    assert provider.present() == ["cuda:0", "cuda:1"]
    assert "No GPU (sm_00)" in provider.open("cuda:1").fingerprint
    assert (list(provider.diagnose().facts["cards"]), codes()) == (["cuda:0", "cuda:1"], [])
    with pytest.raises(xp.DeviceError, match="the last GPU here is cuda:1"):
        provider.open("cuda:2")


def test_without_cupy(nodes, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert (provider.present(), codes()) == ([], [])
    (nodes / "nvidia0").touch()
    assert (provider.present(), codes()) == ([], ["cupy-missing"])
    with pytest.raises(xp.DeviceError, match=r"install aclnn-array\[cuda12\]"):
        provider.open("cuda:0")


@pytest.mark.parametrize(("status", "driver"), [(35, 0), (100, 12090)])
def test_cupy_without_a_driver_or_a_card(cupy, status, driver):
    cupy.cuda.runtime.getDeviceCount = raising(CUDARuntimeError(status))
    cupy.cuda.runtime.driverGetVersion = lambda: driver
    assert (provider.present(), codes()) == ([], ["cupy-without-gpu"])
    with pytest.raises(xp.DeviceError, match="nvidia-smi"):
        provider.open("cuda:0")


def test_a_driver_that_is_too_old(cupy):
    cupy.cuda.runtime.getDeviceCount = raising(CUDARuntimeError(35))
    assert codes() == ["cuda-driver"]
    with pytest.raises(xp.DeviceError, match="cannot use the NVIDIA driver"):
        provider.present()


def test_a_broken_cupy_matters_only_where_there_is_a_card(nodes, monkeypatch):
    (nodes / "cupy.py").write_text("raise ImportError('libcudart')")
    monkeypatch.syspath_prepend(nodes)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    assert (provider.present(), codes()) == ([], ["cupy-broken"])
    (nodes / "nvidia0").touch()
    with pytest.raises(xp.DeviceError, match="libcudart"):
        provider.present()


def test_without_nvrtc(cupy):
    cupy.cuda.nvrtc.getVersion = raising(RuntimeError("libnvrtc"))
    assert codes() == ["nvrtc-missing"]
    with pytest.raises(xp.DeviceError, match=r"libnvrtc.*\[ctk\]"):
        provider.open("cuda:0")


def test_the_installed_cupy_gives_cards_or_one_finding():
    pytest.importorskip("cupy", reason="CuPy is not installed")
    assert provider.present() or codes() == ["cupy-without-gpu"]


def test_doctor_probes_the_headers_and_each_library(cupy):
    cuda = cupy.cuda
    cuda.has_headers = False
    cuda.device.get_cublas_handle = cuda.device.get_cusolver_handle = raising(ImportError("lib"))
    cuda.cufft.getVersion = raising(ImportError("libcufft"))
    findings = provider.diagnose().findings
    assert codes() == [
        f"{part}-missing" for part in ("cuda-headers", "cublas", "cusolver", "cufft")
    ]
    assert all("[ctk]" in finding.fix for finding in findings)
    cuda.runtime.memGetInfo = raising(CUDARuntimeError(46))
    assert codes() == ["cuda-busy"]
