"""Measures the errors, launches and memory of large linear algebra on the simulated A2.

ACLNN_ARRAY_OWN_KERNELS=1 python -m tools.large_linalg [PART ...]

The parts are products, systems, launches, shares and transforms.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

import aclnn_array as xp
from aclnn_array._core import dry_run
from aclnn_array._core.array import new_array
from aclnn_array._core.call import Call, describe
from aclnn_array._core.layout import layout_of
from aclnn_array._core.profiling import Profile
from aclnn_array._core.registry import forget_plans
from aclnn_array._core.router import choose
from aclnn_array.backend import ops

Values = NDArray[Any]
_ON_MATRIX_UNIT = {"aclnnMatmul", "aclnnQuantMatmulV3"}


def normal(dtype: str, *shape: int, seed: int = 0) -> Values:
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def conditioned(dtype: str, order: int, *, definite: bool = False) -> Values:
    """With a condition number of 1e12, or 1e5 in single precision."""
    wide = np.result_type(dtype, float).name
    u, v = (np.linalg.qr(normal(wide, order, order, seed=seed)).Q for seed in (1, 2))
    values = np.logspace(0, -12 if wide == dtype else -5, order)
    return np.asarray(u * values @ (u if definite else v).conj().T, dtype)


def scaled_residual(a: Values, x: Values, b: Values) -> float:
    """As in LAPACK's test of a solution, which allows 30."""
    eps, (a, x) = np.finfo(a.dtype).eps / 2, (y.astype(np.complex128) for y in (a, x))
    return float(np.linalg.norm(a @ x - b, 1) / (np.linalg.norm(a, 1) * np.linalg.norm(x, 1) * eps))


def product_error(product: Values, a: Values, b: Values) -> float:
    """The most epsilons of `abs(a) @ abs(b)` by which an element is off, subnormal steps apart."""
    whole = np.frompyfunc(lambda value: int(Fraction(value) * 2**1074), 1, 1)
    a, b = whole(a), whole(b)
    errors = abs(whole(product) * 2**1074 - a @ b)
    return float((errors * 2**52 / (abs(a) @ abs(b) + 2 ** (2 * 1074 - 1022))).max())


def launches_of(op: Any, device: xp.Device, dtype: str, *shapes: tuple[int, ...]) -> list[str]:
    """By a dry run."""
    operands = [new_array(None, layout_of(device, np.dtype(dtype), shape)) for shape in shapes]
    return [launch.name for launch in choose(describe(op, device, operands, ())).launches]


def matrix_unit_share(op: Any, device: xp.Device, dtype: str, *shapes: tuple[int, ...]) -> float:
    """Of a blocked factorisation's multiply-adds, by a dry run."""
    calls: list[Call] = []
    real_step, stand_in = dry_run.step, dry_run.stand_in_for(device)
    depth = 0

    def step(call: Call, *args: Any) -> Any:
        nonlocal depth
        calls.extend([call] * (not depth))
        depth += 1
        try:
            return real_step(call, *args)
        finally:
            depth -= 1

    operands = [xp.empty((1, *shape), dtype=dtype, device=stand_in) for shape in shapes]
    forget_plans()
    with mock.patch.object(dry_run, "step", step):
        dry_run.steps_of(lambda: op.compositions[0].function(*operands, 32), explains=False)
    forget_plans()
    work = {True: 0, False: 0}
    for call in calls:
        if call.op is ops.MATMUL:
            names = {launch.name for launch in choose(call.moved_to(device)).launches}
            work[bool(names & _ON_MATRIX_UNIT)] += call.result.size * call.operands[0].shape[-1]
        elif call.op in (ops.MULTIPLY, ops.DIVIDE):
            work[False] += call.result.size
    return work[True] / (work[True] + work[False])


def _profiled(function: Callable[..., xp.Array], *values: Values) -> tuple[Values, Profile]:
    operands = [xp.asarray(x) for x in values]
    with xp.profile() as seen:
        result = function(*operands)
    return xp.asnumpy(result), seen


