import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.device import present_devices
from tests.support import assert_same, simulator_of


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("cpu", "cpu"),
        ("cuda", "cuda:0"),
        ("cuda:3", "cuda:3"),
        ("ascend", "ascend:0"),
        ("npu", "ascend:0"),
        ("npu:2", "ascend:2"),
        ("sim:910", "sim:910"),
        ("sim:a2:0", "sim:a2"),
        ("sim:a2:1", "sim:a2:1"),
    ],
)
def test_names(spelling, name):
    device = xp.Device(spelling)
    assert (str(device), repr(device)) == (name, f"Device('{name}')")
    assert {device, xp.Device(name), xp.Device(device), pickle.loads(pickle.dumps(device))} == {
        device
    }


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gpu", "ascend, cpu, cuda"),
        ("", "ascend, cpu, cuda"),
        ("cuda:-1", "cuda:0"),
        ("ascend:x", "ascend:0"),
        ("cpu:1", "write 'cpu'"),
        ("sim:a9", "sim:310p"),
        ("sim:a2:x", "sim:a2:1"),
    ],
)
def test_a_wrong_name_lists_the_right_ones(name, advice):
    with pytest.raises(xp.DeviceError, match=advice):
        xp.zeros(1, device=name)


def test_a_device_is_not_a_number():
    with pytest.raises(TypeError, match="such as 'cpu'"):
        xp.zeros(1, device=0)


@pytest.mark.parametrize(
    ("name", "advice"),
    [("ascend:99", "set_env.sh|npu-smi"), ("cuda:99", "CuPy|GPU"), ("sim:a2:99", "8 cards")],
)
def test_a_missing_device_says_what_to_do(name, advice):
    for use in (lambda: xp.zeros(1, device=name), lambda: xp.set_default_device(name)):
        with pytest.raises(xp.DeviceError, match=advice):
            use()
    assert float(xp.ones(())) == 1


def test_the_order_of_defaults(monkeypatch):
    assert xp.zeros(1).device == next(present_devices())
    monkeypatch.setenv("ACLNN_ARRAY_DEVICE", "sim:a3")
    assert str(xp.zeros(1).device) == "sim:a3"
    try:
        xp.set_default_device("sim:a2")
        assert str(xp.asarray(np.zeros(1)).device) == "sim:a2"
        with xp.use_device("cpu"):
            assert str(xp.zeros(1).device) == "cpu"
            with ThreadPoolExecutor(1) as pool:
                assert str(pool.submit(xp.zeros, 1).result().device) == "sim:a2"
        assert str(xp.zeros(1).device) == "sim:a2"
    finally:
        xp.set_default_device(None)
    assert str(xp.zeros(1).device) == "sim:a3"


def test_use_device_is_local_to_a_task():
    async def make(name):
        with xp.use_device(name):
            await asyncio.sleep(0)
            return str(xp.empty(1).device)

    async def both():
        return await asyncio.gather(make("cpu"), make("sim:a2"))

    assert asyncio.run(both()) == ["cpu", "sim:a2"]


def test_a_simulator_is_never_chosen_unasked():
    assert [device for device in present_devices() if simulator_of(device)] == []


def test_the_simulator_plays_the_release_that_is_asked_for(run_python):
    script = "import aclnn_array as xp; print(xp.Device('sim:a2')._backend.cann.release())"
    assert run_python(script).stdout.startswith("9.1")
    assert run_python(script, ACLNN_ARRAY_SIM_CANN="8.1").stdout.startswith("8.1")
    assert "8.1, 9.1" in run_python(script, status=1, ACLNN_ARRAY_SIM_CANN="7").stderr


def test_two_devices_do_not_mix(a2):
    here, there = xp.ones(2), xp.ones(2, device="cpu")
    for use in (
        lambda: here + there,
        lambda: xp.array_equal(here, there),
        lambda: xp.div(here, here, out=there),
        lambda: here.__setitem__(..., there),
    ):
        with pytest.raises(ValueError, match="two devices, sim:a2 and cpu"):
            use()


def test_numpy_operands_are_uploaded(device):
    with xp.use_device("cpu"):
        x = xp.asarray([1, 2], dtype=xp.float32, device=device)
        assert_same(np.array([1.0, 2.0]) * x, [1.0, 4.0], device)
        assert_same(x + np.float64(1), [2.0, 3.0], device)
        assert_same(np.float32(2) * x, np.float32([2, 4]), device)


def test_importing_opens_and_loads_nothing(run_python):
    output = run_python("""
        import sys
        import aclnn_array as xp
        heavy = {"cupy", "cffi", "array_api_compat", "ml_dtypes", "rich", "importlib.metadata"}
        print([name for name in sys.modules if name in heavy or name.startswith("aclnn_array_")])
        print("aclnn_array._api.extensions" in sys.modules)
        xp.ones(2, device="cpu") + 1
        print([name for name in heavy if name in sys.modules])
    """)
    assert output.stdout.splitlines() == ["[]", "False", "['importlib.metadata']"]
