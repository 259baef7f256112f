"""Calls that succeed with a wrong answer, beside the exact way round where there is one."""

import math

import numpy as np
import pytest

from tests.sim.raw import Out, bfloat16, fails, same

INF, NAN = np.inf, np.nan
BIG = 2**24 + 1


def f64(*values):
    return np.array(values, "float64")


def f32(*values):
    return np.array(values, "float32")


def ints(*values, dtype="int64"):
    return np.array(values, dtype)


def test_1_float64_equality_has_a_tolerance(cann):
    x, y = f64(1, INF, INF, 1), f64(1 + 1e-10, 1, INF, 1 + 1e-8)
    same(cann.map("EqTensor", x, y, dtype=bool), [True, True, False, False])
    same(cann.map("NeTensor", x, y, dtype=bool), [False, False, True, True])
    same(cann.map("EqScalar", y, 1.0, dtype=bool), [True, True, True, False])
    same(cann.map("NeScalar", y, 1.0, dtype=bool), [False, False, False, True])
    same(cann.map("GeTensor", x, y, dtype=bool), x >= y)


def test_2_div_mod_narrows_float64(cann):
    x, y = f64(1 + 1e-10, 1e300), f64(1, 1e300)
    for mode in (0, 1):
        same(cann.map("DivMod", x, y, mode), [1, NAN])
        same(cann.map("DivMods", x[:1], 1.0, mode), [1])
        target = cann.put(x)
        cann.launch("InplaceDivMod", target, y, mode)
        same(cann.get(target), [1, NAN])
    same(cann.map("Div", x, y), x / y)
    same(cann.map("DivMod", x, y, 2), [1, 1])


def test_3_truncating_division_goes_through_float32(start):
    a2, big, one = start(), ints(BIG, dtype="int32"), ints(1, dtype="int32")
    same(a2.map("DivMod", ints(BIG), ints(1), 1), [BIG - 1])
    same(a2.map("DivMods", big, 1, 1), [BIG - 1])
    same(start(chip="910").map("DivMod", big, one, 1), [BIG - 1])
    same(a2.map("DivMod", big, one, 1), [BIG])
    same(a2.map("DivMod", ints(BIG), ints(1), 2), [BIG])


def test_4_a_wide_output_widens_nothing(cann):
    same(cann.map("Div", ints(1), ints(3), dtype="float64"), [np.float32(1 / 3)])
    same(cann.map("Reciprocal", ints(3), dtype="float64"), [np.float32(1 / 3)])
    same(cann.map("Exp", ints(1), dtype="float64"), np.exp(f32(1)))
    same(cann.map("Add", f32(2**24), f32(1), 1, dtype="float64"), [2**24])
    same(cann.map("Inverse", f32([3]), dtype="float64"), [[np.float32(1 / 3)]])
    same(cann.map("LogAddExp", f64(1 + 1e-10), f64(-INF), dtype="float32"), [1])


def test_5_promotion_is_pytorchs(cann):
    same(cann.map("EqTensor", ints(2049, dtype="i"), np.float16([2048]), dtype=bool), [True])
    same(cann.map("Add", ints(BIG), f32(0), 1, dtype="float64"), [BIG - 1])
    same(cann.map("LtTensor", ints(-1, dtype="int8"), ints(255, dtype="uint8"), dtype=bool), [True])
    with fails(161002):
        cann.map("LtTensor", ints(1), ints(1, dtype="uint64"), dtype=bool)


def test_6_signbit_is_a_comparison(cann):
    x = f32(-0.0, -NAN, -1)
    same(cann.map("Signbit", x, dtype=bool), [False, False, True])
    same(cann.map("LtScalar", x.view("int32"), 0, dtype=bool), [True, True, True])


def test_7_a_negative_axis_counts_in_float32(cann):
    flags, count = cann.put(np.ones(BIG, bool)), Out((), "int64")
    assert cann.run("ReduceSum", flags, [-1], False, "int64", count) == BIG - 1
    assert cann.run("ReduceSum", flags, [0], False, "int64", count) == BIG


def test_8_the_910_sorts_in_float16(start):
    cann, x, order = start(chip="910"), f32(1.0002, 1.0001), Out((2,), "int64")
    same(cann.run("Sort", x, True, 0, False, Out((2,), "float32"), order)[0], [1, 1])
    same(cann.run("Argsort", x, 0, False, order), [1, 0])


def test_8_argsort_is_not_stable(cann):
    same(cann.run("Argsort", f32(1, 1, 0), 0, False, Out((3,), "int64")), [2, 1, 0])


