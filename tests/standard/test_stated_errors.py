"""The manual's tolerances are true, and the checks on a card allow no more."""

import numpy as np
import pytest
from mpmath import mp

import aclnn_array as xp
from aclnn_array._core.call import describe
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.samples import Samples
from tests.standard.stated_errors import EXACT, STATED, allowed, dtypes_of, worst
from tests.support import HARDWARE, assert_same
from tools.tolerances import COMPOSED

COUNT = 60
RECORDED = {name: name.removeprefix("special.") for name in EXACT if name not in COMPOSED}
on_each_kind_of_device = pytest.mark.parametrize(
    "device", ["cpu", "sim:a2-8.1-unchecked", *HARDWARE], indirect=True
)


def test_every_elementwise_tolerance_has_an_exact_reference():
    rounding = {name for name, record in records().items() if record.ulp and OPS[name].elementwise}
    with_reference = {name for name in RECORDED if name in STATED}
    assert rounding == {RECORDED[name] for name in with_reference}
    assert COMPOSED.keys() <= EXACT.keys() & STATED.keys()


@on_each_kind_of_device
@pytest.mark.parametrize("name", EXACT)
def test_the_stated_tolerance_holds_against_mpmath(name, device):
    for dtype in dtypes_of(name):
        share, error, operands = worst(name, dtype, device, COUNT)
        assert share <= 1, f"{error:.3g} epsilons at {dtype} {operands}"


@on_each_kind_of_device
def test_checks_allow_no_element_more_than_is_stated(device):
    for name, operation in RECORDED.items():
        record = records()[operation]
        for dtype in (xp.float16, xp.float32, xp.float64):
            for case in record.cases(Samples(dtype)):
                count = len(case) - len(OPS[operation].params)
                values, params = case[:count], case[count:]
                call = describe(OPS[operation], device, list(map(xp.asarray, values)), params)
                with np.errstate(all="ignore"):
                    stated = allowed(name, device, np.broadcast_arrays(*values))
                assert not np.any(record.for_case(call, values).allowed > stated * 1.000001), name


@pytest.mark.parametrize(("narrow", "longer"), [(np.float32, float), (np.float64, np.longdouble)])
def test_a_check_takes_the_nearer_reference_for_each_element(narrow, longer):
    record, eps = records()["exp"], np.finfo(narrow).eps
    numpys, wide = narrow([1, 1]), np.full(2, 1 + 3 * eps, longer)
    assert record.mismatch(narrow([1 - 3 * eps, 1 + 6 * eps]), numpys, wide) is None
    assert record.mismatch(narrow([1, 1 + 8 * eps]), numpys, wide)
    assert records()["add"].mismatch(narrow(wide), numpys, wide)


@on_each_kind_of_device
def test_sinc_at_and_near_its_zeros(device):
    x = np.float32([0, 1, -2, 2**23 + 1, 3e37, 4.0001597, -7.0000005, 0.5, np.inf, np.nan])
    expected = np.float32([mp.sincpi(value) for value in x[:-2].tolist()] + [np.nan] * 2)
    with np.errstate(invalid="ignore"):
        assert_same(xp.sinc(xp.asarray(x)), expected, ulp=3)


@on_each_kind_of_device
@pytest.mark.parametrize(("dtype", "far"), [(np.complex64, 29), (np.complex128, 227.5)])
def test_complex_sinc_is_finite_where_only_its_sine_overflows(device, dtype, far):
    x = np.array([-8.4 + far * 1j, 0.5 - far * 1j, 3 + 15.9j, 3 - 16.1j, 0], dtype)
    expected = np.array([complex(mp.sincpi(value)) for value in x.tolist()], dtype)
    for z, right in zip(x, expected, strict=True):
        assert_same(xp.sinc(xp.asarray(z)), right, ulp=8 + 4 * abs(z.imag))


def test_erfc_on_the_cpu_just_below_one():
    x = np.append(np.linspace(0.7, 1, 40), 0.9999999999999994)
    with mp.workprec(120):
        expected = [float(mp.erfc(value)) for value in x.tolist()]
    assert_same(xp.special.erfc(xp.asarray(x, device="cpu")), expected, ulp=5)


@on_each_kind_of_device
def test_the_highest_power_of_two_is_exact_in_every_form(device):
    x, expected = xp.asarray(np.float32([127, 3] * 20)), np.float32([2.0**127, 8] * 20)
    assert_same(xp.exp2(x[0]), expected[0])
    assert_same(xp.exp2(xp.astype(x, xp.int16)), expected)
    assert_same(xp.compile(xp.exp2)(x), expected)
    assert_same(xp.exp2(x, out=xp.empty(40, xp.float64)), expected.astype(float))
    assert_same(xp.exp2(x, out=x), expected)


@pytest.mark.parametrize(("name", "sign"), [("erfc", 1), ("ndtr", -1)])
def test_a_tail_on_the_cpu_in_every_form(name, sign):
    function, exact = getattr(xp.special, name), EXACT[f"special.{name}"]
    with mp.workprec(120):
        expected = float(exact(mp.mpf(sign * 24.52)))
    with xp.use_device("cpu"):
        assert_same(function(sign * 24.52), expected, ulp=4)
        columns = xp.asarray(sign * np.array([[24.52, 1e300], [np.inf, np.nan]])).T
        assert_same(function(columns), [[expected, 0], [0, np.nan]], ulp=4)
