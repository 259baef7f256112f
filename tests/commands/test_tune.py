"""`aclnn-array tune`: its checks on the simulator, its timing under a made-up clock, its file."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_ascend import _tuning as store
from aclnn_array_ascend._own import probe
from aclnn_array_ascend._routes import limits
from aclnn_array_conformance import _doctor, _tune
from aclnn_array_conformance._cli import main
from aclnn_array_conformance._tune import measuring, watchdog
from aclnn_array_sim._config import Fault
from tests import support

PRODUCTS = "sums of products on the AI CPU"


@pytest.fixture
def tune(monkeypatch, capsys):
    """Runs the command on a card, and gives its status and all that it printed."""

    def run(card, *words):
        monkeypatch.setattr(_tune, "choose_devices", lambda names: [card])
        status = main(["tune", *words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def declare(monkeypatch):
    """Declares limits that the command takes for all that there are."""
    model, declared = limits.LIMITS[PRODUCTS], {}
    monkeypatch.setattr(limits, "LIMITS", declared)
    monkeypatch.setattr(_tune, "LIMITS", declared)
    return lambda **changes: replace(model, **changes)


def file_of(card):
    return store.path_of(card._backend.fingerprint)


def goes_to_host(card, order):
    x = xp.ones((order, order), device=card)
    with xp.profile() as profile:
        x @ x
    return bool(profile.host_fallbacks)


def test_every_limit_decides_a_route_and_a_simulator_stores_no_times(new_card, tune, unchecked):
    card = new_card()
    status, output = tune(card)
    assert status == 0, output
    assert "decides no route" not in output
    assert output.count("agrees") == 2 * len(limits.LIMITS)
    assert " us" not in output
    stored = {"format": 1, "own kernels passed": True, "limits": {}}
    assert json.loads(file_of(card).read_text()) == stored
    assert card._backend.own.obstacle() is new_card()._backend.own.obstacle() is None
    assert "tune" in new_card("a3")._backend.own.obstacle()


def test_a_wrong_kernel_keeps_them_off_until_it_is_right(new_card, tune, declare, unchecked):
    card = new_card(own_kernels="wrong")
    status, output = tune(card)
    assert status == 1
    assert "FAILED: probe (our own kernel" in output
    assert "the sum for" in output
    assert "tune" in new_card(own_kernels="wrong")._backend.own.obstacle()
    # The same installation on a sound card: the stored failure is not taken on trust.
    mended = new_card()
    mended._backend.fingerprint = card._backend.fingerprint
    assert tune(mended)[0] == 0


def test_the_probe_notices_flushed_subnormals_and_a_poor_quotient():
    x, y = probe.operands(2, 0)
    with np.errstate(all="ignore"):
        product = (x.view("i4") * y.view("i4")).view("f4")
        right = np.stack([x + y, x * y, x / y, np.sqrt(x), product], axis=1)
    assert probe.problem(x, y, right) is None
    assert "the sum" in probe.problem(x, y, np.where(abs(right) < 1e-38, np.float32(0), right))
    right.view("i4")[1, 2, 5] += 3
    assert "the quotient" in probe.problem(x, y, right)


@pytest.mark.parametrize(("config", "switch"), [({"release": "8.1"}, ""), ({}, "0")])
def test_own_kernels_are_left_alone(new_card, tune, declare, monkeypatch, config, switch):
    monkeypatch.setenv("ACLNN_ARRAY_OWN_KERNELS", switch)
    declare(own=True, work=pytest.fail)
    card = new_card(**config)
    card._backend.reopen = None
    status, output = tune(card)
    assert (status, "were not tried" in output) == (0, True)
    assert not store.read(card._backend.fingerprint).passed


def test_the_measured_limit_is_printed_stored_and_obeyed(
    new_card, tune, declare, monkeypatch, unchecked
):
    """By this clock the NPU takes a microsecond for each multiply-add, and the host 20 ms."""
    now, card = [0.0], new_card(release="8.1")
    monkeypatch.setattr(measuring, "clock", lambda: now[0])
    card._backend.simulated = False

    def work(device, order):
        x = xp.ones((order, order), device=device)

        def call():
            with xp.profile() as profile:
                product = x @ x
            now[0] += 0.02 if profile.host_fallbacks else 1e-6 * order**3
            return product

        return call

    declare(sizes=(8, 20, 25, 36, 40), work=work)
    assert not goes_to_host(card, 31)
    status, output = tune(card)
    assert status == 0
    rows = [line.split() for line in output.splitlines() if line.endswith(" us")]
    assert rows[0] == ["8,000", "8,000.0", "us", "20,000.0", "us"]  # Order 8 is never the host's.
    assert (len(rows), "NPU up to 27,000 multiply-adds" in output) == (4, True)
    assert store.read(card._backend.fingerprint).limits == {PRODUCTS: 30**3}
    for tuned in (card, new_card(release="8.1")):
        assert [goes_to_host(tuned, order) for order in (30, 31)] == [False, True]
    assert not goes_to_host(new_card(), 31)


@pytest.mark.parametrize(
    ("above", "own", "expected"),
    [
        ((4, 2, 0.5, 0.2), False, 316),
        ((4, 0.9, 3, 0.2), False, 3162),
        ((0.5, 0.5, 1.1, 0.2), False, 5),
        ((9, 9, 9, 9), False, 50_000),
        ((9, 9, 9, 9), True, measuring.NEVER),
        ((9, 7, 4, 1.1), True, 50_000),
        ((64, 32, 16, 8), True, 10**7),
        ((900, 800, 700, 600), True, measuring.NEVER),
        ((700,), True, measuring.NEVER),
    ],
)
def test_the_crossing(declare, above, own, expected):
    timings = [measuring.Timing(10**n, 1.0, time) for n, time in enumerate(above, 1)]
    assert measuring.crossing(declare(default=50_000, own=own), timings) == expected


def test_routes_that_disagree_fail_and_set_no_limit(new_card, tune, declare, unchecked):
    declare()
    card = new_card(release="8.1", faults=(Fault("Mul", "narrow"),))
    card._backend.simulated = False
    status, output = tune(card)
    assert (status, "FAILED: the two routes disagree at 4,913" in output) == (1, True)
    assert store.read(card._backend.fingerprint).limits == {}


def test_a_hang_while_timing_ends_the_command_with_our_kernels_off(
    new_card, tune, declare, monkeypatch, capsys
):
    card, left = new_card(), threading.Event()
    file_of(card).parent.mkdir(parents=True)
    file_of(card).write_bytes(store.encoded(store.Tuning(True, {PRODUCTS: 7})))
    monkeypatch.setattr(probe, "load", lambda device: None)
    monkeypatch.setattr(watchdog, "patience", lambda: 0.01)
    monkeypatch.setattr(watchdog, "leave", lambda status: status == 1 and left.set())

    def hang(device, size):
        assert left.wait(60)
        raise SystemExit

    declare(own=True, work=hang)
    with pytest.raises(SystemExit):
        tune(card)
    assert "gave no answer for 0.01 s" in capsys.readouterr().out
    assert store.read(card._backend.fingerprint) == (False, {PRODUCTS: 7})


def test_svd_has_a_limit_of_its_own(new_card):
    card = new_card()
    card._backend.tuning.limits["factorisations"] = 0
    qr, svd = (
        xp.route(f"linalg.{x}", "float32", device=card, shape=(20, 20)) for x in ("qr", "svd")
    )
    assert (qr.kind, svd.kind, "aclnnSvd" in svd.kernels) == ("host", "composed", True)
    card._backend.tuning.limits["svd"] = 0
    measuring.replan(card)
    assert xp.route("linalg.svd", "float32", device=card, shape=(20, 20)).kind == "host"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff{",
        b"[" * 10**5,
        b'{"format": 1}',
        b'{"format": 1, "own kernels passed": true, "limits": {"factorisations": -1}}',
        b'{"format": 1, "own kernels passed": true, "limits": {"factorisations": "9"}}',
    ],
    ids=range(6),
)
def test_a_damaged_file_warns_and_is_replaced(new_card, tune, declare, monkeypatch, content):
    card = new_card()
    file_of(card).parent.mkdir(parents=True)
    file_of(card).write_bytes(content)
    with pytest.warns(xp.DeviceWarning, match="is damaged. Run `aclnn-array tune`"):
        assert "tune" in card._backend.own.obstacle()
    assert [finding.code for finding in card._backend._diagnosis().findings] == [
        "unreadable-tuning"
    ]
    monkeypatch.setenv("ACLNN_ARRAY_OWN_KERNELS", "0")
    assert "will be replaced" in tune(card)[1]
    assert store.read(card._backend.fingerprint) == (False, {})


def test_a_newer_file_is_kept(new_card, tune):
    card = new_card()
    file_of(card).parent.mkdir(parents=True)
    file_of(card).write_text('{"format": 2}')
    with pytest.warns(xp.DeviceWarning, match="has format 2, and this release reads format 1"):
        assert "tune" in card._backend.own.obstacle()
    status, output = tune(card)
    assert (status, "Upgrade aclnn-array" in output) == (2, True)
    assert file_of(card).read_text() == '{"format": 2}'


def test_a_cache_that_cannot_be_written_is_refused_first(new_card, tune, tmp_path):
    (tmp_path / "cache").touch()
    card = new_card()
    status, output = tune(card)
    assert (status, "cannot write" in output) == (2, True)
    assert not support.simulator_of(card).units


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--devices", "cpu"], "cpu has nothing to tune"),
        (["--devices", "sim:a9"], "names no device"),
        (["--limits", "factorisation"], "Did you mean factorisations?"),
    ],
)
def test_bad_arguments(words, message, capsys):
    assert main(["tune", *words]) == 2
    assert message in capsys.readouterr().err


def test_a_machine_without_an_npu(tune):
    status, output = tune(xp.Device("cpu"))
    assert (status, "--devices sim:a2" in output) == (2, True)


def test_the_doctor_says_whether_own_kernels_are_on(new_card):
    card, findings = new_card(), []
    assert "off: " in _doctor._device(card, findings)["own kernels"]
    assert [(finding.code, finding.fix) for finding in findings] == [
        ("not-tuned", "Run `aclnn-array tune`.")
    ]
    file_of(card).parent.mkdir(parents=True)
    file_of(card).write_bytes(store.encoded(store.Tuning(True, {PRODUCTS: 7})))
    state = _doctor._device(new_card(), findings)
    assert (state["own kernels"], state["tuned limits"]) == ("on", {PRODUCTS: 7})
