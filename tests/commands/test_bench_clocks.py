"""`Backend.time_on_device`, over the simulator and the stand-in for CuPy."""

import math

import pytest

import aclnn_array as xp
from aclnn_array_ascend import _abi as abi
from tests.cuda import conftest as cuda
from tests.support import simulator_of

host_compiler, new_gpu = cuda.host_compiler, cuda.new_gpu


def test_the_cpu_has_no_clock_of_its_own():
    assert xp.Device("cpu")._backend.time_on_device(pytest.fail) is None


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_ascend_waits_once_and_the_simulator_gives_no_time(new_card, unchecked, release):
    card = new_card(release=release)
    x = xp.ones(4, dtype="float32", device=card)
    xp.synchronize(card)
    events = simulator_of(card).leaks().get("events")
    with xp.profile() as seen:
        assert math.isnan(card._backend.time_on_device(lambda: x + x))
    assert (len(seen.launches), seen.syncs) == (1, 1)
    with pytest.raises(ZeroDivisionError):
        card._backend.time_on_device(lambda: 1 / 0)
    assert simulator_of(card).leaks().get("events") == events


def test_ascend_gives_seconds(new_card):
    def elapsed(milliseconds, start, end):
        milliseconds[0] = 250

    backend = new_card()._backend
    backend.cann.aclrtEventElapsedTime = elapsed
    assert backend.time_on_device(list) == 0.25


@pytest.mark.parametrize("mistake", ["ACL_EVENT_TIME_LINE", "waited for"])
def test_the_simulator_enforces_r24(new_card, unchecked, monkeypatch, mistake):
    card = new_card()
    x = xp.ones(4, dtype="float32", device=card)
    with monkeypatch.context() as patch:
        if mistake == "waited for":
            patch.setattr(card._backend.stream, "wait", list)
        else:
            patch.setattr(abi, "EVENT_TIME_LINE", abi.EVENT_SYNC)
        with pytest.raises(xp.DeviceError, match="aclrtEventElapsedTime"):
            card._backend.time_on_device(lambda: x + x)
    assert mistake in str(simulator_of(card).violations.pop())


def test_cuda_times_only_the_work_between_its_events(new_gpu):
    gpu = new_gpu(1, cards=2)

    def upload():
        return xp.asarray([1.0], device=gpu)

    upload()
    assert gpu._backend.time_on_device(lambda: (upload(), upload())) == 0.002
