"""The section that comes from bench runs."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from aclnn_array_conformance._report.markup import badge, figure, filters, place_name, table, tag
from aclnn_array_conformance._report.plots import dot_plot, legend, line_plot
from aclnn_array_conformance._report.ratios import Ratio, billions_a_second, by_workload, ratios
from aclnn_array_conformance._report.reading import Place, Run, Time, Workload

_NOISY_SPREAD = 0.25
_QUICK = "A quick run uses small arrays, so it mostly times the cost of making a call."
_Series = tuple[Place, str]
_Rows = Mapping[Workload, Sequence[Time]]


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def _marks(times: Sequence[Time]) -> str:
    marks = {"host" for time in times if time.on_host} | {time.workload.group for time in times}
    return " ".join(sorted(marks | {"failed" for time in times if time.status != "right"}))


def _cell(time: Time | None, compared: Mapping[Time, Ratio]) -> Element:
    if time is None:
        return tag("td")
    if time.wall is None:
        why = "no time" if time.place.simulated else time.reason
        return tag("td.prose", badge("failed", time.status == "failed"), tag("small", why))
    if ratio := compared.get(time):
        side = ".faster" if ratio.speedup > 1.1 else ".slower" if ratio.speedup < 1 / 1.1 else ""
        standing = tag(f"span.ratio{side}", f"{figure(ratio.speedup)}\N{MULTIPLICATION SIGN}")
    else:
        is_baseline = any(ratio.baseline is time for ratio in compared.values())
        standing = tag("span.ratio.none", "baseline" if is_baseline else "no ratio")
    rates = [("GB/s", time.bytes), ("GFLOP/s", time.flops)]
    facts = [
        *(f"{figure(rate)} {unit}" for unit, n in rates if (rate := billions_a_second(n, time))),
        *([] if time.spread is None else [f"spread {time.spread:.0%}"]),
        *([f"device {_duration(time.device_time)}"] if time.device_time else []),
    ]
    noisy = badge("noisy", (time.spread or 0) > _NOISY_SPREAD)
    marks = badge("host", time.on_host), badge("wrong", time.status == "wrong"), noisy
    return tag(
        "td",
        standing,
        _duration(time.wall),
        *marks,
        tag("small", " · ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts)),
    )


def _table(rows: _Rows, series: Sequence[_Series], mixed: bool) -> Element:
    def row(work: Workload, times: Sequence[Time]) -> Element:
        found, compared = {(time.place, time.library): time for time in times}, ratios(times)
        small = [f"{work.dtype} {work.size}", *[work.conditions] * mixed]
        return tag(
            "tr",
            tag("th", work.label, *(tag("small", text) for text in small), scope="row"),
            *(_cell(found.get(one), compared) for one in series),
            data_name=work.label,
            data_dtype=work.dtype,
            data_mark=_marks(times),
        )

    heads = (tag("th", library, tag("br"), place_name(place)) for place, library in series)
    return table([tag("th", "Workload"), *heads], map(row, rows, rows.values()), id="times")


def _summaries(rows: _Rows) -> Iterator[Element]:
    speedups = defaultdict(list)
    for work, times in rows.items():
        for time, (baseline, speedup) in ratios(times).items():
            if not (time.on_host or baseline.on_host or work.group == "transfer"):
                speedups[time.place, time.library, baseline.place, baseline.library].append(speedup)
    for (place, library, other, theirs), found in speedups.items():
        mean = figure(statistics.geometric_mean(found))
        note = (
            f"of {theirs} on {other.title}. Geometric mean of {len(found):,} workloads, from "
            f"{figure(min(found))} to {figure(max(found))}, without host routes and transfers."
        )
        big = tag("p.big", f"{mean}\N{MULTIPLICATION SIGN} the speed")
        yield tag("div.card", f"{library} on ", place_name(place), big, tag("p.note", note))


def _plots(rows: _Rows, series: Sequence[_Series]) -> Iterator[Element]:
    """A sweep over sizes for each workload. Batches of inverses share one plot, by order."""
    numbers = {one: index for index, one in enumerate(series)}
    groups: defaultdict[tuple[str, str, bool], list[Time]] = defaultdict(list)
    for work, times in rows.items():
        by_order = (work.group, work.operation) == ("operator", "linalg.inv")
        if not (by_order and work.case.endswith("checked")):
            groups[work.operation if by_order else work.label, work.dtype, by_order] += times
    for (name, dtype, by_order), times in groups.items():
        in_flops = bool(times[0].flops)
        lines: defaultdict[int, dict[int, float]] = defaultdict(dict)
        dots: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for time in times:
            if rate := billions_a_second(time.flops if in_flops else time.bytes, time):
                number, work = numbers[time.place, time.library], time.workload
                lines[number][math.prod(work.shapes[0])] = dots[work.size][number] = rate
        if lines:
            marks = _marks(times)
            unit = ("GFLOP/s" if in_flops else "GB/s") + (
                " by shape" if by_order else " by elements"
            )
            unit += ", with host routes" * any(time.on_host for time in times)
            title = f"{name} {dtype}"
            plot = dot_plot(title, unit, dots) if by_order else line_plot(title, unit, lines)
            yield tag("div", plot, data_name=name, data_dtype=dtype, data_mark=marks)


def sections(runs: Sequence[Run]) -> Iterator[Element]:
    if not (rows := by_workload(runs)):
        return
    series = list(dict.fromkeys((time.place, time.library) for run in runs for time in run.times))
    conditions = list(dict.fromkeys(work.conditions for work in rows))
    mixed = len(conditions) > 1
    warning = f"These runs differ, so no ratio is given between them: {'; '.join(conditions)}."
    note = (
        "Median wall times. A ratio is a speed over the row's baseline, so higher is faster. Only "
        "right answers on real devices, with the same release, seed and sizes, are given one."
    )
    groups = {
        group: f"{group}s" for group in ("operator", "kernel", "function", "program", "transfer")
    }
    groups["compiled"] = "compiled programs"
    dtypes = dict.fromkeys(work.dtype for work in rows)
    yield tag(
        "section",
        tag("h2", "Speed"),
        tag("p.warning", warning) if mixed else None,
        tag("p.warning", _QUICK)
        if any(run.times and run.about.get("quick") for run in runs)
        else None,
        tag("div.cards", *_summaries(rows)),
        filters(dtypes, **groups, host="host routes", failed="wrong or failed"),
        tag("p.note", note),
        _table(rows, series, mixed),
        tag("h3", "Throughput"),
        legend([f"{library} on {place.title}" for place, library in series]),
        tag("div.plots", *_plots(rows, series)),
        tag("button", type="button", hidden=""),
        id="speed",
    )
