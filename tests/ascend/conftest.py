import subprocess
from pathlib import Path

import pytest

from aclnn_array._core import router

SOURCE = Path(__file__).with_name("tiny_cann.c")
LAYOUTS = {
    "8.1": {
        "libascendcl.so": "RUNTIME",
        "libnnopbase.so": "DESCRIPTORS",
        "libopapi.so": "OPERATORS",
    },
    "9.1": {
        "libacl_rt.so": "RUNTIME",
        "libnnopbase.so": "DESCRIPTORS",
        "libopapi_math.so": "OPERATORS",
    },
}


@pytest.fixture
def compile_library():
    def build(path, *flags, source=SOURCE):
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source, *flags, "-lm"], check=True)

    return build


@pytest.fixture
def tiny_cann(tmp_path, compile_library):
    """Installs the miniature CANN, and gives the environment that its set_env.sh would."""

    def install(release="8.1", home=tmp_path / "cann home"):
        for name, part in LAYOUTS[release].items():
            compile_library(home / "lib64" / name, f"-D{part}")
        return {
            "ASCEND_HOME_PATH": str(home),
            "ASCEND_OPP_PATH": str(home / "opp"),
            "LD_LIBRARY_PATH": str(home / "lib64"),
            "ACLNN_ARRAY_CACHE_DIR": str(tmp_path / "cache"),
        }

    return install


@pytest.fixture
def limits(own, monkeypatch):
    """Sets size limits on the card with our own kernels, so that small work takes large routes."""

    def change(**names):
        for name, value in names.items():
            monkeypatch.setitem(own._backend.tuning.limits, name, value)
        router.forget_choices(own)

    yield change
    router.forget_choices(own)
