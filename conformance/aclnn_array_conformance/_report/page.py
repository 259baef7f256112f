"""One self-contained page."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from aclnn_array_conformance._report import accuracy, speed
from aclnn_array_conformance._report.markup import badge, tag
from aclnn_array_conformance._report.reading import Run

_TITLE = "aclnn-array report"


def _facts(facts: Mapping[str, object]) -> Element:
    listed = tag("dl")
    for name, value in facts.items():
        text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
        if value is not None:
            listed.extend([tag("dt", name), tag("dd", text)])
    return listed


def _machine(run: Run) -> Element:
    heading = tag("h3", run.label, " ", tag("span.file", run.kind), badge("partial", run.partial))
    card = tag("div.card", heading, _facts(run.about))
    for place in run.places:
        card.extend(
            [tag("h4", place.device, badge("simulated", place.simulated)), _facts(place.facts)]
        )
    return card


def _warnings(runs: Sequence[Run]) -> Iterator[Element]:
    if names := {place.device: None for run in runs for place in run.places if place.simulated}:
        text = (
            f" {', '.join(names)}: no hardware ran this. A pass shows that the calls fit what is "
            "known of the device, and says nothing of its speed or rounding."
        )
        yield tag("p.warning", badge("simulated"), text)
    if labels := [run.label for run in runs if run.partial]:
        text = f" {', '.join(labels)}: the run stopped early, so results are missing."
        yield tag("p.warning", badge("partial"), text)
    for run in runs:
        if run.skipped:
            yield tag("p.warning", f"Not tested in {run.label}: {'; '.join(run.skipped)}.")
    if labels := [run.label for run in runs if not (run.outcomes or run.traps or run.times)]:
        yield tag("p.warning", f"There are no results in {', '.join(labels)}.")


def page(runs: Sequence[Run]) -> bytes:
    style, script = (
        resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    machines = tag("div.cards", *map(_machine, runs))
    sections = [
        *accuracy.sections(runs),
        *speed.sections(runs),
        tag("section", tag("h2", "Machines"), machines, id="machines"),
    ]
    links = (tag("a", section[0].text, href=f"#{section.get('id')}") for section in sections)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", _TITLE),
        tag("style", style),
    )
    header = tag("header", tag("h1", _TITLE), tag("nav", *links))
    body = tag("body", header, tag("main", *_warnings(runs), *sections), tag("script", script))
    html = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{html}\n".encode()
