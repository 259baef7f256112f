"""What CANN's operators accept, read from `facts.json`."""

import json
from functools import cache
from importlib import resources
from typing import Any, NamedTuple


class Kernel(NamedTuple):
    """How one chip runs one operator for one dtype."""

    chip: str
    dtype: str
    computes_as: str
    on_ai_cpu: bool
    doubtful: bool
    needs_own_scalar: bool
    on_empty: str


class Signature(NamedTuple):
    """An operator's first phase, less its two trailing arguments."""

    c_types: tuple[str, ...]
    names: tuple[str, ...]
    releases: tuple[str, ...]
    split_library: str
    ranks: range
    takes_rank_9: bool


@cache
def _operators() -> dict[str, Any]:
    text = resources.files("aclnn_array_sim").joinpath("facts.json").read_text()
    operators: dict[str, Any] = json.loads(text)["operators"]
    return operators


def is_operator(name: str) -> bool:
    return name in _operators()


@cache
def signature(operator: str) -> Signature:
    record = _operators()[operator]
    c_types, names = zip(*(arg.split() for arg in record["args"].split(", ")), strict=True)
    lowest, highest = record["ranks"]
    return Signature(
        c_types,
        names,
        tuple(record["releases"]),
        f"libopapi_{record['library']}.so",
        range(lowest, highest + 1),
        record["takes_rank_9"],
    )


@cache
def kernels(operator: str, chip: str, variant: str = "") -> dict[str, Kernel]:
    """The kernels by dtype. A dtype that is absent is refused."""
    by_chips = _operators()[operator]["variants"].get(variant, {})
    row: dict[str, str] = next((r for chips, r in by_chips.items() if chip in chips.split()), {})
    core, cpu, doubtful, own_scalar, changes = (
        row.get(key, "").split() for key in ("core", "cpu", "doubtful", "own_scalar", "computes_as")
    )
    computes_as = dict(change.split(">") for change in changes)
    return {
        dtype: Kernel(
            chip,
            dtype,
            computes_as.get(dtype, dtype),
            dtype in cpu,
            dtype in doubtful,
            dtype in own_scalar,
            row.get("empty", "no_op"),
        )
        for dtype in core + cpu
    }
