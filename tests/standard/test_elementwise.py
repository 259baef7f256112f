"""Every elementwise function against NumPy and array-api-strict, in every kind of layout."""

import array_api_strict as strict
import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.signatures import declared
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_same, placed, tolerance_of

NAMES = sorted(
    name
    for name in strict.__all__
    if getattr(getattr(strict, name), "__module__", "").endswith("_elementwise_functions")
)
SHAPES = [((), (), ()), ((0, 3), (3,), ()), ((3, 1, 4), (2, 1), (4,)), ((5,), (5,), (5,))]
LAYOUTS = ["dense", "strided", "reversed", "shifted"]
# Functions without a record of their own.
ULP = {"square": 2, "reciprocal": 4, "real": 0, "imag": 0}


def arity(name):
    parameters = declared(getattr(xp, name)).parameters
    return len(parameters.keys() - {"out", "keywords", "decimals"})


def operands(name, dtype, shapes, seed):
    samples = Samples(dtype)
    values = [samples.signed(*shape, seed=seed + i) for i, shape in enumerate(shapes)]
    if "shift" in name or (name == "pow" and dtype.kind in "iu"):
        values[1] = samples.of(np.random.default_rng(seed).integers(9, size=shapes[1]))
    if name == "clip":
        values[2] = np.asarray(np.maximum(values[1], values[2]))
    if name in ("asin", "acos", "atanh", "log1p") and dtype.kind == "f":
        values[0] = np.asarray(values[0] / dtype.type(4))
    if name == "logaddexp":
        values[0] = np.asarray(abs(values[0]))
    return values[: arity(name)]


def test_the_standard_has_these_functions():
    assert len(NAMES) == 67
    assert set(NAMES) <= set(xp.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_matches_numpy_and_strict(name, device):
    generator = np.random.default_rng(list(f"{name}{device}".encode()))
    compared = 0
    for index in generator.permutation(len(dt.STANDARD)):
        dtype, shapes = dt.STANDARD[index], SHAPES[compared]
        values = operands(name, dtype, shapes, int(generator.integers(1000)))
        try:
            standard = np.from_dlpack(getattr(strict, name)(*map(strict.asarray, values)))
        except TypeError:
            continue  # The standard does not define it for this dtype.
        arrays = [placed(x, device, generator.choice(LAYOUTS)) for x in values]
        result = getattr(xp, name)(*arrays)
        ulp = ULP[name] if name in ULP else tolerance_of(name, device, *values)
        assert_same(result, standard, device, ulp=ulp)
        assert_same(result, getattr(np, name)(*values), device, ulp=ulp)
        for array, before in zip(arrays, values, strict=True):
            assert_same(array, before)
        if (compared := compared + 1) == len(SHAPES):
            break
    assert compared


@pytest.mark.parametrize("name", ["sin", "hypot", "round", "clip", "bitwise_right_shift", "conj"])
def test_rank_above_eight(name, device):
    dtype = {"bitwise_right_shift": xp.int32, "conj": xp.complex64}.get(name, xp.float32)
    values = operands(name, dtype, [(2, 1, 2, 1, 1, 1, 1, 1, 1, 3)] * 3, 0)
    result = getattr(xp, name)(*(placed(x, device, "strided") for x in values))
    assert_same(result, getattr(np, name)(*values), device, ulp=4)


@pytest.mark.parametrize("chip", ["a2", "a3"])
def test_stays_on_the_device(chip, unchecked, new_card):
    device, on_host = new_card(chip, release="8.1"), []
    for name in NAMES:
        for dtype in (xp.bool, xp.int32, xp.int64, xp.float16, xp.float32, xp.float64):
            try:
                route = xp.route(name, dtype, device=device)
            except TypeError:
                continue
            if route.kind == "host":
                on_host.append((name, dtype, route.reason))
    assert on_host == []


def test_float32_stays_on_the_ai_core(a2):
    units = {}
    for name in NAMES:
        if not name.startswith("bitwise"):
            units[name] = xp.route(name, xp.float32).unit
    periodic = {"sin", "cos", "tan"}  # Only while the array is small.
    on_the_ai_cpu = {name for name in units if units[name] == "AI CPU"}
    assert on_the_ai_cpu == {"floor_divide", "remainder", *periodic}
    assert {xp.route(name, xp.float32, shape=(2**16,)).unit for name in periodic} == {"AI Core"}


@pytest.mark.parametrize("name", ["sin", "tan", "maximum", "clip", "hypot", "round", "sign"])
def test_nothing_waits(name, a2):
    arguments = [xp.ones(3, dtype=xp.float32)] * arity(name)
    xp.route(name, xp.float32)  # First-use checks are not the function's waits.
    with xp.profile() as profile:
        getattr(xp, name)(*arguments)
    assert (profile.syncs, profile.bytes_to_host, profile.host_fallbacks) == (0, 0, [])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("bitwise_left_shift", "float32"),
        ("bitwise_right_shift", "bfloat16"),
        ("atan2", "complex64"),
        ("hypot", "complex128"),
        ("logaddexp", "complex64"),
        ("copysign", "complex64"),
        ("nextafter", "complex64"),
        ("signbit", "complex64"),
        ("remainder", "complex64"),
        ("sign", "bool"),
        ("negative", "bool"),
    ],
)
def test_wrong_dtype_is_named_before_any_kernel(name, dtype, device):
    x = xp.empty(2, dtype=dtype)
    with xp.profile() as profile, pytest.raises(TypeError, match=f"{name} is not .* {dtype}"):
        getattr(xp, name)(*[x] * arity(name))
    assert profile.launches == []


