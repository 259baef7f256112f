"""The manual's samples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tools import tutorial

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def _name(page):
    return page.name


def _programs(page):
    """The samples that are whole programs, and need no card."""
    samples = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return [s for s in samples if re.search("^import aclnn_array", s, re.M) and '"cuda:0"' not in s]


@pytest.mark.parametrize("page", [page for page in PAGES if _programs(page)], ids=_name)
def test_samples_run(page, run_python, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ACLNN_ARRAY_IMPLICIT_TRANSFER")
    run_python("\n".join(_programs(page)))


def test_the_tutorial_shows_its_real_output(tmp_path):
    page = tutorial.PAGE.read_text(encoding="utf-8")
    assert tutorial.followed(page, tmp_path) == page, "run `make tutorial`"
    assert all((tmp_path / name).stat().st_size for name in ("ripples.png", "report.html"))


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in _anchors(target), f"{path}#{anchor}"
