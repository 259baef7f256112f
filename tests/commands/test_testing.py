"""`aclnn_array.testing`, and the pytest fixture."""

import os
import subprocess
import sys

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array.testing import assert_allclose, assert_same_on_devices, devices_to_test
from aclnn_array_sim._config import Fault

BOTH = ["cpu", "sim:a2"]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "complex64", "int64"])
def test_assert_allclose_across_devices(dtype):
    x = xp.asarray([1, 100], dtype=dtype, device="sim:a2")
    assert_allclose(x, x.to_device("cpu"), strict=True)
    assert_allclose([x[0], x[1]], [1, 101], rtol=0.02)
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        assert_allclose(x, [1, 101])
    with pytest.raises(AssertionError, match="against float64"):
        assert_allclose(x, np.array([1.0, 100.0]), strict=True)


def test_each_device_gets_its_own_copy_and_is_the_default():
    seen, data = [], np.float32([1, np.nan, np.inf])

    def work(x, more):
        x += more["step"]
        seen.append({str(a.device) for a in (x, more["step"], xp.ones(1))})
        return {"x": x, "rest": (xp.argmax(x), 2.5)}

    assert_same_on_devices(work, data, {"step": xp.ones(3, dtype=xp.float32)}, devices=BOTH)
    assert seen == [{"cpu"}, {"sim:a2"}]
    assert data[0] == 1


def test_a_wrong_kernel_is_caught(new_card, unchecked):
    devices = ["cpu", new_card(faults=(Fault("Mul", "narrow"),))]
    x = np.float32([0.1, 0.7, 1.3])
    with pytest.raises(AssertionError, match=r"result\[1\] on sim:a2 differs from that on cpu"):
        assert_same_on_devices(lambda x: (x + x, x * x), x, devices=devices)
    assert_same_on_devices(lambda x: x * x, x, devices=devices, rtol=1e-2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.int64(2**60), np.int64(2**60 + 1)),
        (np.ones(2), np.ones(2, "float32")),
        (np.ones(2), np.ones(())),
        (np.array([1e30, 1, 1]), np.array([1e30, 1, 2])),
        ([1.0], [1.0, 1.0]),
    ],
)
def test_what_counts_as_different(first, second):
    with pytest.raises(AssertionError):
        assert_same_on_devices(iter([first, second]).__next__, devices=BOTH)


def test_a_comparison_of_nothing_is_an_error():
    with pytest.raises(ValueError, match="no array"):
        assert_same_on_devices(lambda: None, devices=BOTH)
    with pytest.raises(ValueError, match="two devices"):
        assert_same_on_devices(lambda: 1, devices=["cpu", "cpu:0"])
    with pytest.raises(TypeError, match="cannot be compared"):
        assert_same_on_devices(object, devices=BOTH)


def test_the_default_devices_can_be_compared():
    names = list(map(str, devices_to_test()))
    assert names[0] == "cpu"
    assert len(names) > 1


def run_pytest(folder, source):
    (folder / "test_user.py").write_text(source)
    # Other plugins are left out, since some import NumPy.
    command = [sys.executable, "-m", "pytest", "-v", "-p", "aclnn_array"]
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "ACLNN_ARRAY_TEST_DEVICES": "cpu, sim:a3"}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_fixture_runs_a_test_on_each_device(tmp_path):
    source = """
import aclnn_array as xp
def test_it(xp_device):
    assert xp.ones(1).device == xp_device
"""
    output = run_pytest(tmp_path, source)
    assert "test_it[cpu] PASSED" in output
    assert "test_it[sim:a3] PASSED" in output


def test_the_plugin_leaves_other_runs_alone(tmp_path):
    source = """
import sys, pytest
@pytest.fixture
def device(): return "mine"
@pytest.fixture
def xp_device(): return "mine too"
def test_it(device, xp_device):
    assert (device, xp_device) == ("mine", "mine too")
    assert "aclnn_array_conformance._pytest_plugin" in sys.modules
    assert not {"aclnn_array", "numpy", "rich"} & set(sys.modules)
"""
    assert "test_it PASSED" in run_pytest(tmp_path, source)
