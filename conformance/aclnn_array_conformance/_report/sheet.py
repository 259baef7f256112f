"""The merged results as one CSV, with a row for each outcome, trap and time."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._report.names import known_as
from aclnn_array_conformance._report.ratios import billions_a_second, by_workload, ratios
from aclnn_array_conformance._report.reading import Place, Run

_COLUMNS = (
    *("file", "kind", "device", "chip", "simulated", "partial", "operation", "case", "dtype"),
    *("status", "route", "kernels", "max_ulp", "library", "shapes", "conditions", "wall_s"),
    *("spread", "device_s", "gb_per_s", "gflop_per_s", "speedup", "baseline", "detail"),
    *("unit", "known_as"),
)


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _row(kind: str, place: Place, **cells: object) -> dict[str, Any]:
    where = {"file": place.file, "device": place.device, "chip": place.facts.get("chip")}
    return {"kind": kind, "simulated": place.simulated, "partial": place.partial, **where, **cells}


def _rows(runs: Sequence[Run]) -> Iterator[dict[str, Any]]:
    for run in runs:
        for outcome in run.outcomes:
            problems = [failure["problem"] for failure in outcome.failures]
            yield _row(
                "conformance",
                outcome.place,
                operation=outcome.operation,
                dtype=outcome.dtype,
                status=outcome.status,
                route=outcome.route,
                kernels=" ".join(outcome.kernels),
                unit=outcome.unit,
                known_as=known_as(outcome.operation),
                max_ulp=outcome.max_ulp,
                detail="; ".join(filter(None, [*problems, *outcome.notes, outcome.reason])),
            )
        for trap in run.traps:
            cells = {"operation": trap.name, "case": trap.summary, "kernels": trap.kernel}
            yield _row("trap", trap.place, status=trap.status, detail=trap.detail, **cells)
    for workload, times in by_workload(runs).items():
        compared = ratios(times)
        for time in times:
            ratio = compared.get(time)
            yield _row(
                "bench",
                time.place,
                operation=workload.operation,
                case=workload.case,
                dtype=workload.dtype,
                shapes=workload.size,
                conditions=workload.conditions,
                library=time.library,
                status=time.status,
                route="host" if time.on_host else "",
                wall_s=time.wall,
                spread=time.spread,
                device_s=time.device_time,
                gb_per_s=billions_a_second(time.bytes, time),
                gflop_per_s=billions_a_second(time.flops, time),
                speedup=ratio and ratio.speedup,
                baseline=ratio and f"{ratio.baseline.place.title}, {ratio.baseline.library}",
                detail=time.reason,
            )


def sheet(runs: Sequence[Run]) -> bytes:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons starts no cell inside a text.
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in _rows(runs))
    return text.getvalue().encode()
