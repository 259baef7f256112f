"""The maths library's worst errors against mpmath, and its instruction counts.

python -m tests.fusion.accuracy [SAMPLES [FUNCTION ...]]
"""

import math
import sys
from functools import partial

import numpy as np
from mpmath import mp

from tests.fusion.machines import MACHINES, routine_of, run


def _ndtr(x):
    """With the first-order effect of rounding the argument of erfc."""
    if not abs(x) < 50:
        return math.erfc(-x) / 2
    exact = np.longdouble(x) / -np.sqrt(np.longdouble(2))
    near = float(exact)
    return math.erfc(near) / 2 - float(exact - near) * math.exp(-near * near) / math.sqrt(math.pi)


_ARCS = {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_PLAIN = ["sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "expm1", "log", "log10", "log1p"]
#: NumPy's function, and mpmath's.
UNARY = {
    **{name: (getattr(np, name), getattr(mp, name)) for name in _PLAIN},
    **{name: (getattr(np, theirs), getattr(mp, name)) for name, theirs in _ARCS.items()},
    "exp2": (np.exp2, lambda x: 2**x),
    "log2": (np.log2, lambda x: mp.log(x, 2)),
    "cbrt": (np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x))),
    "erf": (np.vectorize(math.erf, otypes=[float]), mp.erf),
    "erfc": (np.vectorize(math.erfc, otypes=[float]), mp.erfc),
    "expit": (lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))), mp.sigmoid),
    "ndtr": (np.vectorize(_ndtr, otypes=[float]), lambda x: mp.ncdf(min(max(x, -50), 50))),
}
BINARY = {
    "atan2": (np.arctan2, mp.atan2),
    "hypot": (np.hypot, mp.hypot),
    "pow": (np.power, mp.power),
    "logaddexp": (np.logaddexp, lambda x, y: max(x, y) + mp.log1p(mp.exp(-abs(x - y)))),
}
FUNCTIONS = UNARY | BINARY
_SEAMS = [0.25, 0.3466, 0.4142, 0.5, 0.5493, 0.7071, 1, 1.4142, 2, 4, 6, 6400, 2**17, 2**23, 2**40]


def edges(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1, 2, 3, limits.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], dtype)


def any_floats(rng, dtype, count):
    """Every bit pattern is as likely as any other."""
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def hard_angles(dtype):
    """Floats of every size that are very near a multiple of pi / 2, from its continued fraction."""
    limits, angles = np.finfo(dtype), []
    for exponent in range(-limits.nmant, limits.maxexp - limits.nmant - 1, limits.bits // 16 - 1):
        with mp.workprec(1400):
            rest, before, count = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
            while (following := int(1 / rest) * count + before) < 2 ** (limits.nmant + 1):
                rest, before, count = mp.frac(1 / rest), count, following
        angles.append(math.ldexp(count, exponent))
    multiples = np.arange(1, 4200, 7) * np.pi / 2
    return np.concatenate([angles, np.negative(angles[::9]), multiples], dtype=dtype)


def _spread(rng, dtype, count):
    limits = np.finfo(dtype)
    ends = np.log([limits.max, limits.smallest_normal, limits.smallest_subnormal]).tolist()
    closeness = rng.uniform(-1, 1, count) * 2.0 ** -rng.integers(2, limits.nmant, count)
    groups = [
        2 ** rng.uniform(-30, 45, count),
        rng.uniform(0, 1.1, count),
        rng.uniform(0, 30, count) ** rng.choice([0.5, 1], count),
        rng.uniform(0, -1.02 * ends[2], count),
        rng.choice(ends, count) + rng.uniform(-1, 1, count),
        rng.choice(_SEAMS, count) * (1 + closeness),
        np.pi / 2 * np.rint(2 ** rng.uniform(0, 42 if limits.bits == 64 else 20, count)),
        rng.uniform(0, 4, count) * float(limits.smallest_normal),
    ]
    signed = np.concatenate(groups) * rng.choice([-1, 1], len(groups) * count)
    return np.concatenate([signed.astype(dtype), any_floats(rng, dtype, count)])


def samples(name, dtype, size):
    rng = np.random.default_rng(0)
    x = _spread(rng, dtype, size // 9)
    if name in UNARY:
        return [x]
    y = rng.permutation(x)
    if name == "pow":  # Results all over the range, and whole exponents for the negative bases.
        reach = rng.uniform(-1.1, 1.1, x.size) * np.finfo(dtype).maxexp / np.log2(abs(x))
        y[::2] = np.where(x < 0, np.rint(reach), reach)[::2]
    else:
        y[::2] = (x * rng.uniform(-2, 2, x.size))[::2]
    if name == "logaddexp":  # Near a result of zero, no formula is accurate to the last place.
        larger = np.maximum(x, y)
        x = np.where((larger > -2) & (larger < 0.1), 0, x)
    return [x, y]


def worst_error(function, name, dtype, size, judged=24):
    """The error over eps times the result, which is how tolerances are stated, and its operands.

    NumPy in a wider dtype picks the suspects, and mpmath judges them.
    """
    rough, exact = FUNCTIONS[name]
    limits = np.finfo(dtype)
    with np.errstate(all="ignore"):
        operands = samples(name, dtype, size)
        got = function(*operands)
        wide = rough(*(x.astype(np.longdouble if limits.bits == 64 else float) for x in operands))
        narrow = wide.astype(dtype)
        is_finite = np.isfinite(narrow)
        np.testing.assert_array_equal(got[~is_finite], narrow[~is_finite])
        np.testing.assert_array_equal(np.isfinite(got), is_finite)
        errors = abs(got - wide) / np.maximum(abs(wide), limits.smallest_normal)
    suspects = np.argsort(np.where(is_finite, errors, -1))[-judged:]

    def verdict(index):
        arguments = [float(x[index]) for x in operands]
        right = exact(*map(mp.mpf, arguments))
        scale = max(abs(right), float(limits.smallest_normal))
        return float(abs(float(got[index]) - right) / scale) / float(limits.eps), arguments

    with mp.workprec(120):
        return max(map(verdict, suspects))


def instructions(machine, name, dtype):
    """Those of the usual path."""
    routine = routine_of(machine, name, (np.dtype(dtype),) * (1 + (name in BINARY)))
    return sum(x.opcode not in ("constant", "bitcast", "result") for x in routine.nodes)


def main(size=100_000, *names):
    for name in names or FUNCTIONS:
        cells = [
            f"{worst_error(partial(run, machine, name), name, dtype, int(size), 2000)[0]:.2f}"
            f" ({instructions(machine, name, dtype)})"
            for dtype in (np.float32, np.float64)
            for machine in MACHINES
        ]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
