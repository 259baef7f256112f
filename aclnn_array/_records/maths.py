"""Records of the mathematical functions, signs, clipping and shifts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.elementwise import Cases, classification_cases
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values, binary_cases, pairs, unary_cases

# A series is weakest where it hands over to another formula: at tan(pi / 8), 1 / 2, log(2),
# sqrt(1 / 2), 1 and their reciprocals. Then come large arguments, up to where exp overflows.
_SEAMS = np.array(
    [
        *(0.1, 0.2, 0.39, 0.41, 0.42, 0.48, 0.51, 0.69, 0.7, 0.707, 0.708, 0.75, 0.97),
        *(1.001, 1.41, 1.42, 1.99, 2.41, 2.42, 5.3, 9.1, 80.3, 87.1, 2e4, 6e4),
    ]
)


def _function_cases(samples: Samples) -> Cases:
    yield from unary_cases(samples)
    if samples.kind == "f":
        # Small values expose a formula that adds 1, and those near 1 a formula that cancels.
        yield (samples.of([1e-3, -3e-6, 1e-9, -1e-17, 0.3, -0.49, 0.9, 0.999, -0.999, 17, -40]),)
        yield (samples.of(np.concatenate([_SEAMS, -_SEAMS])),)
    if samples.kind == "c":
        yield (samples.of([0, 1e-4 + 2e-5j, -1e-9j + 3e-9, 0.1 - 0.2j, -3 + 1e-9j, -3 - 1e-9j]),)


def _periodic_cases(samples: Samples) -> Cases:
    yield from _function_cases(samples)
    if samples.kind == "f" and samples.dtype != dt.float16:
        yield (samples.of([32767.9, -32768, 65505, 1e6 / 3, -1e7 - 1, 3e9, 1e22, -7e30]),)
        # Near a multiple of pi / 2, the reduction of the angle cancels most of its digits.
        yield (samples.of(np.pi / 2 * np.array([1, 2, 3, -4, 7, 100, 1001, -20_001, 41_700])),)


def _whole_exponents(samples: Samples) -> Values:
    limits = dt.float_limits(samples.dtype)
    small = [-3, -1, 0, 1, 2, 3, 7, 13, 15, 26, 29, 30, 47]
    return np.array([n for n in small if n < limits.maxexp] + [limits.minexp, limits.maxexp - 1])


def _exp2_cases(samples: Samples) -> Cases:
    yield from _function_cases(samples)
    if samples.kind == "f":
        yield (samples.of(_whole_exponents(samples)),)
        yield (samples.of(_whole_exponents(samples) + 0.3),)


def _log2_cases(samples: Samples) -> Cases:
    yield from _function_cases(samples)
    if samples.kind == "f":
        yield (samples.of(2.0 ** _whole_exponents(samples)),)


def _sqrt_cases(samples: Samples) -> Cases:
    yield from _function_cases(samples)
    if samples.kind == "f":
        yield (samples.of(np.arange(16) ** 2),)


def _real_and(holds: Callable[[Values], Any]) -> Callable[[Values], bool]:
    return lambda x: dt.kind(x.dtype) == "f" and holds(x.astype(float)).all()


def _angle_cases(samples: Samples) -> Cases:
    yield from binary_cases(samples)
    if samples.kind == "f":  # The sign of a zero decides between pi and -pi.
        yield pairs(samples.of([0.0, -0.0, 2, -2]))
        yield samples.of(_SEAMS), samples.of([[1], [-1]])


def _logaddexp_cases(samples: Samples) -> Cases:
    values = samples.special()
    if samples.kind == "f":  # Near a result of zero, no formula is accurate to the last place.
        values = values[~((values < 0) & (values > -2))]
    yield pairs(values)
    yield samples.ordinary(3, 1), samples.signed(5, seed=1)
    if samples.kind == "f":  # A formula that adds 1 loses the digits of a small result.
        yield samples.of([0]), samples.of([-0.1, -2.5, -7.3, -20, -80])


def _ordered_values(samples: Samples) -> Values:
    """Without -0.0, whose order against 0.0 is unspecified."""
    return samples._replace(delicate=False).special()


def _extreme_cases(samples: Samples) -> Cases:
    return binary_cases(samples, _ordered_values(samples))


def _nan_skipping_cases(samples: Samples) -> Cases:
    yield from binary_cases(samples, samples._replace(delicate=False).special_in_parts())
    if samples.kind == "f":  # -0.0 against everything but 0.0.
        yield pairs(samples.of([-0.0, 1, -1, *[np.nan] * samples.nonfinite]))


def _clip_cases(samples: Samples) -> Cases:
    values = _ordered_values(samples)
    yield tuple(np.meshgrid(values, values, values))
    yield samples.signed(3, 5), samples.signed(5, seed=1), samples.ordinary(seed=2)


def _shift_cases(samples: Samples) -> Cases:
    if samples.kind in "biu":
        width = 8 * samples.dtype.itemsize
        counts = samples.of([0, 1, 2, 5, width - 2, width - 1, width, width + 1, 127, -1])
        yield tuple(np.meshgrid(samples.special(), counts))
        yield samples.signed(3, 1), counts


def _round_cases(samples: Samples) -> Cases:
    yield from unary_cases(samples)
    if samples.kind in "fc":
        eps = float(dt.float_limits(samples.dtype).eps)
        ties = [0.5, -0.5, 1.5, -2.5, -0.3, 0.5 - eps / 4, 1.5 - eps, 0.5 / eps + 0.5, 1 / eps + 1]
        yield (samples.of(np.multiply(ties, 1 - 1j if samples.kind == "c" else 1)),)


def _sign_cases(samples: Samples) -> Cases:
    yield from classification_cases(samples)
    yield (samples.of([0]),)


def _unless_whole(ufunc: np.ufunc) -> Callable[[Values], Any]:
    return lambda x: x if x.dtype.kind in "biu" else ufunc(x)


def _exp2(x: Values) -> Any:
    """NumPy's float32 loop is not exact for every whole number on every processor."""
    return np.exp2(x.astype(float) if x.dtype == dt.float32 else x)


