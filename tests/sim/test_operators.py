"""The core operators and plain arithmetic: right answers, refusals, empty input and rank."""

import numpy as np
import pytest

from aclnn_array_sim._facts import kernels
from tests.sim.raw import Out, bfloat16, fails, same

CHIPS = ("a2", "a3", "910", "310p")
EIGHT = np.arange(8, dtype="float32")
X, Y = np.array([[7, -5, 3, 2], [1, 0, -8, 4]]), np.array([2, 3, 3, 1])


@pytest.mark.parametrize("release", ["8.1", "9.1"])
@pytest.mark.parametrize("chip", CHIPS)
def test_the_reference_pages_examples(start, chip, release):
    cann = start(chip=chip, release=release)
    same(cann.map("Inverse", np.array([[1, 2], [3, 4]], "float32")), [[-2, 1], [1.5, -0.5]])
    same(cann.run("Trace", EIGHT.reshape(4, 2), Out((), "float32")), 3)
    divisors, quotients = np.array([1, 1, 1, 2, 2, 2, 3, 3], "float32"), [0, 1, 2, 1, 2, 2, 2, 2]
    same(cann.map("DivMod", EIGHT, divisors, 2), quotients)
    target = cann.put(EIGHT)
    cann.launch("InplaceDivMod", target, divisors, 2)
    same(cann.get(target), quotients)
    doubles = np.arange(8.0).reshape(4, 2)
    same(cann.run("Equal", doubles, doubles, Out((1,), bool)), [True])
    if chip != "910":
        same(cann.map("IsPosInf", EIGHT, dtype=bool), [False] * 8)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("operator", "reference", "arguments"),
    [
        ("Add", lambda x, y, _: x + y, (X, Y, 1)),
        ("Sub", lambda x, y, _: x ^ y if x.dtype == bool else x - y, (X, Y, 1)),
        ("Mul", np.multiply, (X, Y)),
        ("FloorDivide", np.floor_divide, (X, Y)),
        ("RemainderTensorTensor", np.remainder, (X, Y)),
        ("FmodTensor", np.fmod, (X, Y)),
        ("PowTensorTensor", np.power, (X[:1], Y - 1)),
        ("Neg", np.negative, (X,)),
        ("Abs", np.abs, (X,)),
        ("Floor", np.floor, (abs(X) / 2,)),
        ("Ceil", np.ceil, (X / 2,)),
        ("Trunc", np.trunc, (X / 2,)),
        ("EqTensor", np.equal, (X, Y)),
        ("NeTensor", np.not_equal, (X, Y)),
        ("LtTensor", np.less, (X, Y)),
        ("LeTensor", np.less_equal, (X, Y)),
        ("GtTensor", np.greater, (X, Y)),
        ("GeTensor", np.greater_equal, (X, Y)),
        ("LogicalAnd", np.logical_and, (X, Y - 1)),
        ("LogicalOr", np.logical_or, (X, Y - 3)),
        ("LogicalXor", np.logical_xor, (X, Y - 1)),
        ("LogicalNot", np.logical_not, (X,)),
        ("BitwiseAndTensor", np.bitwise_and, (X, Y)),
        ("BitwiseOrTensor", np.bitwise_or, (X, Y)),
        ("BitwiseXorTensor", np.bitwise_xor, (X, Y)),
        ("BitwiseNot", np.invert, (X,)),
        ("IsFinite", np.isfinite, (X,)),
        ("Maximum", np.maximum, (X, Y)),
        ("Minimum", np.minimum, (X, Y)),
        ("LeftShift", np.left_shift, (X, Y)),
        ("RightShift", np.right_shift, (X, Y)),
        ("Round", lambda x: np.rint(x).astype(x.dtype), (abs(X) / 2,)),
        ("Sign", lambda x: x if x.dtype == bool else np.sign(x), (X,)),
    ],
)
def test_every_accepted_dtype_agrees_with_numpy(start, chip, operator, reference, arguments):
    cann = start(chip=chip)
    for dtype in kernels(f"aclnn{operator}", chip):
        typed = [a.astype(dtype) if isinstance(a, np.ndarray) else a for a in arguments]
        expected = reference(*typed)
        if dtype == "bool":
            expected = expected.astype(bool)
        actual = cann.map(operator, *typed, dtype=expected.dtype)
        if (operator, dtype) == ("PowTensorTensor", "float32"):  # Trap 16
            np.testing.assert_allclose(actual, expected, rtol=2**-22)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=dtype)


