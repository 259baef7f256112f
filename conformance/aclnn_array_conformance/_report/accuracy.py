"""The sections that come from conformance runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from aclnn_array._core import dtypes as dt
from aclnn_array_conformance._report.markup import figure, filters, place_name, table, tag
from aclnn_array_conformance._report.names import known_as
from aclnn_array_conformance._report.plots import dot_plot, legend
from aclnn_array_conformance._report.reading import Outcome, Place, Run
from aclnn_array_conformance._results import SLOW_UNIT

_PLOTTED_OPERATIONS = 12
_LEAST_PLOTTED_ULP = 0.1
# Each state's sign, which does not depend on colour, and its meaning.
_STATES = {
    "native": ("●", "one kernel"),
    "composed": ("○", "composed on the device"),
    "slow": ("A", f"on the slow {SLOW_UNIT}"),
    "host": ("H", "through the host"),
    "unknown": ("?", "passed, route unknown"),
    "failed": ("✕", "failed"),
}


def _state(outcome: Outcome) -> str:
    if outcome.status != "pass":
        return "failed"
    return "slow" if outcome.unit == SLOW_UNIT else outcome.route or "unknown"


def _chip(outcome: Outcome | None, dtype: str) -> Element:
    if outcome is None:
        return tag("i", data_dtype=dtype)
    state = _state(outcome)
    facts = [
        f"{known_as(outcome.operation)}, {dtype}: {outcome.status}, {outcome.cases} cases",
        "" if outcome.max_ulp is None else f"{figure(outcome.max_ulp)} ulp",
        " ".join([outcome.route, *outcome.kernels]),
        outcome.unit,
        outcome.reason,
        *outcome.notes,
        f"--ops {outcome.operation}" * (known_as(outcome.operation) != outcome.operation),
    ]
    return tag(
        f"i.{state}",
        _STATES[state][0],
        title=" · ".join(filter(None, facts)),
        data_dtype=dtype,
        data_mark=f"slow {outcome.route}" if state == "slow" else state,
        data_ulp=None if outcome.max_ulp is None else f"{outcome.max_ulp:.3g}",
    )


def _totals(place: Place, outcomes: Sequence[Outcome]) -> Element:
    counts = Counter(_state(outcome) for outcome in outcomes if outcome.place is place)
    present = [state for state in _STATES if counts[state]]
    words = {"slow": f"on the {SLOW_UNIT}"}
    return tag(
        "div.card",
        place_name(place),
        tag("small", ", ".join(map(str, place.facts.values())) or "\N{NO-BREAK SPACE}"),
        tag("p.big", f"{counts.total() - counts['failed']:,} of {counts.total():,} pass"),
        tag("div.bar", *(tag(f"span.{s}", style=f"flex-grow:{counts[s]}") for s in present)),
        tag("p.note", ", ".join(f"{counts[s]:,} {words.get(s, s)}" for s in present)),
    )


def _matrix(outcomes: Sequence[Outcome], places: Sequence[Place]) -> Element:
    tested = {outcome.dtype for outcome in outcomes}
    dtypes = [dtype.name for dtype in dt.all_dtypes() if dtype.name in tested]
    found = {(outcome.operation, outcome.place, outcome.dtype): outcome for outcome in outcomes}

    def head(place: Place) -> Element:
        names = (tag("i", dtype, data_dtype=dtype) for dtype in dtypes)
        return tag("th", place_name(place), tag("div.strip", *names, tag("span.ulp", "max ulp")))

    def cell(operation: str, place: Place) -> Element:
        chips = (_chip(found.get((operation, place, dtype)), dtype) for dtype in dtypes)
        return tag("td", tag("div.strip", *chips, tag("span.ulp")))

    def row(operation: str) -> Element:
        name, cells = known_as(operation), (cell(operation, place) for place in places)
        searched = " ".join(dict.fromkeys([name, operation]))
        return tag("tr", tag("th", name, scope="row"), *cells, data_name=searched)

    rows = map(row, sorted({o.operation for o in outcomes}, key=lambda o: (known_as(o), o)))
    shows = {
        "failed": "failures",
        "host": "host routes",
        "slow": f"{SLOW_UNIT} routes",
        "composed": "compositions",
    }
    keys = (tag("li", tag(f"i.{s}", sign), text) for s, (sign, text) in _STATES.items())
    return tag(
        "section",
        tag("h2", "Support and accuracy"),
        tag("div.cards", *(_totals(place, outcomes) for place in places)),
        filters(dtypes, **shows),
        tag("ul.legend", *keys, tag("li", tag("i"), "not defined, or not run")),
        table([tag("th", "Operation"), *map(head, places)], rows, id="matrix"),
        tag("p.note", "Click a square for its kernels and error.", id="detail", aria_live="polite"),
        id="support",
    )


def _error_plot(dtype: str, outcomes: Sequence[Outcome], series: Mapping[Place, int]) -> Element:
    errors: defaultdict[str, dict[int, float]] = defaultdict(dict)
    inputs = defaultdict(set)
    for outcome in outcomes:
        errors[outcome.operation][series[outcome.place]] = outcome.max_ulp or 0
        inputs[outcome.operation].add(outcome.inputs)
    worst = sorted(errors, key=lambda name: -max(errors[name].values()))[:_PLOTTED_OPERATIONS]
    rows = {"† " * (len(inputs[name]) > 1) + known_as(name): errors[name] for name in worst}
    return dot_plot(dtype, "ulp", rows, _LEAST_PLOTTED_ULP)


def _errors(outcomes: Sequence[Outcome], places: Sequence[Place]) -> Iterator[Element]:
    series = {place: index for index, place in enumerate(places)}
    measured = {
        dtype.name: [o for o in outcomes if o.dtype == dtype.name and o.max_ulp is not None]
        for dtype in dt.all_dtypes()
        if dt.kind(dtype) in "fc"
    }
    if plots := [_error_plot(dtype, some, series) for dtype, some in measured.items() if some]:
        note = (
            f"Up to {_PLOTTED_OPERATIONS} operations with the largest error in each dtype, in "
            f"units of the last place. Errors below {_LEAST_PLOTTED_ULP} are drawn there. † marks "
            "errors that cannot be compared, since the devices were given different inputs."
        )
        yield tag(
            "section",
            tag("h2", "Largest errors"),
            tag("p.note", note),
            legend([place.title for place in places]),
            tag("div.plots", *plots),
            id="errors",
        )


def _failure(outcome: Outcome) -> Element:
    what = f" {known_as(outcome.operation)}, {outcome.dtype}: {outcome.status}"
    details = tag("details", tag("summary", place_name(outcome.place), what))
    details.extend(tag("p", note) for note in outcome.notes)
    for failure in outcome.failures:
        details.append(tag("p", f"{failure['case']}: {failure['problem']}"))
        if failure["reproduce"]:
            details.append(tag("pre", failure["reproduce"]))
    return details


def sections(runs: Sequence[Run]) -> Iterator[Element]:
    if outcomes := [outcome for run in runs for outcome in run.outcomes]:
        places = list(dict.fromkeys(outcome.place for outcome in outcomes))
        yield _matrix(outcomes, places)
        if failures := [_failure(outcome) for outcome in outcomes if outcome.status != "pass"]:
            yield tag("section", tag("h2", "Failures"), *failures, id="failures")
        yield from _errors(outcomes, places)
    if traps := [trap for run in runs for trap in run.traps]:
        heads = (tag("th", text) for text in ("Trap", "Found", "Device", "Kernel", "What it does"))
        rows = (
            tag(
                "tr",
                tag("th", trap.name, scope="row"),
                tag("td", trap.status),
                tag("td", place_name(trap.place)),
                tag("td", trap.kernel),
                tag("td.prose", trap.summary, tag("small", trap.detail)),
            )
            for trap in sorted(traps, key=lambda trap: (len(trap.name), trap.name))
        )
        note = tag("p.note", "The vendor's kernels, called with none of our detours.")
        yield tag("section", tag("h2", "Known traps"), note, table(heads, rows), id="traps")
