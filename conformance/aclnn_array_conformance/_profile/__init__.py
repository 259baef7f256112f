"""`aclnn-array profile`: a script's launches, waits, transfers and fallbacks, by line."""

from __future__ import annotations

import argparse
import json
import tempfile
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from aclnn_array_conformance import _results, _scripts
from aclnn_array_conformance._choices import choose_device, counted, printable
from aclnn_array_conformance._errors import INTERRUPTED
from aclnn_array_conformance._profile.advice import advice
from aclnn_array_conformance._profile.counting import MAX_TRACED, Counts, LineCounter
from aclnn_array_conformance._profile.trace import trace_of
from aclnn_array_conformance._scripts.sites import Site

_HEADINGS = {
    "launches": "launches",
    "waits": "waits",
    "bytes to device": "to device",
    "bytes to host": "to host",
    "host fallbacks": "fallbacks",
}
_MAX_SOURCE, _MAX_SITES = 60, 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="a Python file")
    parser.add_argument("--device", help="such as sim:a2 (default: the default device)")
    parser.add_argument(
        "--trace", metavar="FILE", help=f"write the first {MAX_TRACED:,} events, for Perfetto"
    )
    _scripts.take_script_arguments(parser)


def _place(file: str, line: int) -> str:
    return printable(Site(file, line, "").place)


def _cell(heading: str, amount: int) -> str:
    return "-" if not amount else decimal(amount) if heading.startswith("to ") else f"{amount:,}"


def _table(counts: Counts, script: str) -> list[str]:
    """Laid out by hand, since a table that fits a pipe's 80 columns would cut numbers short."""
    lines: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for activity, amount in counts.amounts.items():
        amounts = lines[activity.site.file, activity.site.line]
        if activity.kind == "hidden copies":
            amounts[activity.kind] += counts.events[activity]
        else:
            amounts[_HEADINGS[activity.kind]] += amount
    for (site, _, _), kernels in counts.kernels.items():
        for kernel, count in kernels.items():
            for heading in filter(None, ("kernels", kernel.unit)):
                lines[site.file, site.line][heading] += count
    total = sum(lines.values(), Counter[str]())
    headings = list(dict.fromkeys([*_HEADINGS.values(), "kernels", *total]))
    if all(amounts["kernels"] == amounts["launches"] for amounts in lines.values()):
        headings.remove("kernels")  # They differ only where a graph is replayed.
    rows = [["line", *headings, ""]]
    for (file, line), amounts in sorted(lines.items()):
        source = _scripts.source_line(script, file, line) if file else ""
        source = source if len(source) <= _MAX_SOURCE else source[: _MAX_SOURCE - 3] + "..."
        rows.append([_place(file, line), *(_cell(h, amounts[h]) for h in headings), source])
    rows.append(["total", *(_cell(h, total[h]) for h in headings), ""])
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([place.ljust(first), *map(str.rjust, cells, widths), source]).rstrip()
        for place, *cells, source in rows
    ]


def _calls(sites: list[Site]) -> str:
    named = [f"{_place(s.file, s.line)} {printable(s.operation)}" for s in sites[:_MAX_SITES]]
    return ", ".join(named) + (f" and {len(sites) - len(named)} more" * (len(sites) > len(named)))


def _hidden_copies(counts: Counts) -> Iterator[str]:
    """A line for each library, the one with the most bytes first."""
    copies = [x for x, _ in counts.amounts.most_common() if x.kind == "hidden copies"]
    sizes: Counter[str] = Counter()
    for activity in copies:
        sizes[activity.name] += counts.amounts[activity]
    for library, size in sizes.most_common():
        own = [activity for activity in copies if activity.name == library]
        number = counted(sum(counts.events[x] for x in own), "copy", "copies")
        sites = list(dict.fromkeys(x.site for x in own))
        yield f"{printable(library)}: {number}, {decimal(size)}, at {_calls(sites)}"


def _show(counts: Counts, script: str, console: Console) -> None:
    if not counts.events:
        console.print(
            "It launched and transferred nothing. If it computes with NumPy or CuPy, and also "
            "imports aclnn_array, add --redirect numpy or --redirect cupy."
        )
        return
    console.print("\n".join(_table(counts, script)), soft_wrap=True)
    if hidden := list(_hidden_copies(counts)):
        console.print("\nHidden copies to the host, by library", *hidden, sep="\n", soft_wrap=True)
    changes = list(advice(counts))
    console.print("\nWhat to change" if changes else "\nNothing here calls for a change.")
    for text, sites in changes:
        console.print(_calls(sites), soft_wrap=True)
        wrapped = textwrap.fill(printable(text), max(console.width - 4, 20))
        console.print(textwrap.indent(wrapped, "    "), soft_wrap=True)


def run(arguments: argparse.Namespace, console: Console) -> int:
    script, trace = arguments.script, arguments.trace
    device = choose_device(arguments.device, "profile")
    _scripts.require_runnable(script, [device])
    if trace is not None:
        _scripts.require_apart(trace, script)
        _results.require_writable(trace)
    with tempfile.TemporaryDirectory(prefix="aclnn-array-") as folder:
        counter = LineCounter(traced=bool(trace))
        program = _scripts.program_of(arguments, script)
        outcome = _scripts.run_script(program, device, counter, Path(folder))
    label = printable(f"{Path(script).name} on {device}") + " (simulated)" * outcome.simulated
    counts: Counts | None = outcome.findings
    if counts is not None:
        console.print(label, soft_wrap=True)
        if outcome.simulated:
            console.print("The counts come from a simulator, which says nothing of speed.")
        _show(counts, script, console)
        if trace:
            content = json.dumps(trace_of(counts, label, outcome.simulated), separators=(",", ":"))
            _results.write_atomically(trace, content.encode())
            console.print(
                f"\n{printable(trace)} has {len(counts.moments):,} of {counts.events.total():,} "
                "events. Open it at https://ui.perfetto.dev",
                soft_wrap=True,
            )
    if failure := _scripts.failure(outcome):
        console.print(f"\nThe script {failure}.", soft_wrap=True)
        return INTERRUPTED if outcome.status == INTERRUPTED else 1
    return 0
