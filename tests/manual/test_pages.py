"""The manual's samples print what it shows, and its links lead somewhere."""

import re

import pytest

from tools import samples
from tools.samples import PAGES

WITH_PROGRAMS = [page for page in PAGES if samples.programs(page.read_text(encoding="utf-8"))]


def _name(page):
    return page.name


@pytest.mark.parametrize("page", WITH_PROGRAMS, ids=_name)
def test_programs_print_what_is_shown(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    assert samples.with_programs_run(text, tmp_path) == text, "run `make samples`"


def test_the_tutorial_shows_its_real_output(tmp_path):
    text = (samples.DOCS / "tutorial.md").read_text(encoding="utf-8")
    assert samples.with_commands_run(text, tmp_path) == text, "run `make samples`"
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
