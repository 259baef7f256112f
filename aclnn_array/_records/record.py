"""What is known about an operation for testing: cases, the right answer, and a tolerance."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call
from aclnn_array._core.op import DTypeSet
from aclnn_array._records.samples import Samples, Values


class Record(NamedTuple):
    #: The right answer, from NumPy: takes the operation's arguments. An operation that mutates
    #: returns the new value of its first operand.
    reference: Callable[..., Any]
    #: Argument tuples for a dtype: NumPy operands, then the parameters. None may fault a kernel.
    cases: Callable[[Samples], Iterable[tuple[Any, ...]]]
    #: The error allowed in floats, as a multiple of epsilon times the result.
    ulp: float = 0
    #: The error is measured against the largest element of a result, not against each element.
    normwise: bool = False
    #: Takes the results and removes what a kernel is free to choose, such as the sign of a vector.
    canonical: Callable[..., Sequence[Values]] | None = None
    #: Takes a case's operands, and tells whether its answer must be exact.
    is_exact: Callable[..., Any] | None = None
    #: The dtypes of `cases` that the operation accepts. For any other it raises `TypeError`.
    dtypes: DTypeSet = "biufc"
    #: Set by `for_case`: the tolerance of each element, of which `ulp` is then the largest.
    ulps: Values | None = None

    @property
    def allowed(self) -> float | Values:
        return self.ulp if self.ulps is None else self.ulps

    def for_case(self, call: Call, operands: Sequence[Values]) -> Record:
        """The record with the tolerance that holds for one case on its device."""
        with np.errstate(all="ignore"):
            if self.is_exact and self.is_exact(*operands):
                return self._replace(ulp=0)
        ulps = np.fmax(self.ulp, call.device._backend._tolerance(call.op.base.name, operands))
        return self._replace(ulp=float(ulps.max(initial=self.ulp)), ulps=ulps)

    def comparable(self, results: Sequence[Values]) -> Sequence[Values]:
        """Results in the form that `expected` gives them."""
        return self.canonical(*results) if self.canonical else results

    def expected(self, call: Call, operands: Sequence[Values]) -> list[Values]:
        """The results of `call`. 16-bit floats are computed in float32 and rounded once."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            arguments = [x.astype(d) for x, d in zip(operands, call.dtypes, strict=True)]
            arguments += call.params
            if call.op.widens:
                arguments = list(map(_widened, arguments))
            answer = self.reference(*arguments)
            answers = answer if isinstance(answer, tuple) else (answer,)
            return [
                np.asarray(values).astype(result.dtype)
                for values, result in zip(self.comparable(answers), call.results, strict=True)
            ]

    def mismatch(
        self,
        actual: Values,
        expected: Values,
        wide: Values | None = None,
        *,
        nonfinite: bool = True,
    ) -> str | None:
        """How `actual` is wrong, if it is. Zeros of either sign and subnormals all count as zero.

        An inexact element may be near `wide`, the answer in more precision, instead.
        Without `nonfinite`, only finite expectations count.
        """
        if actual.shape != expected.shape:
            return f"it gave shape {actual.shape} where NumPy gives {expected.shape}"
        if dt.kind(expected.dtype) in "fc":
            wrong = self._too_far(actual, expected, nonfinite)
            if self.ulp and wide is not None:
                wrong &= self._too_far(actual, wide, nonfinite=True)
        else:  # By bits, so that junk in a boolean does not pass for true.
            wrong = actual.view(dt.signed(actual.dtype)) != expected.view(dt.signed(actual.dtype))
        if not wrong.any():
            return None
        return f"it gave {actual[wrong][0]!s} where NumPy gives {expected[wrong][0]!s}"

    def _too_far(self, actual: Values, expected: Values, nonfinite: bool) -> Values:
        limits = dt.float_limits(actual.dtype)
        with np.errstate(all="ignore"):
            got, right = (x.astype(np.promote_types(x.dtype, float)) for x in (actual, expected))
            finite = np.isfinite(right)
            scale = np.abs(right)
            if self.normwise:
                scale = scale.max(where=finite, initial=0)
            allowed = self.allowed * float(limits.eps) * scale + float(limits.smallest_normal)
            close = np.abs(got - right) <= allowed
        same = _same(got.real, right.real) & _same(got.imag, right.imag)
        return np.asarray(np.where(finite, ~close, ~same & nonfinite))


def _same(first: Values, second: Values) -> Any:
    return (first == second) | (np.isnan(first) & np.isnan(second))


def _widened(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and dt.is_half(argument.dtype):
        return argument.astype(dt.float32)
    return dt.float32 if dt.is_half(argument) else argument
