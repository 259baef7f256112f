"""Rows for the special functions that CUDA's maths library has, or that are one short formula."""

from __future__ import annotations

from aclnn_array._ops.elementwise import of_kind
from aclnn_array_cupy._card import Routes
from aclnn_array_cupy._expression import Expression

_TEXTS = {
    "erf": "erf(a)",
    "erfc": "erfc(a)",
    # In float32, the rounding of erfc's argument would cost the tail up to 80 epsilons.
    "ndtr": "sizeof(a) > 4 ? erfc(a * decltype(a + a)(-0.70710678118654752440)) / 2 : normcdff(a)",
    "gammaln": "isinf(a) ? a : lgamma(a)",  # SciPy gives -inf for -inf.
    "expit": "(a < 0 ? exp(a) : 1) / (1 + exp(-fabs(a)))",
    "xlogy": "a == 0 && !isnan(b) ? 0 : a * log(b)",
}

TABLE: dict[str, Routes] = {
    name: [Expression(name, text, of_kind("f"))] for name, text in _TEXTS.items()
}
