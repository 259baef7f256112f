"""Writes docs/support.md by asking the router about every function, dtype and simulated chip.

python -m tools.support_table
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path

import aclnn_array as xp
from aclnn_array._api.examples import public_functions
from aclnn_array._core import dtypes as dt
from aclnn_array._core.device import unlisted_device
from aclnn_array._core.dtypes import DType
from aclnn_array_ascend._backend import AscendBackend
from aclnn_array_ascend._facts import AI_CPU
from aclnn_array_ascend._routes.generated import EAGER_LIMITS
from aclnn_array_ascend._tuning import Tuning
from aclnn_array_sim._cards import load, open_card
from aclnn_array_sim._config import Config
from aclnn_array_sim._simulator import Simulator
from tools import tolerances

TARGET = Path(__file__).parent.parent / "docs" / "support.md"
OWN = "a2 with our own kernels"
CHIPS = {
    "a2": "Atlas A2",
    OWN: "Atlas A2 with our own kernels",
    "a3": "Atlas A3",
    "910": "910",
    "310p": "310P",
}
DTYPES = (*dt.STANDARD[:9], dt.float16, dt.bfloat16(), *dt.STANDARD[9:])

_INTRODUCTION = """\
# Support on Ascend

How each function runs on small input with CANN 9.1, if every kernel passes its first-use check.
The router produced this on the simulator (`make support-table`); none of it was seen on an NPU.
Routes can change with size, arguments and the CANN release. `xp.route(name, dtype, shape=...)`
gives the route on your card, with its reason.

| Mark | Meaning |
|---|---|
| N | Native: one kernel |
| C | Composed of several operations on the device |
| + | At least one kernel runs on the slow AI CPU; without it, all run on the AI Core |
| **H** | On the host, as a counted fallback |
| · | The function is not defined for this dtype |

Columns are dtypes, by kind and bits: `i8` is int8, `bf16` is bfloat16 and `c64` is complex64.

The A2 is shown both ways. The table [with our own kernels](ascend.md#our-own-kernels) is for arrays
above their size limit, 32,768 elements, and matrices of order 8 or less. They serve the A3 alike.
"""


def _short(dtype: DType) -> str:
    letters = "bf" if dt.is_bfloat16(dtype) else dtype.kind
    return "bool" if dtype == dt.bool_ else f"{letters}{dtype.itemsize * 8}"


def _with_own_kernels() -> xp.Device:
    """A card of its own, on which small examples take the routes of large arrays."""
    simulator = Simulator(Config("a2"))
    backend = open_card(load(simulator), simulator.config, 0, "sim:a2")
    assert isinstance(backend, AscendBackend)
    if backend.own.lack:
        raise SystemExit(backend.own.lack)
    backend.own.unwanted = None
    backend.tuning = Tuning(True, {limit.name: 0 for limit in EAGER_LIMITS})
    return unlisted_device("sim:a2", backend)


def _mark(name: str, dtype: DType, device: xp.Device) -> str:
    """Empty for a function that launches nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            route = xp.route(name, dtype, device=device)
    except TypeError:
        return "·"
    if route.kind == "host":
        return "**H**"
    return route.kind[0].upper() + "+" * (route.unit == AI_CPU) if route.kernels else ""


def marks_of(chip: str, names: Iterable[str]) -> dict[str, list[str]]:
    device = _with_own_kernels() if chip == OWN else xp.Device(f"sim:{chip}")
    return {name: [_mark(name, dtype, device) for dtype in DTYPES] for name in names}


def line(*cells: str) -> str:
    return f"|{'|'.join(cells)}|"


def section(chip: str) -> str:
    marks = marks_of(chip, sorted(public_functions()))
    idle = [name for name, row in marks.items() if set(row) <= {"", "·"}]
    rows = [["function", *map(_short, DTYPES)], ["---"] * (len(DTYPES) + 1)]
    rows += [[f"`{name}`", *row] for name, row in marks.items() if name not in idle]
    table = "\n".join(line(*row) for row in rows)
    names = ", ".join(f"`{name}`" for name in idle)
    return f"## {CHIPS[chip]}\n\n{table}\n\nThese, and empty cells, need no kernel: {names}.\n"


def document(sections: list[str]) -> str:
    return "\n".join([_INTRODUCTION, tolerances.section(), *sections])


if __name__ == "__main__":
    TARGET.write_text(document([section(chip) for chip in CHIPS]), encoding="utf-8")
