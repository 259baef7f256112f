"""Records of the factorisations and determinants with their screen for non-finite matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._ops.matrices import not_a_number
from aclnn_array._records.factorisations import RECORDS as UNSCREENED
from aclnn_array._records.factorisations import Cases
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

_Results = tuple[Values, ...]


def _phases(x: Values) -> Values:
    return np.where(x == 0, 1, np.sign(x))


def _column_phases(vectors: Values) -> Values:
    weights = 2 + np.cos(np.arange(vectors.shape[-2]) ** 2)
    return _phases(weights.astype(vectors.dtype) @ vectors)


def _turned(columns: Values, rows: Values, phases: Values) -> _Results:
    count = phases.shape[-1]
    columns[..., :count] *= phases[..., None, :]
    rows[..., :count, :] *= phases.conj()[..., None]
    return columns, rows


def _signed_qr(q: Values, r: Values) -> _Results:
    return _turned(q, r, _phases(np.diagonal(r, 0, -2, -1)))


def _signed_svd(u: Values, values: Values, vh: Values) -> _Results:
    u, vh = _turned(u, vh, _column_phases(u[..., : values.shape[-1]]).conj())
    return u, values, vh


def _signed_eigh(values: Values, vectors: Values) -> _Results:
    return values, vectors * _column_phases(vectors).conj()[..., None, :]


def _with_signed_spares(columns: Values, pairs: int) -> Values:
    """Only the vectors that have no partner may have any sign."""
    spares = columns[..., pairs:]
    spares = spares * _column_phases(spares).conj()[..., None, :]
    return np.concat([columns[..., :pairs], spares], axis=-1)


def _canonical(left: Values, *rest: Values) -> _Results:
    *values, right = rest
    pairs = min(left.shape[-2], right.shape[-1])
    with np.errstate(invalid="ignore"):
        right = _with_signed_spares(right.mT, pairs).mT if values else right
        return _with_signed_spares(left, pairs), *values, right


def _record(
    name: str,
    signed: Callable[..., _Results] = lambda *results: results,
    shaped: Callable[..., _Results] = lambda *results: results,
    *,
    lower: bool = False,
) -> Record:
    """`signed` comes before the NaNs are put in, and `shaped` after."""
    unscreened = UNSCREENED[f"linalg.{name}"]

    def reference(x: Values, *params: Any) -> _Results:
        finite = np.asarray(np.isfinite(np.tril(x) if lower else x).all(axis=(-2, -1)))
        safe = np.where(finite[..., None, None], x, np.eye(*x.shape[-2:], dtype=x.dtype))
        answer = unscreened.reference(np.tril(safe) if lower else safe, *params)
        results = [*signed(*map(np.asarray, answer if isinstance(answer, tuple) else (answer,)))]
        for values in results:
            if values.dtype != bool:
                values[~finite] = not_a_number(values.dtype)
        return shaped(*results)

    def cases(samples: Samples) -> Cases:
        for x, *params in unscreened.cases(samples):
            if x.shape[-1] == 1:
                continue
            if x.shape[-1] > 4 and not name.endswith("det"):  # Each column is launches on an NPU.
                x = x[..., :3, :3].copy()
            if samples.nonfinite and x.ndim > 2:
                x = np.stack([x[0], x[0], x[0], *x])
                x[0, -1, 0], x[1, 0, -1], x[2, -1, -1] = np.nan, np.inf, -np.inf
            yield x, *params

    canonical = _canonical if name in ("qr", "svd") else None
    return unscreened._replace(reference=reference, cases=cases, canonical=canonical)


RECORDS = {
    "screened cholesky": _record(
        "cholesky", shaped=lambda factor, failed: (np.tril(factor), failed), lower=True
    ),
    "screened qr": _record("qr", _signed_qr, lambda q, r: (q, np.triu(r))),
    "screened svd": _record("svd", _signed_svd),
    "screened svdvals": _record("svdvals"),
    "screened eigh": _record("eigh", _signed_eigh, lower=True),
    "screened eigvalsh": _record("eigvalsh", lower=True),
    "screened det": _record("det"),
    "screened slogdet": _record("slogdet"),
}
