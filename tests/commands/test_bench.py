import json
import math

import pytest

import aclnn_array as xp
from aclnn_array.backend import DeviceFaultError
from aclnn_array_conformance import _bench as bench
from aclnn_array_conformance._bench import libraries, measuring
from aclnn_array_conformance._bench.targets import (
    LEVEL_WITH_CUPY,
    LEVEL_WITH_PEERS,
    NEAR_A_COPY,
    STREAMING,
    TINY_INVERSES,
    Timing,
)
from aclnn_array_conformance._cli import main

ONCE = measuring.Effort(rounds=2, span=1e-9, patience=0)


@pytest.fixture(autouse=True)
def _brief_and_only_numpy(monkeypatch):
    monkeypatch.setattr(libraries, "_PEERS", libraries._PEERS[:1])
    monkeypatch.setattr(bench, "QUICK", ONCE)
    monkeypatch.setattr(bench, "_QUICK_SIZES", (2**10,))


@pytest.fixture
def run(tmp_path):
    def run(*words, status=0):
        path = tmp_path / "bench.json"
        command = ["bench", "--devices", "cpu", "--quick", "--json", str(path), *words]
        assert main(command) == status
        return json.loads(path.read_bytes())

    return run


def work_named(name):
    works = bench.workloads(["float32"], quick=True)
    return next(work for work in works if work.name == name and work.group != "kernel")


def test_everything_is_timed_and_right_beside_numpy(run, capsys):
    study = run()
    results = study["results"]
    assert (study["kind"], study["partial"], study["seed"]) == ("bench", False, 0)
    assert {r["group"] for r in results} == {
        "operator",
        "kernel",
        "compiled",
        "function",
        "program",
    }
    assert len({(r["op"], r["case"], r["dtype"], str(r["shapes"])) for r in results}) == len(
        results
    )
    for result in results:
        names = [timing["library"] for timing in result["timings"]]
        if result["group"] == "compiled":
            assert names.pop(1) == "aclnn-array, eager"
            assert result["timings"][0]["first_call"] > 0
        assert names[:2] == ["aclnn-array", "NumPy"] or result["dtype"] == "float16"
        for timing in result["timings"]:
            assert (timing["status"], timing["on_host"]) == ("right", []), result
            assert (timing["rounds"], timing["device_time"]) == (2, None)
    matmul = next(r for r in results if (r["op"], r["dtype"]) == ("matmul", "float32"))
    assert (matmul["flops"], matmul["bytes"]) == (2 * 32**3, 3 * 32 * 32 * 4)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    for text in ("NumPy", "[256x8x8]", "div floor", "differing early", "checked", "first call"):
        assert text in printed


def test_the_kernels_are_chosen_together_and_each_gets_a_verdict(run):
    results = run("--ops", "kernels", "--dtypes", "float64,int64,bool")["results"]
    assert {r["group"] for r in results} == {"kernel"}
    assert {r["verdict"] for r in results} <= {"met", "missed"}
    targets = {(r["op"], r["target"], r["copy"] is not None) for r in results}
    assert targets == {
        *((op, "85% of copy", True) for op in ("sum", "max", "any", "all", "add")),
        *(
            (op, "level with peers", False)
            for op in ("add", "exp", "cumulative_sum", "bincount", "histogram")
        ),
    }


def test_a_wrong_answer_fails_the_run_and_gets_no_verdict(run, capsys, monkeypatch):
    div = xp.div
    monkeypatch.setattr(
        xp, "div", lambda a, b, rounding_mode=None: div(a, b, rounding_mode="trunc")
    )
    results = run("--ops", "div", status=1)["results"]
    assert capsys.readouterr().out.count("WRONG") == 16  # Two modes and dtypes, in four rows each.
    assert {r["case"] for r in results if r["verdict"]} == {"trunc", "trunc compiled"}


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("exp", lambda x: xp.expm1(x) + 1.01),
        ("sum", lambda x, axis=None: xp.max(x, axis=axis)),
        ("cos", lambda x: x * math.nan),
        ("argsort", lambda x: xp.arange(x.size)),
        ("linalg.qr", lambda x: (xp.eye(len(x), dtype=x.dtype), x)),
    ],
)
def test_wrong_functions_are_caught(run, monkeypatch, name, wrong):
    monkeypatch.setattr(f"aclnn_array.{name}", wrong)
    results = run("--ops", name, status=1)["results"]
    found = {(t["library"], t["status"]) for result in results for t in result["timings"]}
    assert found == {("aclnn-array", "wrong"), ("NumPy", "right")}


def test_a_failing_peer_is_a_result_without_paths(run, monkeypatch, capsys):
    def refuse(values):
        raise RuntimeError("no \x1b[2J kernel in /home/ada/lib/peer.so")

    def broken(*_):
        raise OSError("no driver")

    peer = libraries.NUMPY._replace(name="Peer", upload=refuse)
    listed = [("numpy", make, ("cpu",)) for make in (lambda *_: peer, broken)]
    monkeypatch.setattr(libraries, "_PEERS", listed)
    result = run("--ops", "sin")["results"][0]
    assert [t["status"] for t in result["timings"]] == ["right", "failed"]
    assert "ada" not in result["timings"][1]["reason"]
    assert result["verdict"] == "no peer"
    printed = capsys.readouterr().out
    assert "left out: no driver" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (DeviceFaultError, 1)])
