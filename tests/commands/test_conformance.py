"""`aclnn-array conformance`, from its arguments to its file."""

import json
import os
import re
import signal

import pytest

from aclnn_array_conformance._cli import main
from aclnn_array_conformance._conformance.supervision import Supervisor
from aclnn_array_conformance._results import read_run
from tests.namespace.test_third_party_backend import sample


@pytest.fixture
def conformance(tmp_path, capsys):
    """Gives the exit status, what was printed, and the result file."""

    def run(arguments):
        path = tmp_path / "run.json"
        status = main(["conformance", *arguments.split(), "--json", str(path)])
        return status, "".join(capsys.readouterr()), read_run(path) if path.exists() else None

    return run


@pytest.fixture
def plant(monkeypatch, unchecked):
    return lambda faults: monkeypatch.setenv("ACLNN_ARRAY_SIM_FAULTS", faults)


def statuses(run):
    return {result["operation"]: result["status"] for result in run["results"]}


def test_a_clean_run(conformance, tmp_path):
    status, output, run = conformance("--devices cpu,sim:a2 --ops isposinf,exp --quick --seed 3")
    assert status == 0
    assert (run["seed"], run["partial"], len(run["results"])) == (3, False, 16)
    assert [device["simulated"] for device in run["devices"]] == [False, True]
    assert re.search(r"sim:a2 .*\n  Simulated", output)
    assert re.search("isposinf +float32 +pass +native: aclnnIsPosInf", output)
    assert re.search("exp +float64 +pass .*native, AI CPU: aclnnExp", output)
    assert "\x1b" not in output
    assert [r["inputs"] for r in run["results"][:8]] == [r["inputs"] for r in run["results"][8:]]
    assert not re.search(r"/\w+/", (tmp_path / "run.json").read_text())


def test_an_operation_of_vectors_is_not_given_stacks(conformance):
    status, _, run = conformance("--devices sim:a2 --ops histogram --dtypes float32 --quick")
    assert (status, statuses(run)) == (0, {"histogram": "pass"})


def test_a_planted_kernel_is_named_and_reproduced(conformance, plant, run_python):
    plant("Mul:lose_sign:float32")
    status, output, run = conformance("--devices sim:a2 --ops multiply,add --dtypes float32")
    assert (status, statuses(run)) == (1, {"multiply": "fail", "add": "pass"})
    assert "FAIL multiply of float32 on sim:a2 (aclnnMul)" in output
    failure = run["results"][0]["failures"][0]
    wrong, right = re.fullmatch("it gave (.*) where NumPy gives (.*)", failure["problem"]).groups()
    assert float(wrong) == -float(right)
    assert failure["reproduce"].splitlines()[-1] in output
    printed = run_python(failure["reproduce"]).stdout
    assert float(re.search(r"\[(.*)\]", printed)[1]) == pytest.approx(float(wrong))


def test_with_checks_on_a_wrong_kernel_is_passed_over_and_a_crash_is_named(
    conformance, monkeypatch, tmp_path
):
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("ACLNN_ARRAY_SIM_FAULTS", "Mul:lose_sign,Exp:crash")
    _, output, run = conformance("--devices sim:a2 --ops multiply,exp --dtypes float32 --quick")
    assert statuses(run) == {"multiply": "pass", "exp": "crash"}
    assert "CRASH exp of float32 on sim:a2 (aclnnExp)" in output
    assert "aclnnMul of float32 failed its check" in output


def test_the_run_goes_on_after_a_crash_a_fault_and_a_hang(conformance, plant):
    plant("Exp:crash,Neg:kernel_fault,Floor:hang")
    status, output, run = conformance(
        "--devices sim:a2 --ops exp,negative,floor,add --dtypes float32 --quick --timeout 4"
    )
    assert (status, run["partial"]) == (1, False)
    assert statuses(run) == {"exp": "crash", "negative": "error", "floor": "hang", "add": "pass"}
    assert "CRASH exp of float32 on sim:a2 (aclnnExp)" in output
    assert "HANG floor of float32 on sim:a2 (aclnnFloor)" in output
    assert "xp.exp(x1)" in run["results"][0]["failures"][0]["reproduce"]