@pytest.mark.parametrize("source", kernels("aclnnCast", "a2", "to=int8"))
def test_casts_and_copies_convert_like_numpy(cann, source):
    values = np.array([0, 1, 100]).astype(source)
    for target in kernels("aclnnCast", "a2", "to=int8"):
        expected = [0, 1, 1 if source == "bool" else 100]
        same(cann.map("Cast", values, target, dtype=target), expected)
        same(cann.run("InplaceCopy", Out((2, 3), target), values), [expected] * 2)


@pytest.mark.parametrize("dtype", ["int8", "int32", "float16", bfloat16, "float32"])
def test_rounding_modes(cann, dtype):
    x, y = np.array([7, -7, 7, -7], dtype), np.array([2, 2, -2, -2], dtype)
    same(cann.map("DivMod", x, y, 0, dtype="float32"), [3.5, -3.5, -3.5, 3.5])
    same(cann.map("DivMod", x, y, 1), [3, -3, -3, 3])
    same(cann.map("DivMod", x, y, 2), [3, -4, -4, 3])


def test_movement_and_creation(cann):
    same(cann.map("Flip", X, [-1, 0]), X[::-1, ::-1])
    same(cann.map("SWhere", X > 2, X, Y, dtype="int64"), np.where(X > 2, X, Y))
    same(cann.run("InplaceFillScalar", Out((), "int64"), 2**62 + 1), 2**62 + 1)
    same(cann.run("Arange", 2**53, 2**53 + 5, 2, Out((3,), "int64")), 2**53 + np.arange(0, 5, 2))
    same(cann.run("Arange", 1.0, -1.0, -0.5, Out((4,), "float16")), [1, 0.5, 0, -0.5])
    same(cann.map("Add", X, Y, 3), X + 3 * Y)
    same(cann.map("PowTensorTensor", np.array([2, 1, -1, -1]), -Y), [0, 1, -1, -1])


def test_reductions(cann):
    same(cann.run("ReduceSum", X, [-1], True, "int64", Out((2, 1), "int64")), [[7], [-3]])
    same(cann.run("ReduceSum", X, [], False, "float32", Out((), "float32")), 4)
    same(cann.run("ReduceSum", X > 0, [0], False, "int64", Out((4,), "int64")), [2, 0, 1, 2])
    same(
        cann.run("ReduceSum", np.ones(512, bfloat16), [0], False, bfloat16, Out((), bfloat16)), 512
    )
    same(cann.run("All", X, [1], False, Out((2,), bool)), [True, False])
    same(cann.run("Any", X > 4, [], False, Out((), bool)), True)
    same(cann.run("Trace", np.full((2, 3), 100, "int8"), Out((), "int64")), 200)


@pytest.mark.parametrize(
    ("left", "right"), [((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 2)), ((2, 1, 2, 3), (4, 3, 5))]
)
def test_matmul_shapes_follow_numpy(cann, left, right):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape).astype("float32") for shape in (left, right))
    same(cann.run("Matmul", a, b, Out((a @ b).shape, "float32"), 0), a @ b)


def quantised(cann, x, y, shape, *transposes, scale=None, offset=None, out="int32"):
    scale = np.full(1, 0.5, "float32") if scale is None else scale
    flags = transposes or (False, False)
    return cann.run("QuantMatmulV3", x, y, scale, offset, None, *flags, Out(shape, out))


def test_the_quantised_product_is_exact_and_ignores_its_scale(cann):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(100, 128, shape, "int8") for shape in [(2, 1, 3, 2001), (4, 2001, 5)])
    right = a.astype("int32") @ b
    same(quantised(cann, a, b, right.shape), right)
    same(quantised(cann, a.mT.copy(), b.mT.copy(), right.shape, True, True), right)
    swapped = cann.put(b[0].T.copy()).but(shape=(2001, 5), strides=(1, 2001))
    same(quantised(cann, a[0, 0], swapped, (3, 5)), right[0, 0])


def test_a_quantised_sum_of_131072_products_can_overflow(cann):
    x = np.full((2**17, 1), -128, "int8")
    same(quantised(cann, x[1:], x[1:], (1, 1), True, False), np.int32([[2**31 - 2**14]]))
    same(quantised(cann, x, x, (1, 1), True, False), np.int32([[-(2**31)]]))


