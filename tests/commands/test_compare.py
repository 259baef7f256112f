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
    assert "cpu and sim:a2 (simulated) agree on 9 arrays and 2 reads" in output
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
        ("x = 1.5", "cpu", 2, "made no array, so"),
        ("xp.ones(2, device='cpu')", "sim:a2", 2, "made no array on sim:a2"),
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


def test_attributes_and_numbers_that_were_read_are_compared(compare, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_SIM_FAULTS", "Mul:lose_sign:float32")
    Path("model.py").write_text("cache = []\n")
    source = """
        import collections, dataclasses, time, types, model
        from aclnn_array import asnumpy
        def wrong(size=1e-19):
            return xp.full(2, -size, dtype=xp.float32) * 2
        @dataclasses.dataclass(slots=True)
        class Slotted:
            _u: object
        class Plain:
            shared = wrong()
            @property
            def costly(self): raise SystemExit(3)
        plain, slotted = Plain(), Slotted(wrong())
        plain.me, plain.inner = plain, types.SimpleNamespace(past=collections.deque([wrong()]))
        plain.began = began = time.perf_counter()
        model.cache.append(wrong())
        loss, same = float(wrong(3).sum()) / 2, float(xp.ones(()))
        print(f"{wrong()[0]:.1e}", wrong().tolist(), wrong().item(1))
        xp.savez("out.npz", right=xp.ones(2), wrong=wrong())
        for step in range(9):
            asnumpy(wrong() if step == 8 else xp.ones(2))
        library = {"__name__": "library"}
        exec("def score(x): return float(x[0])", library)
        score = library.pop("score")(wrong())
        del library
        double = xp.compile(lambda x: x + x, strict=True)
        right = double(xp.ones(2))
    """
    here = compare("s.py", *BOTH, "--json", "r.json", source=source, status=1)
    assert (
        "(`loss, same = float(wrong(3).sum()) / 2, float(xp.ones(()))`): -12.0 against 12.0" in here
    )
    for output in (here, compare("r.json", status=1)):
        assert "differ in 11 of 5 arrays and 13 reads" in output
        for name in (
            *("Plain.shared", "slotted._u", "plain.inner.past[0]", "model.cache[0]"),
            *("format at line 18", "tolist at line 18", "item at line 18", "savez at line 19 #2"),
            *("asnumpy at line 21, last call", "library.score at line 24"),
        ):
            assert f"  {name}" in output
        assert "began:" not in output


def test_without_globals_the_calls_decide(compare, monkeypatch):
    source = """
        import time
        def main():
            began, x = time.time(), xp.linspace(-1, 1, 9, dtype=xp.float32)
            for _ in range(3):
                x = x * 0.5
            return time.time() - began
        seconds = main()
    """
    assert "agree on 4 call results" in compare("s.py", *BOTH, "--json", "r.json", source=source)
    saved = json.loads(Path("r.json").read_text())
    saved["results"][1]["steps"].pop()
    saved["results"][1]["calls"] -= 1
    Path("short.json").write_text(json.dumps(saved))
    assert "make different calls" in compare("short.json", status=1)
    monkeypatch.setenv("ACLNN_ARRAY_SIM_FAULTS", "Mul:lose_sign:float32")
    output = compare("s.py", "r.json", "--devices", "sim:a2", status=1)
    assert "differ in 3 of 4 call results" in output
    assert "The first call whose results differ is multiply at s.py:6" in output


def test_two_precisions_show_whether_the_lower_is_enough(compare, monkeypatch):
    source = """
        x = xp.linspace(0, 1, 7)
        lost = (x + 1e6) - 1e6
    """
    compare("s.py", *CPU, source=source)
    monkeypatch.setenv("ACLNN_ARRAY_DEFAULT_FLOAT", "float32")
    output = compare("s.py", "cpu.json", "--devices", "cpu", status=1)
    assert "x: dtype float64 against float32; the largest difference is 2e-08" in output
    assert "lost: dtype float64 against float32; the largest difference is 0.021" in output
    assert "1 of these 2 differ by more than the tolerance of the lower one" in output
    assert "The first call whose results differ is subtract at s.py:3" in output


def test_noise_around_zero_is_a_difference_that_names_the_cure(compare):
    source = "residual = xp.asarray(1e-17 if str(xp.ones(1).device) == 'cpu' else -1e-17)"
    output = compare("s.py", *BOTH, "--json", "r.json", source=source, status=1)
    assert "say with --atol how much counts as 0" in output
    compare("r.json", "--atol", "1e-12")


def test_a_file_of_the_first_release_is_compared_in_what_it_holds(compare):
    Path("s.py").write_text(
        "import types\n\nimport aclnn_array as xp\n\nx = xp.arange(3.0)\n"
        "state = types.SimpleNamespace(u=x * 2)\nloss = float(x.sum())\n"
    )
    Path("old.json").write_bytes(Path(__file__).with_name("compare-format-1.json").read_bytes())
    output = compare("s.py", "old.json", "--devices", "cpu")
    assert "agree on 1 array " in output
    assert "has no record of attributes or reads" in output
    assert "differ" not in output


def test_bytes_that_are_taken_out_are_reads(compare):
    source = """
        grid = xp.ones(2)
        def main():
            result = grid if str(grid.device) == "cpu" else -grid
            result.tobytes(), bytes(result)
        main()
    """
    assert "differ in 2 of 1 array and 2 reads" in compare("s.py", *BOTH, source=source, status=1)


def test_truth_values_that_are_taken_out_are_reads(compare):
    source = """
        grid = xp.ones(2)
        def main():
            result = grid if str(grid.device) == "cpu" else -grid
            flags = [bool(x > 0) for x in (result[0], grid[0])]
            return "yes" if result[:1] > 0 else "no"
        main()
    """
    output = compare("s.py", *BOTH, source=source, status=1)
    assert "differ in 2 of 1 array and 2 reads" in output
    assert "bool at line 5" in output


def test_a_loop_may_take_more_turns_to_converge(compare):
    source = """
        x = xp.ones(2)
        while xp.max(x) > 0:
            x = xp.clip(x - (1 if str(x.device) == "cpu" else 0.5), 0)
    """
    assert "agree on 1 array and 1 read" in compare("s.py", *BOTH, source=source)
