"""Records of the factorisations, determinants and linear systems."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._ops.matrices import WIDE_INEXACT, not_a_number
from aclnn_array._records.core_operators import inverses
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

Cases = Iterator[tuple[Any, ...]]

_SQUARE = ((3, 3), (3, 1, 1), (2, 6, 6))
_ANY_SHAPE = (*_SQUARE, (5, 3), (2, 2, 4))


def _if_wide(cases: Callable[[Samples], Cases]) -> Callable[[Samples], Cases]:
    """For operations that get only the dtypes that matrices are factorised in."""

    def restricted(samples: Samples) -> Cases:
        if samples.dtype in WIDE_INEXACT:
            yield from cases(samples)

    return restricted


def _separated(samples: Samples, shape: tuple[int, ...]) -> Values:
    """Matrices whose singular values and eigenvalues lie far apart, so their vectors are sharp."""
    matrices = samples.signed(*shape) / 4
    matrices += np.eye(shape[-2], shape[-1]) * 8 * np.arange(1, shape[-1] + 1)
    return matrices


def _square_cases(samples: Samples) -> Cases:
    yield from ((_separated(samples, shape),) for shape in _SQUARE)


def _oblong_cases(samples: Samples) -> Cases:
    yield from ((_separated(samples, shape),) for shape in _ANY_SHAPE)


def _cases_in_both_sizes(samples: Samples) -> Cases:
    yield from ((x, False) for (x,) in _oblong_cases(samples))
    # With one extra vector, that one too is fixed but for its sign.
    yield from ((_separated(samples, shape), True) for shape in [(4, 3), (2, 2, 3)])


def _peak_phases(columns: Values) -> Values:
    peaks = np.take_along_axis(columns, abs(columns).argmax(axis=-2, keepdims=True), axis=-2)
    return np.asarray(np.sign(peaks))


def _canonical_qr(q: Values, r: Values) -> tuple[Values, ...]:
    phases = _peak_phases(q)
    return q * phases.conj(), r * phases.mT


def _canonical_svd(u: Values, values: Values, vh: Values) -> tuple[Values, ...]:
    """A pair of vectors turns together, so a kernel that turns only one is still wrong."""
    left, right, pairs = _peak_phases(u).conj(), _peak_phases(vh.mT).conj(), values.shape[-1]
    right[..., :pairs] = left[..., :pairs].conj()
    return u * left, values, vh * right.mT


def _canonical_eigvals(values: Values) -> tuple[Values, ...]:
    return (np.sort(values),)


def _canonical_eig(values: Values, vectors: Values) -> tuple[Values, ...]:
    vectors = np.take_along_axis(vectors, np.argsort(values)[..., None, :], axis=-1)
    return np.sort(values), vectors * _peak_phases(vectors).conj()


def _canonical_eigh(values: Values, vectors: Values) -> tuple[Values, ...]:
    return values, vectors * _peak_phases(vectors).conj()


def _qr(x: Values, complete: bool) -> Any:
    return np.linalg.qr(x, "complete" if complete else "reduced")


def _cholesky(x: Values) -> tuple[Values, Values]:
    failed = np.linalg.eigvalsh(x)[..., 0] <= 0
    bad = failed[..., None, None]
    factors = np.linalg.cholesky(np.where(bad, np.eye(x.shape[-1]), x))
    return np.tril(np.where(bad, not_a_number(x.dtype), factors)), failed


def _cholesky_cases(samples: Samples) -> Cases:
    yield from _square_cases(samples)
    yield (samples.of([[[4, 2], [2, 3]], [[1, 2], [2, 1]], [[0, 0], [0, 1]], [[1, 0], [0, -1]]]),)


def _determinant_cases(samples: Samples) -> Cases:
    yield from ((samples.regular(*shape) / 16,) for shape in _SQUARE)
    yield (samples.of([[[1, 2], [2, 4]], [[0, 3], [5, 1]], [[7, 0], [3, 0]]]),)


def _solve(a: Values, b: Values) -> tuple[Values, Values]:
    inverse, singular = inverses(a.astype(dt.promote(a.dtype, dt.float64)))
    solution = inverse @ b
    return np.where(np.isfinite(solution), solution, not_a_number(a.dtype)), singular


def _solve_cases(samples: Samples) -> Cases:
    yield samples.regular(3, 3), samples.signed(3, 1)
    if samples.kind in "fc":
        yield samples.regular(2, 1, 6, 6), samples.signed(3, 6, 2)
        a, b = samples.regular(5, 2, 2), samples.signed(5, 2, 2)
        a[1] = samples.of([[1, 2], [2, 4]])
        if samples.nonfinite:
            a[2, 0, 1], a[3, 1, 1], b[4, 0, 1] = np.inf, np.nan, np.inf
        yield a, b


def _back_substitution_cases(samples: Samples) -> Cases:
    for count, order, sides in [(1, 3, 1), (2, 6, 4)]:
        triangles = np.triu(_separated(samples, (count, order, order)))
        yield triangles, samples.signed(count, order, sides)


def _in_panels(reference: Any, cases: Callable[[Samples], Cases], ulp: float = 16) -> Record:
    """Narrow panels give small matrices every step that large ones have."""

    def with_width(samples: Samples) -> Cases:
        return ((*operands, 2) for operands in cases(samples))

    return _record(lambda *args: reference(*args[:-1]), with_width, ulp)


def _blocked_solve_cases(samples: Samples) -> Cases:
    a, b = samples.regular(4, 5, 5), samples.signed(4, 5, 2)
    a[1, :, 2] = 0
    if samples.nonfinite:
        a[2, 4, 1], b[3, 0, 1] = np.nan, np.inf
    yield a, b


def _blocked_cholesky_cases(samples: Samples) -> Cases:
    x = _separated(samples, (2, 5, 5))
    x[1, 3, 3] = -1
    yield (x,)


def _blocked_determinant_cases(samples: Samples) -> Cases:
    x = samples.regular(3, 5, 5) / 32
    x[1], x[2, 3] = x[1, [3, 1, 2, 0, 4]], 0
    yield (x,)


def _record(reference: Any, cases: Any, ulp: float = 16, canonical: Any = None) -> Record:
    return Record(
        reference, _if_wide(cases), ulp, normwise=True, canonical=canonical, dtypes=WIDE_INEXACT
    )


RECORDS = {
    "linalg.cholesky": _record(_cholesky, _cholesky_cases),
    "linalg.qr": _record(_qr, _cases_in_both_sizes, 16, _canonical_qr),
    "linalg.svd": _record(np.linalg.svd, _cases_in_both_sizes, 64, _canonical_svd),
    "linalg.svdvals": _record(np.linalg.svdvals, _oblong_cases),
    "singular values as complex numbers": _record(np.linalg.svdvals, _oblong_cases),
    "linalg.eigh": _record(np.linalg.eigh, _square_cases, 64, _canonical_eigh),
    "linalg.eigvalsh": _record(np.linalg.eigvalsh, _square_cases),
    "linalg.eig": _record(np.linalg.eig, _square_cases, 64, _canonical_eig),
    "linalg.eigvals": _record(np.linalg.eigvals, _square_cases, 16, _canonical_eigvals),
    "linalg.det": _record(np.linalg.det, _determinant_cases, 32),
    "linalg.slogdet": _record(np.linalg.slogdet, _determinant_cases),
    "linalg.solve": Record(_solve, _solve_cases, ulp=16, normwise=True),
    "blocked solve": _in_panels(_solve, _blocked_solve_cases),
    "blocked cholesky": _in_panels(_cholesky, _blocked_cholesky_cases),
    "blocked determinant": _in_panels(
        lambda x: (*np.linalg.slogdet(x), np.linalg.det(x)), _blocked_determinant_cases, 32
    ),
    "back substitution": _record(np.linalg.solve, _back_substitution_cases),
}
