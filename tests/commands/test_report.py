import copy
import csv
import json
import os
import re
from pathlib import Path

import pytest

from aclnn_array_conformance._cli import main
from aclnn_array_conformance._conformance.cases import all_records, public_name
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._report.names import known_as
from aclnn_array_conformance._report.page import page
from aclnn_array_conformance._report.reading import read_runs
from aclnn_array_conformance._report.sheet import sheet
from tests.commands.report_files import outcome, saved, saying, study, timed


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*paths):
    """The page, and the CSV's rows."""
    assert main(["report", *paths, "--csv", "report.csv"]) == 0
    with open("report.csv", newline="", encoding="utf-8") as file:
        return Path("report.html").read_text("utf-8"), list(csv.DictReader(file))


def test_it_reads_what_the_commands_write(capsys):
    chosen = ["--quick", "--ops", "isposinf", "--dtypes", "float32"]
    assert main(["conformance", "--devices", "cpu,sim:a2", *chosen, "--json", "c.json"]) == 0
    assert main(["bench", "--devices", "cpu", *chosen, "--json", "b.json"]) == 0
    html, rows = report("c.json", "b.json")
    assert "c.json: conformance on cpu, sim:a2 (simulated)" in capsys.readouterr().out
    assert [(r["device"], r["simulated"], r["status"]) for r in rows[:2]] == [
        ("cpu", "False", "pass"),
        ("sim:a2", "True", "pass"),
    ]
    assert all(r["speedup"] for r in rows if r["library"] == "NumPy")
    assert {"aclnn-array", "NumPy"} <= {r["library"] for r in rows}
    assert "Ascend910B3" in html
    assert not re.search(r"https?:|src=|url\(|@import", html)


def test_ai_cpu_routes_are_marked_and_operations_have_their_users_names():
    chosen = ["--quick", "--ops", "exp,gather_along,erf", "--dtypes", "float32,float64"]
    assert main(["conformance", "--devices", "sim:a2", *chosen, "--json", "c.json"]) == 0
    html, rows = report("c.json")
    marks = dict(re.findall(r'title="(exp, \w+):[^>]*data-mark="([^"]*)"', html))
    assert marks == {"exp, float32": "native", "exp, float64": "slow native"}
    assert re.findall('scope="row">([^<]*)', html) == ["exp", "special.erf", "take_along_axis"]
    assert [row["unit"] for row in rows if row["operation"] == "exp"] == ["AI Core", "AI CPU"]


def test_every_operation_has_a_name_of_its_own_that_users_know():
    assert [o for o in all_records() if known_as(o) == o and not public_name(o)] == []
    assert len({*map(known_as, all_records())}) == len(all_records())


def test_ratios_and_rates(tmp_path):
    gpu = study("bench", "cuda:0", [timed("sin", 4e-6), timed("cos", 1e-6)])
    npu = study("bench", "ascend:0", [timed("sin", 1e-6), timed("cos", 1e-3, on_host=["cos"])])
    html, rows = report(*saved(tmp_path, gpu=gpu, npu=npu))
    assert [row["speedup"] for row in rows] == ["", "4.0", "", "0.001"]
    assert rows[1]["baseline"] == "cuda:0 (gpu.json), aclnn-array"
    assert (float(rows[1]["gb_per_s"]), rows[3]["route"]) == (pytest.approx(8), "host")
    assert "4\N{MULTIPLICATION SIGN} the speed" in html  # The host route is not in the mean.


@pytest.mark.parametrize(
    "other",
    [
        study("bench", "ascend:0", [timed("sin", 1.0, size=999)]),
        study("bench", "ascend:0", [timed("sin", 1.0) | {"case": "axis=0"}]),
        study("bench", "ascend:0", [timed("sin", 1.0) | {"dtype": "float16"}]),
        study("bench", "ascend:0", [timed("sin", 1.0, status="wrong")]),
        study("bench", "ascend:0", [timed("sin", 1.0)], seed=1),
        study("bench", "ascend:0", [timed("sin", 1.0)], settings={"quick": True}),
        study("bench", "ascend:0", [timed("sin", 1.0)], software={"aclnn-array": "99"}),
        study("bench", "sim:a2", [timed("sin", 1.0)]),
    ],
)
def test_unlike_runs_get_no_ratio(tmp_path, other):
    html, rows = report(*saved(tmp_path, a=other, b=study("bench", "cuda:0", [timed("sin", 2.0)])))
    assert [row["speedup"] for row in rows] == ["", ""]
    assert "\N{MULTIPLICATION SIGN}" not in html
    assert bool(rows[0]["wall_s"]) == (rows[0]["simulated"] == "False")


