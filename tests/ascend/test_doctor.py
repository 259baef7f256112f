import json
import re
from pathlib import Path

import pytest

import aclnn_array as xp

DOCTOR = """
    import sys
    from aclnn_array_conformance._cli import main
    sys.modules["cupy"] = None  # It is slow to import, and has tests of its own.
    sys.exit(main(["doctor", "--json"]) or main(["doctor"]))
"""
MANUAL = Path(__file__).parents[2] / "docs" / "troubleshooting.md"


@pytest.fixture
def doctor(run_python):
    """The JSON report, and the codes of its findings about Ascend."""

    def run(**environment):
        text = run_python(DOCTOR, **environment).stdout
        report, _ = json.JSONDecoder().raw_decode(text)
        for finding in report["findings"]:
            assert f"[{finding['code']}] {finding['problem']}" in text
            assert f"Fix: {finding['fix']}" in text
        assert all(f"  {step}\n" in text for step in report["next steps"])
        return report, {f["code"] for f in report["findings"] if "cupy" not in f["code"]}

    return run


def test_a_machine_without_cann(doctor, tmp_path):
    report, codes = doctor(ASCEND_HOME_PATH="", HOME=str(tmp_path))
    assert (report["format"], report["aclnn-array"]) == (1, xp.__version__)
    assert report["devices"][-1]["name"] == "cpu"
    assert codes == set() or report["backends"]["ascend"]["CANN"]
    if len(report["devices"]) == 1:
        assert all(hint in str(report["next steps"]) for hint in ("sim:a2", "set_env.sh", "cupy"))


def test_a_working_card(doctor, tiny_cann):
    report, codes = doctor(**tiny_cann())
    facts = report["backends"]["ascend"]
    assert (facts["release"], facts["chip"], facts["cards"]) == ("8.1.tiny", "Ascend910B3", 1)
    assert facts["libraries"] == ["libascendcl.so", "libnnopbase.so", "libopapi.so"]
    assert facts["graph capture"] == "this CANN has no aclmdlRICaptureBegin"
    assert "aclnnAdd" in facts["missing operators"]
    assert "aclnnTrace" not in facts["missing operators"]
    assert (report["devices"][0]["name"], codes) == ("ascend:0", {"missing-operators"})
    assert report["next steps"] == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"ASCEND_OPP_PATH": ""}, "set-env-not-sourced"),
        ({"LD_LIBRARY_PATH": ""}, "set-env-not-sourced"),
        ({"ASCEND_HOME_PATH": "/nowhere/[bold]"}, "wrong-cann-home"),
        ({"TINY_NO_CARD": "1"}, "no-card"),
        ({"TINY_BUSY": "1"}, "device-does-not-open"),
        ({"TINY_SOC": "Ascend999"}, "unknown-chip"),
        ({"TINY_SOC": "Ascend910B"}, "saturates"),
    ],
)
def test_each_problem_has_its_finding(change, code, doctor, tiny_cann):
    assert doctor(**tiny_cann() | change)[1] - {"missing-operators"} == {code}


@pytest.mark.parametrize(
    ("library", "content", "codes"),
    [
        ("libopapi.so", None, {"no-operator-package"}),
        ("libopapi.so", b"junk", {"no-operator-package", "operator-library-does-not-load"}),
        ("libnnopbase.so", None, {"cann-does-not-load"}),
    ],
)
def test_a_damaged_installation(library, content, codes, doctor, tiny_cann):
    environment = tiny_cann()
    path = Path(environment["LD_LIBRARY_PATH"], library)
    path.write_bytes(content) if content else path.unlink()
    assert doctor(**environment)[1] == codes


def test_no_driver(doctor, tiny_cann, compile_library, tmp_path):
    environment = tiny_cann()
    (tmp_path / "driver.c").write_text("void driver_start(void) {}")
    compile_library(tmp_path / "libascend_hal.so", source=tmp_path / "driver.c")
    runtime = Path(environment["LD_LIBRARY_PATH"], "libascendcl.so")
    compile_library(runtime, "-DRUNTIME", "-DNEEDS_DRIVER", f"-L{tmp_path}", "-lascend_hal")
    assert doctor(**environment)[1] == {"no-driver"}


def test_dropped_kernels_are_listed(doctor, tiny_cann, run_python):
    environment = tiny_cann() | {"TINY_WRONG": "1"}
    run_python("import aclnn_array as xp; xp.route('isposinf', 'float32')", **environment)
    report, codes = doctor(**environment)
    assert "dropped-kernels" in codes
    assert report["devices"][0]["dropped kernels"] == {
        "aclnnIsPosInf of float32": "it gave True where NumPy gives False"
    }


def test_the_manual_explains_every_finding():
    root = MANUAL.parent.parent
    sources = [
        path.read_text()
        for d in ("backends/aclnn_array_ascend", "conformance")
        for path in (root / d).rglob("*.py")
    ]
    codes = set(re.findall(r'Finding\(\s*"([\w-]+)"', "".join(sources)))
    assert len(codes) > 10
    assert {code for code in codes if f"`{code}`" not in MANUAL.read_text()} == set()


@pytest.mark.parametrize("opens", [True, False])
def test_the_file_to_send_has_the_findings_and_names_nobody(opens, tiny_cann, run_python, tmp_path):
    home = tmp_path / "Ada Lovelace"
    environment = tiny_cann(home=(installed := home / "thesis" / "cann"))
    (installed / "lib64" / ("libopapi.so" if opens else "libascendcl.so")).write_bytes(b"junk")
    sent = tmp_path / "card.json"
    script = f"""
        import sys
        from aclnn_array_conformance._cli import main
        sys.modules["cupy"] = None
        main(["doctor"])
        main("conformance --devices ascend:0 --ops isposinf --dtypes float32 --json".split()
             + [{str(sent)!r}])
    """
    shown = run_python(script, **environment, HOME=str(home), LOGNAME="ada", TOKEN="hunter2").stdout
    assert "Lovelace" in shown  # On the owner's screen, a fix needs the real path.
    (diagnosis,) = json.loads(sent.read_text())["diagnoses"]
    code = "operator-library-does-not-load" if opens else "cann-does-not-load"
    assert code in [finding["code"] for finding in diagnosis["findings"]]
    assert (diagnosis["backend"]["CANN"], bool(diagnosis["state"])) == ("<path>", opens)
    assert not re.search(r"\bada\b|lovelace|thesis|hunter2|/\w+/", sent.read_text(), re.I)
