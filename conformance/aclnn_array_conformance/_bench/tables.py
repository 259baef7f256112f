"""A device's results, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from aclnn_array_conformance._bench.libraries import OURS, TORCH_COMPILE
from aclnn_array_conformance._bench.targets import LEVEL
from aclnn_array_conformance._choices import printable

_GROUPS = {
    "operator": "The five operators",
    "kernel": "Reductions, strided and small work, scans and counts",
    "compiled": "Compiled programs",
    "function": "Functions",
    "program": "Whole programs",
    "transfer": "Transfers, which no other time includes",
}
_COMPILERS = (OURS, TORCH_COMPILE, "JAX")
# Each column's heading and width.
_NUMBERS = {"wall µs": 11, "spread": 6, "device µs": 11, "GB/s": 8, "GFLOP/s": 10, "/ ours": 6}


def _microseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e6:,.1f}"


def _billions(amount: int | None, seconds: float) -> str:
    return f"{amount / seconds / 1e9:,.2f}" if amount else ""


def _rows(result: Mapping[str, Any]) -> Iterator[list[str]]:
    ours = result["timings"][0]
    for timing in result["timings"]:
        if timing["status"] == "failed":
            yield [timing["library"], *[""] * len(_NUMBERS), f"FAILED: {timing['reason']}"]
            continue
        wall, right = timing["wall"], timing["status"] == "right"
        notes = [] if right else ["WRONG"]
        if timing["on_host"]:
            notes.append(f"on the HOST: {', '.join(timing['on_host'])}")
        comparable = right and timing is not ours and ours["status"] == "right"
        yield [
            timing["library"],
            _microseconds(wall),
            f"{timing['spread']:.0%}",
            _microseconds(timing["device_time"]),
            _billions(result["bytes"], wall),
            _billions(result["flops"], wall),
            f"{wall / ours['wall']:.2f}" if comparable else "",
            "; ".join(notes),
        ]
    if copy := result["copy"]:
        share = f"{copy / ours['wall']:.2f}" if ours["status"] == "right" else ""
        yield ["a copy", _microseconds(copy), "", "", "", "", share, ""]


def _first_calls(result: Mapping[str, Any]) -> str:
    timed = [t for t in result["timings"] if "first_call" in t]
    seconds = {t["library"]: max(t["first_call"] - t["wall"], 0) for t in timed}
    times = [f"{name} {seconds[name]:.3f} s" for name in _COMPILERS if name in seconds]
    if OURS in seconds and TORCH_COMPILE in seconds:
        factor, share = (3, "a third") if result["device"] == "cpu" else (10, "a tenth")
        is_met = seconds[OURS] * factor <= seconds[TORCH_COMPILE] * LEVEL
        times[-1] += f"\n  {'met' if is_met else 'missed'}: {share} of {TORCH_COMPILE}'s"
    return f"  first call, less a warm one: {', '.join(times)}" if times else ""


def _line(library: str, *cells: str) -> str:
    *numbers, note = cells
    columns = (
        f"{number:>{width}}" for number, width in zip(numbers, _NUMBERS.values(), strict=True)
    )
    return printable(f"  {library:<20}{' '.join(columns)}  {note}".rstrip())


def lines(device: str, results: Sequence[Mapping[str, Any]]) -> Iterator[Text]:
    """The columns are fixed, so that they fit 80 characters and no number is ever folded."""
    for group, title in _GROUPS.items():
        members = [result for result in results if result["group"] == group]
        if members:
            heading = _line("", *_NUMBERS, "")
            yield Text(f"\n{title}: medians on {printable(device)}\n{heading}", "bold")
        for result in members:
            shape = "x".join(map(str, result["shapes"][0]))
            label = " ".join(filter(None, (result["op"], result["case"], result["dtype"])))
            verdict = f"  {result['verdict']}: {result['target']}" if result["verdict"] else ""
            yield Text.assemble((f"{label} [{shape}]", "cyan"), verdict)
            yield from (Text(_line(*row)) for row in _rows(result))
            if first_calls := _first_calls(result):
                yield Text(first_calls)