def test_errors_on_different_inputs_are_marked(tmp_path):
    first = study("conformance", "cpu", [outcome("sin"), outcome("cos")])
    second = study("conformance", "cuda:0", [outcome("sin", inputs="other"), outcome("cos")])
    html, _ = report(*saved(tmp_path, first=first, second=second))
    assert ("† sin" in html, "† cos" in html) == (True, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_windows_editor_changes_nothing(tmp_path, encoding):
    (path,) = saved(tmp_path, run=study("conformance", "cpu", [outcome("sin")]))
    before = report(path)
    Path(path).write_text(Path(path).read_text(), encoding, newline="\r\n")
    assert report(path) == before


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "\x1b[2J\ud800"])
def test_text_stays_text_in_the_csv_and_the_terminal(tmp_path, capsys, text):
    html, rows = report(*saved(tmp_path, **saying(text)))
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert "\x1b" not in "".join([html, capsys.readouterr().out, *cells])
    assert not text.isprintable() or rows[0]["operation"] == f"'{text}"


def _places(value, route=()):
    yield route
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*route, key))


@pytest.mark.parametrize("name", ["checks", "times"])
def test_any_field_of_any_shape_gives_a_report_or_names_the_file(name):
    sound, path, refusals = saying("x")[name], Path("odd.json"), []
    for *parents, last in filter(None, _places(sound)):
        for odd in (None, "", -1, 0, 10**400, 1.7e308, 5e-324, [[]], {"a": {}}):
            run = holder = copy.deepcopy(sound)
            for key in parents:
                holder = holder[key]
            holder[last] = odd
            path.write_text(json.dumps(run))
            try:
                runs = read_runs([path])
            except UsageError as error:
                refusals.append(str(error))
            else:
                assert page(runs).startswith(b"<!doctype html>")
                assert sheet(runs).startswith(b'"file"')
    assert len(refusals) > 200
    assert all("odd.json" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        ([1], "not a result file"),
        (study("bench", "cpu", [], format=99), "upgrade"),
        (study("compare", "cpu", []), "aclnn-array compare"),
        (study("bench", "cpu", [timed("sin", -1.0)]), "'wall'"),
        (study("conformance", "cpu", [outcome("sin", status="fine")]), "'status'"),
        (study("conformance", "cpu", [outcome("sin")] * 2), "twice"),
    ],
)
def test_a_bad_file_is_named_and_the_old_page_stays(tmp_path, capsys, run, reason):
    Path("report.html").write_text("old")
    assert main(["report", *saved(tmp_path, good=study("bench", "cpu", []), bad=run)]) == 2
    assert re.search(f"bad.json.*{reason}", capsys.readouterr().err)
    assert Path("report.html").read_text() == "old"


@pytest.mark.parametrize(
    "words",
    [
        "-o run.json",
        "-o soft.html",
        "-o hard.html",
        "--csv hard.html",
        "-o x.json",
        "--csv ./report.html",
    ],
)
def test_no_input_is_overwritten(tmp_path, words):
    (path,) = saved(tmp_path, run=study("bench", "cpu", []))
    os.symlink(path, "soft.html")
    os.link(path, "hard.html")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["report", path, *words.split()]) == 2
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_files_of_one_name_stay_apart_and_a_csv_can_be_the_only_output(tmp_path):
    paths = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        paths += saved(folder, run=study("bench", "cpu", [timed("sin", 1.0)], partial=True))
    assert main(["report", *paths, "-o", "all.csv"]) == 0
    rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [(r["file"], r["partial"]) for r in rows] == [(f"run.json #{n}", "True") for n in (1, 2)]
    assert not Path("report.html").exists()


def test_what_was_not_tested_is_said(tmp_path):
    skipped = [{"device": "cpu", "operation": "special.stdtr", "reason": "it needs SciPy"}]
    run = study("conformance", "cpu", [outcome("add")], skipped=skipped)
    html, _ = report(*saved(tmp_path, laptop=run))
    assert "Not tested in laptop.json: special.stdtr on cpu (it needs SciPy)." in html
