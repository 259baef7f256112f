"""Each elementwise function's worst error against mpmath, beside what the manual allows.

python -m tests.standard.stated_errors DEVICE[,DEVICE...] SAMPLES [FUNCTION ...]
"""

import sys
from functools import cache
from operator import add, attrgetter, mul, sub, truediv

import numpy as np
from mpmath import mp

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from tests.fusion import accuracy
from tools import tolerances

STATED = {name: epsilons for name, (_, epsilons) in tolerances.stated().items()}
DTYPES = ("float16", "float32", "float64", "complex64", "complex128")

_SHARED = {
    f"special.{name}" if name in xp.special.__all__ else name: exact
    for name, (_, exact) in accuracy.FUNCTIONS.items()
}
UNARY = {name: f for name, f in _SHARED.items() if name not in accuracy.BINARY} | {
    "abs": abs,
    "angle": mp.arg,
    "deg2rad": mp.radians,
    "rad2deg": mp.degrees,
    "reciprocal": lambda x: 1 / x,
    "sign": mp.sign,
    "sinc": mp.sincpi,
    "sqrt": mp.sqrt,
    "square": lambda x: x * x,
    "special.entr": lambda x: -x * mp.log(x),
    "special.gammaln": lambda x: mp.log(abs(mp.gamma(x))),
    "special.logit": lambda p: mp.log(p / (1 - p)),
    "special.ndtr": lambda x: mp.erfc(-x / mp.sqrt(2)) / 2,
}
BINARY = {name: _SHARED[name] for name in accuracy.BINARY} | {
    "add": add,
    "div": truediv,
    "divide": truediv,
    "float_power": mp.power,
    "fmod": lambda x, y: mp.sign(x) * (abs(x) % abs(y)),
    "logaddexp2": lambda x, y: _SHARED["logaddexp"](x * mp.ln2, y * mp.ln2) / mp.ln2,
    "multiply": mul,
    "remainder": lambda x, y: x % y,
    "subtract": sub,
    "special.rel_entr": lambda x, y: x * mp.log(x / y) if y > 0 else mp.inf,
    "special.xlogy": lambda x, y: x * mp.log(y),
}
EXACT = UNARY | BINARY
_CROSS_ZERO = ("logaddexp", "logaddexp2", "special.gammaln")
_COMPLEX_FROM_SCIPY = ("special.erf", "special.erfc", "special.ndtr")
_LEVEL_FAR_OUT = (
    *_COMPLEX_FROM_SCIPY,
    "special.expit",
    "exp",
    "exp2",
    "expm1",
    "sinh",
    "cosh",
    "tanh",
)
_POSITIVE = ("acosh", "log", "log2", "log10", "sqrt", "special.entr", "special.logit")


def _reals(rng, dtype, count, reach):
    """Sizes up to 2**reach, sizes of every day, and those near 1, whole numbers and pi / 2."""
    near = 1 + rng.uniform(-1, 1, count) * 2.0 ** -rng.integers(1, np.finfo(dtype).nmant, count)
    groups = [
        2 ** rng.uniform(-reach, reach, count),
        rng.uniform(0, 1, count),
        rng.uniform(0, 6, count) ** rng.integers(1, 4, count),
        rng.choice([0.5, 1, 1, 2, 4, 9, np.pi / 2, np.pi], count) * near,
    ]
    return rng.choice(np.concatenate(groups), count) * rng.choice([-1, 1], count)


def _operand(dtype, count, seed):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return _reals(rng, dtype, count, np.finfo(dtype).maxexp - 1).astype(dtype)
    real, imag = (_reals(rng, dtype, count, 12) for _ in range(2))
    return (real + 1j * imag).astype(dtype)


def _exact(name, row, is_real):
    """None outside the function's domain."""
    if is_real and name in _LEVEL_FAR_OUT:  # There mpmath is slow, and the float no longer changes.
        row = [min(max(x, -1e4), 1e4) for x in row]
    try:
        right = EXACT[name](*map(mp.mpmathify, row))
    except (ValueError, ZeroDivisionError):
        return None
    return None if not mp.isfinite(right) or (is_real and mp.im(right)) else right


@cache
def cases(name, dtype, count):
    """Operands, and the answers to them as the sum of two doubles, where those are normal."""
    is_real = np.dtype(dtype).kind == "f"
    operands = [_operand(dtype, count, seed) for seed in range(1 + (name in BINARY))]
    if is_real and name in (*_POSITIVE, "pow", "float_power", "special.rel_entr"):
        operands[0] = abs(operands[0])
    limits, kept, answers = np.finfo(dtype), [], []
    with mp.workprec(120):
        for index, row in enumerate(zip(*(x.tolist() for x in operands), strict=True)):
            right = _exact(name, row, is_real)
            if right is not None and float(limits.tiny) <= abs(right) <= float(limits.max) / 2:
                kept.append(index)
                answers.append((complex(right), complex(right - complex(right))))
    return [x[kept] for x in operands], *np.array(answers).T


def allowed(name, device, operands):
    """The manual's tolerance for each element. Correct rounding is half an epsilon."""
    usual, dtype = STATED.get(name, 0.5), operands[0].dtype
    x, y = operands[0].astype(complex), operands[-1].astype(complex)
    growth, square, more = abs(y * np.log(x)), x.real**2, {}
    if dtype.kind == "c":
        more = dict.fromkeys(["pow", "float_power"], 16 + 2 * growth)
        more |= {"exp2": 4 + abs(x), "sinc": 8 + 4 * abs(x.imag)}
    elif dtype == np.float64 and str(device) != "cpu":
        more = {"special.ndtr": np.where(x.real < -4, 2 * square, usual)}
    elif dtype == np.float32 and str(device).startswith(("sim", "ascend")):
        more = {"sin": 6, "cos": 6, "tan": 8, "pow": np.minimum(16 + growth, 104)}
        more["special.erfc"] = np.where(x.real > 4, np.minimum(square, 40), usual)
        more["special.ndtr"] = np.where(x.real < -5.66, np.minimum(square, 160), usual)
    return more.get(name, usual)


def worst(name, dtype, device, count):
    """The largest share of its tolerance that an error takes, that error, and its operands."""
    operands, right, rest = cases(name, dtype, count)
    with np.errstate(all="ignore"), xp.options(fallback="allow"):
        got = xp.asnumpy(attrgetter(name)(xp)(*(xp.asarray(x, device=device) for x in operands)))
        scale = np.maximum(abs(right), name in _CROSS_ZERO)
        errors = (
            abs(got.astype(complex) - right - rest) / scale / float(dt.float_limits(got.dtype).eps)
        )
        shares = np.nan_to_num(errors / allowed(name, device, operands), nan=np.inf)
    index = shares.argmax()
    return float(shares[index]), float(errors[index]), [x[index].item() for x in operands]


def dtypes_of(name):
    """Those for which the function has a bound."""
    for dtype in DTYPES[:3] if name in _COMPLEX_FROM_SCIPY else DTYPES:
        try:
            attrgetter(name)(xp)(*[xp.ones(0, dtype, device="cpu")] * (1 + (name in BINARY)))
        except TypeError:
            continue
        yield dtype


def main(devices, count, *names):
    for name in names or EXACT:
        for dtype in dtypes_of(name):
            for device in devices.split(","):
                share, error, operands = worst(name, dtype, xp.Device(device), int(count))
                verdict = "OVER" if share > 1 else "ok"
                print(f"{verdict} {name} {dtype} {device}: {error:.3g} at {operands}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
