"""DLPack with PyTorch on the CPU, and with a stand-in for torch_npu on a simulated card."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import device as devices
from aclnn_array._core.array import new_array
from aclnn_array._core.layout import layout_of
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._pool import sized
from tests.support import DTYPES, assert_same

VALUES = np.arange(24, dtype=np.float32).reshape(3, 8)


class Managed(ctypes.Structure):
    """DLManagedTensor, declared apart from the backend's."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    )


def capsule_function(name, result):
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)
    return prototype((f"PyCapsule_{name}", ctypes.pythonapi))


pointer_in = capsule_function("GetPointer", ctypes.c_void_p)
rename = capsule_function("SetName", ctypes.c_int)
USED = b"used_dltensor"


def address_of(x):
    return int(ffi.cast("uintptr_t", x._buffer)) + x._offset * x.dtype.itemsize


class Consumer:
    """Imports as torch_npu does: no arguments, no byte_offset, no wait, then its own kernels."""

    def __init__(self, x):
        capsule = x.__dlpack__()
        self.managed = m = Managed.from_address(pointer_in(capsule, b"dltensor"))
        rename(capsule, USED)
        assert (tuple(m.device), m.byte_offset, m.data % 64) == ((12, 0), 0, 0)
        assert not x.device._backend.stream.queued
        shape = tuple(m.shape[: m.ndim])
        strides = tuple(m.strides[: m.ndim]) if m.strides else None
        layout = layout_of(x.device, x.dtype, shape, strides)
        assert layout.forward
        self.array = new_array(
            sized(ffi.cast("void*", m.data), layout.high * x.dtype.itemsize), layout
        )

    def release(self):
        self.managed.deleter(ctypes.addressof(self.managed))


class Tensor:
    """Exports memory as torch_npu does. Its capsule holds `host`, so releases can be counted."""

    def __init__(self, x, kind="npu", **fields):
        self.device = SimpleNamespace(type=kind, index=0)
        self.memory, self.fields = x, fields
        self.host = np.zeros(x.shape, np.uint16 if x.dtype == xp.bfloat16 else x.dtype)

    def __dlpack_device__(self):
        return 12, 0

    def __dlpack__(self):
        capsule, x = self.host.__dlpack__(), self.memory
        m = Managed.from_address(pointer_in(capsule, b"dltensor"))
        self.strides = (ctypes.c_int64 * x.ndim)(*x._layout.strides)
        m.data, m.device, m.strides = address_of(x) if x.size else 0, (12, 0), self.strides
        if x.dtype == xp.bfloat16:
            m.dtype[0] = 4
        for name, value in self.fields.items():
            setattr(m, name, value)
        return capsule


@pytest.fixture
def torch_waits(monkeypatch):
    waits = []
    npu = SimpleNamespace(synchronize=waits.append)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=npu))
    return waits


@pytest.fixture
def card(new_card, unchecked, torch_waits, monkeypatch):
    device = new_card()
    monkeypatch.setitem(devices._devices, "ascend:0", device)
    with xp.use_device(device):
        yield device


@pytest.mark.parametrize("key", [..., np.s_[2:, ::3], np.s_[::2, :5], (2, 0, ...)])
def test_an_export_is_finished_and_shared(card, key):
    x = xp.asarray(VALUES) + 1
    theirs = Consumer(x[key])
    assert_same(theirs.array, VALUES[key] + 1)
    theirs.array[...] = -1
    assert (xp.asnumpy(x)[key] == -1).all()
    theirs.release()


@pytest.mark.parametrize(("key", "why"), [((1, slice(1, 4)), "aligned"), (np.s_[::-1], "backward")])
def test_views_that_torch_cannot_take_are_copied_or_refused(card, key, why):
    x = xp.asarray(VALUES)[key]
    theirs = Consumer(x)
    assert_same(theirs.array, VALUES[key])
    theirs.release()
    with pytest.raises(BufferError, match=why):
        x.__dlpack__(copy=False)