@pytest.mark.parametrize("operator", ["Matmul", "BatchMatMul"])
def test_9_only_math_type_0_keeps_float32(start, operator):
    def product(cann, value, math_type):
        x, one = f32([[value]]), f32([[1]])
        return cann.run(operator, x, one, Out((1, 1, 1), "float32"), math_type).item()

    a2, old = start(), start(chip="910")
    assert [product(a2, 2049, math_type) for math_type in range(4)] == [2049, 2048, 2048, 2048]
    assert [product(a2, 2**20, math_type) for math_type in range(4)] == [2**20, 2**20, INF, 2**20]
    assert product(old, 2049, 1) == product(old, 2049, 2) == 2048
    for math_type in (0, 3):
        with fails(161002):
            product(old, 2049, math_type)


@pytest.mark.parametrize("operator", ["MaxDim", "MinDim"])
def test_10_the_310p_finds_int64_extremes_in_float32(start, operator):
    outs = Out((), "int64"), Out((), "int32")
    assert start(chip="310p").run(operator, ints(BIG), 0, False, *outs)[0] == BIG - 1
    assert start().run(operator, ints(BIG), 0, False, *outs)[0] == BIG


def test_11_integer_linspace(cann):
    same(cann.run("Linspace", BIG, BIG, 1, Out((1,), "int64")), [BIG - 1])
    same(cann.run("Linspace", 0.9, 5.9, 3, Out((3,), "int32")), [0, 2, 5])
    same(cann.run("Linspace", BIG, BIG + 2, 3, Out((3,), "float64")), BIG + np.arange(3))


def test_12_float64_round(cann):
    same(cann.map("Round", f64(1.4999999999999998, -0.3, 1.49999999999, 2.5)), [2, 0.0, 1, 2])
    same(cann.map("Round", f32(-0.3)), [0.0])


def test_13_large_shifts(cann):
    x = ints(200, 200, dtype="uint8")
    same(cann.map("RightShift", x, ints(8, 7, dtype="uint8")), [1, 1])
    same(cann.map("RightShift", ints(5), ints(-1)), [5])
    same(cann.map("LeftShift", ints(1, 1), ints(64, 62)), [1, 2**62])


def test_14_search_sorted_walks_past_nan(cann):
    same(cann.run("SearchSorted", f32(1, 2, NAN), f32(3), False, False, None, Out((1,), "i8")), [3])


@pytest.mark.parametrize("operator", ["VarCorrection", "Std"])
def test_15_too_large_a_correction(cann, operator):
    same(cann.run(operator, f32(1, 1), [0], 2, False, Out((), "float32")), INF)
    same(cann.run(operator, f32(1), [0], 1, False, Out((), "float32")), NAN)


@pytest.mark.parametrize(
    ("operator", "arguments", "dtype", "answer"),
    [
        ("Adds", [f64(1), 1e-12, 1], None, 1 + 1e-12),
        ("EqScalar", [ints(2**62 + 1), 2**62], bool, False),
        ("EqScalar", [ints(44, dtype="int8"), 300], bool, True),
        ("NeScalar", [ints(255, dtype="uint8"), -1], bool, False),
        ("Adds", [ints(0, dtype="int8"), 300, 1], None, 44),
        ("Clamp", [ints(100, dtype="int8"), None, 300], None, 44),
        ("Clamp", [ints(0), 1.9, None], None, 1),
        ("LtScalar", [ints(44, dtype="int8"), 300], bool, True),
        ("GeScalar", [ints(255, dtype="uint8"), -1], bool, True),
        ("LtScalar", [ints(BIG - 1), float(BIG)], bool, False),
        ("LeScalar", [ints(BIG), float(BIG - 1)], bool, True),
        ("GtScalar", [ints(BIG), float(BIG - 1)], bool, True),
        ("EqScalar", [f32(1000.1), 1000.1], bool, True),
        ("GeScalar", [f32(1000.1), 1000.1], bool, False),
        ("GtScalar", [f32(0.1), 0.1], bool, False),
        ("GeScalar", [np.float16([0.1]), 0.1], bool, False),
        ("GeScalar", [np.float16([0.1]), np.float16(0.1)], bool, True),
        ("FloorDivides", [f32(0.7), 0.7], None, 0),
        ("DivMods", [f32(0.7), 0.7, 2], None, 0),
        ("FloorDivides", [f32(0.7), np.float32(0.7)], None, 1),
        ("Adds", [np.complex64([1]), 1e-12j + 1e-12, 1], "complex128", 1 + 1e-12 + 1e-12j),
        ("Muls", [np.array([3], bfloat16), 1.0035], None, 3.015625),
        ("PowTensorScalar", [f64(3), 2 + 1e-9], None, 9),
        ("PowTensorScalar", [f64(3), 1 + 1e-9], None, 3),
        ("PowTensorScalar", [ints(44, dtype="int8"), 2], None, 127),
        ("Add", [f64(0), f64(1), 1 + 1e-9], None, 1),
        ("Sub", [f64(0), f64(1), 1 + 1e-9], None, -1),
        ("Add", [f64(0), f64(1), NAN], None, 1),
        ("Add", [ints(0, dtype="int32"), ints(1, dtype="int32"), BIG], None, BIG - 1),
        ("Adds", [ints(0), BIG, 1], None, BIG - 1),
        ("Muls", [ints(BIG), 1], None, BIG - 1),
    ],
)
def test_scalar_operands(cann, operator, arguments, dtype, answer):
    same(cann.map(operator, *arguments, dtype=dtype), [answer])