def test_the_newer_quantised_product_takes_one_scale_and_no_groups(cann):
    x, scale = np.int8([[1, -128], [127, 5]]), np.full(1, 0.5, "float32")

    def product(*optional, group_size=0):
        return cann.run("QuantMatmulV5", x, x, *optional, 1, 0, group_size, Out((2, 2), "int32"))

    usual = [None, scale, *[None] * 5]
    same(product(*usual), x.T.astype("int32") @ x)
    with fails(161002):
        product(*usual, group_size=128)
    for position in (0, 2, 3, 4, 5):
        with fails(161002):
            product(*usual[:position], scale, *usual[position + 1 :])


def test_the_quantised_product_refuses(cann, start):
    x, wide = np.ones((2, 2), "int8"), np.ones((2, 65536), "int8")
    gaps = cann.put(np.ones((2, 4), "int8")).but(shape=(2, 2), strides=(4, 1))
    for operands, keywords in [
        ((x, wide, (2, 65536)), {}),
        ((wide, wide.T.copy(), (2, 2)), {}),
        ((x, gaps, (2, 2)), {}),
        ((x, x[0], (2,)), {}),
        ((x[:0], x, (0, 2)), {}),
        ((x, x.astype("int32"), (2, 2)), {}),
        ((x, x, (2, 2)), {"out": "float32"}),
        ((x, x, (2, 2)), {"scale": np.ones(3, "float32")}),
        ((x, x, (2, 2)), {"scale": np.ones(1, "float64")}),
        ((x, x, (2, 2)), {"offset": np.ones(1, "float32")}),
    ]:
        with fails(161002):
            quantised(cann, *operands, **keywords)
    with fails(161002):
        quantised(start(chip="310p"), x, x, (2, 2))


def test_slogdet_takes_singular_matrices_and_inverse_does_not(cann):
    batch, outs = np.array([[[0, 2], [1, 0]], [[1, 2], [2, 4.0]]]), [Out((2,), "float64")] * 2
    same(np.array(cann.run("Slogdet", batch, *outs)), [[-1, 0], [np.log(2), -np.inf]])
    with fails(507018):
        cann.map("Inverse", batch)
    batch[1, 0, 0] = np.inf
    with fails(507018):
        cann.map("Inverse", batch)
    with fails(507018):
        cann.run("Slogdet", batch, *outs)


def test_equal(cann):
    verdict = Out((1,), bool)
    same(cann.run("Equal", X, X.T, verdict), [False])
    same(cann.run("Equal", X, X + 1, verdict), [False])
    same(cann.run("Equal", X[:0], X[:0], verdict), [True])
    same(cann.run("Equal", X[:0], X[:, :0], verdict), [False])
    many = cann.put(np.zeros((300_000, 2, 2), "int8"))
    with fails(507014):
        cann.run("Equal", many, many, verdict)
    flat = many.but(shape=(1_200_000,))
    same(cann.run("Equal", flat, flat, verdict), [True])


def test_empty_input(cann):
    empty = np.zeros((2, 0), "float32")
    assert cann.map("Neg", empty).shape == (2, 0)
    same(cann.run("Trace", empty, Out((), "float32")), 0)
    same(cann.run("ReduceSum", empty, [1], False, "float32", Out((2,), "float32")), [0, 0])
    same(cann.run("All", empty, [1], False, Out((2,), bool)), [True, True])
    same(cann.run("Any", empty, [1], False, Out((2,), bool)), [False, False])
    same(cann.run("Matmul", empty, empty.T, Out((2, 2), "float32"), 0), np.zeros((2, 2)))


def test_a_few_operators_take_rank_9_on_trust(start):
    deep = np.zeros((1,) * 9, bool)
    assert start().map("LogicalNot", deep).all()
    with fails(507015):
        start(doubtful_faults=True).map("LogicalNot", deep)


def ones(dtype, shape=(2, 2)):
    return np.ones(shape, dtype)


def out(dtype, shape=(2, 2)):
    return Out(shape, dtype)


