"""Watches a script from inside its process: what its calls give, and its arrays at the end."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core import tracing
from aclnn_array._core.profiling import unrecorded
from aclnn_array._core.transfer import read
from aclnn_array_conformance._compare.reads import READS, Reads
from aclnn_array_conformance._compare.repeatable import make_repeatable
from aclnn_array_conformance._compare.snapshots import STEP_BLOCKS, Snapshot, abridged
from aclnn_array_conformance._compare.variables import global_arrays, is_array, is_array_or_scalar
from aclnn_array_conformance._scripts.sites import Site, UserCode, is_ours, operation_of

_EVERY_CALL_UNTIL = 2000
_LARGE = 1 << 16
_RESULTS_OF_A_CALL = 8
# The first calls at a site keep more elements than later ones.
_FIRST_CALLS, _ELEMENTS_AT_FIRST, _ELEMENTS_LATER = 4, 4096, 64
# Past the first of these only a site's first call is kept, and past the second nothing.
_BYTES_FOR_REPEATS, _BYTES_FOR_STEPS = 6 << 20, 8 << 20
_STEP_OVERHEAD = 256
_NUMBER_READERS = frozenset({xp.Array.__float__.__code__, xp.Array.item.__code__})


class Step(NamedTuple):
    site: Site
    #: Counts the calls at this site, from 1.
    visit: int
    #: Counts all calls, from 1.
    number: int
    results: list[Snapshot]


class Recording(NamedTuple):
    #: For each global array, in the order of the file of values: its name, whether that goes
    #: through an attribute, its dtype and its shape.
    arrays: list[tuple[str, bool, np.dtype[Any], tuple[int, ...]]]
    reads: dict[str, Snapshot]
    steps: list[Step]
    calls: int
    #: The digest of each of the user's files that ran.
    sources: dict[str, str]
    #: Where the arrays that were seen live.
    devices: set[str]


def source_digest(path: str) -> str:
    """The same for any line ending."""
    data = Path(path).read_bytes()
    with suppress(SyntaxError, UnicodeError):
        data = decode_source(data).encode()
    return hashlib.sha256(data).hexdigest()


def _arrays_given(frame: FrameType, *, named: bool = False) -> Iterator[Any]:
    """The arrays among a call's arguments; with `named`, also those in its `**keywords`."""
    code, variables = frame.f_code, frame.f_locals
    given = [variables.get(name) for name in code.co_varnames[: code.co_argcount]]
    starred = iter(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    if code.co_flags & inspect.CO_VARARGS:
        rest = variables.get(next(starred))
        given += rest if type(rest) is tuple else ()
    if named and code.co_flags & inspect.CO_VARKEYWORDS:
        given += variables[next(starred)].values()
    return filter(is_array, given)


def _is_round(number: int, bits: int) -> bool:
    """Whether only its first `bits` bits are set, which thins out numbers as they grow."""
    return number % (1 << max(0, number.bit_length() - bits)) == 0


class Recorder:
    """A step is a call from the user's code to any other, whatever that does on its device."""

    #: Whether its record can be compared with one of the real NumPy.
    beside_numpy = False

    def __init__(self, values: Path) -> None:
        self._values = values
        self._steps: list[Step] = []
        self._visits: Counter[Site] = Counter()
        self._calls = self._bytes = 0
        self._devices: set[str] = set()
        self._latest_number: tuple[object, np.dtype[Any] | None] = None, None

    def start(self, code: UserCode) -> None:
        self._code, self._sources = code, {Path(code.path).name: source_digest(code.path)}
        self._reads = Reads(Path(code.path).name)
        make_repeatable(code)
        self._watch()

    def _watch(self) -> None:
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        caller = frame.f_back
        if frame.f_code.co_name == "<module>":
            self._code.file_of(frame)  # Makes it known, even if it calls nothing.
        if caller is None or (file := self._code.file_of(caller)) is None:
            return self._watch_number(frame) if frame.f_code in _NUMBER_READERS else None
        if self._code.file_of(frame) is not None:
            return None
        site = Site(file, caller.f_lineno or 0, operation_of(frame))
        first = next(_arrays_given(frame), None)
        is_read = site.operation in READS and is_ours(frame)
        sources = list(_arrays_given(frame, named=True)) if is_read else []

        def on_return(frame: FrameType, event: str, result: object) -> Any:
            # The arrays of a trace have no values, and asking for them would end it.
            if event != "return" or tracing.current():
                return on_return
            number, source = self._latest_number
            if is_read and type(result) is not xp.Array:
                self._note_read(site, caller, sources, result)
            elif result is number and source is not None:  # A library hands on what it has read.
                self._reads.note_number(site, caller, np.asarray(number, source))
            self._latest_number = None, None
            # A call that gives nothing may have written to its first array.
            self._note(site, first if result is None else result)
            return on_return

        frame.f_trace_lines = False
        return on_return

    def _watch_number(self, frame: FrameType) -> Any:
        dtype = next(_arrays_given(frame)).dtype

        def on_return(frame: FrameType, event: str, result: object) -> Any:
            # Equal integers may be one object, wherever they come from.
            if event == "return" and type(result) is float and dt.kind(dtype) == "f":
                self._latest_number = result, dtype
            return on_return

        frame.f_trace_lines = False
        return on_return

    def _note_read(self, site: Site, caller: FrameType, sources: list[Any], result: Any) -> None:
        if result is None and not site.operation.startswith("save"):  # It has raised.
            return
        for position, x in enumerate(x for x in sources if type(x) is xp.Array):
            if site.operation in ("item", "bool"):
                self._devices.add(str(x.device))
                dtype = bool if site.operation == "bool" else x.dtype
                self._reads.note_number(site, caller, np.asarray(result, dtype))
            elif not x.ndim:
                self._reads.note_number(site, caller, self._elements(x), position)
            elif not _repeats_memory(x):
                self._reads.note_array(site, caller, Snapshot(x.shape, self._elements(x)), position)

    def _note(self, site: Site, result: Any) -> None:
        several = issubclass(type(result), tuple | list)
        counts = is_array_or_scalar if self.beside_numpy else is_array
        arrays = list(filter(counts, result[:_RESULTS_OF_A_CALL] if several else [result]))
        # Broadcast views and windows compute nothing, and may be vastly larger than their memory.
        arrays = [x for x in arrays if not _repeats_memory(x)]
        if not arrays:
            return
        # Where we give a 0-d array NumPy may give a Python number, so those are not counted.
        is_counted = not self.beside_numpy or any(x.ndim for x in arrays)
        self._calls += is_counted
        visit = self._visits[site] = self._visits[site] + 1
        if max(x.size for x in arrays) > _LARGE:
            wanted = _is_round(visit, 2)
        else:
            wanted = (is_counted and self._calls <= _EVERY_CALL_UNTIL) or _is_round(visit, 4)
        if not wanted or self._bytes > (_BYTES_FOR_STEPS if visit == 1 else _BYTES_FOR_REPEATS):
            return
        count = _ELEMENTS_AT_FIRST if visit <= _FIRST_CALLS else _ELEMENTS_LATER
        results = []
        for x in arrays:
            kept = abridged(Snapshot(x.shape, self._elements(x)), count, STEP_BLOCKS)
            results.append(kept._replace(values=kept.values.copy()))
            self._bytes += _STEP_OVERHEAD + kept.values.nbytes + getattr(kept.blocks, "nbytes", 0)
        self._steps.append(Step(site, visit, self._calls, results))

    def _elements(self, x: Any) -> NDArray[Any]:
        """It launches nothing, and raises no deferred error before its time."""
        if type(x) is xp.Array:
            self._devices.add(str(x.device))
            with unrecorded():
                x = read(x, share=True)
        return np.ascontiguousarray(x, x.dtype.newbyteorder("=")).reshape(-1)

    def _user_modules(self) -> set[str]:
        files = self._code.files()
        plain = [(name, m) for name, m in list(sys.modules.items()) if type(m) is ModuleType]
        return {name for name, module in plain if vars(module).get("__file__") in files}

    def finish(self, variables: dict[str, Any]) -> Recording:
        sys.settrace(None)
        arrays = []
        variables = dict(variables)  # A daemon thread may still be assigning.
        with self._values.open("wb") as file:
            found = global_arrays(variables, self._user_modules(), self.beside_numpy)
            for name, x, is_attribute, _ in found:
                if is_attribute and _repeats_memory(x):
                    continue
                elements = self._elements(x)
                file.write(elements.view(np.uint8).data)
                arrays.append((name, is_attribute, elements.dtype, x.shape))
        for path, name in self._code.files().items():
            if name not in self._sources and path != self._code.path:
                with suppress(OSError):
                    self._sources[name] = source_digest(path)
        reads = self._reads.snapshots()
        return Recording(arrays, reads, self._steps, self._calls, self._sources, self._devices)


def _repeats_memory(x: Any) -> bool:
    if type(x) is xp.Array:
        return bool(x._layout.overlaps)
    low, high = np.lib.array_utils.byte_bounds(np.asarray(x))
    return bool(x.nbytes > high - low)
