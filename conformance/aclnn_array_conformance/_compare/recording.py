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
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.profiling import unrecorded
from aclnn_array._core.transfer import read
from aclnn_array_conformance._compare.repeatable import make_repeatable
from aclnn_array_conformance._compare.snapshots import Snapshot, abridged
from aclnn_array_conformance._scripts.frames import Site, UserCode, operation_of

STEP_BLOCKS = 16
_EVERY_CALL_UNTIL = 2000
_LARGE = 1 << 16
_RESULTS_OF_A_CALL = 8
# The first calls at a site keep more elements than later ones.
_FIRST_CALLS, _ELEMENTS_AT_FIRST, _ELEMENTS_LATER = 4, 4096, 64
# Past the first of these only a site's first call is kept, and past the second nothing.
_BYTES_FOR_REPEATS, _BYTES_FOR_STEPS = 6 << 20, 8 << 20
_STEP_OVERHEAD = 256
_DTYPES = frozenset(dt.all_dtypes())


class Step(NamedTuple):
    site: Site
    #: Counts the calls at this site, from 1.
    visit: int
    #: Counts all calls, from 1.
    number: int
    results: list[Snapshot]


class Recording(NamedTuple):
    #: The name, dtype and shape of each global array, in the order of the file of values.
    arrays: list[tuple[str, np.dtype[Any], tuple[int, ...]]]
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


def _is_array(value: object) -> bool:
    if issubclass(type(value), np.ndarray):
        return np.asarray(value).dtype.newbyteorder("=") in _DTYPES
    return type(value) is xp.Array


def _label(key: object, position: int) -> str:
    """Other keys may print as an address, which differs from run to run."""
    parts = key if isinstance(key, tuple) else (key,)
    plain = str | bytes | int | float | np.generic | np.dtype | type | None
    return repr(key) if all(isinstance(part, plain) for part in parts) else f"key {position}"


def global_arrays(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each with the expression that reaches it. A container is entered only once."""
    pending = [(n, v) for n, v in reversed(variables.items()) if not str(n).startswith("__")]
    entered = set()
    while pending:
        name, value = pending.pop()
        if _is_array(value):
            yield name, value
        elif issubclass(type(value), list | tuple | dict) and id(value) not in entered:
            entered.add(id(value))
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed(
                [
                    (f"{name}[{_label(key, position)}]", item)
                    for position, (key, item) in enumerate(items)
                    if issubclass(type(item), xp.Array | np.ndarray | list | tuple | dict)
                ]
            )


def _first_array_given(frame: FrameType) -> Any:
    code, variables = frame.f_code, frame.f_locals
    given = [variables.get(name) for name in code.co_varnames[: code.co_argcount]]
    if code.co_flags & inspect.CO_VARARGS:
        rest = variables.get(code.co_varnames[code.co_argcount + code.co_kwonlyargcount])
        given += rest if type(rest) is tuple else ()
    return next(filter(_is_array, given), None)


def _is_round(number: int, bits: int) -> bool:
    """Whether only its first `bits` bits are set, which thins out numbers as they grow."""
    return number % (1 << max(0, number.bit_length() - bits)) == 0


class Recorder:
    """A step is a call from the user's code to any other, whatever that does on its device."""

    def __init__(self, values: Path) -> None:
        self._values = values
        self._steps: list[Step] = []
        self._visits: Counter[Site] = Counter()
        self._calls = self._bytes = 0
        self._devices: set[str] = set()

    def start(self, code: UserCode) -> None:
        self._code, self._sources = code, {Path(code.path).name: source_digest(code.path)}
        make_repeatable(code)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        caller = frame.f_back
        if caller is None or (file := self._code.file_of(caller)) is None:
            return None
        if self._code.file_of(frame) is not None:
            return None
        site = Site(file, caller.f_lineno or 0, operation_of(frame))
        first = _first_array_given(frame)

        def on_return(frame: FrameType, event: str, result: object) -> Any:
            if event == "return":  # A call that gives nothing may have written to its first array.
                self._note(site, first if result is None else result)
            return on_return

        frame.f_trace_lines = False
        return on_return

    def _note(self, site: Site, result: Any) -> None:
        several = issubclass(type(result), tuple | list)
        arrays = list(filter(_is_array, result[:_RESULTS_OF_A_CALL] if several else [result]))
        # Broadcast views and windows compute nothing, and may be vastly larger than their memory.
        arrays = [x for x in arrays if not _repeats_memory(x)]
        if not arrays:
            return
        self._calls += 1
        visit = self._visits[site] = self._visits[site] + 1
        if max(x.size for x in arrays) > _LARGE:
            wanted = _is_round(visit, 2)
        else:
            wanted = self._calls <= _EVERY_CALL_UNTIL or _is_round(visit, 4)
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

    def finish(self, variables: dict[str, Any]) -> Recording:
        sys.settrace(None)
        arrays = []
        with self._values.open("wb") as file:
            for name, x in global_arrays(variables):
                elements = self._elements(x)
                file.write(elements.view(np.uint8).data)
                arrays.append((name, elements.dtype, x.shape))
        for path, name in self._code.files().items():
            if name not in self._sources and path != self._code.path:
                with suppress(OSError):
                    self._sources[name] = source_digest(path)
        return Recording(arrays, self._steps, self._calls, self._sources, self._devices)


def _repeats_memory(x: Any) -> bool:
    if type(x) is xp.Array:
        return bool(x._layout.overlaps)
    low, high = np.lib.array_utils.byte_bounds(x)
    return bool(x.nbytes > high - low)
