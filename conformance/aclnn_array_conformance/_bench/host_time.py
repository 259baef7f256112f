"""The host time of small calls, as ratios beside a peer in the same run.

    aclnn-array bench --host-time [--rival FOLDER] [--rounds N]

Ascend calls run over a do-nothing CANN, so these are not an NPU's times. FOLDER holds the rival:

    pip install --no-deps --target FOLDER numpy-ascend==14.0.0a1 fastrlock
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

from aclnn_array._checks.processes import run_python
from aclnn_array_conformance import _choices as choices
from aclnn_array_conformance._bench import null_cann, survey
from aclnn_array_conformance._errors import UsageError

# Runs in a process of its own, since the rival installs as `cupy` and has to load the stubs too.
# Those who share the process take turns, so that a busy machine slows them alike.
_WORKER = """
import json, sys, time, timeit
timers, best = {}, {}
for contender, (setup, statements) in json.loads(sys.argv[1]).items():
    names, best[contender] = {}, {}
    exec(setup, names)
    for statement in statements:
        is_new = "next(new)" in statement
        before = "new = iter(range(2, 302)); forget()" if is_new else "pass"
        timer = timeit.Timer(statement, before, time.thread_time, names)
        timer.timeit(3)
        number = 300 if is_new else max(3, int(0.001 / max(timer.timeit(10) / 10, 1e-7)))
        timers.setdefault(statement, []).append((best[contender], timer, number))
for statement, turns in timers.items():
    for found, timer, number in turns * 7:
        found[statement] = min(timer.timeit(number) / number, found.get(statement, 1e9))
print(json.dumps(best))
"""
_SURVEY = """
import json, sys
from aclnn_array_conformance._bench import survey
print(json.dumps(survey.measure(sys.argv[1:])))
"""
_ARRAYS = """
import numpy, {module} as xp
a, b = (xp.asarray(numpy.ones((4, 4), "float32")) for _ in range(2))
"""
# It lacks a module, and warns on import if the real CuPy is installed too.
_BEFORE_THE_RIVAL = """
import sys, types, warnings
warnings.filterwarnings("ignore", "(?s).*multiple CuPy packages")
sys.modules["cupyx.scipy.fftpack"] = types.SimpleNamespace(get_fft_plan=None)
"""
_VECTORS = """
x, y, big, other = (xp.asarray(numpy.ones(n)) for n in (8, 8, 10**6, 10**6))
v, m, w = (xp.asarray(numpy.ones(shape)) for shape in (16, (16, 16), 512))
j = xp.asarray(numpy.arange(8))
"""
# Makes every shape a new one again.
_FORGET = """
from aclnn_array._core import layout, router
def forget():
    router.forget_choices(a.device)
    layout.forget_layouts()
"""
_CHAIN = """
def chain(a, b):
    for _ in range(10):
        a = abs((a + b) * 0.5 - b) * b
    return a
