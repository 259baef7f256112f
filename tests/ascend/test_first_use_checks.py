"""Faults that no table lists are caught, cost one warning, and leave the answer right."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._checks import isolation, verdict_cache
from aclnn_array_sim._config import Fault
from tests.support import assert_same, assert_sound, simulator_of

GRID = (np.arange(1.0, 43).reshape(6, 7) * 1.37) ** 1.5 * np.resize([1, -1, 1, 1], (6, 7))
SPECIAL = np.array([np.inf, -np.inf, np.nan, 1.5, -2.5, 0])


def _in_place(xp_, x, y, mode):
    return xp.div(x, y, rounding_mode=mode, out=x) if xp_ is xp else np.floor(x / y)


# For each operator: a program on a namespace, which gets a way to make arrays.
PROGRAMS = {
    "DivMod": lambda n, a: (
        xp.div(a(GRID), a(GRID[0]), rounding_mode="floor")
        if n is xp
        else np.floor(a(GRID) / a(GRID[0]))
    ),
    "InplaceDivMod": lambda n, a: _in_place(n, a(GRID)[1:, ::2], a(GRID)[:-1, :4], "floor"),
    "Trace": lambda n, a: n.trace(a(GRID)[1:, 2:]),
    "Inverse": lambda n, a: n.linalg.inv(a([[1, -2], [3, 4.1]])),
    "Slogdet": lambda n, a: n.linalg.inv(a([[1, -2], [3, 4.1]])),
    "IsPosInf": lambda n, a: n.isposinf(a(SPECIAL)[::2]),
    "Equal": lambda n, a: n.array_equal(a(GRID)[1::2], a(GRID[1::2])),
    "Sub": lambda n, a: a(GRID)[1:, ::2] - a(SPECIAL)[1:5],
    "GtTensor": lambda n, a: a(SPECIAL)[:, None] > a(SPECIAL),
    "ReduceSum": lambda n, a: n.sum(abs(a(GRID))[1:, ::2], axis=0),
}
LAYOUT_FAULTS = ["ignore_strides", "ignore_offset", "unwritten", "refuse", "no_kernel"]
VALUE_FAULTS = {
    "DivMod": ["narrow", "swap", "ignore_mode", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "InplaceDivMod": [
        "narrow",
        "swap",
        "ignore_mode",
        "lose_sign",
        "mishandle_nan",
        "mishandle_inf",
    ],
    "Trace": ["narrow", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "Inverse": ["narrow", "lose_sign"],
    "Slogdet": ["narrow", "lose_sign", "mishandle_inf"],
    "IsPosInf": ["narrow", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "Equal": ["narrow", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "Sub": ["narrow", "swap", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "GtTensor": ["narrow", "swap", "lose_sign", "mishandle_nan", "mishandle_inf"],
    "ReduceSum": ["narrow", "lose_sign", "mishandle_nan", "mishandle_inf"],
}


def run(operator, card, dtype="float32"):
    with np.errstate(all="ignore"):
        expected = PROGRAMS[operator](np, lambda values: np.array(values, dtype))
    result = PROGRAMS[operator](xp, lambda values: xp.asarray(values, dtype=dtype, device=card))
    assert_same(result, expected, card, ulp=16)


@pytest.mark.parametrize(
    ("operator", "kind"),
    [(name, kind) for name, kinds in VALUE_FAULTS.items() for kind in kinds + LAYOUT_FAULTS],
)
def test_a_wrong_kernel_is_dropped_with_one_warning(operator, kind, new_card):
    card = new_card(faults=[Fault(operator, kind)])
    with pytest.warns(xp.DeviceWarning, match=f"aclnn{operator}.* failed its check") as caught:
        run(operator, card)
    with xp.profile() as counted:
        run(operator, card)
    assert len(caught) == 1
    assert f"aclnn{operator}" not in counted.launches
    assert_sound(card)


@pytest.mark.parametrize(("operator", "dtype"), [("Sub", "float64"), ("Equal", "float64")])
def test_narrowed_float64_is_caught(operator, dtype, new_card):
    card = new_card(faults=[Fault(operator, "narrow", dtype)])
    run(operator, card, "float32")
    with pytest.warns(xp.DeviceWarning, match="of float64 failed"):
        run(operator, card, dtype)


@pytest.mark.parametrize("operator", ["Add", "Mul", "DivMod", "ReduceSum", "Trace", "EqTensor"])
def test_narrowed_int64_is_caught(operator, new_card):
    x = xp.asarray([[2**53 + 1]], device=new_card(faults=[Fault(operator, "narrow", "int64")]))
    with pytest.warns(xp.DeviceWarning, match=f"aclnn{operator}"):
        results = [x + 0, x * 1, x // 1, xp.sum(x), xp.trace(x), xp.where(x == 2**53, 0, x)]
    assert [xp.asnumpy(result).item() for result in results] == [2**53 + 1] * 6


def test_the_same_fault_shows_when_checks_are_off(new_card, unchecked):
    with pytest.raises(AssertionError):
        run("Sub", new_card(faults=[Fault("Sub", "swap")]))


def test_a_kernel_that_must_round_correctly_is_allowed_no_error(new_card):
    with pytest.warns(xp.DeviceWarning, match="aclnnSub of float.. failed its check"):
        run("Sub", new_card(faults=[Fault("Sub", "ulp")]))


@pytest.mark.parametrize("kind", ["ulp", "flush"])
@pytest.mark.parametrize("operator", ["Trace", "Inverse", "DivMod", "ReduceSum"])
def test_a_harmless_difference_drops_nothing(operator, kind, new_card):
    card = new_card(faults=[Fault(operator, kind)])
    with xp.profile() as counted:
        run(operator, card)
    assert f"aclnn{operator}" in counted.launches


def test_a_missing_kernel_warns_once_for_all_dtypes(new_card):
    card = new_card(missing={"Trace"})
    with pytest.warns(xp.DeviceWarning, match="aclnnTrace is missing") as caught:
        run("Trace", card, "float32"), run("Trace", card, "float64")
    assert len(caught) == 1


def waits_of_first_trace(card):
    x, calls = xp.asarray(GRID, dtype=xp.float32, device=card), simulator_of(card).calls
    with xp.profile() as counted:
        xp.trace(x)
    assert (counted.launches, counted.syncs, counted.bytes_to_device) == (["aclnnTrace"], 0, 0)
    return sum(count for name, count in calls.items() if "Synchronize" in name)


def test_a_check_takes_one_unprofiled_wait_and_a_warm_cache_none(new_card):
    assert waits_of_first_trace(new_card()) == 1
    assert waits_of_first_trace(new_card()) == 0


def test_verdicts_are_kept_for_each_chip_installation_and_version(new_card, monkeypatch):
    assert waits_of_first_trace(new_card()) == 1
    assert waits_of_first_trace(new_card("a3")) == 1
    assert waits_of_first_trace(new_card(release="8.1")) == 1
    monkeypatch.setattr(verdict_cache, "__version__", "99")
    assert waits_of_first_trace(new_card()) == 1


def test_a_cached_failure_still_warns_and_takes_no_wait(new_card):
    for waits in (1, 0):
        card = new_card(faults=[Fault("Trace", "narrow")])
        with pytest.warns(xp.DeviceWarning, match="aclnnTrace"), xp.use_device(card):
            xp.route("trace", "float32")
        assert (simulator_of(card).calls["aclnnTrace"] > 0) == waits


def test_a_missing_kernel_package_is_not_held_against_later_runs(new_card, tmp_path):
    with pytest.warns(xp.DeviceWarning, match="operator package"):
        run("Sub", new_card(faults=[Fault("Sub", "no_kernel")]))
    assert not [path for path in tmp_path.rglob("*.json") if "aclnnSub" in path.read_text()]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text.encode()[:20],
        lambda text: os.urandom(300),
        lambda text: b"[" * 100_000,
        lambda text: b"[1, 2]",
        lambda text: json.dumps(json.loads(text) | {"format": 2}).encode(),
        lambda text: json.dumps(json.loads(text) | {"key": "another kernel's"}).encode(),
        lambda text: json.dumps(json.loads(text) | {"problem": 7}).encode(),
    ],
)
def test_a_corrupt_or_foreign_verdict_is_replaced(damage, new_card, tmp_path):
    waits_of_first_trace(new_card())
    (path,) = tmp_path.rglob("*.json")
    path.write_bytes(damage(path.read_text()))
    assert [waits_of_first_trace(new_card()) for _ in range(2)] == [1, 0]


def test_a_cache_that_cannot_be_written_is_harmless(new_card, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be, which even root cannot use")
    assert [waits_of_first_trace(new_card()) for _ in range(2)] == [1, 1]


def test_a_failed_write_leaves_no_partial_verdict(new_card, tmp_path, monkeypatch):
    def disk_full(draft, path):
        raise OSError("no space left")

    monkeypatch.setattr(verdict_cache.os, "replace", disk_full)
    waits_of_first_trace(new_card())
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def child_of(card):
    return isolation._children[card][os.getpid()]._process


@pytest.mark.parametrize(
    ("kind", "text"),
    [("crash", "crashed"), ("hang", "hung"), ("kernel_fault", "faulted"), ("narrow", "gave")],
)
def test_a_doubtful_kernel_costs_only_its_route(kind, text, new_card, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_CHECK_TIMEOUT", "3" if kind == "hang" else "60")
    card = new_card(faults=[Fault("Inverse", kind, "float64")])
    with pytest.warns(xp.DeviceWarning, match=f"aclnnInverse of float64 .* it {text}"):
        run("Inverse", card, "float64")
    assert simulator_of(card).calls["aclnnInverse"] == 0
    monkeypatch.delenv("ACLNN_ARRAY_CHECK_TIMEOUT")
    assert "aclnnInverse" in xp.route("linalg.inv", "complex64", device=card).kernels
    assert_sound(card)


def test_a_time_out_is_checked_again_on_another_day(new_card, monkeypatch, tmp_path):
    monkeypatch.setenv("ACLNN_ARRAY_CHECK_TIMEOUT", "0.00001")
    for _ in range(2):
        with pytest.warns(xp.DeviceWarning, match="hung"):
            assert xp.route("linalg.inv", "float64", device=new_card()).kind == "host"
        monkeypatch.delenv("ACLNN_ARRAY_CHECK_TIMEOUT", raising=False)
    for path in tmp_path.rglob("*.json"):
        os.utime(path, (0, 0))
    assert xp.route("linalg.inv", "float64", device=new_card()).kind == "composed"


def test_one_child_serves_until_it_is_gone_and_starts_after_a_wait(new_card, monkeypatch):
    card, spawn, idle = new_card("310p"), subprocess.Popen, []

    def watched(*args, **keywords):
        idle.append(not card._backend.stream.queued)
        return spawn(*args, **keywords)

    monkeypatch.setattr(subprocess, "Popen", watched)
    x = xp.asarray([1.0, 2.0], dtype=xp.float32, device=card)
    with xp.profile() as counted:
        x + x, x - x, x / x
    assert (counted.launches, counted.syncs) == (["aclnnAdd", "aclnnSub", "aclnnDiv"], 0)
    assert idle == [True]
    child_of(card).kill()  # Between checks, as when it idles out.
    assert xp.route("negative", "float32", device=card).kernels == ("aclnnNeg",)
    assert idle == [True, True]


def test_a_child_that_cannot_start_passes_no_lasting_verdict(new_card, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    with pytest.warns(xp.DeviceWarning, match="could not be tried safely"):
        run("Inverse", new_card(), "float64")
    monkeypatch.undo()
    assert not [path for path in tmp_path.rglob("*.json") if "aclnnInverse" in path.read_text()]


def test_the_child_ends_with_its_parent(run_python, tmp_path):
    output = run_python(
        """
        import os
        import aclnn_array as xp
        xp.route("linalg.inv", "float64", device="sim:a2")
        from aclnn_array._checks.isolation import _children
        print(_children[xp.Device("sim:a2")][os.getpid()]._process.pid)
        """,
        ACLNN_ARRAY_CACHE_DIR=str(tmp_path),
    )
    with pytest.raises(ProcessLookupError):
        os.kill(int(output.stdout), 0)


def test_a_case_that_must_be_exact_gets_no_slack(new_card):
    card = new_card(faults=[Fault("Log2", "ulp", "float64")])
    with pytest.warns(xp.DeviceWarning, match="aclnnLog2 of float64 failed its check"):
        assert xp.log2(xp.asarray([8192.0], device=card)).tolist() == [13]
