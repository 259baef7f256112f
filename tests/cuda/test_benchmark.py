import pytest

import aclnn_array as xp
from benchmarks import core_operators as benchmark
from benchmarks import standard_functions
from benchmarks.core_operators import LEVEL_WITH_CUPY, STREAMING, TINY_INVERSES, Timing


@pytest.fixture(autouse=True)
def _only_numpy(monkeypatch):
    monkeypatch.setattr(benchmark, "_PEERS", benchmark._PEERS[:1])


def test_it_runs_on_the_cpu(capsys):
    assert benchmark.main(["--device", "cpu", "--quick"]) == 0
    printed = capsys.readouterr().out
    assert "WRONG" not in printed
    for text in ("NumPy", "inv (256, 8, 8)", "div floor", "differing early", "which this is not"):
        assert text in printed


def test_a_wrong_answer_fails_the_run(capsys, monkeypatch):
    div = xp.div
    monkeypatch.setattr(
        xp, "div", lambda a, b, rounding_mode=None: div(a, b, rounding_mode="trunc")
    )
    assert benchmark.main(["--device", "cpu", "--quick"]) == 1
    assert capsys.readouterr().out.count("WRONG: ours") == 8  # Two modes, sizes and dtypes.


def test_every_standard_function_is_timed_beside_numpy(capsys):
    assert standard_functions.main(["--device", "cpu", "--quick"]) == 0
    printed = capsys.readouterr().out
    assert printed.count(",)") + printed.count(", 32)") + printed.count(", 8)") == len(
        list(standard_functions.workloads())
    )
    assert "no such function" not in printed


def test_an_unknown_function_is_refused(capsys):
    with pytest.raises(SystemExit):
        standard_functions.main(["--device", "cpu", "sine"])
    assert "no such function is timed: sine" in capsys.readouterr().err


@pytest.mark.parametrize(("device", "reason"), [("sim:a2", "simulator"), ("tpu", "no kind")])
def test_it_refuses(capsys, device, reason):
    with pytest.raises(SystemExit):
        benchmark.main(["--device", device])
    assert reason in capsys.readouterr().err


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
        (LEVEL_WITH_CUPY, Timing(1, {"JAX": 9}, 1, 1), "no peer"),
    ],
)
def test_verdicts(target, timing, verdict):
    assert target.verdict(timing) == verdict
