"""The values that a script takes out of our arrays, as by `float(x)`, `print(x)` or `save`.

They are noted as they are read. So a number that comes from a clock is never among them, and one
that is printed and forgotten is.
"""

from __future__ import annotations

import linecache
import re
from collections import Counter
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array_conformance._compare.snapshots import STEP_BLOCKS, Snapshot, abridged
from aclnn_array_conformance._scripts.sites import Site

#: By `Site.operation`.
READS = frozenset(
    {"bool", "float", "int", "complex", "index", "round", "trunc", "item", "tolist"}
    | {"format", "str", "repr", "array2string", "asnumpy", "conversion to NumPy"}
    | {"save", "savez", "savez_compressed", "savetxt", "tobytes", "bytes"}
)
#: What is kept of an array that is read, and in a file, of a series of numbers.
READ_ELEMENTS = 4096
_MAX_NUMBERS = 1 << 16
_FIRST_ARRAYS = 4
_PLACE = re.compile(r" at (?:line |(.+):)(\d+)")


@cache
def _columns(code: CodeType, offset: int) -> tuple[int | None, ...]:
    return next(islice(code.co_positions(), offset // 2, None))[2:]


def _is_written_out(caller: FrameType) -> bool:
    """Whether the source says `bool(...)`, rather than testing the array as `if` does."""
    start = _columns(caller.f_code, caller.f_lasti)[0]
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno or 0)
    return line.encode()[start:].startswith(b"bool(")


def place_of(name: str, script: str) -> tuple[str, int] | None:
    """The file and line in the name of a read."""
    found = _PLACE.search(name)
    return (found[1] or script, int(found[2])) if found else None


class Reads:
    """The numbers that one expression reads make a series, which is compared as one array."""

    def __init__(self, script: str) -> None:
        self._script = script
        self._names: dict[tuple[Any, ...], str] = {}
        self._on_line: Counter[Site] = Counter()
        self._visits: Counter[str] = Counter()
        self._series: dict[str, tuple[np.dtype[Any], bytearray]] = {}
        self._arrays: dict[str, Snapshot] = {}

    def _name(self, site: Site, caller: FrameType, *kind: object) -> str:
        key = (site, _columns(caller.f_code, caller.f_lasti), *kind)
        if key not in self._names:
            self._on_line[site] += 1
            # One script may go by two names.
            place = f"line {site.line}" if site.file == self._script else f"{site.file}:{site.line}"
            ordinal = f" #{self._on_line[site]}" if self._on_line[site] > 1 else ""
            self._names[key] = f"{site.operation} at {place}{ordinal}"
        return self._names[key]

    def note_number(
        self, site: Site, caller: FrameType, number: NDArray[Any], argument: int = 0
    ) -> None:
        name = self._name(site, caller, argument, number.dtype)
        _, series = self._series.setdefault(name, (number.dtype, bytearray()))
        # A loop that runs until it converges may take a turn more on another device.
        is_condition = site.operation == "bool" and not _is_written_out(caller)
        earlier = 0 if is_condition else _MAX_NUMBERS - 1
        del series[earlier * number.itemsize :]  # The latest is always kept.
        series += number.tobytes()

    def note_array(self, site: Site, caller: FrameType, values: Snapshot, argument: int) -> None:
        name = self._name(site, caller, argument)
        visit = self._visits[name] = self._visits[name] + 1
        if visit > 1:
            name += f", call {visit}" if visit <= _FIRST_ARRAYS else ", last call"
        kept = abridged(values, READ_ELEMENTS, STEP_BLOCKS)
        self._arrays[name] = kept._replace(values=kept.values.copy())

    def snapshots(self) -> dict[str, Snapshot]:
        series = {name: np.frombuffer(data, dtype) for name, (dtype, data) in self._series.items()}
        numbers = {n: Snapshot(x.shape if x.size > 1 else (), x) for n, x in series.items()}
        return numbers | self._arrays
