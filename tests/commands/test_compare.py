"""`aclnn-array compare` on whole scripts. Each run is a process, so each test covers much."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from aclnn_array_conformance._cli import main

BOTH = ["--devices", "cpu,sim:a2"]
CPU = ["--devices", "cpu", "--json", "cpu.json"]


@pytest.fixture
def compare(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ACLNN_ARRAY_VERIFY", "0")
    if sys.dont_write_bytecode:  # Every run would compile NumPy anew.
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path.parent / "bytecode"))

    def run(*words, source=None, status=0):
        if source is not None:
            Path("s.py").write_text("import aclnn_array as xp\n" + textwrap.dedent(source).lstrip())
        found = main(["compare", *words])
        output = "".join(capfd.readouterr())
        assert found == status, output
        return output

    return run


def test_the_script_runs_as_python_runs_it(compare):
    Path("src").mkdir()
    Path("src/difflib.py").write_text("mine = 'sibling'\n")
    source = """\
        # coding: latin-1
        import atexit, pickle, sys, difflib, aclnn_array as xp
        class Point: pass
        print(ascii("\xe9"), __name__, __file__, __spec__, sys.argv, sys.path, difflib.mine)
        print(sorted(globals()), type(pickle.loads(pickle.dumps(Point()))))
        atexit.register(lambda: globals().update(late=xp.ones(1)))
        sys.exit()
    """
    Path("src/s.py").write_bytes(textwrap.dedent(source).replace("\n", "\r\n").encode("latin-1"))
    words = ["--json", "a b", "--"]
    plain = subprocess.run([sys.executable, "src/s.py", *words], capture_output=True, text=True)
    assert "sibling" in plain.stdout
    assert plain.stdout in compare("src/s.py", *CPU, "--", *words)
    saved = Path("cpu.json").read_text()
    assert list(json.loads(saved)["results"][0]["arrays"]) == ["late"]
    assert str(Path.cwd()) not in saved
    assert "a b" not in saved


def test_compositions_empty_arrays_and_unseeded_numbers_do_not_mislead(compare):
    source = """
        import random, numpy as np
        spare = [xp.empty(50), xp.empty_like(xp.ones(9)), np.empty(99)]
        spare[0][3] = random.random()
        new = xp.random.default_rng
        drawn = new().normal(size=5), xp.random.rand(3), new().normal(size=5)
        assert float(drawn[0][0]) != float(drawn[2][0])
        nested = {"q": [xp.arange(9) // 2, xp.asarray([xp.nan])], object(): xp.std(drawn[0])}
        nested["self"] = nested
    """
    output = compare("s.py", *BOTH, source=source)
    assert "cpu and sim:a2 (simulated) agree on 9 arrays" in output
    assert "differ" not in output


def test_a_wrong_kernel_is_named_by_line_here_and_from_files(compare, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_SIM_FAULTS", "Mul:lose_sign:float32")
    Path("model.py").write_text("def scale(x):\n    return x * 2  # [red]\x1b[2J\n")
    source = """
        import model
        x = xp.ones(3, dtype=xp.float32)
        for step in range(3):
            x = x - 0.4
            y = model.scale(x) + 1
        if str(x.device) == "cpu":
            extra = {"\x1b[31m": x}
    """
    compare("s.py", *CPU, source=source)
    here = compare("s.py", "cpu.json", "--devices", "sim:a2", "--json", "sim.json", status=1)
    assert "return x * 2  # [red]\\x1b[2J" in here
    for output in (here, compare("cpu.json", "sim.json", status=1)):
        assert "differ in 2 of 3 arrays" in output
        assert "y: 3 of 3 elements differ, such as [0]: 0.6 against 1.4" in output
        assert "extra['\\x1b[31m']: missing from sim:a2 (simulated" in output
        assert "is multiply at model.py:2, call 3 there" in output
        assert "\x1b" not in output
    assert "differ in 1 of 3" in compare("cpu.json", "sim.json", "--atol", "1", status=1)

    assert "different arguments" in compare("s.py", "cpu.json", "--", "x", status=2)
    assert "different scripts" in compare("s.py", "cpu.json", source="x = 1", status=2)
    saved = json.loads(Path("sim.json").read_text())
    saved["results"][0]["sources"]["model.py"] = "0"
    Path("other.json").write_text(json.dumps(saved), encoding="utf-16")
    assert "different scripts: model.py" in compare("cpu.json", "other.json", status=2)
    for damage in ({"shape": [4]}, {"shape": ["3"]}, {"dtype": "O"}, {"values": "?"}):
        saved = json.loads(Path("sim.json").read_text())
        saved["results"][0]["arrays"]["x"] |= damage
        Path("other.json").write_text(json.dumps(saved))
        assert "other.json is damaged" in compare("cpu.json", "other.json", status=2)


def test_long_loops_and_large_arrays_stay_small_and_say_so(compare):
    source = """
        import numpy as np
        on_cpu = str(xp.ones(1).device) == "cpu"
        views = xp.ones(4)
        for step in range(5000):
            views = views[::-1]
        large = xp.asarray(np.ones(3_000_000, np.float32))
        large[1_234_567] = 1 if on_cpu else 2
        if on_cpu:
            xp.ones(1)
    """
    output = compare("s.py", *BOTH, "--json", "both.json", source=source, status=1)
    assert "large: 1 of 3,000,000 elements differ, such as [1234567]: 1.0 against 2.0" in output
    assert "is setitem at s.py:8" in output
    assert "Long loops are sampled" in output
    assert Path("both.json").stat().st_size < 16 << 20
    [run, _] = json.loads(Path("both.json").read_text())["results"]
    assert len(run["steps"]) < 2100 < 5000 < run["calls"]
    output = compare("both.json", status=1)
    assert "large: the maximum in block 106 of 256 is 1 against 2" in output
    assert "too large to store whole. Compared: 1,048,576 of its 3,000,000 elements" in output


def test_a_script_that_raises_shows_only_its_own_frames(compare):
    source = """
        try:
            xp.ones(2) + xp.ones(3)
        except ValueError as error:
            raise RuntimeError("\\x1b[2J") from error
    """
    output = compare("s.py", *CPU, source=source, status=1)
    files = [line.split('"')[1] for line in output.splitlines() if line.startswith("  File")]
    assert files == [str(Path("s.py").absolute())] * 2
    assert "RuntimeError: \\x1b[2J" in output
    assert "On cpu the script ended with exit status 1" in output


def test_an_interruption_keeps_finished_runs(compare):
    source = """
        x = xp.empty(0)
        if str(x.device) != "cpu":
            raise KeyboardInterrupt
    """
    compare("s.py", *BOTH, "--json", "r.json", source=source, status=130)
    saved = json.loads(Path("r.json").read_text())
    assert (saved["partial"], [run["device"] for run in saved["results"]]) == (True, ["cpu"])


@pytest.mark.parametrize(
    ("source", "device", "status", "message"),
    [
        ("xp.ones(2)", "cpu", 2, "left no array"),
        ("x = xp.ones(2, device='cpu')", "sim:a2", 2, "made no array on sim:a2"),
        ("import os; x = xp.ones(2); os._exit(0)", "cpu", 1, "nothing was collected"),
    ],
)
def test_a_run_that_shows_nothing_is_no_success(compare, source, device, status, message):
    words = ["s.py", "--devices", device, "--json", "r.json"]
    assert message in compare(*words, source=source, status=status)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gone.py", *BOTH], "cannot read gone.py"),
        (["s.py", "extra", *BOTH], "after --"),
        (["s.py", "--devices", "cpu"], "name two devices"),
        (["s.py", "--devices", "cpu,tpu"], "no kind of device"),
        (["s.py", *BOTH, "--json", "s.py"], "overwrite the script"),
        (["s.py", *BOTH, "--json", "no/r.json"], "cannot write"),
        (["gone.json"], "cannot read gone.json"),
    ],
)
def test_bad_usage_runs_nothing(compare, words, message):
    output = compare(*words, source="", status=2)
    assert message in output
    assert "Running" not in output
