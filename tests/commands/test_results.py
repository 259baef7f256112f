"""The result file, and the choices that the study commands share."""

import getpass
import io
import json
import os
import platform
from pathlib import Path

import pytest
from rich.console import Console

from aclnn_array_conformance import _choices, _results
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._results import anonymous, read_run, write_run

# Never regenerate it: every later release must open this very file.
FORMAT_1 = Path(__file__).with_name("conformance-format-1.json")


def test_a_file_of_format_1_opens():
    run = read_run(FORMAT_1)
    assert (run["format"], run["kind"]) == (1, "conformance")
    assert {result["status"] for result in run["results"]} == {"pass", "fail", "crash"}
    assert [device["simulated"] for device in run["devices"]] == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_saved_again_on_windows(encoding, tmp_path):
    text = json.dumps(read_run(FORMAT_1), indent=1).replace("\n", "\r\n")
    (tmp_path / "run.json").write_bytes(text.encode(encoding))
    assert read_run(tmp_path / "run.json") == read_run(FORMAT_1)


def changed(**fields):
    return json.dumps(json.loads(FORMAT_1.read_bytes()) | fields).encode()


BAD_FILES = {
    "truncated": (lambda: FORMAT_1.read_bytes()[:300], "cut short"),
    "empty": (bytes, "cut short"),
    "binary": (lambda: b"\x89PNG\xff\xfe", "not JSON"),
    "deep": (lambda: b"[" * 100_000, "not JSON"),
    "nan": (lambda: changed(seed=float("nan")), "not a finite number"),
    "foreign": (lambda: b'{"format": 1}', "not a result file"),
    "list": (lambda: b"[]", "not a result file"),
    "newer": (lambda: changed(format=2), "upgrade"),
    "kind": (lambda: changed(kind="other"), "'other'"),
    "no results": (lambda: changed(results=None), "no valid 'results'"),
    "device": (lambda: changed(devices=[{"name": "cpu"}]), "no valid 'simulated'"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named(name, tmp_path):
    content, problem = BAD_FILES[name]
    (tmp_path / "bad.json").write_bytes(content())
    with pytest.raises(UsageError, match=f"bad.json .*{problem}"):
        read_run(tmp_path / "bad.json")


def test_a_missing_file_and_one_over_the_limit(tmp_path):
    path = tmp_path / "big.json"
    with pytest.raises(UsageError, match=r"cannot read .*big\.json"):
        read_run(path)
    with path.open("wb") as file:
        file.truncate(_results.MAX_BYTES + 1)
    with pytest.raises(UsageError, match=r"big\.json is over the limit of 64 MiB"):
        read_run(path)


def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch):
    path, run = tmp_path / "run.json", _results.new_run("bench", [_results.describe_device("cpu")])
    write_run(path, run)

    def interrupt(handle):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_run(path, run | {"seed": 5})
    assert read_run(path) == run
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("cannot open /opt/cann/lib64/libopapi.so: gone", "cannot open <path>: gone"),
        ("File '/home/Ada Byron/run.py', line 3", "File '<path>', line 3"),
        ("see ~/logs/plog and ../a/b", "see <path> and <path>"),
        (r"C:\Users\someone\x.dll failed", "<path> failed"),
        ("ada@node7.lab.example, on NODE7", "<user>@<host>, on <host>"),
        ("nothing in /home/Ada Byron", "nothing in <path>"),
        ("cc -I/home/Ada Byron/thesis/include -O2", "cc -I<path> -O2"),
        ("/data/Lovelace Lab/cann/lib64/x.so is bad", "<path> is bad"),
        ("no room in /ada-scratch", "no room in <path>"),
        ("node7.other.example at 10.1.2.3:80, 192.168.0.9.", "<host> at <address>:80, <address>."),
        ("driver 24.1.0.3, CANN 10.0.0.0.201", "driver 24.1.0.3, CANN 10.0.0.0.201"),
        ("9 GB/s, x / y, 1/3, adapt", "9 GB/s, x / y, 1/3, adapt"),
    ],
)
def test_messages_lose_what_names_the_machine(text, cleaned, monkeypatch):
    monkeypatch.setenv("HOME", "/home/Ada Byron")
    monkeypatch.setenv("SEARCHED", os.pathsep.join(["/data/Lovelace Lab/cann", "/ada-scratch/"]))
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    monkeypatch.setattr(platform, "node", lambda: "node7.lab.example")
    assert anonymous(text) == cleaned


def test_foreign_text_cannot_drive_a_terminal():
    assert _choices.printable("\x1b[2Jé\u202e\n") == "\\x1b[2Jé\\u202e\\n"
    assert _choices.printable("a\r\nb", lines=True) == "a\\r\nb"


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_plain_only_when_piped(terminal, monkeypatch):
    monkeypatch.setattr(_choices, "_SECONDS_BETWEEN_LINES", 0)
    output = io.StringIO()
    console = Console(
        file=output, force_terminal=terminal, markup=False, highlight=False, _environ={}
    )
    with _choices.progress(console, 2) as step:
        step("[bold]add")
    assert "[bold]add" in output.getvalue()
    assert ("\x1b" in output.getvalue()) == terminal
