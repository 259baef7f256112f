"""Whether a timed call gave the right answer. `conformance` measures the last digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]
Several = Sequence[Values]
# Half of float16's digits would let too much through.
_LOOSEST = 0.003


def _close(answer: Values, expected: Values, tolerance: float) -> bool:
    if answer.shape != expected.shape:
        return False
    if expected.dtype.kind not in "fc":
        return bool(np.array_equal(answer, expected))
    return bool(abs(answer - expected).max() <= tolerance * abs(expected).max())


def agrees(
    operands: Several,
    answers: Several,
    expected: Several,
    invariant: Callable[..., Several] | None = None,
) -> bool:
    """Integers are equal, and floats share half their digits, relative to the largest."""
    if [x.shape for x in answers] != [x.shape for x in expected]:
        return False
    if invariant:
        answers, expected = invariant(operands[0], *answers), invariant(operands[0], *expected)
    eps = max((float(np.finfo(x.dtype).eps) for x in operands if x.dtype.kind in "fc"), default=0)
    tolerance = min(eps**0.5, _LOOSEST)
    return all(_close(a, b, tolerance) for a, b in zip(answers, expected, strict=True))


def agrees_closely(operation: str, operands: Several, answers: Several, expected: Several) -> bool:
    """For the core operators: the same dtype, and a few ulp."""
    (answer,), (wanted,) = answers, expected
    if answer.shape != wanted.shape or answer.dtype != wanted.dtype:
        return False
    eps = float(np.finfo(operands[0].dtype).eps)
    if operation in ("div trunc", "div floor"):
        # A quotient within rounding of a whole number may fall on either side of it.
        differ = answer != wanted
        quotients = operands[0][differ] / operands[1][differ]
        near_whole = np.allclose(quotients, np.rint(quotients), rtol=4 * eps, atol=0)
        return near_whole and bool(np.all(abs(answer[differ] - wanted[differ]) <= 1))
    ulp = 16 + 2 * wanted.shape[-1] if operation == "inv" else 16
    return _close(answer, wanted, ulp * eps)