def _products() -> Iterator[str]:
    n, random = 256, np.random.default_rng(0)
    a, b = random.standard_normal((2, n, n))
    grades = np.logspace(-10, 10, n)
    data = {  # By rising need of memory, since a card tells only its peak so far.
        "normal": (a, b),
        "cancelling": (np.tile(a[:, ::2], 2), np.vstack([b[::2], b[::2] * -(1 + 1e-13)])),
        "triangular": (np.tril(a), np.triu(b)),
        "heavy-tailed": tuple(random.standard_cauchy((2, n, n))),
        "graded": (a * grades, b / grades[:, None]),
    }
    for name, (a, b) in data.items():
        product, seen = _profiled(xp.matmul, a, b)
        # Exact arithmetic is slow, so it checks every eighth row and column.
        ours, blas = (product_error(c[::8, ::8], a[::8], b[:, ::8]) for c in (product, a @ b))
        slices = seen.launches.count("aclnnQuantMatmulV3") // seen.launches.count("merge")
        units = sorted({str(kernel.unit) for kernel in seen.kernels})
        peak = (xp.memory_info().peak or 0) / (3 * a.nbytes) - 1
        yield (
            f"{name}: {ours:.3f} eps (BLAS {blas:.3f}), {slices} slices, {len(seen.launches)} "
            f"launches on {units}, {seen.syncs} wait, temporaries {peak:.1f} times"
        )


def _systems() -> Iterator[str]:
    sizes = [("float32", 200), ("float32", 512), ("float64", 200), ("float64", 512)]
    for dtype, n in [*sizes, ("complex64", 200), ("complex128", 200)]:
        a, definite = conditioned(dtype, n), conditioned(dtype, n, definite=True)
        b = normal(dtype, n, 1)
        runs = {
            "inv": _profiled(xp.linalg.inv, a),
            "solve": _profiled(xp.linalg.solve, a, b),
            "cholesky": _profiled(xp.linalg.cholesky, definite),
        }
        inverse, solution, factor = (result for result, _ in runs.values())
        systems = (a, inverse, np.eye(n)), (a, solution, b), (factor, factor.conj().T, definite)
        for (name, (_, seen)), system in zip(runs.items(), systems, strict=True):
            counts = f"{len(seen.launches)} launches, {seen.syncs} waits"
            yield f"{name} {dtype} {n}: residual {scaled_residual(*system):.2f}, {counts}"


def _launches() -> Iterator[str]:
    device = xp.Device("sim:a2")
    for dtype in ("float32", "float64"):
        for n in (200, 512, 1024, 2048):
            for op, sides in {ops.INV: [], ops.SOLVE: [(n, 1)], ops.CHOLESKY: []}.items():
                count = len(launches_of(op, device, dtype, (n, n), *sides))
                yield f"{op.name} {dtype} {n}: {count / n:.1f} launches for each column"


def _shares() -> Iterator[str]:
    n, device = 1024, xp.Device("sim:a2")
    runs: dict[str, tuple[Any, ...]] = {
        "inv": (ops.BLOCKED_SOLVE, (n, n), (n, n)),
        "solve": (ops.BLOCKED_SOLVE, (n, n), (n, 1)),
        "det": (ops.BLOCKED_DETERMINANT, (n, n)),
        "cholesky": (ops.BLOCKED_CHOLESKY, (n, n)),
    }
    for dtype in ("float32", "float64"):
        for name, (op, *shapes) in runs.items():
            yield f"{name} {dtype} {n}: {matrix_unit_share(op, device, dtype, *shapes):.1%}"


def _transforms() -> Iterator[str]:
    for dtype in ("complex64", "complex128"):
        for shape in [(256, 256), (1000,), (4099,)]:
            x = normal(dtype, *shape)
            spectrum, seen = _profiled(xp.fft.fftn, x)
            exact = np.fft.fftn(x.astype(np.clongdouble))
            error = abs(spectrum - exact).max() / abs(exact).max() / np.finfo(dtype).eps
            yield f"fftn {dtype} {shape}: {error:.2f} eps, {len(seen.launches)} launches"


if __name__ == "__main__":
    parts = {
        "products": _products,
        "systems": _systems,
        "launches": _launches,
        "shares": _shares,
        "transforms": _transforms,
    }
    with xp.use_device("sim:a2"), xp.options(fallback="error"):
        for part in sys.argv[1:] or parts:
            for line in parts[part]():
                print(line, flush=True)
