"""`aclnn-array run`, and `profile` and `compare` on NumPy and CuPy scripts.

Each run is a process, so each test covers much.
"""

import json
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from aclnn_array_conformance._cli import main
from aclnn_array_conformance._scripts.sites import UserCode
from aclnn_array_conformance._scripts.survey import Survey

RUN = [sys.executable, "-c", "from aclnn_array_conformance._cli import main; exit(main())", "run"]
WHICH = "import numpy as np\nname = np.__name__\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch, unchecked):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ACLNN_ARRAY_IMPLICIT_TRANSFER")
    if sys.dont_write_bytecode:  # Every run would compile NumPy anew.
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path.parent / "bytecode"))


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"))


def run(*words, status=0, stdin=""):
    done = subprocess.run([*RUN, *words], input=stdin, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_only_the_project_s_own_files_get_our_numpy():
    script = """
        import importlib, multiprocessing, pickle, sys
        sys.path += ["src", "env/lib/site-packages", "vendor"]
        import numpy, numpy.linalg as la, numpy.typing as npt, numpy.ma
        from numpy import *
        from numpy.random import default_rng
        import installed, vendored, model.layers

        def in_worker(x):
            return numpy.__name__, model.layers.name, str(x.device), float(x.sum())

        if __name__ == "__main__":
            ours = "aclnn_array.numpy"
            assert importlib.import_module("numpy") is __import__("numpy") is numpy
            assert numpy.__name__ == model.layers.name == ours and la is numpy.linalg
            assert installed.lazily() == vendored.name == sys.modules["numpy"].__name__ == "numpy"
            exec("import numpy.fft; assert numpy.__name__ == ours")
            x = pickle.loads(pickle.dumps(arange(3, dtype=float32)))
            assert pickle.loads(pickle.dumps(vendored.np.ones(1))).base is not x
            assert str(default_rng(0).random(2).device) == "sim:a2"
            vendored.np.asarray(x), installed.total(x), la.eigvals(outer(x, x))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(in_worker, (x,)), sys.argv[1:], input())
            try:
                import numpy.nothing
            except ImportError as error:
                print(error, error.__traceback__.tb_next)
            sys.exit(7)
    """
    library = """
        def lazily():
            import numpy
            return numpy.__name__
        def total(x):
            import numpy
            return numpy.asarray(x).sum()
    """
    write({"pyproject.toml": "", "bin/s.py": script, "env/lib/site-packages/installed.py": library})
    write({"src/model/__init__.py": "", "src/model/layers.py": WHICH, "vendor/vendored.py": WHICH})
    write({"vendor/vendored-1.dist-info/RECORD": ""})
    words = ["-n", "3", "--device", "sim:a2", "--dev", "x", "--", "--device"]
    done = run("bin/s.py", *words, status=7, stdin="typed\n")
    assert done.stdout.splitlines() == [
        "('aclnn_array.numpy', 'aclnn_array.numpy', 'sim:a2', 3.0) "
        "['-n', '3', '--dev', 'x', '--device'] typed",
        "No module named 'numpy.nothing' None",
    ]
    assert done.stderr.splitlines()[-5:-2] == [
        "aclnn-array: s.py ran on sim:a2 (simulated).",
        "  1 call ran on the host: linalg.eigvals at s.py:20 (1).",
        "  2 hidden copies to the host, 24 bytes: numpy at s.py:20 (1), installed at s.py:20 (1).",
    ]


def test_in_a_cupy_program_numpy_is_the_host_s_half():
    script = """
        import importlib.util, sys
        import numpy as np
        from pack import solver
        assert type(np.ones(1)) is sys.modules["numpy"].ndarray
        assert importlib.util.find_spec("cupy").name == "aclnn_array.cupy"
        print(solver.solve(np.float32([3, 4])), "cupy" in sys.modules)
        import cupyx.scipy.sparse
    """
    backend = """
        def load():
            try:
                import cupy.cuda
                from cupyx import rsqrt
            except ImportError:
                return None
            return cupy
    """
    solver = """
        from .backend import load
        def solve(b):
            cp = load()
            with cp.cuda.Device(0):
                x = cp.asarray(b)
            return cp.linalg.norm(x).get().item(), str(x.device)
    """
    write({"s.py": script, "pack/solver.py": solver, "pack/backend.py": backend})
    done = run("s.py", "--device", "sim:a2", status=1)
    assert done.stdout == "(5.0, 'sim:a2') False\n"
    assert re.findall(r'File ".*/(.*)"', done.stderr) == ["s.py"]
    assert "Use SciPy itself" in done.stderr


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("import importlib\ncp = importlib.import_module('cupy')", 2),
        ("from aclnn_array import cupy", 1),
        ("def f():\n    from cupyx.scipy import fft", 2),
        ("import typing\nif typing.TYPE_CHECKING:\n    import cupy", None),
        ("'import cupy'  # import cupy\nimport cupyish\nfrom . import cupy", None),
        ("import cupy\n(", None),
    ],
)
def test_imports_of_cupy_are_found_in_the_text(source, line):
    write({"s.py": "import helper, s", "helper.py": source, "unused.py": "import cupy"})
    assert Survey(UserCode("s.py")).cupy == (line and f"helper.py:{line}")


