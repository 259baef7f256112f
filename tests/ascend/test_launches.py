"""Which operators are called, and what a call costs in launches, waits and allocations."""

import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_sim._config import Fault
from tests.support import assert_same, assert_sound, simulator_of

CORE = frozenset({"Inverse", "Trace", "DivMod", "InplaceDivMod", "IsPosInf", "Equal"})
VIEWS = [np.s_[:, :], np.s_[1:4, 2:], np.s_[::2, 1::3], np.s_[3:4, ::2]]
VALUES = np.arange(1, 37, dtype="f4").reshape(6, 6) ** 1.5 + 40 * np.eye(6, dtype="f4")


def launches_of(function):
    with xp.profile() as counted:
        function()
    assert counted.host_fallbacks == []
    return counted.launches


@pytest.mark.parametrize("key", VIEWS, ids=str)
@pytest.mark.parametrize("shown", [lambda x: x, lambda x: x.T], ids=["plain", "transposed"])
def test_float32_views_go_as_descriptors(key, shown, a2):
    x = shown(xp.asarray(VALUES)[key])
    repeated = xp.broadcast_to(x[0], x.shape)
    assert launches_of(lambda: xp.trace(x, 1 % x.shape[1])) == ["aclnnTrace"]
    assert launches_of(lambda: xp.isposinf(x)) == ["aclnnIsPosInf"]
    assert launches_of(lambda: xp.array_equal(x, repeated)) == ["aclnnEqual"]
    for mode in (None, "trunc", "floor"):
        assert launches_of(lambda m=mode: xp.div(x, repeated, rounding_mode=m)) == ["aclnnDivMod"]


@pytest.mark.parametrize("mode", [None, "trunc", "floor"])
@pytest.mark.parametrize("key", VIEWS, ids=str)
def test_division_in_place_needs_no_temporary(mode, key, new_card, unchecked):
    card = new_card()
    x, y = (xp.asarray(VALUES, device=card)[key] for _ in range(2))
    before = xp.memory_info(card)
    assert launches_of(lambda: xp.div(x, y, rounding_mode=mode, out=x)) == ["aclnnInplaceDivMod"]
    if x._layout.dense:  # For other views CANN itself asks for a workspace.
        assert xp.memory_info(card).peak == before.peak


@pytest.mark.parametrize(
    ("name", "dtype", "keywords", "kind", "kernel", "unit"),
    [
        ("linalg.inv", "float32", {}, "composed", "aclnnInverse", "AI CPU"),
        ("linalg.inv", "float64", {}, "composed", "aclnnInverse", "AI CPU"),
        ("trace", "float32", {}, "native", "aclnnTrace", "AI Core"),
        ("trace", "uint8", {}, "native", "aclnnTrace", "AI CPU"),
        ("trace", "uint32", {}, "composed", "aclnnReduceSum", "AI CPU"),
        ("div", "float32", {}, "native", "aclnnDivMod", "AI Core"),
        ("div", "float64", {}, "composed", "aclnnDiv", "AI CPU"),
        ("div", "float64", {"rounding_mode": "floor"}, "native", "aclnnDivMod", "AI CPU"),
        ("div", "int64", {"rounding_mode": "trunc"}, "composed", "aclnnDivMod", "AI Core"),
        ("isposinf", "bfloat16", {}, "native", "aclnnIsPosInf", "AI Core"),
        ("isposinf", "float64", {}, "composed", "aclnnEqTensor", "AI Core"),
        ("array_equal", "float64", {}, "native", "aclnnEqual", "AI CPU"),
        ("array_equal", "complex64", {}, "composed", "aclnnEqual", "AI Core"),
    ],
)
def test_routes_on_a2(name, dtype, keywords, kind, kernel, unit, a2):
    route = xp.route(name, dtype, **keywords)
    assert (route.kind, route.unit) == (kind, unit)
    assert kernel in route.kernels


def test_a_warm_loop_neither_allocates_nor_waits(a2):
    x, calls = xp.asarray(VALUES), simulator_of(a2).calls

    def step(time):
        y = xp.linalg.inv(x + time, check=False)[::-1] * xp.ones((6, 6), dtype=xp.float32)
        xp.div(y, 3, rounding_mode="floor", out=y)
        return xp.array_equal(xp.isposinf(y), y > xp.trace(y) + xp.sum(y, axis=0))

    step(0.5)
    before = calls.copy()
    with xp.profile() as counted:
        for time in range(40):
            step(time + 1.5)
    assert (counted.syncs, counted.host_fallbacks) == (0, [])
    slow = ("aclrtMalloc", "aclrtFree", "aclrtSynchronize", "aclrtCreate", "aclrtSet")
    assert [name for name in calls - before if name.startswith(slow)] == []


