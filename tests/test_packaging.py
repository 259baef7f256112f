"""The wheel, and the command."""

import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import aclnn_array as xp
from aclnn_array_conformance import _demo
from aclnn_array_conformance._cli import main

ROOT = Path(__file__).parent.parent
PACKAGES = {
    "aclnn_array",
    *(f"aclnn_array_{n}" for n in ("numpy", "cupy", "ascend", "sim", "conformance")),
}
INVERT = """
import aclnn_array as xp
x = xp.linalg.inv(xp.asarray([[2.0, 0.0], [0.0, 4.0]], device="sim:a2"))
print(xp.__file__, x.dtype, xp.asnumpy(x).tolist(), xp.route("linalg.inv", device="sim:a2").kind)
"""


USERS_TEST = """
from importlib.machinery import SourceFileLoader
import sys

def test_it(xp_device):
    import aclnn_array as xp

    assert float(xp.linalg.inv(xp.asarray([[2.0]]))[0, 0]) == 0.5
    assert "installed" in xp.__file__
    rewritten = [
        name
        for name, module in sys.modules.items()
        if name.startswith("aclnn_array") and type(module.__loader__) is not SourceFileLoader
    ]
    assert rewritten == ["aclnn_array_conformance", "aclnn_array_conformance._pytest_plugin"]
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def assert_installs_and_works(requirement, folder):
    target = folder / "installed"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", target, requirement)
    # -S leaves out the checkout, which an editable install puts on the path.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    output = run(
        sys.executable, "-S", "-c", INVERT, cwd=folder, env=os.environ | {"PYTHONPATH": path}
    )
    expected = f"{target}/aclnn_array/__init__.py float64 [[0.5, 0.0], [0.0, 0.25]] composed\n"
    assert output == expected
    return os.environ | {"PYTHONPATH": path}


def test_the_wheel(tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == PACKAGES
    assert any(name.endswith(".cu") for name in names)
    environment = assert_installs_and_works(wheel, tmp_path)
    # pytest marks for rewriting every package of a distribution that has a plugin.
    (tmp_path / "test_user.py").write_text(USERS_TEST)
    run(sys.executable, "-S", "-m", "pytest", "-W", "error", cwd=tmp_path, env=environment)
    script = f"import {','.join(PACKAGES)}, pytest; assert not pytest.main(['-Werror', '--co'])"
    run(sys.executable, "-S", "-c", script, cwd=tmp_path, env=environment)


def test_a_git_url(tmp_path):
    clone = tmp_path / "clone"
    for part in ("aclnn_array", "backends", "conformance"):
        shutil.copytree(ROOT / part, clone / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / part, clone)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        run(*git, *arguments)
    assert_installs_and_works(f"git+{clone.as_uri()}", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["--version"], 0, xp.__version__),
        (["--help"], 0, "doctor"),
        ([], 2, "usage"),
        (["x"], 2, "demo"),
    ],
)
def test_the_command_line(arguments, status, text, capsys):
    with pytest.raises(SystemExit) as exit:
        main(arguments)
    assert exit.value.code == status
    assert text in "".join(capsys.readouterr())


def test_the_demo_runs_all_six_operators_and_says_what_is_simulated(capsys):
    assert main(["demo"]) == 0
    real, _, simulated = capsys.readouterr().out.partition("sim:a2 (simulated")
    assert real.count("agrees") >= simulated.count("  agrees") == 8
    for name in ("Inverse", "Trace", "DivMod", "InplaceDivMod", "IsPosInf", "Equal"):
        assert f"aclnn{name}" in simulated


def test_the_demo_fails_on_a_wrong_answer(capsys, monkeypatch):
    wrong = _demo._EXAMPLES[1]._replace(function=xp.sum)
    monkeypatch.setattr(_demo, "_EXAMPLES", [wrong])
    assert main(["demo"]) == 1
    assert "DIFFERS" in capsys.readouterr().out
