"""Compositions against mpmath, the standard's special cases, and CANN's traps."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array_sim._config import Fault
from tests.support import FLOATS, assert_same, saturates

INF, NAN = math.inf, math.nan
COUNT = 300


def spread(dtype, low, high, seed=0):
    """Numbers of both signs, with magnitudes spread evenly from 2**low to 2**high."""
    generator = np.random.default_rng(seed)
    signs = generator.choice([-1, 1], COUNT)
    return (signs * 2.0 ** generator.uniform(low, high, COUNT)).astype(dtype)


def in_plane(dtype, low, high):
    return (spread(float, low, high) + 1j * spread(float, low, high, 1)).astype(dtype)


def angles():
    """Every exponent, and float32 values that lie very near a multiple of pi / 2."""
    near = [16367173 * 2.0**72, 10741887 * 2.0**11, 16573937 * 2.0**-16, 52516.434, 105032.87]
    every = 1.37 * 2.0 ** np.arange(-3, 127)
    return np.concatenate([near, every, -every, spread(float, 14, 127)]).astype(np.float32)


EXACT = {
    "abs": abs,
    "logaddexp": lambda x1, x2: mpmath.log(mpmath.exp(x1) + mpmath.exp(x2)),
}
# A function, its arguments, and the error allowed in units of eps times the exact magnitude.
CASES = {
    "expm1": ("expm1", [spread("f8", -8, 9)], 3),
    "expm1 tiny": ("expm1", [spread("f8", -1000, -8)], 2),
    "tanh": ("tanh", [spread("f8", -30, 10)], 2),
    "logaddexp": ("logaddexp", [abs(spread("f8", -3, 12)), spread("f8", -3, 12, 1)], 2),
    **{name: (name, [angles()], 3) for name in ("sin", "cos", "tan")},
    **{
        f"hypot {dtype} {low}": ("hypot", [spread(dtype, low, low + 9, s) for s in (0, 1)], 1.5)
        for dtype, lows in [("f4", [-125, -52, 0, 44, 117]), ("f8", [-1020, -389, 0, 380, 1013])]
        for low in lows
    },
    "log1p huge": ("log1p", [np.array([1.7e308 + 1.7e308j])], 2),
    "abs c16": ("abs", [in_plane("c16", -1000, 1000)], 1.5),
    **{
        f"{name} {dtype}": (name, [in_plane(dtype, -20, 4)], 4)
        for name in ("expm1", "log1p", "tanh", "asin", "acos", "atan")
        for dtype in ("c8", "c16")
    },
}


@cache
def exact_results(case):
    name, arguments, _ = CASES[case]
    function = EXACT.get(name) or getattr(mpmath, name)
    with mpmath.workprec(200):
        return [
            function(*map(mpmath.mpmathify, row))
            for row in zip(*(x.tolist() for x in arguments), strict=True)
        ]


def worst_error(case):
    name, arguments, _ = CASES[case]
    results = xp.asnumpy(getattr(xp, name)(*map(xp.asarray, arguments)))
    pairs = zip(results.tolist(), exact_results(case), strict=True)
    errors = [float(abs(got - exact) / abs(exact)) for got, exact in pairs]
    return np.max(errors) / np.finfo(results.dtype).eps


@pytest.mark.parametrize("case", CASES)
def test_against_mpmath(case, device):
    assert worst_error(case) <= CASES[case][2]


def test_tanh_never_exceeds_one(device):
    assert xp.asnumpy(xp.tanh(xp.asarray(np.linspace(15, 25, 2000)))).max() == 1


def test_hypot_of_whole_triangles_is_exact(device):
    x1, x2, expected = np.float32([[3, 5, 20, 0, 0], [4, -12, 21, -7.3, 0], [5, 13, 29, 7.3, 0]])
    assert_same(xp.hypot(xp.asarray(x1), xp.asarray(x2)), expected)


@pytest.mark.parametrize("name", ["sqrt", "expm1", "log1p", "sin", "tan", "tanh", "round"])
def test_zero_keeps_its_sign(name, device):
    for dtype in (xp.float32, xp.float64):
        zeros = np.array([0.0, -0.0], dtype)
        assert_same(getattr(xp, name)(xp.asarray(zeros)), zeros)


COMPLEX_CASES = [
    ("expm1", complex(-0.0, 0), complex(0, 0)),
    ("expm1", complex(INF, 0), complex(INF, 0)),
    ("expm1", complex(NAN, 0), complex(NAN, 0)),
    ("expm1", complex(-INF, 1), complex(-1, 0)),
    ("expm1", complex(1000, 0), complex(INF, 0)),
    ("log1p", complex(-1, 0), complex(-INF, 0)),
    ("tanh", complex(INF, 2), complex(1, 0)),
    ("tanh", complex(-INF, -2), complex(-1, -0.0)),
    ("tanh", complex(0, INF), complex(0, NAN)),
    ("sign", complex(INF, NAN), complex(NAN, NAN)),
    ("sign", complex(0, 0), complex(0, 0)),
    ("acos", complex(1, 0), complex(0, -0.0)),
    ("conj", complex(INF, 0), complex(INF, -0.0)),
    ("round", complex(-0.3, 2.5), complex(-0.0, 2)),
]


@pytest.mark.parametrize("dtype", [xp.complex64, xp.complex128], ids=str)
def test_complex_special_cases(dtype, device):
    if saturates(device):
        pytest.skip("this chip gives no infinity or NaN")
    for name, given, expected in COMPLEX_CASES:
        result = getattr(xp, name)(xp.asarray(given, dtype=dtype))
        assert (name, repr(complex(result))) == (name, repr(expected))


@pytest.mark.parametrize("name", ["asin", "acos", "atan", "log1p"])
def test_the_sign_of_zero_picks_the_side_of_a_branch_cut(name, device):
    parts = [(a, b) for a in (2.0, -2.0) for b in (0.0, -0.0)]
    values = np.array([complex(*p) for p in parts] + [complex(*p[::-1]) for p in parts])
    assert_same(getattr(xp, name)(xp.asarray(values)), getattr(np, name)(values), ulp=4)


@pytest.fixture(params=["8.1", "9.1"])
def table_alone(request, unchecked, new_card):
    """An A2 without first-use checks, on which nothing may leave the device."""
    with xp.use_device(new_card("a2", release=request.param)), xp.options(fallback="error"):
        yield


def test_traps_are_avoided(table_alone):
    near_one = xp.asarray([1 + 1e-10, INF])
    assert_same(near_one == 1, [False, False])
    assert_same(xp.isnan(near_one), [False, False])
    assert_same(xp.exp(xp.asarray([1])), [math.e], ulp=1)
    assert_same(xp.asarray([2049], dtype=xp.int32) == xp.asarray(np.float16(2048)), [False])
    assert_same(xp.signbit(xp.asarray([-0.0, -NAN, 0.0])), [True, True, False])
    assert_same(xp.round(xp.asarray([1.4999999999999998, -0.3])), [1.0, -0.0])
    assert_same(xp.round(xp.asarray(np.float32([-0.3]))), np.float32([-0.0]))
    assert_same(xp.asarray(np.uint8([200])) >> xp.asarray(np.uint8([8])), np.uint8([0]))
    assert_same(xp.asarray(np.int32([1])) << xp.asarray(np.int32([32])), np.int32([0]))
    assert_same(xp.sign(xp.asarray(np.float32([NAN]))), np.float32([NAN]))
    assert_same(xp.maximum(xp.asarray([NAN, 1]), xp.asarray([1, NAN])), [NAN, NAN])
    assert_same(xp.asarray([3.0]) ** (2 + 1e-9), [3 ** (2 + 1e-9)], ulp=2)
    assert_same(xp.asarray(np.float32([1000.1])) >= 1000.1, [True])
    assert_same(xp.asarray(np.int32([2**24 + 1])) % 2, np.int32([1]))
    assert_same(xp.logaddexp(xp.asarray([1 + 1e-10]), -INF), [1 + 1e-10])


def test_log_of_many_short_rows_does_not_time_out(table_alone):
    x = xp.full((2**18, 2, 2), 2.0, dtype=xp.float32)
    assert_same(xp.log(x), np.full(x.shape, math.log(2), np.float32), ulp=1)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nextafter_around_zero_and_infinity(dtype, device):
    limits = dt.float_limits(dtype)
    least, most = float(limits.smallest_subnormal), float(limits.max)
    rows = [(0, -1, -least), (-least, 1, -0.0), (0, -0.0, -0.0), (most, INF, INF), (INF, 0, most)]
    x1, x2, expected = np.array(rows).astype(dtype).T
    result = xp.asnumpy(xp.nextafter(xp.asarray(x1), xp.asarray(x2)))
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["exp", "sin"])
def test_a_wrong_float32_kernel_gives_way_to_float64(name, new_card):
    card = new_card(faults=[Fault(name.capitalize(), "narrow", "float32")])
    values = np.tile(np.float32([0.1, -7.3]), 2**15)  # Fewer angles never meet the kernel.
    with pytest.warns() as caught, xp.options(fallback="error"):
        result = getattr(xp, name)(xp.asarray(values, device=card))
    assert "failed its check" in str(caught.pop(xp.DeviceWarning).message)
    assert_same(result, getattr(np, name)(values), ulp=2)