def test_an_import_of_cupy_that_the_text_hides_is_a_warning():
    write({"s.py": "import numpy\ncp = __import__('cu' + 'py')\ncp.ones(1)"})
    error = run("s.py", "--device", "cpu").stderr
    assert re.search("s.py:2: UserWarning: .* add --redirect cupy", error)
    assert error.endswith("aclnn-array: s.py ran on cpu.\n")


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbfimport numpy\r\nif 1:\r\n\tx = (\r\n",
        b"# coding: latin-1\nimport numpy\nimport helper  # \xe9\n",
    ],
    ids=["syntax", "exception"],
)
def test_errors_read_as_python_s_own(source):
    Path("s.py").write_bytes(source)
    write({"helper.py": "import numpy as np\ndef f(value):\n\treturn valu\nf(np.ones(1))"})
    plain = subprocess.run([sys.executable, "s.py"], capture_output=True, text=True)
    assert run("s.py", "--device", "cpu", status=1).stderr == plain.stderr


def test_bad_arguments_are_refused(capsys):
    plain = subprocess.run([sys.executable, "no.py"], capture_output=True, text=True)
    assert main(["run", "no.py"]) == plain.returncode
    assert capsys.readouterr().err.partition(":")[2] == plain.stderr.partition(":")[2]
    write({"s.py": "import cupy"})
    assert main(["run", "s.py", "--device", "tpu"]) == 2
    assert main(["compare", "s.py", "--devices", "numpy,cpu"]) == 2
    with pytest.raises(SystemExit):
        main(["run", "s.py", "--devise", "cpu"])
    errors = " ".join(capsys.readouterr().err.split())
    for cause in ("no kind of device", "s.py:1 imports CuPy", "cpu or cuda:0", "mean --device?"):
        assert cause in errors


def test_ctrl_c_is_the_script_s_to_handle():
    script = """
        import time
        try:
            print(flush=True)
            time.sleep(300)
        except KeyboardInterrupt:
            print("saved")
    """
    write({"s.py": script})
    with subprocess.Popen([*RUN, "s.py", "--quiet", "--device=cpu"], stdout=-1, stderr=-1) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert (*child.communicate(), child.wait()) == (b"saved\n", b"", 0)


def test_profile_shows_hidden_copies_by_line_and_library(capfd):
    script = """
        import numpy as np, blur
        x = np.ones(25, np.float32)
        for _ in range(3):
            blur.smooth(x)
    """
    library = "import numpy\ndef smooth(x):\n    return numpy.asarray(x)"
    write({"s.py": "import sys; sys.path.append('site-packages')" + textwrap.dedent(script)})
    write({"site-packages/blur.py": library})
    assert main(["profile", "s.py", "--device", "sim:a2", "--trace", "t.json"]) == 0
    output = capfd.readouterr().out
    rows = {row[0]: row for row in (re.split(r"\s\s+", line) for line in output.splitlines())}
    assert rows["s.py:5"][rows["line"].index("hidden copies")] == "3"
    assert "blur: 3 copies, 300 bytes, at s.py:5 blur.smooth" in output


def test_compare_agrees_with_numpy_and_stores_the_run(capfd):
    script = """
        import time
        import numpy as np
        class Model:
            def step(self, x):
                self.state = np.tanh(
                    x * 2
                )
                return self.state.sum()
        @np.vectorize
        def twice(v):
            w = v * 2
            return w
        def main():
            x, spare = np.random.default_rng().normal(size=(3, 3)), np.empty(4)
            began, total = time.time(), 0.0
            for row in x:
                total += Model().step(row)
            same = np.allclose(x, x)
            x.sort()
            print(twice(x).max(), type(x).__name__)
        main()
    """
    write({"s.py": script})
    assert main(["compare", "s.py", "--devices", "numpy,sim:a2", "--json", "both.json"]) == 0
    output = capfd.readouterr().out
    assert re.findall(r"ndarray|Array", output) == ["ndarray", "Array"]
    saved = json.loads(Path("both.json").read_text())
    assert [device["name"] for device in saved["devices"]] == ["numpy", "sim:a2"]
    assert [step["operation"].split(" from")[0] for step in saved["results"][0]["steps"]] == [
        *("x", "spare", *["self.state", "the result", "total"] * 3, "x", "argument 1")
    ]
    assert main(["compare", "both.json"]) == 0
    assert "agree on 13 statement results" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("imports", "line", "is_documented"),
    [
        ("import aclnn_array as np", "q, r = np.linalg.qr(np.asarray(np.asnumpy(a)))", True),
        (
            "from aclnn_array import numpy as np",
            "q = np.linalg.qr(a)[0] * len(str(type(a)))",
            False,
        ),
    ],
)
def test_compare_names_only_a_documented_difference(capfd, imports, line, is_documented):
    write({"s.py": f"{imports}\na = np.arange(4.0).reshape(2, 2) + 1\ndef f():\n    {line}\nf()"})
    assert main(["compare", "s.py", "--devices", "numpy,cpu"]) == 1
    output = capfd.readouterr().out
    assert re.search("The first statement whose results differ is q from .*qr.* at s.py:4", output)
    assert ("This is a documented difference in qr: only signs" in output) == is_documented