@pytest.mark.parametrize(
    ("chip", "operator", "arguments"),
    [
        ("a2", "IsPosInf", [ones("d"), out(bool)]),
        ("910", "IsPosInf", [ones("f"), out(bool)]),
        ("a2", "IsPosInf", [ones("f"), out("f")]),
        ("a2", "Trace", [ones("uint16"), out("int64", ())]),
        ("a2", "Trace", [ones("int32"), out("int32", ())]),
        ("a2", "Trace", [ones("f", (2, 2, 2)), out("f", ())]),
        ("a2", "Equal", [ones("F"), ones("F"), out(bool, (1,))]),
        ("a2", "Equal", [ones("f"), ones("f"), out(bool, ())]),
        ("a2", "Inverse", [ones("f", (2, 3)), out("f", (2, 3))]),
        ("a2", "Inverse", [ones(bfloat16), out(bfloat16)]),
        ("a2", "DivMod", [ones("f"), ones("f"), 3, out("f")]),
        ("a2", "DivMod", [ones("F"), ones("F"), 1, out("F")]),
        ("a2", "InplaceDivMod", [out("f", (2,)), ones("f"), 0]),
        ("910", "Add", [ones(bfloat16), ones(bfloat16), 1, out(bfloat16)]),
        ("a2", "Add", [ones("uint32"), ones("uint32"), 1, out("uint32")]),
        ("a2", "Add", [ones("i"), ones("i"), 1.0, out("i")]),
        ("a2", "Mul", [ones("f"), ones("f", (3,)), out("f")]),
        ("a2", "Mul", [ones("f"), ones("f"), out("i")]),
        ("a2", "Neg", [ones("int16"), out("int16")]),
        ("a2", "Abs", [ones("F"), out("F")]),
        ("a2", "Ceil", [ones("i"), out("i")]),
        ("a2", "Trunc", [ones("d"), out("d")]),
        ("a2", "LeTensor", [ones("uint32"), ones("uint32"), out(bool)]),
        ("a2", "FmodTensor", [ones("f", (2,)), ones("f"), out("f")]),
        ("a2", "Cast", [ones("f"), "int32", out("int64")]),
        ("910", "Cast", [ones("f"), bfloat16, out(bfloat16)]),
        ("a2", "InplaceCopy", [out("f", ()), ones("f", ())]),
        ("a2", "InplaceFillScalar", [out("uint16"), 1]),
        ("910", "InplaceFillScalar", [out("uint16"), np.uint16(1)]),
        ("a2", "Flip", [ones("uint16"), [0], out("uint16")]),
        ("a2", "Flip", [ones("f"), [0, -2], out("f")]),
        ("a2", "SWhere", [ones("f"), ones("f"), ones("f"), out("f")]),
        ("a2", "ReduceSum", [ones("f"), [2], False, "f", out("f", (2,))]),
        ("a2", "ReduceSum", [ones("f"), [0], True, "f", out("f", (2,))]),
        ("a2", "ReduceSum", [ones("F", (0,)), [0], False, "F", out("F", ())]),
        ("a2", "Matmul", [ones("d"), ones("d"), out("d"), 0]),
        ("a2", "Matmul", [ones("f"), ones("f", (3, 2)), out("f"), 0]),
        ("a2", "Matmul", [ones("f", (1,) * 7), ones("f", (1,)), out("f", (1,) * 6), 0]),
        ("a2", "Arange", [0, 4, 0, out("i", (4,))]),
        ("a2", "Arange", [0, 4, -1, out("i", (0,))]),
        ("a2", "Arange", [0, 4, 1, out("i", (5,))]),
        ("a2", "Arange", [0, 4, 1, out("int8", (4,))]),
    ],
)
def test_refusals(start, chip, operator, arguments):
    with fails(161002):
        start(chip=chip).run(operator, *arguments)


@pytest.mark.parametrize("config", [{"chip": "910"}, {"chip": "310p"}, {"saturate": True}], ids=str)
def test_a_saturating_chip_computes_no_infinity_but_moves_it(start, config):
    cann, largest = start(**config), np.finfo("float32").max
    specials, zeros = np.array([np.inf, -np.inf, np.nan], "float32"), np.zeros(3, "float32")
    same(cann.map("Div", np.array([1, -1, 0], "float32"), zeros), [largest, -largest, 0])
    same(cann.map("Cast", np.array([1e6], "float32"), "float16", dtype="float16"), [65504])
    same(cann.map("Cast", specials, "float16", dtype="float16"), [65504, -65504, 0])
    same(cann.run("InplaceCopy", Out((3,), "float32"), specials), specials)
    same(cann.map("SWhere", zeros == 0, specials, zeros, dtype="float32"), specials)
    same(cann.map("BitwiseNot", ~specials.view("int32")).view("float32"), specials)
