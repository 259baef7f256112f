"""Options, routes and profiles."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import options
from tests.support import assert_same


@pytest.fixture
def card(new_card, unchecked, monkeypatch):
    """A fresh default device, with every option at its default."""
    monkeypatch.delenv("ACLNN_ARRAY_FALLBACK")
    monkeypatch.delenv("ACLNN_ARRAY_IMPLICIT_TRANSFER")
    monkeypatch.setattr(options, "_process", {})
    with xp.use_device(new_card()) as device:
        yield device


def leaves_the_device():
    return xp.asarray([2**63 + 5], dtype=xp.uint64) // xp.asarray([2], dtype=xp.uint64)


def test_a_fallback_warns_once_at_the_users_line_and_is_always_counted(card):
    with warnings.catch_warnings(record=True, action="always") as caught, xp.profile() as counted:
        results = [leaves_the_device(), leaves_the_device()]
    assert [(w.category, w.filename) for w in caught] == [(xp.HostFallbackWarning, __file__)]
    assert "floor_divide of uint64 runs on the host" in str(caught[0].message)
    assert counted.host_fallbacks == ["floor_divide"] * 2
    assert counted.launches == []
    assert_same(results[1], np.uint64([2**62 + 2]), card)


def test_a_fallback_can_be_allowed_or_forbidden(card):
    with xp.options(fallback="allow"), warnings.catch_warnings(action="error"):
        leaves_the_device()
    for _ in range(2):
        with warnings.catch_warnings(action="error"), pytest.raises(xp.HostFallbackWarning):
            leaves_the_device()
    with xp.options(fallback="error"), pytest.raises(xp.UnsupportedError, match=r"uint64.*sim:a2"):
        leaves_the_device()


def test_a_block_outranks_set_options_which_outranks_the_environment(card, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_DEFAULT_FLOAT", "float32")
    assert xp.ones(1).dtype == xp.float32
    xp.set_options(default_float=xp.float64)
    assert xp.ones(1).dtype == xp.float64
    with xp.options(default_float="float32"), xp.options(fallback="allow"):
        assert xp.ones(1).dtype == xp.float32
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(xp.ones, 1, device=card).result().dtype == xp.float64
    assert xp.ones(1).dtype == xp.float64


def test_default_float_never_narrows_data_that_has_a_dtype(card):
    with xp.options(default_float="float32"):
        made = [xp.asarray([0.5]), xp.full(1, 0.5), xp.arange(2.0), xp.eye(1), xp.asarray(1j)]
        assert [x.dtype for x in made] == [xp.float32] * 4 + [xp.complex64]
        for data in (np.ones(1), np.float64(1), [np.float64(1)], [0.5, np.float64(1)]):
            assert xp.asarray(data).dtype == xp.float64


def test_bad_options_are_refused_and_change_nothing(card, monkeypatch):
    with pytest.raises(ValueError, match="fallback must be one of 'warn', 'allow', 'error'"):
        xp.set_options(default_float="float32", fallback="never")
    assert xp.ones(1).dtype == xp.float64
    with pytest.raises(TypeError):
        xp.options(fallbacks="allow")
    monkeypatch.setenv("ACLNN_ARRAY_DEFAULT_FLOAT", "half")
    with pytest.raises(ValueError, match="ACLNN_ARRAY_DEFAULT_FLOAT must be"):
        xp.ones(1)


def test_implicit_transfers(card):
    x = xp.ones(2)
    assert np.asarray(x, dtype="f4").tolist() == [1, 1]
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(x, copy=False)
    with xp.options(implicit_transfer="warn"), pytest.warns(xp.HostFallbackWarning):
        np.asarray(x)
    with xp.options(implicit_transfer="error"):
        assert xp.asnumpy(x).tolist() == np.asarray(x.to_device("cpu")).tolist()
        with pytest.raises(xp.UnsupportedError, match="asnumpy"):
            np.asarray(x)


def test_asnumpy_is_independent_of_the_array(device):
    x = xp.ones(2)
    xp.asnumpy(x)[:] = 5
    assert_same(x, [1.0, 1.0])


def test_a_profile_counts_by_operation_and_line(card):
    with xp.profile() as outer:
        x = xp.asarray(np.ones(10, "f4"))
        with xp.profile() as inner:
            total = float(xp.sum(x + x))
    x + x
    assert total == 20
    assert inner.launches == outer.launches == ["aclnnAdd", "aclnnReduceSum"]
    assert (outer.syncs, outer.bytes_to_device, outer.bytes_to_host) == (1, 40, 4)
    assert inner.bytes_to_device == 0
    rows = [line.split() for line in str(inner).splitlines()]
    assert rows[1:4] == [["add", *"10000"], ["sum", *"10000"], ["float", *"00140"]]
    assert (rows[-1][-6].rpartition(":")[0].endswith("test_controls.py"), rows[-1][-5:]) == (
        True,
        [*"20140"],
    )


def test_a_route_tells_what_a_call_then_does(device):
    x = xp.ones((4, 4), dtype=xp.int32)
    for name, function in [("remainder", xp.remainder), ("array_equal", xp.array_equal)]:
        with xp.profile() as asked:
            route = xp.route(name, "int32")
        with xp.profile() as done:
            function(x, x)
        assert (asked.launches, asked.syncs, asked.bytes_to_device) == ([], 0, 0)
        assert (route.kind == "host") == bool(done.host_fallbacks)
        assert route.kind == "host" or set(route.kernels) == set(done.launches)


def test_route_details(card):
    assert xp.route("add", "float32") == ("native", ("aclnnAdd",), "", "AI Core")
    assert xp.route("add", xp.float64).unit == "AI CPU"
    assert xp.route("add", "int8", "float32").kernels == ("aclnnCast", "aclnnAdd")
    assert xp.route("add", device="cpu") == ("native", ("numpy.add",), "", None)
    assert xp.route("reshape").kernels == ()
    assert "tolerance" in xp.route("equal", "float64").reason
    assert xp.route("trace", "float32", shape=(2, 2, 3)).kind == "composed"
    assert xp.route("isposinf", "float32", shape=(2,) * 9).kernels == ("aclnnIsPosInf",)
    with pytest.raises(ValueError, match="'addd' is no function"):
        xp.route("addd")
    with pytest.raises(TypeError, match="not defined for complex64"):
        xp.route("isposinf", "complex64")