def _expm1(x: Values) -> Any:
    return (
        np.where(np.abs(x.real) < 1, np.expm1(x), np.exp(x) - 1) if _is_complex(x) else np.expm1(x)
    )


def _log1p(x: Values) -> Any:
    """NumPy's complex log1p is not accurate near zero, but this identity is."""
    if not _is_complex(x):
        return np.log1p(x)
    return np.where(np.abs(x) < 0.5, 2 * np.arctanh(x / (2 + x)), np.log1p(x))


def _is_complex(x: Values) -> bool:
    return x.dtype.kind == "c"


def _sign(x: Values) -> Any:
    return (
        np.where(np.isnan(x), complex(np.nan, np.nan), np.sign(x)) if _is_complex(x) else np.sign(x)
    )


def _nextafter(x1: Values, x2: Values) -> Any:
    return np.where(x1 == x2, x2, np.nextafter(x1, x2))


_FUNCTIONS: dict[str, Callable[[Values], Any]] = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "cosh": np.cosh,
    "exp": np.exp,
    "expm1": _expm1,
    "log": np.log,
    "log10": np.log10,
    "log1p": _log1p,
    "sinh": np.sinh,
    "tanh": np.tanh,
}

RECORDS = {
    **{name: Record(function, _function_cases, ulp=4) for name, function in _FUNCTIONS.items()},
    "atan2": Record(np.arctan2, _angle_cases, ulp=4, dtypes="biuf"),
    "bitwise_left_shift": Record(np.left_shift, _shift_cases, dtypes="biu"),
    "bitwise_right_shift": Record(np.right_shift, _shift_cases, dtypes="biu"),
    "cbrt": Record(np.cbrt, _function_cases, ulp=4, dtypes="biuf"),
    "clip": Record(np.clip, _clip_cases),
    "conj": Record(_unless_whole(np.conjugate), classification_cases),
    "copysign": Record(np.copysign, binary_cases, dtypes="biuf"),
    "cos": Record(np.cos, _periodic_cases, ulp=4),
    "exp2": Record(_exp2, _exp2_cases, ulp=4, is_exact=_real_and(lambda x: x % 1 == 0)),
    "fmax": Record(np.fmax, _nan_skipping_cases),
    "fmin": Record(np.fmin, _nan_skipping_cases),
    "hypot": Record(np.hypot, binary_cases, ulp=2, dtypes="biuf"),
    "log2": Record(
        np.log2, _log2_cases, ulp=4, is_exact=_real_and(lambda x: np.frexp(x)[0] == 0.5)
    ),
    "logaddexp": Record(np.logaddexp, _logaddexp_cases, ulp=4, dtypes="biuf"),
    "maximum": Record(np.maximum, _extreme_cases),
    "minimum": Record(np.minimum, _extreme_cases),
    "nextafter": Record(_nextafter, binary_cases, dtypes="biuf"),
    "round": Record(_unless_whole(np.rint), _round_cases),
    "sign": Record(_sign, _sign_cases, ulp=2, dtypes="iufc"),
    "signbit": Record(np.signbit, unary_cases, dtypes="biuf"),
    "sin": Record(np.sin, _periodic_cases, ulp=4),
    "sqrt": Record(
        np.sqrt, _sqrt_cases, ulp=2, is_exact=_real_and(lambda x: np.isin(x, np.arange(16) ** 2))
    ),
    "tan": Record(np.tan, _periodic_cases, ulp=4),
}
