"""Each kernel is dropped in turn. What used it must stay on the card, and stay right."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import router
from aclnn_array._core.call import describe
from aclnn_array._core.registry import OPS, forget_plans
from aclnn_array._records import records
from aclnn_array._records.samples import Samples
from tests.support import assert_meets_record

DTYPES = (xp.bool, xp.uint8, xp.int32, xp.int64, xp.float32, xp.float64)
# No other operator computes these as exactly. Narrower dtypes turn to them.
IRREPLACEABLE = {
    *((operator, "float64") for operator in ("Mul", "Div", "PowTensorTensor")),
    *((operator, "float64") for operator in ("Erf", "Erfc", "Lgamma")),
    ("Mul", "int64"),
}
# The host is the next route of these, for some dtype.
LEFT_TO_THE_HOST = {
    *("NonzeroV2", "aclRfft1D", "Inverse", "LinalgQr", "Slogdet", "Svd", "TriangularSolve"),
}
# The kernel inside a composition, where no other operation has it for its own.
WRAPPED = {"max": "Amax", "min": "Amin"}


class Dropping:
    """Stands in for the verdicts: every kernel passes but one."""

    def __init__(self, card):
        self.card, self.dropped, self.asked = card, None, set()

    def __call__(self, call, kernel):
        key = (kernel.name.removeprefix("aclnn"), call.dtype.name)
        self.asked.add(key)
        return "it was dropped" if key == self.dropped else None

    def drop(self, key):
        self.dropped, self.asked = key, set()
        router.forget_choices(self.card)
        forget_plans()


@pytest.fixture
def dropping(new_card, monkeypatch):
    verdicts = Dropping(new_card())
    monkeypatch.setattr(router, "_failed_check", verdicts)
    with xp.use_device(verdicts.card), np.errstate(all="ignore"):
        yield verdicts


def calls(name, dtype, card):
    op = OPS[name]
    for case in records()[name].cases(Samples(dtype)):
        count = len(case) - len(op.params)
        operands = [xp.asarray(x, copy=True) for x in case[:count]]
        try:
            yield describe(op, card, operands, case[count:]), operands, case[:count]
        except TypeError:
            continue  # The operation is not defined for this dtype.


# That one is the kernel itself, which `sort` and `argsort` can do without.
@pytest.mark.parametrize("name", sorted(records().keys() - {"sort with indices"}))
def test_a_dropped_kernel_has_a_next_route(name, dropping):
    for dtype in DTYPES:
        dropping.drop(None)
        call, *_ = next(calls(name, dtype, dropping.card), [None])
        if call is None or call.needs_cast or (route := router.choose(call).route) is None:
            continue
        own = getattr(route, "name", "").removeprefix("aclnn")
        for key in sorted(dropping.asked - IRREPLACEABLE):
            if key[0] in LEFT_TO_THE_HOST:
                continue
            dropping.drop(key)
            assert router.choose(call).route is not None, f"{name} of {dtype} without {key}"
            if key[0] not in (own, WRAPPED.get(name)):
                continue  # The answers are compared under the operation that the kernel serves.
            for each, operands, values in calls(name, dtype, dropping.card):
                results = OPS[name](*operands, *each.params)
                results = results if isinstance(results, tuple) else (results,)
                if not records()[name].canonical:
                    assert_meets_record(results, records()[name], each, values, dropping.card)


@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Add", lambda m, x: x + 1.5),
        ("Abs", lambda m, x: abs(x)),
        ("GtTensor", lambda m, x: x > 1),
        ("ReduceSum", lambda m, x: m.sum(x, axis=1)),
        ("Amax", lambda m, x: m.max(x)),
        ("Cumsum", lambda m, x: m.cumsum(x, axis=1)),
        ("Exp", lambda m, x: m.exp(x)),
        ("PowTensorTensor", lambda m, x: m.exp2(m.astype(x, m.float64))),
        ("Sin", lambda m, x: m.sin(x)),
        ("PowTensorTensor", lambda m, x: m.astype(x, m.int64) ** 5),
    ],
)
def test_an_operator_that_is_missing_altogether(operator, function, new_card):
    values = np.linspace(-3, 4, 15, dtype=np.float32).reshape(3, 5)
    x = xp.asarray(values, device=new_card(missing={operator}))
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match="missing"):
        result = function(xp, x)
    np.testing.assert_allclose(xp.asnumpy(result), function(np, values), rtol=1e-6)
