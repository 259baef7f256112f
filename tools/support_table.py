"""Writes docs/support.md by asking the router about every function, dtype and simulated chip.

python -m tools.support_table
"""

from __future__ import annotations

import re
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
OWN = "A2-own"
CHIPS = ("A2", OWN, "A3", "910", "310P")
DTYPES = (*dt.STANDARD[:9], dt.float16, dt.bfloat16(), *dt.STANDARD[9:])
#: Each function's marks, with one for each dtype.
Rows = dict[str, tuple[str, ...]]

_INTRODUCTION = """\
# Support on Ascend

How each function runs on small input with CANN 9.1, if every kernel passes its first-use check.
The router produced this on the simulator (`make support-table`); none of it was seen on an NPU.
Routes can change with size, arguments and the CANN release. `xp.route(name, dtype, shape=...)`
gives the route on your card, with its reason. Another page has [the tolerances](tolerances.md).

| Mark | Meaning |
|---|---|
| N | Native: one kernel |
| C | Composed of several operations on the device |
| + | At least one kernel runs on the slow AI CPU; without it, all run on the AI Core |
| **H** | On the host, as a counted fallback |
| · | The function is not defined for this dtype |

Columns are dtypes, by kind and bits: `i8` is int8, `bf16` is bfloat16 and `c64` is complex64.
An empty cell needs no kernel.

A function has one row for all the chips on which its marks are the same. **A2-own** is an Atlas A2
with [our own kernels](ascend.md#our-own-kernels) on, for arrays above their size limit of 32,768
elements and matrices of order 8 or less. They serve the A3 alike. On the site (`make docs`) the
table has filters.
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


def rows_of(chip: str, names: Iterable[str] = ()) -> Rows:
    """For these functions, or else for all."""
    device = _with_own_kernels() if chip == OWN else xp.Device(f"sim:{chip.lower()}")
    return {
        name: tuple(_mark(name, dtype, device) for dtype in DTYPES)
        for name in names or public_functions()
    }


def _line(*cells: str) -> str:
    return f"|{'|'.join(cells)}|"


def _table(marks: dict[str, Rows]) -> str:
    lines = [_line("function", "chips", *map(_short, DTYPES)), _line(*["---"] * (len(DTYPES) + 2))]
    for name in sorted(marks[CHIPS[0]]):
        alike: dict[tuple[str, ...], list[str]] = {}
        for chip in CHIPS:
            alike.setdefault(marks[chip][name], []).append(chip)
        lines += (_line(f"`{name}`", ", ".join(chips), *row) for row, chips in alike.items())
    return "## Routes\n\n" + "\n".join(lines) + "\n"


def marks_in(page: str) -> dict[str, Rows]:
    """What a page says of each chip."""
    marks: dict[str, Rows] = {chip: {} for chip in CHIPS}
    for name, chips, row in re.findall(r"^\|`(.*?)`\|(.*?)\|(.*)\|$", page, re.M):
        for chip in chips.split(", "):
            marks[chip][name] = tuple(row.split("|"))
    return marks


def document(marks: dict[str, Rows]) -> str:
    return "\n".join([_INTRODUCTION, _table(marks)])


if __name__ == "__main__":
    TARGET.write_text(document({chip: rows_of(chip) for chip in CHIPS}), encoding="utf-8")
    tolerances.TARGET.write_text(tolerances.document(), encoding="utf-8")
