"""What every command does with Ctrl-C, a narrow encoding, and outputs that cannot be written."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from aclnn_array_conformance._cli import main

CTRL_C_AT_IMPORT = "import signal; signal.raise_signal(signal.SIGINT)"


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text("import aclnn_array as xp\nx = xp.ones(2)\n")


@pytest.mark.parametrize("module", ["numpy", "rich"])
def test_ctrl_c_while_the_command_is_importing(module):
    Path(f"{module}.py").write_text(CTRL_C_AT_IMPORT)
    start = "from aclnn_array_conformance._cli import main; exit(main(['conformance', '-h']))"
    done = subprocess.run([sys.executable, "-c", start], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "aclnn-array: interrupted\n")


def test_ctrl_c_while_the_scripts_process_is_importing(tmp_path, monkeypatch, capfd):
    Path("numpy.py").write_text(CTRL_C_AT_IMPORT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert main(["profile", "s.py", "--device", "cpu"]) == 130
    assert "Traceback" not in capfd.readouterr().err


def test_characters_that_the_output_lacks_are_spelt_out(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", output)
    assert main(["bench", "--quick", "--devices=cpu", "--ops=isposinf", "--dtypes=float32"]) == 0
    assert rb"wall \xb5s" in output.buffer.getvalue()


@pytest.mark.parametrize("name", ["", "absent/", "x" * 300], ids=["empty", "folder", "long"])
@pytest.mark.parametrize(
    "command",
    [
        "conformance --devices cpu --quick --ops add --json",
        "compare s.py --devices cpu,sim:a2 --json",
        "profile s.py --device cpu --trace",
    ],
)
def test_an_output_without_a_usable_name_is_refused_first(command, name, capfd):
    assert main([*command.split(), name]) == 2
    output = capfd.readouterr()
    assert (output.out, os.listdir()) == ("", ["s.py"])
    assert "cannot write" in output.err


def test_compare_does_not_overwrite_another_machines_run(capfd):
    words = ["--devices", "cpu", "--json", "gpu.json"]
    assert main(["compare", "s.py", *words]) == 0
    before = Path("gpu.json").read_bytes()
    assert main(["compare", "s.py", "gpu.json", *words]) == 2
    assert "would overwrite one of the inputs" in capfd.readouterr().err
    assert Path("gpu.json").read_bytes() == before
