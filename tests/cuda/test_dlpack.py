"""Sharing memory through DLPack. The stand-in's capsules are NumPy's, over the same memory."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_cupy import _dlpack, provider
from tests.support import assert_same

VALUES = np.arange(6.0).reshape(2, 3)


def producer(values, streams, **fixed):
    """Another library's array on the card."""

    def export(*, stream, **keywords):
        streams.append(stream)
        return values.__dlpack__(**keywords, **fixed)  # A repeated keyword is a TypeError.

    return SimpleNamespace(__dlpack__=export, __dlpack_device__=lambda: (2, 0))


def test_the_provider_knows_device_and_managed_memory():
    places = [provider.locate_dlpack(place) for place in [(2, 1), (13, 0), (1, 0), (10, 0)]]
    assert places == ["cuda:1", "cuda:0", None, None]


def test_a_view_goes_to_cupy_and_back_without_a_copy_or_a_wait(gpu, monkeypatch):
    card, x = gpu._backend, xp.asarray(VALUES)
    monkeypatch.setitem(sys.modules, "cupy", card.cupy)
    with xp.profile() as seen:
        theirs = card.cupy.from_dlpack(x[:, ::-1].__dlpack__(max_version=(1, 0)))
        back = card.import_dlpack(theirs, gpu, False)
    assert (seen.launches, seen.syncs, x.__dlpack_device__()) == ([], 0, (2, 0))
    x += 1
    assert_same(back, VALUES[:, ::-1] + 1)


@pytest.mark.parametrize(("stream", "passed"), [(None, 1), (0, 1), (-1, -1), (2, 2), (4096, 4096)])
def test_the_consumer_waits_for_our_stream_whichever_is_current(emulated, stream, passed):
    cuda, x = emulated._backend.cupy.cuda, xp.asarray(VALUES)
    cuda.Stream().use()
    x.__dlpack__(stream=stream)
    assert cuda.exports == [(cuda.Stream.null, passed)]


@pytest.mark.parametrize("stream", [-2, "1", 1.0])
def test_a_wrong_stream_is_refused(emulated, stream):
    with pytest.raises(ValueError, match="stream must be"):
        xp.asarray(VALUES).__dlpack__(stream=stream)


def test_a_capsule_says_if_it_is_a_copy_or_read_only(gpu):
    def flags(x, **keywords):
        capsule = x.__dlpack__(max_version=(1, 0), **keywords)
        return _dlpack.header_of(capsule).flags

    x = xp.asarray(VALUES)
    wide = xp.broadcast_to(x, (2, 2, 3))
    assert [flags(x), flags(x[:0]), flags(wide), flags(wide, copy=True)] == [0, 0, 1, 2]


@pytest.mark.parametrize("fixed", [{}, {"max_version": None}], ids=["versioned", "older"])
def test_another_librarys_view_is_shared_and_told_our_stream(emulated, fixed):
    values, streams = VALUES.copy(), []
    x = emulated._backend.import_dlpack(producer(values[:, ::-1], streams, **fixed), emulated, None)
    x += 1
    assert set(streams) == {1}
    assert_same(x, VALUES[:, ::-1] + 1)
    np.testing.assert_array_equal(values, VALUES + 1)


def test_read_only_memory_is_copied(emulated):
    values = VALUES.copy()
    values.flags.writeable = False
    x = emulated._backend.import_dlpack(producer(values, []), emulated, None)
    x += 1
    np.testing.assert_array_equal(values, VALUES)
    with pytest.raises(BufferError, match="read-only"):
        emulated._backend.import_dlpack(producer(values, []), emulated, False)
