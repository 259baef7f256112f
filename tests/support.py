"""Devices and comparisons that the tests share."""

import os
from functools import cache

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import new_array
from aclnn_array._core.call import describe
from aclnn_array._core.device import present_devices, unlisted_device
from aclnn_array._core.layout import layout_of
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.arrangements import arrange
from aclnn_array._records.record import Record
from aclnn_array_sim._cards import load, open_card
from aclnn_array_sim._config import CHIPS, Config
from aclnn_array_sim._simulator import Simulator

DTYPES = dt.all_dtypes()
FLOATS = tuple(dtype for dtype in DTYPES if dt.kind(dtype) == "f")
INTEGERS = tuple(dtype for dtype in DTYPES if dtype.kind in "iu")
COMPLEX = (xp.complex64, xp.complex128)

# CANN 9.1 runs with first-use checks. CANN 8.1 runs without, so the route table must do alone.
SIMULATED = [f"sim:{chip}" for chip in CHIPS] + [f"sim:{chip}-8.1-unchecked" for chip in CHIPS]
HARDWARE = ["cuda:0", "ascend:0"]
ALL_DEVICES = ["cpu", *SIMULATED, *HARDWARE]
DEVICES = ["cpu", *SIMULATED[:5], *HARDWARE]


def simulated(chip="a2", *, simulator=None, **config):
    """A device on a simulator of its own."""
    simulator = simulator or Simulator(Config(chip, **config))
    name = f"sim:{chip}"
    return unlisted_device(name, open_card(load(simulator), simulator.config, 0, name))


def with_own_kernels(device):
    """Switches our own kernels on for a device that has not been used yet."""
    if device._backend.own.lack:
        pytest.skip(device._backend.own.lack)
    device._backend.own.unwanted = None
    return device


def simulator_of(device):
    """The simulator behind a device; None for a real one."""
    cann = getattr(device._backend, "cann", None)
    return getattr(getattr(cann, "installation", None), "simulator", None)


def assert_sound(device):
    """All queued work runs, no rule of CANN's is broken, and no descriptor or executor leaks."""
    xp.synchronize(device)
    if simulator := simulator_of(device):
        violations, simulator.violations[:] = list(simulator.violations), []
        assert violations == []
        assert not {"descriptors", "executors"} & set(simulator.leaks())


@cache
def _shared(name):
    if name.endswith("-8.1-unchecked"):
        return simulated(name[4:].partition("-")[0], release="8.1")
    if name.endswith("-own"):
        return with_own_kernels(simulated(name[4:].partition("-")[0]))
    return xp.Device(name)


def device_named(name, monkeypatch):
    if name in HARDWARE and name not in map(str, present_devices()):
        pytest.skip(f"this machine has no {name}")
    if name.endswith("unchecked"):
        monkeypatch.setitem(os.environ, "ACLNN_ARRAY_VERIFY", "0")
    return _shared(name)


def saturates(device):
    return device._backend.saturates


def placed(values, device, how="dense", seed=0):
    """NumPy values on a device, as a "dense", "shifted", "strided" or "reversed" array."""
    arranged = arrange(np.asarray(values), how, seed)
    memory = xp.asarray(arranged.memory, device=device, copy=True)
    layout = layout_of(memory.device, memory.dtype, arranged.values.shape, arranged.strides)
    return new_array(memory._buffer, layout, arranged.offset)


def assert_same(actual, expected, device=None, *, ulp=0, normwise=False):
    """Device, dtype, shape and values. With no tolerance, the sign of a zero counts too."""
    assert type(actual) is xp.Array
    assert device is None or actual.device == device
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    values, nonfinite = xp.asnumpy(actual), not saturates(actual.device)
    tolerance = Record(None, None, ulp, normwise)
    assert tolerance.mismatch(values, expected, nonfinite=nonfinite) is None, (values, expected)
    if not ulp and dt.kind(expected.dtype) == "f":
        values, expected = (x.astype(np.float64) for x in (values, expected))
        finite = np.isfinite(expected)
        np.testing.assert_array_equal(values[finite], expected[finite])
        np.testing.assert_array_equal(np.signbit(values[finite]), np.signbit(expected[finite]))


def tolerance_of(name, device, *values):
    """The epsilons that an elementwise operation is allowed on a device for these operands."""
    blanks = [new_array(None, layout_of(device, x.dtype, x.shape)) for x in values]
    return records()[name].for_case(describe(OPS[name], device, blanks, ()), values).ulp


def assert_meets_record(results, record, call, values, device):
    record = record.for_case(call, values)
    for result, expected in zip(results, record.expected(call, values), strict=True):
        try:
            assert_same(result, expected, device, ulp=record.ulp, normwise=record.normwise)
        except AssertionError as error:
            error.add_note(f"{call.op.name} of {call.operands} with {call.params}")
            raise
