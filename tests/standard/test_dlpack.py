import gc

import array_api_strict as strict
import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.dtypes import STANDARD
from aclnn_array._records.arrangements import ARRANGEMENTS
from tests.standard.moved_values import assert_identical, values_of
from tests.support import placed

MIRRORED = [[2, 1, 0], [5, 4, 3]]


class OnAnotherCard:
    """Another library's array on a device that we cannot share memory with."""

    def __dlpack_device__(self):
        return 7, 0

    def __dlpack__(self, *, dl_device=None, **options):
        assert dl_device == (1, 0)
        return np.arange(3).__dlpack__(**options)


class OldProducer:
    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, stream=None):
        return np.arange(3).__dlpack__()


def test_negative_strides_go_both_ways(device):
    ours, theirs = xp.reshape(xp.arange(6), (2, 3)), np.arange(6).reshape(2, 3)
    assert np.from_dlpack(ours[:, ::-1], device="cpu", copy=True).tolist() == MIRRORED
    assert_identical(xp.from_dlpack(theirs[:, ::-1], device=device), MIRRORED)


@pytest.mark.parametrize("dtype", [*STANDARD, xp.float16], ids=str)
def test_host_memory_is_shared_in_every_layout_and_outlives_its_array(dtype):
    for shape in [(), (0, 2), (2, 3)]:
        for how in ARRANGEMENTS:
            values = values_of(shape, dtype)
            exported = np.from_dlpack(placed(values, "cpu", how), copy=False)
            back = xp.from_dlpack(exported)
            assert_identical(back, values)
            back[...] = 1
            assert (exported == 1).all()


def test_copies_are_made_when_asked_for():
    theirs = np.zeros(2)
    ours = xp.from_dlpack(theirs)
    xp.from_dlpack(theirs, copy=True)[...] = 1
    np.from_dlpack(ours, copy=True)[...] = 1
    del ours
    gc.collect()
    assert not theirs.any()


def test_read_only_memory_is_never_written():
    theirs = np.zeros(2)
    theirs.flags.writeable = False
    xp.from_dlpack(theirs)[...] = 1
    with pytest.raises(ValueError, match="read-only"):
        xp.from_dlpack(theirs, copy=False)[...] = 1
    assert not theirs.any()
    assert not np.from_dlpack(xp.broadcast_to(xp.zeros(1, device="cpu"), (2,))).flags.writeable


def test_our_own_arrays_share_memory_on_any_device(device):
    x = xp.zeros(2, xp.bfloat16)
    xp.from_dlpack(x[::-1], copy=False)[0] = 1
    xp.from_dlpack(x, copy=True)[1] = 2
    assert xp.asnumpy(x).tolist() == [0, 1]


def test_other_producers(a2):
    assert xp.from_dlpack(strict.arange(3)).device == xp.Device("cpu")
    assert_identical(xp.from_dlpack(OldProducer()), [0, 1, 2])
    assert_identical(xp.from_dlpack(OnAnotherCard(), device=a2), [0, 1, 2])
    with pytest.raises(BufferError, match="name a device"):
        xp.from_dlpack(OnAnotherCard())
    with pytest.raises(AttributeError):
        xp.from_dlpack([1])


def test_ascend_is_type_12_and_copies_only_to_the_host(a2):
    x = xp.zeros(2)
    assert x.__dlpack_device__() == (12, 0)
    assert xp.empty(0, device="sim:a2:1").__dlpack_device__() == (12, 1)
    with xp.options(implicit_transfer="allow"):
        assert "dltensor_versioned" in repr(x.__dlpack__(dl_device=(1, 0), max_version=(1, 0)))
        assert '"dltensor"' in repr(x.__dlpack__(dl_device=(1, 0)))
    for options in ({"dl_device": (2, 0)}, {"dl_device": (1, 0), "copy": False}):
        with pytest.raises(BufferError):
            x.__dlpack__(**options)
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(dl_device=(1, 0), stream=1, copy=True)
    for source, target in ((x, "cpu"), (np.zeros(2), a2), (OnAnotherCard(), "cpu")):
        with pytest.raises(ValueError, match="copy=False"):
            xp.from_dlpack(source, device=target, copy=False)


def test_bfloat16_is_refused_by_name():
    with pytest.raises(BufferError, match="bfloat16"):
        np.from_dlpack(xp.zeros(1, xp.bfloat16, device="cpu"))