def test_a_run_that_is_cut_short_keeps_what_finished(run, monkeypatch, capsys, error, status):
    def stop(x):
        raise error

    monkeypatch.setattr(xp, "tan", stop)
    study = run("--ops", "sin,tan", "--dtypes", "float32", status=status)
    assert study["partial"]
    assert [result["op"] for result in study["results"]] == ["sin"]
    assert "PARTIAL" in capsys.readouterr().out


def test_host_routes_are_marked_and_a_simulator_has_no_device_time(a2):
    for name, on_host in [("add", False), ("linalg.eigvals", True)]:
        (timing,) = measuring.measure(work_named(name), [libraries.ours(a2)], ONCE, 0)["timings"]
        assert (timing["status"], bool(timing["on_host"])) == ("right", on_host)
        assert timing["device_time"] is None


@pytest.mark.parametrize(
    ("name", "moved"), [("add", (2, 1)), ("upload", (7, 1)), ("download", (1, 7))]
)
def test_transfers_are_timed_apart(a2, name, moved):
    """A call is made once for its answer, twice to warm up, and twice in each round."""
    xp.ones(1, dtype="float32") + xp.ones(1, dtype="float32")
    with xp.profile() as seen:
        result = measuring.measure(work_named(name), [libraries.ours(a2)], ONCE, 0)
    assert (seen.bytes_to_device / 4096, seen.bytes_to_host / 4096) == moved
    assert result["bytes"] == 4096 * (3 if name == "add" else 1)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--devices cpu,sim:a2", "is a simulator"),
        ("--devices tpu", "no kind"),
        ("--ops sine", "Did you mean sin?"),
        ("--dtypes uint8", "float32, float64"),
        ("--devices cpu --ops upload", "none of these"),
        ("--json /no/such/folder/x.json", "cannot write"),
        ("--rounds 2", "--host-time"),
        ("--host-time --ops sin", "does not go with"),
        ("--host-time --rounds 0", "from 1 to 100"),
        ("--host-time --rival /no/such/folder", "does not hold the rival"),
    ],
)
def test_it_refuses(capsys, words, reason):
    assert main(["bench", *words.split()]) == 2
    printed = capsys.readouterr()
    assert reason in printed.err
    assert not printed.out


def test_times_are_medians_with_the_spread_of_the_middle_half():
    entrant = measuring._Entrant(libraries.NUMPY._replace(time_on_device=lambda _: 6.0), list, 3)
    entrant.sample()
    entrant.wall[:] = [4, 100, 3, 5, 1]
    expected = {"wall": 4, "spread": 0.5, "device_time": 2, "rounds": 5, "loops": 3}
    assert entrant.times() == expected


@pytest.mark.parametrize(
    ("target", "timing", "verdict"),
    [
        (TINY_INVERSES, Timing(2, {"CuPy": 10, "JAX": 20}, 1, 1), "met"),
        (TINY_INVERSES, Timing(1.5, {"CuPy": 2}, 1, 1), "met"),
        (TINY_INVERSES, Timing(2, {"CuPy": 9, "JAX": 20}, 1, 1), "missed"),
        (STREAMING, Timing(1.6, {"JAX": 1.56}, 1, 1.5), "met"),
        (STREAMING, Timing(1.7, {"JAX": 2}, 1, 1.5), "missed"),
        (STREAMING, Timing(1.6, {"JAX": 1.5}, 1, 1.5), "missed"),
        (LEVEL_WITH_CUPY, Timing(1, {"CuPy": 1, "JAX": 0.1}, 1, 1), "met"),
        (NEAR_A_COPY, Timing(0.58, {"JAX": 0.1}, 1, 0.5), "met"),
        (NEAR_A_COPY, Timing(0.6, {}, 1, 0.5), "missed"),
        (LEVEL_WITH_PEERS, Timing(1, {"CuPy": 2, "JAX": 0.9}, 1, 1), "missed"),
        (LEVEL_WITH_CUPY, Timing(1, {"JAX": 9}, 1, 1), "no peer"),
    ],
)
def test_verdicts(target, timing, verdict):
    assert target.verdict(timing) == verdict


def test_large_work_on_a_card_is_timed_beside_the_host(a2):
    every = bench.workloads(["float32", "int64"], quick=True)
    works = [work for work in every if (work.group, work.case) == ("function", "large")]
    assert {work.name for work in works} == {
        "matmul",
        "linalg.inv",
        "linalg.solve",
        "fft.fft",
        "fft.fftn",
    }
    for work in works:
        timings = measuring.measure(work, [libraries.ours(a2)], ONCE, 0)["timings"]
        assert [(t["library"], t["status"]) for t in timings] == [
            ("aclnn-array", "right"),
            ("aclnn-array, host", "right"),
        ]
