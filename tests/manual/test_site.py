"""The manual as a site: it has every page, shows what plain Markdown shows, and stays offline."""

import re
import shutil
import subprocess
import sys
import threading
import tomllib
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "zensical.toml", folder)
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=folder, check=True)
    return folder / "build" / "site"


@pytest.fixture
def visit(site, browser):
    """Opens a page from a server. It must ask for nothing else, and raise no error."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, page, problems = f"http://127.0.0.1:{server.server_port}/", browser.new_page(), []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(home), refuse)
    page.set_default_timeout(180_000)  # A busy machine is slow to lay out the table of routes.
    page.on("pageerror", lambda error: problems.append(error))

    def open_page(name):
        page.goto(home + name)
        return page

    yield open_page
    page.close()
    server.shutdown()
    server.server_close()
    assert problems == []


def _listed(entries):
    for entry in entries:
        (value,) = entry.values()
        yield from [value] if isinstance(value, str) else _listed(value)


def test_every_page_has_one_place_in_the_navigation():
    parts = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    assert [name for part in parts for name in part] == [
        "Start",
        "Guides",
        "Reference",
        "Internals",
    ]
    assert sorted(_listed(parts)) == [page.name for page in PAGES], "see `nav` in zensical.toml"


def _structure(html):
    return Counter(re.findall(r"<(h\d|table|td|ol|ul|li|pre|code|em|strong|img)[ >]", html))


def test_the_site_shows_what_plain_markdown_shows(site):
    """The site needs a blank line before a list, and four spaces before a block inside one."""
    plain = MarkdownIt("commonmark").enable("table")
    for page in PAGES:
        html = (site / f"{page.stem}.html").read_text("utf-8")
        article = html.partition("<article")[2].partition("</article")[0]
        assert _structure(article) == _structure(plain.render(page.read_text("utf-8"))), page.name


def test_no_page_loads_anything_from_outside(site):
    loads = r"<(?:link|script|img|iframe)\b[^>]*\b(?:src|href)=\"((?:\w+:)?//[^\"]*)"
    pages = [(site / f"{page.stem}.html").read_text("utf-8") for page in PAGES]
    assert [url for html in pages for url in re.findall(loads, html)] == []


def test_search_works_offline(visit):
    page = visit("index.html")
    page.locator(".md-search__button").click()
    page.get_by_role("combobox").fill("saturates")
    page.locator("[role=option][href*='ascend']").first.wait_for()


def test_copying_a_terminal_takes_only_its_command(visit):
    terminal = visit("tutorial.html").locator("code[data-copy]").first
    assert "highest wave" in terminal.inner_text()
    assert terminal.get_attribute("data-copy") == "python ripples.py"


def test_the_table_of_routes_is_filtered(visit):
    page = visit("support.html")
    form = page.locator(".route-filters")

    def shown():
        rows = page.locator(".routes tr:not([hidden])").all_inner_texts()
        return [row.split("\t") for row in rows]

    form.get_by_label("Function").fill("LINALG.inv, isposinf")
    assert {row[0] for row in shown()[1:]} == {"isposinf", "linalg.inv"}
    form.get_by_label("Dtype").select_option("f64")
    form.get_by_label("Route").select_option("on the AI CPU (+)")
    form.get_by_label("Chip").select_option("A2, own kernels off")
    heading, *rows = shown()
    assert heading == ["function", "chips", "f64"]
    assert [(row[0], row[2]) for row in rows if row[0] != "isposinf"] == [("linalg.inv", "C+")]
    form.get_by_label("Chip").select_option("A2, own kernels on")
    assert shown() == [heading]
    assert page.locator("output").inner_text().startswith("0 of ")
