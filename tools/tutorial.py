"""Follows docs/tutorial.md, and writes its real output and pictures into it: `make tutorial`.

A `python` block is the file that its first line names, and a `diff` block edits that file. In a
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
PAGE = DOCS / "tutorial.md"
_BLOCK = re.compile(r"^```(python|diff|console)\n(.*?)^```", re.S | re.M)
_CUT = "..."
#: These would make the output depend on the terminal, or on the reader's own settings.
_IGNORED = ("ACLNN_ARRAY_", "FORCE_COLOR", "PYTHONWARNINGS")
_KEPT = ("ACLNN_ARRAY_CACHE_DIR", "ACLNN_ARRAY_SIM_BUILDS")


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


def _session(block: str, folder: Path) -> str:
    lines = []
    for entry in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, *shown = entry.splitlines()
        output = _output(command, folder)
        if shown[-1:] == [_CUT] and len(output) >= len(shown):
            output[len(shown) - 1 :] = [_CUT]
        lines += [f"$ {command}", *output]
    return "".join(f"{line}\n" for line in lines)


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


def followed(page: str, folder: Path) -> str:
    """The page with the output that its commands give in `folder`."""

    def follow(match: re.Match[str]) -> str:
        language, block = match.groups()
        if language == "python":
            name = block.partition("\n")[0].removeprefix("# ")
            (folder / name).write_text(block, encoding="utf-8")
        elif language == "diff":
            _edit(block, folder)
        else:
            block = _session(block, folder)
        return f"```{language}\n{block}```"

    return _BLOCK.sub(follow, page)


def _photograph(report: Path, picture: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 650})
        page.goto(report.as_uri())
        page.screenshot(path=picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        PAGE.write_text(followed(PAGE.read_text(encoding="utf-8"), Path(name)), encoding="utf-8")
        if "--pictures" in sys.argv:
            shutil.copy(Path(name, "ripples.png"), DOCS / "assets")
            _photograph(Path(name, "report.html"), DOCS / "assets" / "ripples-report.png")
