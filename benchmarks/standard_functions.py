"""Times each computing function of the standard beside CuPy, or beside NumPy on the CPU."""

from __future__ import annotations

import argparse
import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.table import Table

import aclnn_array as xp
from benchmarks.core_operators import Library, Values, median_seconds, ours, parse, peers

#: The most that a function may take, as a multiple of CuPy's time.
LIMIT = 1.1
# Cubic work on all the elements would take minutes, so these get a side this many times shorter.
_FACTORISED_SHRINK = 4

# Functions by their operands. The letters name arrays of `operands`.
_PLAIN = {
    "x": """abs acos asin asinh atan atanh ceil conj cos cosh exp expm1 floor isfinite isinf isnan
        log log1p log2 log10 negative positive reciprocal round sign signbit sin sinh sqrt square
        tan tanh trunc all any argmax argmin count_nonzero max mean min prod std sum var
        cumulative_sum cumulative_prod diff sort argsort fft.fft fft.rfft fft.ihfft fft.fftshift
        linalg.vector_norm""",
    "g": "acosh",
    "xy": """add atan2 copysign divide equal floor_divide greater greater_equal hypot less
        less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder subtract
        vecdot""",
    "i": "bitwise_invert unique_values unique_counts unique_inverse unique_all",
    "ik": "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift isin",
    "p": "logical_not nonzero",
    "pq": "logical_and logical_or logical_xor",
    "pxy": "where",
    "xi": "take",
    "sx": "searchsorted",
    "z": "fft.ifft fft.irfft fft.hfft",
    "m": "tril triu fft.fftn fft.ifftn fft.rfftn fft.irfftn linalg.matrix_norm",
    "mm": "matmul tensordot",
    "h": """linalg.cholesky linalg.det linalg.slogdet linalg.inv linalg.qr linalg.svd
        linalg.svdvals linalg.eigh linalg.eigvalsh linalg.eig linalg.eigvals linalg.pinv
        linalg.matrix_rank""",
    "hh": "linalg.solve",
}
# What CuPy calls the functions that it does not have under the standard's name.
_OTHER_NAMES = {
    **{
        name: f"arc{name[1:]}"
        for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")
    },
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "concat": "concatenate",
    "cumulative_prod": "cumprod",
    "cumulative_sum": "cumsum",
    "linalg.matrix_norm": "linalg.norm",
    "linalg.vector_norm": "linalg.norm",
    "pow": "power",
    "vecdot": "vdot",
}


class Work(NamedTuple):
    name: str
    operands: str
    #: Takes the function, then the operands.
    call: Callable[..., Any] = operator.call
    detail: str = ""


def workloads() -> Iterator[Work]:
    for letters, names in _PLAIN.items():
        yield from (Work(name, letters) for name in names.split())
    for name in ("sum", "max", "argmax", "var", "cumulative_sum", "sort"):
        for axis in (0, 1):
            yield Work(name, "m", partial(_along, axis), f"axis={axis}")
    yield Work("take_along_axis", "xi", partial(_along, 0))
    yield Work("clip", "x", lambda clip, x: clip(x, 0.3, 0.7))
    yield Work("concat", "xy", lambda concat, *parts: concat(parts))
    yield Work("stack", "xy", lambda stack, *parts: stack(parts))
    yield Work("roll", "x", lambda roll, x: roll(x, 1001))
    yield Work("repeat", "x", lambda repeat, x: repeat(x, 2))
    yield Work("tile", "x", lambda tile, x: tile(x, (2,)))
    yield Work("linalg.matrix_power", "h", lambda power, h: power(h, 3))


def _along(axis: int, function: Callable[..., Any], *arrays: Any) -> Any:
    return function(*arrays, axis=axis)


def operands(size: int, dtype: str) -> dict[str, Values]:
    generator, side = np.random.default_rng(0), math.isqrt(size)
    x, y = generator.uniform(0.1, 0.9, (2, size)).astype(dtype)
    m = x.reshape(side, side)
    corner = m[: side // _FACTORISED_SHRINK, : side // _FACTORISED_SHRINK]
    hermitian = corner + corner.T + np.eye(len(corner), dtype=dtype) * 2 * len(corner)
    i, k = generator.integers(0, size, size), generator.integers(0, 32, size)
    floats = {"x": x, "y": y, "g": x + 1, "s": np.sort(y), "z": x + 1j * y, "m": m, "h": hermitian}
    return {**floats, "i": i, "k": k, "p": x > 0.5, "q": y > 0.5}


def function_of(module: Any, name: str) -> Any:
    """None if the library has no such function."""
    for path in (name, _OTHER_NAMES.get(name, name)):
        try:
            return operator.attrgetter(path)(module)
        except AttributeError:
            continue
    return None


def measure(
    work: Work, sides: Sequence[tuple[Library, Any, dict[str, Any]]], quick: bool
) -> dict[str, float]:
    """The median seconds of each library that has the function."""
    calls: dict[str, tuple[Library, Callable[[], Any]]] = {}
    for library, module, arrays in sides:
        if function := function_of(module, work.name):
            call = partial(work.call, function, *(arrays[letter] for letter in work.operands))
            calls[library.name] = library, call
    return median_seconds(calls, quick)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.standard_functions", description=__doc__
    )
    parser.add_argument("names", nargs="*", help="the functions to time; by default, all")
    parser.add_argument("--dtype", default="float32", choices=["float32", "float64"])
    options, device = parse(parser, arguments)
    peer = next((peer for peer in peers(device) if peer.name in ("NumPy", "CuPy")), None)
    if peer is None:
        parser.error(f"neither NumPy nor CuPy can use {device}")
    chosen = [work for work in workloads() if not options.names or work.name in options.names]
    if unknown := set(options.names) - {work.name for work in chosen}:
        parser.error(f"no such function is timed: {', '.join(sorted(unknown))}")
    size = 2**10 if options.quick else 2**24
    values = operands(size, options.dtype)
    sides = [
        (library, module, {letter: library.upload(x) for letter, x in values.items()})
        for library, module in [(ours(device), xp), (peer, sys.modules[peer.name.lower()])]
    ]
    table = Table(
        *("function", "first operand", "ours", peer.name, f"ours / {peer.name}", ""),
        title=f"Median microseconds on {escape(str(device))}",
    )
    for work in chosen:
        with np.errstate(all="ignore"):
            mine, *theirs = measure(work, sides, options.quick).values()
        first, ratio = values[work.operands[0]], mine / theirs[0] if theirs else math.nan
        table.add_row(
            *(f"{work.name} {work.detail}", f"{first.dtype} {first.shape}", f"{mine * 1e6:,.1f}"),
            *((f"{theirs[0] * 1e6:,.1f}", f"{ratio:.2f}") if theirs else ("no such function", "")),
            f"over {LIMIT}" if ratio > LIMIT else "",
        )
    Console(width=200).print(table)
    return 0


if __name__ == "__main__":
    sys.exit(main())
