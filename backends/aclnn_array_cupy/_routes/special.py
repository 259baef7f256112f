"""Rows for the special functions that CUDA's maths library has, or that are one short formula."""

from __future__ import annotations

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table, of_kind
from aclnn_array_cupy._expression import Expression

_TEXTS = {
    ops.ERF: "erf(a)",
    ops.ERFC: "erfc(a)",
    # In float32, the rounding of erfc's argument would cost the tail up to 80 epsilons.
    ops.NDTR: (
        "sizeof(a) > 4 ? erfc(a * decltype(a + a)(-0.70710678118654752440)) / 2 : normcdff(a)"
    ),
    ops.GAMMALN: "isinf(a) ? a : lgamma(a)",  # SciPy gives -inf for -inf.
    ops.EXPIT: "(a < 0 ? exp(a) : 1) / (1 + exp(-fabs(a)))",
    ops.XLOGY: "a == 0 && !isnan(b) ? 0 : a * log(b)",
}

TABLE: Table = {
    op: [Expression(op.name, text, of_kind("f"), is_long=op is ops.GAMMALN)]
    for op, text in _TEXTS.items()
}
