import pytest

from aclnn_array_conformance._cli import main
from tests.commands.report_files import outcome, saved, saying, study, timed

_OUTCOMES = [
    outcome("div"),
    outcome("div", "float64", "host", max_ulp=7),
    outcome("isposinf", route="composed"),
    outcome("linalg.inv", status="crash", max_ulp=None),
]
STUDIES = {
    "laptop": study("conformance", "sim:a2", _OUTCOMES, partial=True),
    "gpu": study("bench", "cuda:0", [timed(f"op{n}", 2e-3) for n in range(12)]),
    "npu": study("bench", "ascend:0", [timed("op3", 1e-3, on_host=["op3"])]),
}


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some studies. It must load nothing else, and raise no error."""
    page, path, requests, errors = browser.new_page(), tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def open_report(studies):
        assert main(["report", *saved(tmp_path, **studies), "-o", str(path)]) == 0
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert (requests, errors) == ([path.as_uri()], [])


def test_the_matrix_is_filtered(opened):
    section = opened(STUDIES).locator("#support")
    names = section.locator("tbody th:visible").all_inner_texts
    errors = section.locator("tbody .ulp:visible").all_inner_texts
    assert (names(), errors()) == (["div", "isposinf", "linalg.inv"], ["7", "0.5"])
    section.get_by_label("Operation").fill("INV, posi")
    assert names() == ["isposinf", "linalg.inv"]
    section.get_by_label("Show").select_option("failures")
    assert (names(), section.locator("output").inner_text()) == (["linalg.inv"], "1 of 3 rows")
    section.get_by_label("Operation").fill("")
    section.get_by_label("Show").select_option("host routes")
    assert names() == ["div"]
    section.locator("tbody .host").click()
    assert "float64: pass, 3 cases · 7 ulp" in section.locator("#detail").inner_text()
    section.get_by_label("Dtype").select_option("float32")
    assert names() == []
    section.get_by_label("Show").select_option("all")
    assert errors() == ["0.5", "0.5"]


def test_times_are_filtered_and_a_phone_shows_the_marks(opened):
    page = opened(STUDIES)
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#matrix thead .badge").all_inner_texts() == ["simulated", "partial"]
    section = page.locator("#speed")
    assert section.locator("figure:visible").count() == 9
    section.get_by_role("button", name="Show all 12 plots").click()
    assert section.locator("figure:visible").count() == 12
    section.get_by_label("Show").select_option("host routes")
    assert section.locator("figure:visible .mark").count() == 2
    ratios = section.locator(".ratio:visible").all_inner_texts()
    assert ratios == ["baseline", "2\N{MULTIPLICATION SIGN}"]


def test_text_from_files_stays_text(opened):
    text = "\"'></title></script><img src=x onerror=alert(1)><script>alert(2)</script>&lt;"
    page = opened(saying(text))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("#matrix tbody th").inner_text() == text
    assert page.locator("#failures pre").text_content() == text


def test_ai_cpu_routes_can_be_picked_out_and_are_found_by_either_name(opened):
    slow = outcome("fill_where")
    slow["route"] |= {"kind": "composed", "unit": "AI CPU"}
    section = opened({"a2": study("conformance", "sim:a2", [outcome("add"), slow])})
    names = section.locator("#matrix tbody th:visible").all_inner_texts
    for shown in ("AI CPU routes", "compositions", "all"):
        section.get_by_label("Show").select_option(shown)
        assert names() == ["add"] * (shown == "all") + ["x[mask] = y"]
    for typed in ("mask", "fill_where"):
        section.get_by_label("Operation").fill(typed)
        assert names() == ["x[mask] = y"]