compiled = xp.compile(chain, strict=True)
assert "50 launches{}" in compiled.explain(a, b), compiled.explain(a, b)
"""
_EAGER, _COMPILED = "chain(a, b)", "compiled(a, b)"
_PLANNED = "ascend, no capture"
_ON_ASCEND = {"ACLNN_ARRAY_DEVICE": "ascend", "ACLNN_ARRAY_LAUNCH_BLOCKING": "0"}
_ON_ASCEND |= {"ACLNN_ARRAY_VERIFY": "0", "ACLNN_ARRAY_FALLBACK": "error"}
_SURVEY_ROUNDS = 3
_IMPORT = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"

# Each statement, and how many times the peer's time it may take.
_ASCEND = {"a + b": 1.0, "a * 2.0": 1.0, "xp.sum(a)": 1.25, "xp.trace(a)": 0.3}
_ASCEND |= {"xp.array_equal(a, b)": 0.1}
_CPU = dict.fromkeys(["x + y", "x * 2.0", "2.0 * x", "x / y", "-x", "x.__imul__(y)"], 4.0)
_CPU |= dict.fromkeys(["big + other", "big * 2.0"], 1.05)
_CPU |= {"v[7]": 12, "v[7] = 2.0": 12, "m[3, 4] += m[2, 4] * 0.5": 15, "if v[3] > v[4]: pass": 20}
_CPU |= {"v[j]": 8, "m[2, 1:9] = m[3, 1:9]": 5, "xp.dot(v[1:9], v[2:10])": 4}
_NEW = "i = next(new); "
_CPU |= {f"{_NEW}w[:i] + w[:i]": 12, f"{_NEW}w[:i] @ w[:i]": 12, f"{_NEW}xp.sum(w[:i])": 8}
_VIEWS = dict.fromkeys(["a[1]", "a[1:3]", "a[1:, ::-1]", "a.T", "xp.reshape(a, (16,))"], 2.0)


class _Process(NamedTuple):
    #: By name, each one's setup and statements.
    contenders: Mapping[str, tuple[str, list[str]]]
    environment: Mapping[str, str]

    def time(self) -> dict[str, dict[str, float]]:
        return dict(json.loads(_python(_WORKER, json.dumps(self.contenders), **self.environment)))


def _unseen(label: str) -> None:
    """In place of a progress bar."""


def _python(code: str, *arguments: str, **environment: str) -> str:
    done = run_python("-c", code, *arguments, **environment)
    # Time spent on printing complaints would count against a contender.
    if done.returncode or done.stderr or done.stdout.count("\n") != 1:
        raise SystemExit(f"A contender did not run cleanly:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def _needs_of(rival: Path) -> tuple[list[str], list[str]]:
    """The CANN symbols and libraries that the rival's extensions import."""
    extensions = sorted(map(str, rival.rglob("*.so")))
    symbols = subprocess.check_output(["nm", "-Du", *extensions], text=True)
    needed = subprocess.check_output(["readelf", "-d", *extensions], text=True)
    return (
        re.findall(r" U (acl\w+|_ZNK?(?:\d+acl|2ge)\w+)", symbols),
        re.findall(r"\[(lib(?:ascend|graph|nnop|op|runtime)\w*\.so)\]", needed),
    )


def _cann_in(home: Path) -> dict[str, str]:
    return {"ASCEND_HOME_PATH": str(home), "LD_LIBRARY_PATH": str(home / "lib64")}


def _processes(home: Path, rival: Path | None) -> list[_Process]:
    null_cann.build(home, *(_needs_of(rival) if rival else ()))
    ours, numpy = (_ARRAYS.format(module=name) for name in ("aclnn_array", "numpy"))
    cann, ascend = _cann_in(home), _cann_in(home) | _ON_ASCEND
    captured = (ours + _CHAIN.format(" captured"), [*_ASCEND, *_VIEWS, _EAGER, _COMPILED])
    planned = (ours + _CHAIN.format(", planned"), [_EAGER, _COMPILED])
    on_cpu = {
        "cpu": (ours + _VECTORS + _FORGET, [*_CPU, *_VIEWS]),
        "NumPy": (numpy + _VECTORS + "def forget(): pass", [*_CPU]),
    }
    processes = [
        _Process({"ascend": captured}, ascend | {"ACLNN_ARRAY_CAPTURE": "1"}),
        _Process({_PLANNED: planned}, ascend | {"ACLNN_ARRAY_CAPTURE": "0"}),
        _Process(on_cpu, {"ACLNN_ARRAY_DEVICE": "cpu"}),
    ]
    if rival:
        theirs = (_BEFORE_THE_RIVAL + _ARRAYS.format(module="cupy"), [*_ASCEND])
        processes.append(_Process({"rival": theirs}, cann | {"PYTHONPATH": str(rival)}))
    return processes


def measure(
    rival: Path | None, rounds: int, step: Callable[[str], None] = _unseen
) -> dict[tuple[str, str], float]:
    """The best seconds of each contender and statement, with the contenders taking turns."""
    best: dict[tuple[str, str], float] = {}
    with tempfile.TemporaryDirectory() as folder:
        processes = _processes(Path(folder), rival)
        for _ in range(rounds):
            step("calls that have a target")
            times = {name: found for one in processes for name, found in one.time().items()}
            for name, module in (("cpu", "aclnn_array"), ("NumPy", "numpy")):
                times[name]["import"] = float(_python(_IMPORT.format(module)))
            for name, found in times.items():
                for statement, seconds in found.items():
                    best[name, statement] = min(seconds, best.get((name, statement), seconds))
    return best


