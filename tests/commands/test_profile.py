"""`aclnn-array profile`."""

import json
import re
import textwrap
from pathlib import Path

import pytest

import aclnn_array as xp
from aclnn_array_conformance._cli import main
from aclnn_array_conformance._profile import counting
from aclnn_array_conformance._profile.trace import trace_of
from aclnn_array_conformance._scripts.sites import UserCode

SCRIPT = """\
    import aclnn_array as xp, array_api_extra as xpx, numpy as np
    x = xp.asarray(np.ones((5, 5), np.float32))
    for _ in range(100):
        y = x + x  # [bold]\x1b[2J
    total = float(xp.sum(y))
    wide = xp.asarray(np.ones((5, 5)))
    wide = wide * wide
    roots = xp.linalg.eigvals(x)
    product = xpx.kron(x, x)
    raise SystemExit(3)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text(textwrap.dedent(SCRIPT))


def test_costs_are_charged_to_the_script_s_lines(capfd):
    assert main(["profile", "s.py", "--device", "sim:a2", "--trace", "t.json"]) == 1
    output = capfd.readouterr().out
    table, advice = output.split("What to change")
    rows = {row[0]: row[1:7] for row in (re.split(r"\s\s+", line) for line in table.splitlines())}
    assert rows["line"] == ["launches", "waits", "to device", "to host", "fallbacks", "AI CPU"]
    assert rows["s.py:2"] == ["-", "-", "100 bytes", "-", "-", "-"]
    assert rows["s.py:4"] == ["100", "-", "-", "-", "-", "-"]
    assert rows["s.py:5"] == ["1", "1", "-", "4 bytes", "-", "-"]
    assert rows["s.py:7"] == ["1", "-", "-", "-", "-", "1"]
    assert (rows["s.py:8"][4], rows["s.py:9"][0]) == ("1", "1")
    assert "s.py on sim:a2 (simulated)" in table
    assert "# [bold]\\x1b[2J" in table
    for expected in (
        "s.py:8 eigvals linalg.eigvals of float32 runs on the host, with a copy each way: CANN has",
        "s.py:7 multiply Double precision runs on the slow AI CPU",
        "s.py:5 float Python needs a value",
        "s.py:4 add Many launches",
        "exit status 3",
    ):
        assert expected in " ".join(advice.split())

    trace = json.loads(Path("t.json").read_text())
    events = trace["traceEvents"]
    assert "(simulated): order of events only, not time" in events[0]["args"]["name"]
    assert all({"name", "ph", "pid", "tid"} <= event.keys() for event in events)
    assert "s.py:9 array_api_extra.kron" in [event["name"] for event in events]
    work = [event for event in events if event["ph"] != "M" and event["tid"] != 1]
    assert [(e["ts"], e["dur"]) for e in work] == [(tick, 1) for tick in range(len(work))]
    assert sum(event["name"] == "aclnnAdd" for event in work) >= 100


def test_the_kernels_of_a_replayed_graph_are_charged_to_their_own_lines(capfd, unchecked):
    script = """\
        import aclnn_array as xp
        @xp.compile
        def settle(i):
            x = i * 0.5
            for _ in range(10):
                x = x * x - x
            return x
        i = xp.arange(3)
        results = [settle(i) for _ in range(3)]
    """
    Path("s.py").write_text(textwrap.dedent(script))
    assert main(["profile", "s.py", "--device", "sim:a2"]) == 0
    table, advice = capfd.readouterr().out.split("What to change")
    cells = (re.split(r"\s\s+", line) for line in table.splitlines())
    rows = {row[0]: (row[1], *row[6:8]) for row in cells if len(row) > 7}
    assert rows["line"] == ("launches", "kernels", "AI CPU")
    assert (rows["s.py:4"], rows["s.py:6"]) == (("-", "6", "6"), ("-", "60", "60"))
    assert (rows["s.py:9"], rows["total"]) == (("9", "-", "-"), ("10", "67", "66"))
    assert advice.split("\n")[1] == "s.py:4 (compiled)"
    assert advice.split("\n")[2].startswith("    This line promotes an integer array to float64")


@pytest.mark.parametrize(("traced", "kept"), [(False, 0), (True, 7)])
def test_memory_does_not_grow_with_a_loop(monkeypatch, traced, kept):
    monkeypatch.setattr(counting, "MAX_TRACED", 7)
    x, counter = xp.ones(2, device="cpu"), counting.LineCounter(traced)
    counter.start(UserCode(__file__))
    try:
        for _ in range(50):
            x = x + x
    finally:
        counts = counter.finish({})
    assert (list(counts.events.values()), len(counts.moments)) == ([50], kept)
    assert counter.launches == []
    title = trace_of(counts, "cpu", simulated=False)["traceEvents"][0]["args"]["name"]
    assert f"not device time; the first {kept} of 50 events" in title


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["."], "not a plain file"),
        (["s.py", "--device", "cpu,sim:a2"], "one device"),
        (["s.py", "--trace", "s.py"], "overwrite the script"),
    ],
)
def test_bad_usage(capsys, words, message):
    assert main(["profile", *words]) == 2
    assert message in capsys.readouterr().err
