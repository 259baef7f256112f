"""The Fourier transforms."""

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import aclnn_array as xp
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import assert_same, placed

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
shapes = array_shapes(min_dims=1, max_dims=3, min_side=2, max_side=7)
norms = st.sampled_from(["backward", "ortho", "forward"])
layouts = st.sampled_from(ARRANGEMENTS)


def single_for(name):
    return xp.float32 if name.startswith(("rfft", "ihfft")) else xp.complex64


def assert_like_numpy(name, device, shape, how="dense", **keywords):
    values = Samples(single_for(name)).signed(*shape)
    result = getattr(xp.fft, name)(placed(values, device, how), **keywords)
    assert result._layout.dense
    for library in (np, strict):
        expected = getattr(library.fft, name)(library.asarray(values), **keywords)
        assert_same(result, np.from_dlpack(expected), device, ulp=16, normwise=True)


@pytest.mark.parametrize("name", ONE_AXIS)
@given(shapes, st.none() | st.integers(1, 12), st.sampled_from([0, -1]), norms, layouts)
def test_along_one_axis(device, name, shape, n, axis, norm, how):
    assert_like_numpy(name, device, shape, how, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", MANY_AXES)
def test_along_several_axes(device, name):
    assert_like_numpy(name, device, (3, 4, 5), "reversed")
    assert_like_numpy(name, device, (3, 4, 5), "strided", s=(4, 7), axes=(-1, 0), norm="ortho")
    assert_like_numpy(name, device, (3, 4), s=(-1, 2), axes=(0, 1), norm="forward")
    assert_like_numpy(name, device, (2, 1, 2, 1, 3, 1, 2, 1, 2), s=(5,), axes=(4,))
    assert_like_numpy(name, device, (0, 4), axes=(1,))


def test_minus_one_uses_the_whole_half_spectrum(device):
    values = Samples(xp.float32).signed(3, 6)
    signal = xp.fft.irfftn(xp.fft.rfftn(xp.asarray(values)), s=(-1, -1), axes=(0, 1))
    assert_same(signal, values, ulp=8, normwise=True)


def test_an_empty_signal_is_padded(device):
    assert_same(xp.fft.fft(xp.empty((2, 0)), n=3), np.zeros((2, 3), complex))


def test_double_precision_is_kept(device):
    assert_same(
        xp.fft.rfft(xp.asarray([1 + 2.0**-40, -1])), np.array([2.0**-40, 2 + 2.0**-40 + 0j])
    )


@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)
def test_single_precision_stays_on_the_device(a2, name):
    x = xp.ones((3, 8), dtype=single_for(name))
    with xp.options(fallback="error"), xp.profile() as seen:
        getattr(xp.fft, name)(x)
    assert "aclRfft1D" in seen.launches
    assert seen.bytes_to_host == 0


def test_host_routes_say_why(a2):
    for length in (4095, 4096, 8192, 262144):
        assert xp.route("fft.rfft", "float32", shape=(length,)).kind == "native"
    for length in (4097, 524288):
        assert "aclRfft1D" in xp.route("fft.fft", "complex64", shape=(length,)).kernels
    assert "single precision" in xp.route("fft.fft", "complex128").reason
    assert "refuses float32" in xp.route("fft.fft", "complex64", device="sim:910").reason


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name):
    for n in (1, 2, 7, 8):
        expected = getattr(np.fft, name)(n, d=0.3)
        assert_same(getattr(xp.fft, name)(n, d=0.3), expected, device)
        for dtype in (xp.float16, xp.float32):
            assert_same(getattr(xp.fft, name)(n, d=0.3, dtype=dtype), expected.astype(dtype), ulp=1)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, name):
    values = Samples(xp.complex64).signed(3, 4, 5)
    for axes in (None, 0, (-1, 1)):
        result = getattr(xp.fft, name)(placed(values, device, "strided"), axes=axes)
        assert_same(result, getattr(np.fft, name)(values, axes=axes))
    assert_same(getattr(xp.fft, name)(xp.asarray(2.0)), np.array(2.0))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "at least 1 point"),
        (lambda x: xp.fft.fft(x, n=-1), ValueError, "at least 1 point"),
        (lambda x: xp.fft.irfft(x[:, :1]), ValueError, "at least 1 point"),
        (lambda x: xp.fft.fft(x, axis=2), IndexError, "out of bounds"),
        (lambda x: xp.fft.hfft(x, norm="unit"), ValueError, "norm must be"),
        (lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "one length for each"),
        (lambda x: xp.fft.fftn(x, axes=(0, -2)), ValueError, "repeated"),
        (lambda x: xp.fft.irfftn(x, axes=()), ValueError, "at least one axis"),
        (lambda x: xp.fft.rfft(x), TypeError, "real input"),
        (lambda x: xp.fft.fftfreq(4, dtype=xp.int32), TypeError, "real floating"),
        (lambda x: xp.fft.rfftfreq(4, d=0), ZeroDivisionError, "spacing"),
    ],
)
def test_bad_arguments(device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3), dtype=xp.complex64))