def surveyed(
    rounds: int, *names: str, step: Callable[[str], None] = _unseen
) -> list[list[dict[str, Any]]]:
    """The rounds of the survey on the CPU and over the do-nothing CANN; by default of all calls."""
    found: list[list[dict[str, Any]]] = [[], []]
    with tempfile.TemporaryDirectory() as folder:
        null_cann.build(Path(folder))
        environments = ({"ACLNN_ARRAY_DEVICE": "cpu"}, _cann_in(Path(folder)) | _ON_ASCEND)
        for _ in range(rounds):
            for done, environment in zip(found, environments, strict=True):
                step(f"the survey on {environment['ACLNN_ARRAY_DEVICE']}")
                done.append(json.loads(_python(_SURVEY, *names, **environment)))
    return found


def _show_survey(found: list[list[dict[str, Any]]], console: Console) -> None:
    timed = [*map(survey.best_of, found)]
    for table in survey.report(*timed):
        console.print(table, "")
    causes = ("on the CPU, for want of a peer or an example", "over CANN, which has no data")
    for cause, (first, *_), best in zip(causes, found, timed, strict=True):
        left = ", ".join(name for name in first if name not in best)
        console.print(f"Not timed {cause}: {left}\n", markup=False)


def report(best: Mapping[tuple[str, str], float]) -> Table:
    rows = [("ascend", s, "rival", s, limit) for s, limit in _ASCEND.items()]
    rows += [("cpu", s, "NumPy", s, limit) for s, limit in (_CPU | {"import": 1.5}).items()]
    rows += [
        (d, s, "cpu", "x + y", limit) for d in ("cpu", "ascend") for s, limit in _VIEWS.items()
    ]
    rows += [
        ("ascend", _COMPILED, "ascend", _EAGER, 0.1),
        (_PLANNED, _COMPILED, _PLANNED, _EAGER, 1.0),
    ]
    table = Table("device", "call", "µs", "peer", "its µs", "ratio", "target", "", box=None)
    table.columns[1].overflow = "fold"
    table.caption = "ascend is a do-nothing CANN: host time only, not an NPU's"
    for device, statement, peer, theirs, limit in rows:
        ours, cells = best[device, statement], ["", "", f"{limit:g}", "no peer"]
        if (peer, theirs) in best:
            ratio = ours / best[peer, theirs]
            verdict = "met" if ratio <= limit else "MISSED"
            cells = [f"{best[peer, theirs] * 1e6:.2f}", f"{ratio:.2f}", f"{limit:g}", verdict]
        label = {"cpu": "our x + y", "ascend": "eager", _PLANNED: "eager"}.get(peer, peer)
        if statement == _COMPILED:
            statement = "50 ops, planned" if device == _PLANNED else "50 ops, captured"
            device = "ascend"
        statement = statement.replace(_NEW, "new i: ")
        table.add_row(device, statement, f"{ours * 1e6:.2f}", label, *cells)
    return table


def run(rival: Path | None, rounds: int, console: Console) -> int:
    if rival and not (rival / "cupy").is_dir():
        raise UsageError(f"{rival} does not hold the rival")
    for tool in ("cc", "nm", "readelf") if rival else ("cc",):
        if not shutil.which(tool):
            raise UsageError(f"--host-time builds a stand-in for CANN, and needs `{tool}` on PATH")
    surveys = min(rounds, _SURVEY_ROUNDS)
    with choices.progress(console, 2 * surveys) as step:
        found = surveyed(surveys, step=step)
    _show_survey(found, console)
    with choices.progress(console, rounds) as step:
        best = measure(rival and rival.resolve(), rounds, step)
    console.print(report(best))
    return 0