@pytest.mark.parametrize(
    ("dtype", "value", "stored"),
    [(bool, 1e-20, 0), (bool, NAN, 0), (bool, 0.5, 1), ("float32", 2 + 1j, 0), ("int8", 300, 44)],
)
def test_filling(cann, dtype, value, stored):
    same(cann.run("InplaceFillScalar", Out((), dtype), value), stored)


def test_integer_division_by_zero(cann):
    assert cann.map("FloorDivide", ints(7), ints(0)) != 0
    same(cann.map("RemainderTensorTensor", ints(7), ints(0)), [7])
    with fails(507018):
        cann.map("DivMod", ints(7, dtype="int16"), ints(0, dtype="int16"), 2)
    with fails(507018):
        cann.map("FmodTensor", ints(7), ints(0))


@pytest.mark.parametrize("operator", ["RemainderTensorTensor", "FmodTensor"])
def test_remainders_are_exact_only_in_float64(cann, operator):
    assert cann.map(operator, f32(2**30), f32(3)) != 1
    assert cann.map(operator, np.float16([2**14]), np.float16([3])) != 1
    assert cann.map(operator, f64(2**100), f64(3)) == 1


def test_a_large_int32_remainder(cann):
    same(cann.map("RemainderTensorTensor", ints(BIG, dtype="i"), ints(2, dtype="i")), [0])
    same(cann.map("RemainderTensorTensor", ints(BIG), ints(2)), [1])


def test_the_quotient_is_rounded_before_it_is_floored(cann):
    same(cann.map("FloorDivide", f64(1), f64(0.1)), [10])
    for mode in (1, 2):
        same(cann.map("DivMod", np.float16([3080]), np.float16([3]), mode), [1027])


@pytest.mark.parametrize(
    ("chip", "values", "dtype", "answer"),
    [
        ("a2", f32(NAN), "int32", [0]),
        ("a2", ints(1919, 1920, -2047, -2049, dtype="int32"), "int8", [127, 127, 1, -128]),
        ("a2", f64(-1), "uint8", [0]),
        ("a2", np.array([1j]), "bool", [False]),
        ("a2", ints(2**40), "float32", [2**40]),
        ("310p", ints(2**40), "float32", [2**31]),
    ],
)
def test_the_limits_of_cast(start, chip, values, dtype, answer):
    same(start(chip=chip).map("Cast", values, dtype, dtype=dtype), answer)


@pytest.mark.parametrize(
    ("chip", "operator", "limit"),
    [("a2", "Sin", 1e7), ("a3", "Cos", 1e7), ("310p", "Sin", 65504), ("a3", "Tan", 65504)],
)
def test_large_angles(start, chip, operator, limit):
    cann, x, exact = start(chip=chip), f32(limit, 2 * limit), getattr(np, operator.lower())
    error = abs(cann.map(operator, x) - exact(x.astype(float)))
    assert error[0] < 1e-5 < 1e-4 < error[1]
    same(cann.map(operator, x.astype(float)), exact(x.astype(float)))


def test_complex_division_by_zero(cann):
    assert np.isnan(cann.map("Div", np.array([1 + 1j]), np.array([0j])).view(float)).all()


def ulps(actual, function, *operands):
    right = function(*(x.astype(float) for x in operands))
    return (np.abs(actual - right) / np.spacing(np.abs(right).astype("float32"))).max()