@pytest.mark.parametrize("name", [name for name in NAMES if arity(name) > 1])
def test_shapes_that_do_not_broadcast(name, a2):
    arguments = [xp.empty(2 + i, dtype=xp.int32) for i in range(arity(name))]
    with pytest.raises(ValueError, match="broadcast"):
        getattr(xp, name)(*arguments)


def test_real_and_imag_are_views(device):
    z = placed(np.array([1 + 2j, 3 - 4j], np.complex64), device, "reversed")
    xp.real(z)[0] = 7
    xp.imag(z)[1] = 9
    assert_same(z, np.array([7 + 2j, 3 + 9j], np.complex64))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype.kind != "c"], ids=str)
def test_parts_of_real_numbers(dtype, a2):
    values = Samples(dtype).signed(4)
    x = xp.asarray(values)
    assert_same(xp.real(x), values)
    assert_same(xp.conj(x), values)
    assert_same(xp.imag(x), np.zeros_like(values))


def test_integers_are_taken_as_floats(device):
    x = xp.asarray([3, 2**24 + 1])
    assert_same(xp.reciprocal(x), 1 / np.array([3, 2**24 + 1]), ulp=1)
    assert_same(xp.log(x), np.log([3, 2**24 + 1]), ulp=2)
    assert_same(xp.square(xp.asarray([True, False])), np.array([1, 0], np.int8))


CLIPS = [
    (np.int8([-100, 5, 100]), -1000, 1000, np.int8([-100, 5, 100])),
    (np.uint8([0, 5, 200]), -1, 7, np.uint8([0, 5, 7])),
    (np.uint8([0, 5, 200]), 2**70, None, np.uint8([255, 255, 255])),
    (np.int8([-100, 5, 100]), np.array([-300, 6, 0]), np.int64(300), np.int8([-100, 6, 100])),
    (np.uint64([2**63 + 1, 1]), np.array([-1, 3]), None, np.uint64([2**63 + 1, 3])),
    (np.int32([0, 1, 2]), 0.5, 1.5, np.float64([0.5, 1, 1.5])),
    (np.float32([0, 1, 2]), np.array([0.5]), np.float64(1.5), np.float32([0.5, 1, 1.5])),
    (np.float32([0, 1, 2]), None, 1, np.float32([0, 1, 1])),
    (np.float32([0, 1, 2]), None, None, np.float32([0, 1, 2])),
    (np.float32([0, 1, 9]), 5, 2, np.float32([2, 2, 2])),
    (np.float32([np.nan, 1]), 0, 2, np.float32([np.nan, 1])),
    (np.float32([0, 1]), np.nan, 2, np.float32([np.nan, np.nan])),
    (np.float32([0, 1]), 0, np.nan, np.float32([np.nan, np.nan])),
]


def test_clip_keeps_the_dtype_of_x(device):
    for x, low, high, expected in CLIPS:
        assert_same(xp.clip(xp.asarray(x), min=low, max=high), expected, device)


def test_extremes_with_scalars(device):
    values = np.float32([-1, 2, np.nan])
    for name in ("maximum", "minimum"):
        ours, numpys = getattr(xp, name), getattr(np, name)
        for scalar in (1, 0.5, np.nan, np.float64(0.1)):
            assert_same(ours(xp.asarray(values), scalar), numpys(values, scalar))
            assert_same(ours(scalar, xp.asarray(values)), numpys(scalar, values))


def test_maximum_with_a_scalar_is_two_launches(a2):
    x = xp.ones(3, dtype=xp.float64)
    with xp.profile() as profile:
        xp.maximum(x, 0)
    assert profile.launches == ["aclnnLeTensor", "aclnnSWhere"]
