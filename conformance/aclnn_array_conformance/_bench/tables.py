"""A device's results, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.table import Column, Table

from aclnn_array_conformance._bench.libraries import OURS
from aclnn_array_conformance._choices import printable

_GROUPS = {
    "operator": "The five operators",
    "function": "Functions",
    "program": "Whole programs",
    "transfer": "Transfers, which no other time includes",
}
_NUMBERS = ("wall µs", "spread", "device µs", "GB/s", "GFLOP/s", "/ ours")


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
        if timing["library"] == OURS and result["verdict"]:
            notes.append(f"{result['verdict']}: {result['target']}")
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


def tables(device: str, results: Sequence[Mapping[str, Any]]) -> Iterator[Table]:
    for group, title in _GROUPS.items():
        table = Table(
            *(Column(name, overflow="fold") for name in ("work", "library")),
            *(Column(name, justify="right", overflow="fold") for name in _NUMBERS),
            Column("", overflow="fold"),
            title=f"\n{title}: medians on {printable(device)}",
            title_justify="left",
            box=None,
        )
        for result in (result for result in results if result["group"] == group):
            shape = "x".join(map(str, result["shapes"][0]))
            label = " ".join(filter(None, (result["op"], result["case"], result["dtype"])))
            for index, row in enumerate(_rows(result)):
                table.add_row("" if index else f"{label} [{shape}]", *map(printable, row))
        if table.rows:
            yield table