def test_ctrl_c_keeps_what_has_finished(conformance, monkeypatch):
    examine = Supervisor.examine

    def interrupted(self, subject):
        if subject.operation == "exp":
            os.kill(os.getpid(), signal.SIGINT)
        return examine(self, subject)

    monkeypatch.setattr(Supervisor, "examine", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, output, run = conformance("--devices cpu --ops add,exp,log --dtypes float32")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (status, run["partial"], statuses(run)) == (130, True, {"add": "pass"})
    assert "partial" in output


def test_raw_finds_the_traps_of_each_chip(conformance, plant):
    plant("Signbit:crash,Linspace:refuse")
    status, _, run = conformance("--devices sim:a2,sim:910 --raw")
    found = {(t["device"], t["trap"], t["kernel"]): t["status"] for t in run["traps"]}
    assert (status, run["results"]) == (1, [])
    assert {trap for _, trap, _ in found} >= set(map(str, range(1, 16)))
    assert found["sim:a2", "6", "aclnnSignbit"] == "crash"
    assert found["sim:a2", "11", "aclnnLinspace"] == "refused"
    assert found["sim:a2", "13", "aclnnRightShift"] == "present"
    for trap in [("8", "aclnnSort"), ("R47", "aclnnMul")]:
        assert (found["sim:a2", *trap], found["sim:910", *trap]) == ("absent", "present")


def test_a_third_party_backend_needs_only_its_entry_point(tmp_path, run_python):
    (tmp_path / "toy_backend.py").write_text(sample("class ToyBackend"))
    metadata = tmp_path / "toy_backend-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy-backend\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[aclnn_array.backends]\ntoy = toy_backend:provider")
    arguments = ["conformance", "--devices", "toy", "--ops", "add,sum", "--quick"]
    script = f"from aclnn_array_conformance._cli import main; exit(main({json.dumps(arguments)}))"
    assert re.search("toy:0\n(.*\n)*8 passed", run_python(script).stdout)


def test_a_device_that_does_not_open_fails_the_run(conformance, plant):
    plant("Add:wrongly")
    status, output, run = conformance("--devices sim:a2,cpu --ops add --dtypes int8 --quick")
    assert (status, run["partial"], statuses(run)) == (1, True, {"add": "pass"})
    assert "ACLNN_ARRAY_SIM_FAULTS: unknown fault kind 'wrongly'" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--devices tpu", "The kinds are: .*cpu"),
        ("--devices sim:z", "'sim:a2'"),
        ("--ops isposnif", "Did you mean isposinf.*linalg.inv"),
        ("--dtypes float8", "bfloat16"),
        ("--ops ,", "at least one operation"),
        ("--raw --ops add", "--with-raw"),
        ("--devices cpu --ops arange --dtypes bool", "nothing was tested"),
    ],
)
def test_usage_errors(conformance, arguments, message):
    status, output, run = conformance(arguments)
    assert (status, run) == (2, None)
    assert re.search(message, output)


def test_a_file_that_cannot_be_written_is_refused_first(tmp_path, capsys):
    assert main(["conformance", "--json", str(tmp_path / "absent" / "run.json")]) == 2
    assert "cannot write" in capsys.readouterr().err


def test_without_scipy_what_needs_it_is_untested_and_no_failure(tmp_path, monkeypatch, capsys):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['scipy'] = None\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["conformance", "--quick", "--devices=cpu,sim:a2", "--ops=erf,ndtri"]) == 0
    printed = capsys.readouterr().out
    assert "Not tested on cpu: erf, ndtri: it needs scipy" in printed
    assert "Not tested on sim:a2: ndtri: it needs scipy" in printed