@pytest.mark.filterwarnings("ignore:.*is missing:aclnn_array.DeviceWarning")
@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_six_operators_are_enough(release, new_card):
    with xp.use_device(new_card(release=release, operators=CORE)), xp.profile() as counted:
        x, y = xp.asarray(VALUES), xp.asarray(VALUES)
        assert_same(xp.linalg.inv(x), np.linalg.inv(VALUES), ulp=64, normwise=True)
        assert_same(xp.trace(x), np.trace(VALUES), ulp=4)
        assert_same(xp.div(x, 4), VALUES / 4)
        assert_same(xp.div(y, 4, rounding_mode="floor", out=y), np.floor(VALUES / 4))
        assert_same(xp.isposinf(x), np.isposinf(VALUES))
        assert_same(xp.array_equal(x, x), True)
        assert counted.host_fallbacks == ["linalg.inv"]  # Its screening.
        y[::-2, 1:] = x[:3, 1:] + xp.ones(5, dtype=xp.float32)
        assert_same(y[::-2, 1:], VALUES[:3, 1:] + 1)
        assert_same(y[:, 0], np.floor(VALUES / 4)[:, 0])
    assert set(counted.launches) == {f"aclnn{name}" for name in CORE}
    assert counted.host_fallbacks == ["linalg.inv", "assign", "add", "assign"]


@pytest.mark.filterwarnings("ignore:.*is missing:aclnn_array.DeviceWarning")
def test_without_slogdet_the_host_screens(new_card):
    card = new_card(missing={"Slogdet"})
    with xp.use_device(card):
        x = xp.asarray(VALUES)
        xp.linalg.inv(x, check=False)
        with xp.profile() as counted:
            xp.linalg.inv(x, check=False)
        assert (counted.launches, counted.syncs) == (["aclnnInverse"], 1)
        with pytest.raises(np.linalg.LinAlgError, match=r"\(1,\)"):
            xp.linalg.inv(xp.asarray([np.eye(2), [[1, 2], [2, 4]]], dtype=xp.float32))
        assert np.isnan(xp.asnumpy(xp.linalg.inv(x * np.float32("nan")))).all()
        # Regular for the host, which works in float64, but its pivot is zero in float32.
        with xp.profile() as counted:
            xp.linalg.inv(xp.asarray([[3, 1], [1, 1 / 3]], dtype=xp.float32), check=False)
        assert "aclnnInverse" not in counted.launches
    assert_sound(card)


def test_without_checks_a_doubtful_kernel_takes_the_next_route(new_card, unchecked):
    card = new_card(doubtful_faults=True)
    route = xp.route("linalg.inv", "float64", device=card)
    assert route.kind == "host"
    assert "aclnnInverse of float64 is doubtful" in route.reason
    assert_same(xp.linalg.inv(xp.asarray([[4.0]], device=card)), [[0.25]])


@pytest.mark.parametrize("fault", ["refuse", "no_kernel"])
def test_a_refused_call_takes_the_next_route(fault, new_card, unchecked):
    faults = [Fault(name, fault) for name in ("Mul", "InplaceDivMod", "Neg")]
    with xp.use_device(new_card(faults=faults)):
        x = xp.asarray([6.0, 8.0], dtype=xp.float32)
        with pytest.warns(xp.DeviceWarning, match="was refused") as caught:
            results = [x * x, x * x, -x, xp.div(x, 2, out=x)]
        assert len(caught) == 4  # Mul is tried in float64 too.
        assert [xp.asnumpy(r).tolist() for r in results] == [[36, 64], [36, 64], [-6, -8], [3, 4]]
        assert xp.route("multiply", "float32").kind == "host"


def test_a_checked_kernel_is_barred_only_from_the_call_it_refused(new_card):
    card = new_card()
    x = xp.ones(4, dtype=xp.float32, device=card)
    x + x
    simulator_of(card).fail_call(1, 161002, "aclnnAddGetWorkspaceSize")
    with pytest.warns(xp.DeviceWarning, match="refused"), xp.profile() as counted:
        assert_same(x[:2] + x[:2], np.float32([2, 2]))
    assert (counted.launches, counted.host_fallbacks) == (["aclnnNeg", "aclnnSub"], [])
    assert launches_of(lambda: x + x) == ["aclnnAdd"]


def test_large_float64_work_warns_once_at_the_users_line(new_card, unchecked):
    card = new_card()
    x = xp.ones(1 << 16, device=card)
    with warnings.catch_warnings(record=True, action="always") as caught:
        x[:100] * 2, xp.astype(x[:100], xp.float32), x + x, x * x
    assert [(w.category, w.filename) for w in caught] == [(xp.PerformanceWarning, __file__)]


def test_a_saturating_chip_says_so_once(run_python):
    output = run_python("""
        import aclnn_array as xp
        for _ in range(2):
            with xp.use_device("sim:910"):
                x = xp.ones(2, dtype=xp.float32)
        print(xp.route("add", "float32", device="sim:910").kind)
    """)
    assert (
        output.stderr.count("script.py:4: DeviceWarning: sim:910 saturates")
        == output.stderr.count("Warning")
        == 1
    )
    assert output.stdout == "native\n"


def test_saturation_mode_is_read_from_the_card(new_card):
    assert new_card(saturate=True)._backend.saturates
    assert not new_card()._backend.saturates
