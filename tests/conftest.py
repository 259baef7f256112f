import gc
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import aclnn_array as xp
from aclnn_array._checks.isolation import dismiss_child
from aclnn_array._core import options
from tests import support

# These imports change a default for the whole process, whichever test would have made them first.
import aclnn_array.cupy  # isort: skip
import aclnn_array.numpy  # isort: skip

options.defaults["scalars"] = "warn"

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    # A shell ignores SIGINT for its background jobs, and our child processes would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # Each full garbage collection would spend seconds on the tests and the libraries they import.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory, pytestconfig):
    """No test sees the user's settings or verdicts, and parallel workers share their verdicts."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ACLNN_ARRAY_")]:
            patch.delenv(name)
        patch.setenv("ACLNN_ARRAY_CACHE_DIR", str(shared / "cache"))
        # What the simulator builds is named after its source, so it can serve later runs too.
        kept = getattr(pytestconfig, "cache", None)
        patch.setenv("ACLNN_ARRAY_SIM_BUILDS", str(kept.mkdir("simulator") if kept else shared))
        patch.setenv("ACLNN_ARRAY_FALLBACK", "allow")
        patch.setenv("ACLNN_ARRAY_IMPLICIT_TRANSFER", "error")
        yield


def _default_device(request, monkeypatch):
    device = support.device_named(request.param, monkeypatch)
    with xp.use_device(device), np.errstate(all="ignore"):
        yield device
    support.assert_sound(device)


@pytest.fixture(params=support.DEVICES)
def device(request, monkeypatch):
    """The CPU, each simulated chip, CANN 8.1 without checks, and real cards, as the default."""
    yield from _default_device(request, monkeypatch)


@pytest.fixture(params=support.ALL_DEVICES)
def every_device(request, monkeypatch):
    """`device`, with both CANN releases on every chip."""
    yield from _default_device(request, monkeypatch)


@pytest.fixture(params=["sim:a2"])
def a2(request, monkeypatch):
    """The shared simulated A2, as the default device."""
    yield from _default_device(request, monkeypatch)


@pytest.fixture(params=["sim:a2-own"])
def own(request, monkeypatch):
    """A shared simulated A2 with our own kernels on, as the default device."""
    yield from _default_device(request, monkeypatch)


@pytest.fixture
def new_card(tmp_path, monkeypatch):
    """Makes devices on simulators of their own, with no verdicts cached, and shuts them down."""
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path / "cache"))
    made = []

    def make(*args, **config):
        made.append(support.simulated(*args, **config))
        return made[-1]

    yield make
    for device in made:
        dismiss_child(device)
        device._backend.cann.shut_down()
    assert [v for device in made for v in support.simulator_of(device).violations] == []


@pytest.fixture
def unchecked(monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_VERIFY", "0")


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process. It must exit with `status`."""

    def run(script, *, status=0, **environment):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        done = subprocess.run(
            [sys.executable, path], env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield launched
        launched.close()
