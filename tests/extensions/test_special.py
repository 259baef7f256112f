import itertools

import mpmath
import numpy as np
import pytest
import scipy.special

import aclnn_array as xp
from aclnn_array._core.signatures import declared
from tests.support import assert_same

ON_THE_CARD = {
    "erf": (mpmath.erf, -6, 6),
    "erfc": (mpmath.erfc, -6, 9),
    "ndtr": (mpmath.ncdf, -12, 6),
    "gammaln": (lambda x: mpmath.log(abs(mpmath.gamma(x))), -30, 60),
    "expit": (lambda x: 1 / (1 + mpmath.exp(-x)), -80, 40),
    "logit": (lambda p: mpmath.log(p / (1 - p)), 0, 1),
    "entr": (lambda x: -x * mpmath.log(x), 0, 3),
    "xlogy": (lambda x, y: x * mpmath.log(y), 0, 3),
    "rel_entr": (lambda x, y: x * mpmath.log(x / y), 0, 3),
}
EDGES = [-np.inf, -1e30, -2, -0.5, -0.0, 0, 1e-30, 0.5, 1, 2, 1e30, np.inf, np.nan]

on_cpu_and_a2 = pytest.mark.parametrize("device", ["cpu", "sim:a2"], indirect=True)
in_both_widths = pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)


def arity(name):
    return len(declared(getattr(xp.special, name)).parameters)


@on_cpu_and_a2
@in_both_widths
@pytest.mark.parametrize("name", ON_THE_CARD)
def test_accuracy_against_mpmath_with_no_fallback(name, dtype, device):
    exact, low, high = ON_THE_CARD[name]
    operands = np.random.default_rng(0).uniform(low, high, (arity(name), 200)).astype(dtype)
    with mpmath.workdps(40):
        expected = np.array([float(exact(*map(mpmath.mpf, row))) for row in operands.T.tolist()])
    with xp.options(fallback="error"):
        result = xp.asnumpy(getattr(xp.special, name)(*map(xp.asarray, operands)))
    # In a normal tail, rounding the argument or its square costs x**2 units in the last place.
    ulp = 4 + (operands[0] ** 2 if name in ("erfc", "ndtr") else 0)
    scale = np.maximum(abs(expected), name == "gammaln")
    assert (abs(result - expected) <= ulp * np.finfo(dtype).eps * scale).all()


@on_cpu_and_a2
@in_both_widths
@pytest.mark.parametrize("name", xp.special.__all__)
def test_edge_cases_are_scipys(name, dtype, device):
    edges = EDGES if arity(name) < 3 else [-1, 0, 0.5, 1, 2, np.inf, np.nan]
    operands = np.array(list(itertools.product(edges, repeat=arity(name))), dtype).T
    result = getattr(xp.special, name)(*map(xp.asarray, operands))
    assert_same(result, getattr(scipy.special, name)(*operands), device, ulp=8)


@on_cpu_and_a2
def test_integers_scalars_and_complex_numbers(device):
    counts, z = np.arange(3, dtype=np.int8), np.array([0, 1 + 2j, -0.5j])
    assert_same(xp.special.gammaln(xp.asarray(counts)), [np.inf, 0, 0], device)
    assert xp.special.chdtrc(2, xp.ones(2, xp.float32)).dtype == xp.float32
    assert_same(xp.special.expit(0), 0.5, device)
    assert xp.special.stdtr(xp.ones((0, 1)), xp.ones(3)).shape == (0, 3)
    for name in ("erf", "erfc", "ndtr", "xlogy"):
        result = getattr(xp.special, name)(*[xp.asarray(z)] * arity(name))
        assert_same(result, getattr(scipy.special, name)(*[z] * arity(name)), device, ulp=4)
    with pytest.raises(TypeError, match="expit is not defined for complex128"):
        xp.special.expit(xp.asarray(z))


def test_routes_tell_the_truth(a2):
    assert xp.route("special.erf", "float32").unit == "AI Core"
    assert xp.route("special.erf", "float64").unit == "AI CPU"
    assert "no kernel for stdtr" in xp.route("special.stdtr").reason
    with xp.profile() as seen:
        xp.special.stdtr(3, xp.ones(2))
    assert seen.host_fallbacks == ["stdtr"]


def test_scipy_finds_our_functions_and_does_not_recurse(run_python):
    script = """
        import scipy.special, aclnn_array as xp
        for device in ("cpu", "sim:a2"):
            x = xp.zeros(1, device=device)
            for result in (scipy.special.ndtr(x), scipy.special.stdtr(3, x)):
                assert (str(result.device), float(result[0])) == (device, 0.5)
    """
    run_python(script, SCIPY_ARRAY_API="1")


def test_without_scipy_only_what_needs_it_fails_and_says_so(run_python):
    script = """
        import sys
        sys.modules["scipy"] = None
        import aclnn_array as xp
        assert float(xp.special.expit(xp.zeros((), device="cpu"))) == 0.5
        assert float(xp.special.gammaln(xp.ones((), device="sim:a2"))) == 0
        xp.special.stdtr(3, xp.ones(1, device="sim:a2"))
    """
    assert "pip install scipy" in run_python(script, status=1).stderr
