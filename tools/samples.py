"""Runs the manual's samples, and writes their real output into its pages: `make samples`.

A `python` block that imports our package is a program, and a `text` block right after it holds what
it prints. One whose first line names a file is that file, and a `diff` block edits it. In a
`console` block, each `$` line is run. A last line of `...` keeps only as many lines as are shown.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
_BLOCK = re.compile(r"^```(python|diff|console)\n(.*?)^```", re.S | re.M)
_PROGRAM = re.compile(r"^```python\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.S | re.M)
_FILE = re.compile(r"# (\w+\.py)\n")
_NEXT = "-- the next sample --"
_CUT = "..."
#: These would make the output depend on the terminal, or on the reader's own settings.
_IGNORED = ("ACLNN_ARRAY_", "FORCE_COLOR", "PYTHONWARNINGS")
_KEPT = ("ACLNN_ARRAY_CACHE_DIR", "ACLNN_ARRAY_SIM_BUILDS")
#: What the README's picture shows.
_STUDY = (
    "aclnn-array conformance --devices cpu,sim:a2 --json laptop.json --ops array_equal,"
    "cumulative_sum,div,exp,isposinf,linalg.inv,linalg.trace,matmul,sort,tanh"
    " && aclnn-array report laptop.json"
)


def _output(command: str, folder: Path) -> list[str]:
    environment = {k: v for k, v in os.environ.items() if k in _KEPT or not k.startswith(_IGNORED)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= {"PATH": path, "COLUMNS": "100", "PYTHONUNBUFFERED": "1"}
    done = subprocess.run(
        ["sh", "-c", f"exec 2>&1; {command}"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        timeout=600,
    )
    if "Traceback" in done.stdout or done.returncode not in (0, 1):
        raise RuntimeError(f"`{command}` ended with status {done.returncode}:\n{done.stdout}")
    lines = done.stdout.replace(f"{folder.resolve()}{os.sep}", "").splitlines()
    return [line.rstrip() for line in lines]


def _cut(output: list[str], shown: list[str]) -> str:
    if shown[-1:] == [_CUT] and len(output) >= len(shown):
        output = [*output[: len(shown) - 1], _CUT]
    return "".join(f"{line}\n" for line in output)


def programs(page: str) -> list[re.Match[str]]:
    """The samples that are whole programs, and need no card."""
    return [
        match
        for match in _PROGRAM.finditer(page)
        if re.search("^import aclnn_array", match[1], re.M)
        and not re.search('^[^#]*"cuda:0"', match[1], re.M)
    ]


def with_programs_run(page: str, folder: Path) -> str:
    """The page with what its programs print. They share one process, which saves time."""
    found = programs(page)
    source = f"print({_NEXT!r})\n".join(match[1] for match in found)
    (folder / "samples.py").write_text(source, encoding="utf-8")
    outputs = "\n".join(_output("python samples.py", folder)).split(_NEXT)
    for match, output in reversed([*zip(found, outputs, strict=False)]):
        if match[2] is not None:
            text = _cut(output.strip("\n").splitlines(), match[2].splitlines())
            page = page[: match.start(2)] + text + page[match.end(2) :]
    return page


def _session(block: str, folder: Path) -> str:
    text = ""
    for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, *shown = entry.splitlines()
        text += f"$ {command}\n{_cut(_output(command, folder), shown)}"
    return text


def _edit(block: str, folder: Path) -> None:
    heading, _, changes = block.partition("\n")
    path = folder / heading.removeprefix("--- ")
    text = path.read_text(encoding="utf-8")
    for hunk in changes.split("@@\n")[1:]:
        old, new = (
            "".join(line[1:] for line in hunk.splitlines(keepends=True) if line[0] != other)
            for other in "+-"
        )
        if text.count(old) != 1:
            raise RuntimeError(f"{path.name} does not have these lines once:\n{old}")
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")


def with_commands_run(page: str, folder: Path) -> str:
    """The page with the output that its commands give in `folder`."""

    def follow(match: re.Match[str]) -> str:
        language, block = match.groups()
        if language == "python":
            if named := _FILE.match(block):
                (folder / named[1]).write_text(block, encoding="utf-8")
        elif language == "diff":
            _edit(block, folder)
        else:
            block = _session(block, folder)
        return f"```{language}\n{block}```"

    return _BLOCK.sub(follow, page)


def _photograph(report: Path, picture: Path, width: int) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 1200})
        page.goto(report.as_uri())
        last = page.get_by_text("Click a square").bounding_box()
        assert last
        height = last["y"] + 2 * last["height"]
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": width, "height": height})


def _rewrite(path: Path, folder: Path) -> None:
    page = with_commands_run(path.read_text(encoding="utf-8"), folder)
    if any(match[2] is not None for match in programs(page)):
        page = with_programs_run(page, folder)
    path.write_text(page, encoding="utf-8")
    if "--pictures" in sys.argv and path.stem == "tutorial":
        shutil.copy(folder / "ripples.png", DOCS / "assets")
        _photograph(folder / "report.html", DOCS / "assets" / "ripples-report.png", 900)
    if "--pictures" in sys.argv and path.stem == "studies":
        _output(_STUDY, folder)
        _photograph(folder / "report.html", DOCS / "assets" / "report.png", 1280)


if __name__ == "__main__":
    for path in [Path(word) for word in sys.argv[1:] if word != "--pictures"] or PAGES:
        with tempfile.TemporaryDirectory() as name:
            _rewrite(path, Path(name))
