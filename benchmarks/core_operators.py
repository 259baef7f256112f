"""Times the five core operators beside CuPy, PyTorch, jitted JAX and a device copy."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.markup import escape
from rich.table import Table

import aclnn_array as xp

Values = NDArray[Any]
OURS, CHECKED, COPY = "ours", "ours, checked", "copy"
# Times within this factor count as level.
LEVEL = 1.03


class Library(NamedTuple):
    name: str
    upload: Callable[[Values], Any]
    download: Callable[[Any], Values]
    #: Waits until this result, and all queued before it, is computed.
    wait: Callable[[Any], object]
    operations: dict[str, Callable[..., Any]]


def _numpy_like(module: Any) -> dict[str, Callable[..., Any]]:
    return {
        "inv": module.linalg.inv,
        "isposinf": module.isposinf,
        "div": module.divide,
        "div trunc": lambda a, b: module.trunc(a / b),
        "div floor": lambda a, b: module.floor(a / b),
        "array_equal": module.array_equal,
        "trace": lambda a: module.trace(a, axis1=-2, axis2=-1),
    }


def ours(device: xp.Device) -> Library:
    operations: dict[str, Callable[..., Any]] = {
        "inv": partial(xp.linalg.inv, check=False),
        "isposinf": xp.isposinf,
        "div": xp.div,
        "div trunc": partial(xp.div, rounding_mode="trunc"),
        "div floor": partial(xp.div, rounding_mode="floor"),
        "array_equal": xp.array_equal,
        "trace": xp.linalg.trace,
    }
    upload = partial(xp.asarray, device=device)
    return Library(OURS, upload, xp.asnumpy, lambda _: xp.synchronize(device), operations)


def _numpy(numpy: Any, kind: str, index: int) -> Library:
    return Library("NumPy", np.asarray, np.asarray, lambda _: None, _numpy_like(numpy))


def _cupy(cupy: Any, kind: str, index: int) -> Library:
    card = cupy.cuda.Device(index).use()
    return Library(
        "CuPy", cupy.asarray, cupy.asnumpy, lambda _: card.synchronize(), _numpy_like(cupy)
    )


def _torch(torch: Any, kind: str, index: int) -> Library:
    if kind == "ascend":
        importlib.import_module("torch_npu")
    kind = "npu" if kind == "ascend" else kind
    place = torch.device(kind, index)
    torch.zeros(1, device=place)
    operations: dict[str, Callable[..., Any]] = {
        "inv": lambda a: torch.linalg.inv_ex(a).inverse,
        "isposinf": torch.isposinf,
        "div": torch.div,
        "div trunc": partial(torch.div, rounding_mode="trunc"),
        # Its "floor" is the exact //, which is other work with other answers.
        "div floor": lambda a, b: torch.div(a, b).floor_(),
        "array_equal": torch.equal,
        "trace": lambda a: a.diagonal(dim1=-2, dim2=-1).sum(-1),
    }
    return Library(
        "PyTorch",
        partial(torch.as_tensor, device=place),
        lambda x: torch.as_tensor(x).cpu().numpy(),
        lambda _: getattr(torch, kind).synchronize(place),
        operations,
    )


def _jax(jax: Any, kind: str, index: int) -> Library:
    jax.config.update("jax_enable_x64", True)
    upload = partial(jax.device_put, device=jax.devices(kind)[index])
    plain = _numpy_like(importlib.import_module("jax.numpy"))
    operations = {name: jax.jit(function) for name, function in plain.items()}
    return Library("JAX", upload, np.asarray, jax.block_until_ready, operations)


# A module, how to use it, and the kinds of device on which it is a peer.
_PEERS = [
    ("numpy", _numpy, ("cpu",)),
    ("cupy", _cupy, ("cuda",)),
    ("torch", _torch, ("cpu", "cuda", "ascend")),
    ("jax", _jax, ("cpu", "cuda")),
]


def peers(device: xp.Device) -> Iterator[Library]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Or JAX takes the whole card.
    kind, _, index = str(device).partition(":")
    for module, make, kinds in _PEERS:
        if kind in kinds and importlib.util.find_spec(module):
            try:
                yield make(importlib.import_module(module), kind, int(index or 0))
            except (ImportError, RuntimeError, AssertionError) as error:
                print(f"{module} cannot use {device}, and is left out: {error}", file=sys.stderr)


class Timing(NamedTuple):
    """Median seconds."""

    ours: float
    peers: dict[str, float]
    #: Of a copy of the first operand.
    copy: float
    #: The bytes that the work reads and writes, over those that the copy does.
    traffic: float

    def speedup(self, peer: str | None = None) -> float:
        """Over one peer or the fastest. NaN if there is none, which meets no target."""
        times = [seconds for name, seconds in self.peers.items() if peer in (None, name)]
        return min(times, default=math.nan) / self.ours

    @property
    def bandwidth(self) -> float:
        """As a share of the copy's."""
        return self.traffic * self.copy / self.ours