def test_versioned_capsules_carry_their_flags(card):
    def described(x, **options):
        capsule = x.__dlpack__(max_version=(1, 0), **options)
        words = (ctypes.c_uint64 * 5).from_address(pointer_in(capsule, b"dltensor_versioned"))
        return words[3], words[4] == address_of(x)

    x = xp.zeros(2)
    assert described(x) == (0, True)
    assert described(xp.broadcast_to(x, (2, 2))) == (1, True)
    assert described(x, copy=True) == (2, False)


def test_a_lent_block_is_reused_only_after_the_consumer_has_finished(card, torch_waits):
    theirs = Consumer(xp.asarray(VALUES))
    xp.empty_cache()
    assert address_of(xp.zeros_like(theirs.array)) != theirs.managed.data
    assert_same(theirs.array, VALUES)
    theirs.release()
    assert xp.memory_info().in_use > 0
    assert not torch_waits
    xp.empty_cache()
    assert (xp.memory_info()[:2], torch_waits) == ((0, 0), [0])


def test_a_capsule_that_nobody_takes_gives_its_block_back(card):
    xp.zeros(4).__dlpack__()
    xp.zeros((0, 3)).__dlpack__()
    xp.synchronize()
    assert xp.memory_info().in_use == 0


@pytest.mark.parametrize("take", [xp.from_dlpack, xp.asarray])
@pytest.mark.parametrize("key", [..., np.s_[1:, 3::2], np.s_[::-1, 1], (2, 5, ...)])
def test_an_import_waits_for_torch_and_is_shared(card, torch_waits, take, key):
    memory = xp.asarray(VALUES)
    ours = take(Tensor(memory[key]), copy=False)
    assert torch_waits == [0]
    assert_same(ours * 2, VALUES[key] * 2, card)
    ours[...] = -1
    assert (xp.asnumpy(memory)[key] == -1).all()


def test_imports_of_every_dtype_with_an_offset_or_no_elements(card):
    for dtype in DTYPES:
        memory = xp.asarray(VALUES[0].astype(dtype))
        tensor = Tensor(memory[:3], byte_offset=dtype.itemsize)
        assert_same(xp.from_dlpack(tensor), VALUES[0, 1:4].astype(dtype))
    assert xp.from_dlpack(Tensor(xp.zeros((0, 2)))).shape == (0, 2)


def test_a_tensor_is_held_until_our_queued_work_is_done(card):
    tensor = Tensor(xp.asarray(VALUES))
    alone = sys.getrefcount(tensor.host)
    doubled = xp.from_dlpack(tensor) * 2
    held = sys.getrefcount(tensor.host)
    assert_same(doubled, VALUES * 2)
    released = sys.getrefcount(tensor.host)
    assert (held, released) == (alone + 1, alone)


def test_what_cannot_be_shared_is_refused(card):
    x = xp.zeros(4, xp.float32)
    for tensor, cause in (
        (Tensor(x, kind="another vendor's"), "name a device"),
        (Tensor(x, device=(12, 1)), "is not on"),
        (Tensor(x, byte_offset=2), "not aligned"),
        (Tensor(x, dtype=(2, 32, 4, 0)), "no dtype"),
        (Tensor(x, dtype=(5, 32, 1, 0)), "no dtype"),
    ):
        with pytest.raises(BufferError, match=cause):
            xp.from_dlpack(tensor)


def test_pytorch_shares_host_memory_both_ways():
    torch = pytest.importorskip("torch")
    ours, theirs = xp.asarray(VALUES, device="cpu", copy=True), torch.zeros(3, 4)
    torch.from_dlpack(ours[1:, ::2])[...] = -1
    assert (xp.asnumpy(ours)[1:, ::2] == -1).all()
    xp.from_dlpack(theirs.T, copy=False)[1] = 5
    assert theirs.tolist() == [[0, 5, 0, 0]] * 3
