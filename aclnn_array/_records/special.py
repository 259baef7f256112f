"""Records of the special functions. Those that a card has kernels for need no SciPy to check."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.lazy import lazy_module
from aclnn_array._records.elementwise import Cases
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values, pairs

_scipy = lazy_module("scipy.special")


def _from_scipy(name: str) -> Callable[..., Any]:
    return lambda *operands: getattr(_scipy, name)(*operands)


def _from_math(name: str, function: Callable[[float], float]) -> Callable[[Values], Any]:
    """`function` for real numbers. Only complex ones need SciPy."""
    for_reals = np.vectorize(function, otypes=[float])
    return lambda x: _from_scipy(name)(x) if x.dtype.kind == "c" else for_reals(x.astype(float))


def _ndtr(x: float) -> float:
    return math.erfc(-x * math.sqrt(0.5)) / 2


def _gammaln(x: float) -> float:
    if not math.isfinite(x):
        return x
    if x <= 0 and x.is_integer():
        return math.inf
    return math.lgamma(x)


def _few(samples: Samples) -> Values:
    """Plain values for a dtype that is no real float."""
    return samples.of([0.3 + 0.7j, 1, -2 - 0.1j] if samples.kind == "c" else [1, 3, 4])


def _on(*values: float) -> Callable[[Samples], Cases]:
    """For floats, cases of these values, and of infinities and NaN."""

    def cases(samples: Samples) -> Cases:
        if samples.kind == "f":
            yield (samples.of([*values, *[math.inf, -math.inf, math.nan] * samples.nonfinite]),)
        else:
            yield (_few(samples),)

    return cases


def _gammaln_cases(samples: Samples) -> Cases:
    poles = [0, -1, -40] * samples.nonfinite
    return _on(1, 2, 1e-4, 0.25, 7.3, 300, 6e3, -0.5, -7.3, *poles)(samples)


def _logarithm_pairs(samples: Samples) -> Cases:
    if samples.kind == "f":
        outside = [0, -1, math.inf, math.nan] * samples.nonfinite
        yield pairs(samples.of([1, 1.001, 0.3, 1e-4, 70, *outside]))
    else:
        yield pairs(_few(samples))


def _distribution(parameters: int) -> Callable[[Samples], Cases]:
    def cases(samples: Samples) -> Cases:
        if samples.kind == "f":
            shapes = [samples.ordinary(3, 1, seed=seed) for seed in range(parameters)]
            yield (*shapes, samples.of([0.01, 0.3, 0.75, 0.99]))
        else:
            yield (*[_few(samples)] * parameters, samples.of([1, 0, 1]))

    return cases


_NEAR_ZERO = (0, 1e-20, -3e-6, 1e-3, 0.3, -0.49, 0.9, -1.7, 2.5, -3.9)
_PARAMETERS = {"ndtri": 0, "stdtr": 1, "stdtrit": 1, "chdtrc": 1, "fdtrc": 2}
_PARAMETERS |= {"betainc": 2, "betaincc": 2}


def _erfc_cases(samples: Samples) -> Cases:
    yield from _on(*_NEAR_ZERO, 4)(samples)
    yield from _on(6.5, 9, 25, -30, 6e4, *[5.7, 7.9, 8.1, 8.9] * (samples.dtype == dt.float32))(
        samples
    )


def _ndtr_cases(samples: Samples) -> Cases:
    yield from _on(*_NEAR_ZERO, -6, 9)(samples)
    if samples.dtype == dt.float32:
        yield from _on(-9.3, -11.4, -12.57)(samples)


RECORDS = {
    "erf": Record(_from_math("erf", math.erf), _on(*_NEAR_ZERO, 6, -30, 6e4), ulp=4),
    # The tail exposes a kernel that subtracts from 1, or that rounds the square in exp(-x * x).
    "erfc": Record(_from_math("erfc", math.erfc), _erfc_cases, ulp=8),
    "ndtr": Record(_from_math("ndtr", _ndtr), _ndtr_cases, ulp=32),
    # Beside its zeros, even SciPy's error is small only against 1.
    "gammaln": Record(_from_math("gammaln", _gammaln), _gammaln_cases, ulp=8, dtypes="biuf"),
    "expit": Record(
        _from_scipy("expit"), _on(*_NEAR_ZERO, 17, -40, -80, 6e4, -6e4), ulp=4, dtypes="biuf"
    ),
    "logit": Record(
        _from_scipy("logit"), _on(1e-4, 0.2, 0.25, 0.499, 0.5, 0.7, 0.999), ulp=4, dtypes="biuf"
    ),
    "entr": Record(_from_scipy("entr"), _on(0, 1e-20, 0.3, 0.999, 1, 70), ulp=4, dtypes="biuf"),
    "xlogy": Record(_from_scipy("xlogy"), _logarithm_pairs, ulp=4),
    "rel_entr": Record(_from_scipy("rel_entr"), _logarithm_pairs, ulp=4, dtypes="biuf"),
    **{
        name: Record(_from_scipy(name), _distribution(n), dtypes="biuf")
        for name, n in _PARAMETERS.items()
    },
}
