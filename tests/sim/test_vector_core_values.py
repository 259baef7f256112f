"""What the vector core's instructions compute, against NumPy and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.sim.ascend_c import Binary, entry
from tests.sim.raw import Cann, bfloat16

N = 256
C_TYPES = {"float32": "float", "float16": "half", "bfloat16": "bfloat16_t"}
FLOATS, INTEGERS = ("float32", "float16"), ("int32", "int16")
SHIFTED = (*INTEGERS, "uint32", "uint16")


def shifted_right(a, places):
    return (a.astype(np.int64) >> places).astype(a.dtype)


# The call, its dtypes, and its answer. `d` starts as a copy of `b`.
EXACT = [
    ("Add(d, a, b, N)", FLOATS + INTEGERS, np.add),
    ("Sub(d, a, b, N)", FLOATS + INTEGERS, np.subtract),
    ("Mul(d, a, b, N)", FLOATS + INTEGERS, np.multiply),
    ("Max(d, a, b, N)", FLOATS + INTEGERS, np.maximum),
    ("Min(d, a, b, N)", FLOATS + INTEGERS, np.minimum),
    ("Adds(d, a, T(3), N)", FLOATS + INTEGERS, lambda a, b: a + 3),
    ("Muls(d, d, T(-3), N)", FLOATS + INTEGERS, lambda a, b: b * -3),
    ("Maxs(d, a, T(1), N)", ("float32", "int32"), lambda a, b: np.maximum(a, 1)),
    ("Mins(d, a, T(1), N)", ("float32", "int32"), lambda a, b: np.minimum(a, 1)),
    ("Relu(d, a, N)", ("float32", "int32"), lambda a, b: np.maximum(a, 0)),
    ("Abs(d, a, N)", FLOATS, lambda a, b: abs(a)),
    ("FusedMulAdd(d, a, a, N)", FLOATS, lambda a, b: a * b + a),
    ("MulAddDst(d, a, a, N)", FLOATS, lambda a, b: a * a + b),
    ("Axpy(d, a, T(3), N)", FLOATS, lambda a, b: a * 3 + b),
    ("And(d, a, b, N)", ("uint16",), np.bitwise_and),
    ("Or(d, a, b, N)", ("int16",), np.bitwise_or),
    ("Not(d, a, N)", ("uint16",), lambda a, b: ~a),
    ("ShiftLeft(d, a, T(5), N)", SHIFTED, lambda a, b: a << 5),
    ("ShiftLeft(d, a, T(8 * sizeof(T)), N)", INTEGERS, lambda a, b: 0 * a),
    ("ShiftRight(d, a, T(5), N)", SHIFTED, lambda a, b: a >> 5),
    ("ShiftRight(d, a, T(8 * sizeof(T)), N)", SHIFTED, lambda a, b: shifted_right(a, 40)),
    ("Duplicate(d, T(7), N - 3)", ("float16", "uint32"), lambda a, b: [*[7] * (N - 3), *b[-3:]]),
    (
        """for (int i = 0; i < N; i++) offsets.SetValue(i, (N - 2 - i / 2) * sizeof(T));
        FLAG(S_V); Gather(d, a, offsets, sizeof(T), N)""",
        ("int32", "uint16"),
        lambda a, b: a[::-1][: N // 2].repeat(2),
    ),
    (
        "GatherMask(d, a, uint8_t(2), false, 0, {1, N * sizeof(T) / 256, 8, 0}, kept)",
        ("int32", "uint16"),
        lambda a, b: [*a[1::2], *b[N // 2 :]],
    ),
    (
        "GatherMask(d, a, uint8_t(5), false, 0, {1, 4, 8, 0}, kept); ALL; d.SetValue(N - 1, kept)",
        ("int32",),
        lambda a, b: [*a[2::4], *b[N // 4 : -1], N // 4],
    ),
    ("Brcb(d, a, 4, {1, 8})", ("int32",), lambda a, b: a[:32].repeat(8)),
    (
        "BlockReduceMax(d, a, 4, 64, 1, 1, 8)",
        ("float32",),
        lambda a, b: [*a.reshape(-1, 8).max(1), *b[32:]],
    ),
    (
        "WholeReduceMin(d, a, 50, 4, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE)",
        ("float32",),
        lambda a, b: [*a.reshape(4, 64)[:, :50].min(1), *b[4:]],
    ),
    (
        "WholeReduceSum(d, a, 4, 2, 1, 1, 8)",
        FLOATS,
        lambda a, b: [
            *((r[0] + r[1]) + (r[2] + r[3]) for r in a.reshape(-1, 256 // a.itemsize)[:2]),
            *b[2:],
        ],
    ),
    *(
        (
            f"""Compare(bits, a, b, CMPMODE::{mode}, N); V;
            Select(d, bits, a, T(9), SELMODE::VSEL_TENSOR_SCALAR_MODE, N)""",
            ("float32",),
            lambda a, b, test=test: np.where(test(a, b), a, 9),
        )
        for mode, test in {
            "LT": np.less,
            "GT": np.greater,
            "EQ": np.equal,
            "LE": np.less_equal,
            "GE": np.greater_equal,
            "NE": lambda a, b: (a < b) | (a > b),  # K29
        }.items()
    ),
    (
        """CompareScalar(bits, a, T(1), CMPMODE::GE, N); V;
        Select(d, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, N)""",
        FLOATS,
        lambda a, b: np.where(a >= 1, a, b),
    ),
]
ONE_ULP_OFF = [
    ("Div(d, a, b, N)", FLOATS, np.divide),
    ("Sqrt(d, a, N)", FLOATS, lambda a, b: np.sqrt(a)),
    ("Exp(d, a, N)", ("float32",), lambda a, b: np.exp(a.astype(float))),
    ("Ln(d, a, N)", ("float32",), lambda a, b: np.log(a.astype(float))),
]
ROUGH = [
    ("Reciprocal(d, a, N)", ("float32",), lambda a, b: 1 / a),
    ("Rsqrt(d, a, N)", ("float32",), lambda a, b: a**-0.5),
]
ROUNDINGS = {
    "RINT": round,
    "FLOOR": math.floor,
    "CEIL": math.ceil,
    "ROUND": lambda q: math.floor(abs(q) + Fraction(1, 2)) * (1 if q > 0 else -1),
    "TRUNC": math.trunc,
    "ODD": lambda q: q if q.denominator == 1 else math.floor(q) | 1,
}
FIVE = tuple(ROUNDINGS)[:5]
CASTS = {
    ("float32", "float16"): ("NONE", *ROUNDINGS),
    **{("float32", to): FIVE for to in ("float32", "bfloat16", "int16", "int32", "int64")},
    **{("float16", to): FIVE for to in ("int8", "uint8", "int16", "int32")},
    **{(wide, "float32"): FIVE for wide in ("int32", "int64")},
    ("bfloat16", "int32"): FIVE,
    ("int16", "float16"): FIVE,
    **{(narrow, "float32"): ("NONE",) for narrow in ("float16", "bfloat16", "int16")},
    **{(narrow, "float16"): ("NONE",) for narrow in ("int8", "uint8")},
    **dict.fromkeys([("int32", "int16"), ("int32", "int64"), ("int64", "int32")], ("NONE",)),
}


def cases(rows):
    return [
        pytest.param(call, dtype, answer, id=f"{dtype} {' '.join(call.split())[:40]}")
        for call, dtypes, answer in rows
        for dtype in dtypes
    ]


def c_type(dtype):
    return C_TYPES.get(dtype, f"{dtype}_t")


def lanewise(call, dtype):
    return f"""using T = {c_type(dtype)}; constexpr int N = {N}, B = N * sizeof(T); uint64_t kept;
        auto a = at<T>(0, N), b = at<T>(2048, N), d = at<T>(4096, N);
        auto offsets = at<uint32_t>(6144, N); auto bits = at<uint8_t>(8192, 32); InitSocState();
        load(a, x, B); load(b, x + B, B); load(d, x + B, B); ALL; {call}; ALL;
        store(y, d, B); ALL;"""


def casting(source, target):
    return f"""auto a = at<{c_type(source)}>(0, {N}); auto d = at<{c_type(target)}>(2048, {N});
        InitSocState(); load(a, x, {N} * sizeof a.GetValue(0)); ALL; Cast(d, a, RoundMode(n), {N});
        ALL; store(y, d, {N} * sizeof d.GetValue(0)); ALL;"""


ROWS = """InitSocState(); auto a = at(0, 256); int64_t core = GetBlockIdx();
    DataCopyPad(a, global<float>(x)[1 + 40 * core], {3, 20, 12, 1, 0}, {true, 1, 2, -1.f}); ALL;
    DataCopyPad(global<float>(y)[30 * core], a, {3, 32, 1, 8, 0}); Abs(a[128], a, 8); ALL;"""


@pytest.fixture(scope="module")
def run():
    bodies = [lanewise(*case.values[:2]) for case in cases(EXACT + ONE_ULP_OFF + ROUGH)]
    bodies += [*(casting(*pair) for pair in CASTS), ROWS]
    names = {body: f"k{number}" for number, body in enumerate(bodies)}
    binary = Binary(Cann(), "".join(entry(name, body) for body, name in names.items()))

    def run_body(body, *arguments, **keywords):
        return binary.run(names[body], *arguments, **keywords)

    run_body.sim = binary.cann.sim
    with np.errstate(all="ignore"):
        yield run_body


def dtype_of(name):
    return np.dtype(bfloat16 if name == "bfloat16" else name)


def samples(name):
    """Two rows that start with every pair of edge values."""
    generator, dtype = np.random.default_rng(0), dtype_of(name)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = generator.integers(info.min, info.max, (2, N), dtype)
        values[:, N // 2 :] >>= generator.integers(0, info.bits, (2, N // 2)).astype(dtype)
        edges = np.array([0, 1, 2, 3, info.max - 1, info.max, info.min, info.min + 1], dtype)
    else:
        info = np.finfo(np.float16 if name == "float16" else np.float32)
        values = generator.normal(size=(2, N)) * 2.0 ** generator.integers(-26, 18, (2, N))
        values[:, -24:] = [*np.arange(-4, 4, 0.5), *(1 + np.arange(8) / 2**11)]
        edges = np.array([0, 1, -2.5, info.smallest_subnormal, info.max, np.inf, -np.inf, np.nan])
    values[:, :64] = np.reshape(np.meshgrid(edges, edges), (2, 64))
    return values.astype(dtype)


def outcome(run, call, dtype, answer):
    x = samples(dtype)
    return run(lanewise(call, dtype), x, N, dtype), np.array(answer(*x)).astype(dtype)


@pytest.mark.parametrize(("call", "dtype", "answer"), cases(EXACT))
def test_exact_instructions(run, call, dtype, answer):
    assert_array_equal(*outcome(run, call, dtype, answer))


@pytest.mark.parametrize(("call", "dtype", "answer"), cases(ONE_ULP_OFF))
def test_results_are_one_ulp_off_either_way(run, call, dtype, answer):
    got, right = outcome(run, call, dtype, answer)
    plain = np.isfinite(right) & (right != 0)
    assert_array_equal(got[~plain], right[~plain])
    bits = f"i{got.itemsize}"
    assert set(got[plain].view(bits) - right[plain].view(bits)) == {-1, 1}


@pytest.mark.parametrize(("call", "dtype", "answer"), cases(ROUGH))
def test_estimates_are_rough(run, call, dtype, answer):
    got, right = outcome(run, call, dtype, answer)
    assert 1e-3 < np.nanmax(abs(got / right - 1)[64:]) < 1e-2


def test_there_is_no_fused_multiply_add(run):
    x = np.float32([[1 + 2**-12] * N, [-1 - 2**-11] * N])
    assert not run(lanewise("MulAddDst(d, a, a, N)", "float32"), x, N, "float32").any()


def test_rounding_to_a_whole_float_loses_the_sign_of_zero(run):
    whole = run(casting("float32", "float32"), np.full(N, -0.0, "float32"), N, "float32", n=5)
    assert not np.signbit(whole).any()


def exact_cast(value, source, target, mode):
    to_whole = ROUNDINGS.get(mode, round)
    if "int" in target:
        info = np.iinfo(target)
        finite = value if abs(value) != math.inf else math.copysign(1e30, value)
        return 0 if value != value else min(max(to_whole(Fraction(finite)), info.min), info.max)
    if not math.isfinite(value) or not value:
        return value
    if source == target:
        return float(to_whole(Fraction(value)))
    digits, lowest = {"float32": (24, -126), "float16": (11, -14), "bfloat16": (8, -126)}[target]
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, lowest) - digits + 1)
    result, most = (
        to_whole(Fraction(value) / unit) * unit,
        (2 - 2 ** (1 - digits)) * 2 ** (1 - lowest),
    )
    if abs(result) > most:
        inwards = mode in ("TRUNC", "ODD", "FLOOR" if value > 0 else "CEIL")
        return math.copysign(most if inwards else math.inf, value)
    return float(result)


@pytest.mark.parametrize(("source", "target"), CASTS)
def test_casts(run, source, target):
    x = samples(source)[0]
    values = x.tolist() if "int" in source else x.astype(float).tolist()
    for mode in CASTS[source, target]:
        number = ["NONE", *ROUNDINGS].index(mode)
        got = run(casting(source, target), x, N, dtype_of(target), n=number)
        expected = [exact_cast(value, source, target, mode) for value in values]
        assert_array_equal(got if "int" in target else got.astype(float), expected, mode)


def test_rows_gaps_and_padding_on_several_cores_are_counted(run):
    x = np.arange(80, dtype=np.float32)
    y = run(ROWS, x, 60, np.float32, blocks=2).reshape(2, 3, 10)
    assert_array_equal(y[..., 1:6], x.reshape(2, 5, 8)[:, :3, 1:6])
    assert (y[..., [0, 6, 7]] == -1).all()
    assert not y[..., 8:].any()
    assert run.sim.kernel_runs[-1][1:] == (2, 2, 2 * 32, 2 * 60, 2 * 96)