def test_16_powers_go_through_the_logarithm(cann):
    same(cann.map("PowTensorTensor", f32(7, 13, 19), f32(2)).astype("int32"), [48, 168, 360])
    same(cann.map("PowTensorTensor", f32(5, 49), f32(2, 0.5)), [25.000002, 6.9999995])
    same(cann.map("Exp2", f32(13)), [8192.004])
    same(cann.map("PowTensorScalar", f32(7, 13, 19), 2.0), [49, 169, 361])
    same(cann.map("PowTensorScalar", f32(49), 0.5), [7])
    same(cann.map("PowTensorTensor", f64(7), f64(2)), [49])


def test_17_log2_scales_the_natural_logarithm(cann):
    same(np.floor(cann.map("Log2", f32(2**13, 2**15, 2**26))), [12, 14, 25])


def test_18_int32_floor_division_goes_through_float32(cann):
    big, one = ints(BIG, dtype="int32"), ints(1, dtype="int32")
    same(cann.map("FloorDivide", big, one), [BIG - 1])
    same(cann.map("DivMod", big, one, 2), [BIG - 1])
    same(cann.map("FloorDivide", ints(BIG), ints(1)), [BIG])


def test_19_arctangents_are_short_series(cann):
    x = np.geomspace(0.01, 1e9, 2000, dtype="float32")
    assert 500 < ulps(cann.map("Atan", x), np.arctan, x) < 2000
    assert 150 < ulps(cann.map("Atan2", x, f32(-3)), np.arctan2, x, f32(-3)) < 2000


def test_20_arcsines_are_short_series(cann):
    x = np.linspace(-0.8, 0.8, 2001, dtype="float32")
    assert cann.map("Asin", f32(-0.7)) == pytest.approx(-0.7753513, abs=1e-7)
    assert 900 < ulps(cann.map("Asin", x), np.arcsin, x) < 1000
    assert 900 < ulps(cann.map("Acos", x), np.arccos, x) < 1000


def test_21_expm1_is_a_short_series(cann):
    assert 3000 < ulps(cann.map("Expm1", f32(0.48)), np.expm1, f32(0.48)) < 6000


def test_22_logaddexp_adds_one(cann):
    same(cann.map("LogAddExp", f32(0), f32(-7.3)), [0.0006753309])


def test_23_erfc_loses_digits_in_its_tail(cann):
    x = np.linspace(7.5, 8.5, 500, dtype="float32")
    assert 30 < ulps(cann.map("Erfc", x), np.vectorize(math.erfc), x) < 70


@pytest.mark.parametrize(("name", "worst"), [("Sin", 6), ("Cos", 6), ("Tan", 7.5)])
def test_periodic_functions_are_several_ulp_off(cann, name, worst):
    x = np.linspace(-6e4, 6e4, 5000, dtype="float32")
    assert worst - 1 < ulps(cann.map(name, x), getattr(np, name.lower()), x) <= worst


@pytest.mark.parametrize("name", ["LeftShift", "RightShift"])
def test_a_shift_by_a_single_count_faults(cann, name):
    with fails(507018):
        cann.map(name, ints(4, 8), np.array(1))


def test_the_a2_finds_a_float32_nan(cann):
    x = f32(1, NAN, 2, NAN)
    same(cann.map("Maximum", x, f32(0)), x)
    same(cann.map("Minimum", f32(0), x), [0, NAN, 0, NAN])
    same([cann.run(n, x, [0], False, Out((), "float32")) for n in ("Amin", "Amax")], [NAN, NAN])
    assert [cann.run(n, x, 0, False, Out((), "i8")) for n in ("ArgMin", "ArgMax")] == [1, 1]


def test_undocumented_nan_is_dropped(start):
    cann, x, one = start(), np.float16([1, NAN, 2]), Out((), "float16")
    same(cann.map("Maximum", x, np.float16([0])), [1, 0, 2])
    same(cann.map("Minimum", np.float16([0]), x), [0, 0, 0])
    same(cann.map("Sign", x), [1, 0, 1])
    same(cann.map("Clamp", x, 0.5, 1.5), [1, 0.5, 1.5])
    assert [cann.run(name, x, [0], False, one) for name in ("Amin", "Amax")] == [1, 2]
    assert [cann.run(n, x, 0, False, Out((), "i8")) for n in ("ArgMin", "ArgMax")] == [0, 2]
    same(cann.map("Clamp", f64(NAN), 0.5, 1.5), [NAN])
    same(start(release="8.1").map("Clamp", f64(NAN), 0.5, 1.5), [0.5])


def test_log_times_out_on_short_rows(cann):
    with fails(507014):
        cann.map("Log", np.ones((300_000, 2, 2), "float16"))