class Target(NamedTuple):
    text: str
    is_met: Callable[[Timing], bool]
    #: The peer that it speaks of, if that is not the fastest.
    peer: str | None = None

    def verdict(self, timing: Timing) -> str:
        if self.is_met(timing):
            return "met"
        return "no peer" if math.isnan(timing.speedup(self.peer)) else "missed"


def _faster(factor: float, text: str, peer: str | None = None) -> Target:
    return Target(text, lambda timing: timing.speedup(peer) >= factor, peer)


TINY_INVERSES = Target(
    "5x peers, or 1.5 copies", lambda t: t.speedup() >= 5 or t.ours <= 1.5 * t.copy
)
STREAMING = Target("90% of copy, level", lambda t: t.bandwidth >= 0.9 and t.speedup() * LEVEL >= 1)
LEVEL_WITH_CUPY = _faster(1 / LEVEL, "level with CuPy", "CuPy")


class Work(NamedTuple):
    label: str
    operation: str
    operands: tuple[Values, ...]
    target: Target


def workloads(dtype: str, quick: bool) -> Iterator[Work]:
    generator = np.random.default_rng(0)
    shrink = 2**12 if quick else 1
    size, batch_elements = 2**26 // shrink, 2**28 // shrink // np.dtype(dtype).itemsize

    def values(*shape: int) -> Values:
        return generator.uniform(1, 9, shape).astype(dtype)

    def inverse(order: int, count: int | None, target: Target) -> Work:
        # The large entries lie off the diagonal, so every step has to pivot.
        matrices = values(*([count] if count else []), order, order)
        matrices += 9 * order * np.roll(np.eye(order, dtype=dtype), 1, axis=0)
        return Work(f"inv {matrices.shape}", "inv", (matrices,), target)

    def streams(count: int, target: Target) -> Iterator[Work]:
        a, b = values(count), values(count)
        b[::7] *= -1
        with_infinities = np.where(a > 8, np.inf, a)
        yield Work(f"isposinf ({count},)", "isposinf", (with_infinities,), target)
        for name in ("div", "div trunc", "div floor"):
            yield Work(f"{name} ({count},)", name, (a, b), target)
        yield Work(f"array_equal ({count},)", "array_equal", (a, a.copy()), target)

    for order in range(2, 9):
        yield inverse(order, batch_elements // order**2, TINY_INVERSES)
    for order in (16, 32):
        yield inverse(order, batch_elements // order**2, _faster(2, "2x peers"))
    for order, count in [(64, 2), (96, None)] if quick else [(64, 1024), (128, 256), (2048, None)]:
        yield inverse(order, count, LEVEL_WITH_CUPY)
    yield from streams(size, STREAMING)
    first = values(size)
    second = first.copy()
    second[100] = 0
    yield Work(
        "array_equal, differing early", "array_equal", (first, second), _faster(5, "5x peers")
    )
    stack = values(2**20 // shrink, 4, 4)
    yield Work(f"trace {stack.shape}", "trace", (stack,), _faster(1 / LEVEL, "level with peers"))
    yield from streams(1024, LEVEL_WITH_CUPY)
    yield inverse(32, None, LEVEL_WITH_CUPY)
    yield Work("trace (32, 32)", "trace", (values(32, 32),), LEVEL_WITH_CUPY)


def is_right(work: Work, answer: Values, expected: Values) -> bool:
    if answer.shape != expected.shape or answer.dtype != expected.dtype:
        return False
    if expected.dtype == bool:
        return bool(np.array_equal(answer, expected))
    eps = float(np.finfo(expected.dtype).eps)
    if work.operation in ("div trunc", "div floor"):
        # A quotient within rounding of a whole number may fall on either side of it.
        differ = answer != expected
        quotients = work.operands[0][differ] / work.operands[1][differ]
        near_whole = np.allclose(quotients, np.rint(quotients), rtol=4 * eps, atol=0)
        return near_whole and bool(np.all(abs(answer[differ] - expected[differ]) <= 1))
    ulp = 16 + 2 * expected.shape[-1] if work.operation == "inv" else 16
    return bool(abs(answer - expected).max() <= ulp * eps * abs(expected).max())


def _seconds(library: Library, call: Callable[[], Any], loops: int) -> float:
    start = time.perf_counter()
    for _ in range(loops):
        result = call()
    library.wait(result)
    return (time.perf_counter() - start) / loops


def median_seconds(
    calls: dict[str, tuple[Library, Callable[[], Any]]], quick: bool
) -> dict[str, float]:
    rounds, span = (3, 1e-4) if quick else (15, 5e-3)
    loops = {}
    for name, entry in calls.items():
        _seconds(*entry, 2)  # Compiles, and fills the pool.
        loops[name] = math.ceil(span / _seconds(*entry, 1))
    # The libraries take turns, so that a drifting clock touches all alike.
    samples = [{name: _seconds(*calls[name], loops[name]) for name in calls} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in calls}


def measure(
    work: Work, libraries: Sequence[Library], quick: bool
) -> tuple[Timing, float | None, list[str]]:
    """The times, that of our checked inverse, and the libraries whose answer is wrong."""
    expected = np.asarray(_numpy_like(np)[work.operation](*work.operands))
    calls: dict[str, tuple[Library, Callable[[], Any]]] = {}
    wrong = []
    for library in libraries:
        operands = [library.upload(x) for x in work.operands]
        call = partial(library.operations[work.operation], *operands)
        if not is_right(work, library.download(call()), expected):
            wrong.append(library.name)
        calls[library.name] = library, call
        if library.name == OURS:
            calls[COPY] = library, _copier(operands[0], libraries)
            if work.operation == "inv":
                calls[CHECKED] = library, partial(xp.linalg.inv, *operands)
    times = median_seconds(calls, quick)
    mine, copy, checked = times.pop(OURS), times.pop(COPY), times.pop(CHECKED, None)
    moved = sum(x.nbytes for x in work.operands) + expected.nbytes
    right = {name: seconds for name, seconds in times.items() if name not in wrong}
    return Timing(mine, right, copy, moved / (2 * work.operands[0].nbytes)), checked, wrong


def _copier(x: xp.Array, libraries: Sequence[Library]) -> Callable[[], Any]:
    """A device copy: on a GPU the driver's, so that no kernel of ours sets the bar."""
    for library in libraries:
        if library.name == "CuPy":
            cupy, source = importlib.import_module("cupy"), library.upload(xp.asnumpy(x))
            return partial(cupy.copyto, cupy.empty_like(source), source)
    return partial(xp.asarray, x, copy=True)


def _cells(work: Work, timing: Timing, checked: float | None, names: Sequence[str]) -> list[str]:
    times = [timing.ours, checked, *map(timing.peers.get, names), timing.copy]
    return [
        *("" if seconds is None else f"{seconds * 1e6:,.1f}" for seconds in times),
        f"{timing.speedup(work.target.peer):.2f}".replace("nan", ""),
        f"{timing.ours / timing.copy:.2f}",
        f"{timing.bandwidth:.0%}" if work.target is STREAMING else "",
        work.target.text,
    ]


def parse(
    parser: argparse.ArgumentParser, arguments: Sequence[str] | None
) -> tuple[argparse.Namespace, xp.Device]:
    """Adds the options that the benchmarks share, and opens the device."""
    parser.add_argument("--device", help="by default, the default device")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    options = parser.parse_args(arguments)
    try:
        device = xp.Device(options.device) if options.device else xp.empty(0).device
        if str(device).startswith("sim:"):
            parser.error(f"{device} is a simulator: its times say nothing of an NPU's")
        xp.synchronize(device)
    except xp.DeviceError as error:
        parser.error(str(error))
    return options, device


def main(arguments: Sequence[str] | None = None) -> int:
    """Prints the table. The status is 1 if one of our answers is wrong."""
    options, device = parse(
        argparse.ArgumentParser(prog="python -m benchmarks.core_operators", description=__doc__),
        arguments,
    )
    libraries = [ours(device), *peers(device)]
    names = [library.name for library in libraries[1:]]
    judged = str(device).startswith("cuda:") and not options.quick
    table = Table(
        *("work", "dtype", OURS, CHECKED, *names, COPY),
        *("peer / ours", "ours / copy", "bandwidth", "target", "verdict"),
        title=f"Median microseconds on {escape(str(device))}",
        caption=None if judged else "The targets are for a GPU at full size, which this is not.",
    )
    failed = False
    for dtype in ("float32", "float64"):
        for work in workloads(dtype, options.quick):
            timing, checked, wrong = measure(work, libraries, options.quick)
            failed |= OURS in wrong
            verdict = [] if OURS in wrong else [work.target.verdict(timing)]
            verdict += [f"WRONG: {name}" for name in wrong]
            table.add_row(
                work.label, dtype, *_cells(work, timing, checked, names), ", ".join(verdict)
            )
    Console(width=200).print(table)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
