import shutil
import sys
import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.device import unlisted_device
from aclnn_array_cupy._backend import CudaBackend
from aclnn_array_cupy._programs import Program
from tests.cuda.emulation import cupy_functions
from tests.cuda.emulation.fake_cupy import FakeCupy
from tests.cuda.emulation.host_compiler import HostCompiler
from tests.support import device_named


@pytest.fixture(scope="session")
def host_compiler(pytestconfig, tmp_path_factory):
    if shutil.which("g++") is None:
        pytest.skip("g++ is needed to run the CUDA kernels on the host")
    cache = getattr(pytestconfig, "cache", None)
    return HostCompiler(cache.mkdir("cuda-kernels") if cache else tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def new_gpu(host_compiler, monkeypatch):
    """Makes devices of the real backend over a stand-in for CuPy, which is `_backend.cupy`."""
    made = []
    monkeypatch.setitem(sys.modules, "cupyx", cupy_functions.cupyx)

    def make(index=0, *, cupy=None, fingerprint=None, **config):
        made.append(CudaBackend(cupy or FakeCupy(host_compiler, **config), index, fingerprint))
        return unlisted_device(f"cuda:{index}", made[-1])

    yield make
    for card in made:
        card.cupy.cuda.assert_sound()


@pytest.fixture
def edit_source(monkeypatch):
    """Replaces a text in every kernel source from now on."""
    source = Program.source

    def edit(old, new):
        monkeypatch.setattr(Program, "source", lambda self: source(self).replace(old, new))

    return edit


def _as_default(device):
    with (
        xp.use_device(device),
        xp.options(fallback="error"),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="error", category=xp.DeviceWarning),  # A dropped kernel.
    ):
        yield device


@pytest.fixture
def emulated(new_gpu, unchecked):
    """An emulated card as the default device. With no checks, a wrong kernel cannot hide."""
    yield from _as_default(new_gpu())


@pytest.fixture(params=["emulated", "cuda:0"])
def gpu(request, monkeypatch, unchecked):
    """`emulated`, and then the real card where there is one."""
    if request.param == "emulated":
        yield request.getfixturevalue("emulated")
    else:
        yield from _as_default(device_named(request.param, monkeypatch))
