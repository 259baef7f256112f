"""float64 and 64-bit integers in 32-bit lanes give the processor's own bits."""

import ml_dtypes
import numpy as np
import pytest

from aclnn_array._fusion import interpreter
from aclnn_array._fusion.interpreter import interpret
from aclnn_array._fusion.ir import walk
from tools.softfloat_cases import (
    differences,
    hard_floats,
    hard_integers,
    hard_pairs,
    in_words,
    operation,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 30_000
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
NUMPY_NAMES = {"round": "rint"}
WIDE = [np.int64, np.uint64]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, *WIDE]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


@pytest.fixture
def random():
    return np.random.default_rng(64)


def check(function, operands, expected):
    routine, found = in_words(function, operands, interpret)
    assert all(node.dtype.itemsize <= 4 for node in walk(routine.nodes))
    wrong = differences(found, expected)[:3]
    assert not wrong.size, [
        x[wrong].tolist() for x in (*operands, found.view(expected.dtype), expected)
    ]
    return found.view(expected.dtype)


def check_operation(name, *operands):
    return check(operation(name), operands, getattr(np, NUMPY_NAMES.get(name, name))(*operands))


@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "copysign", *COMPARISONS]
)
def test_pairs_of_float64(name, random):
    check_operation(name, *hard_pairs(random, COUNT))


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_extremes_keep_nan(name, random):
    x, y = hard_pairs(random, COUNT)
    either = (x != 0) | (y != 0)  # NumPy leaves open which of two zeros it gives.
    check_operation(name, x[either], y[either])


@pytest.mark.parametrize(
    "name",
    [
        *("sqrt", "negative", "abs", "sign", "signbit", "floor", "ceil", "trunc", "round"),
        *("isnan", "isfinite", "isinf", "isposinf", "isneginf"),
    ],
)
def test_single_float64(name, random):
    check_operation(name, np.concatenate(hard_pairs(random, COUNT)))


@pytest.mark.parametrize("name", ["add", "multiply", "divide"])
def test_a_nan_result_is_quiet(name, random):
    found = check_operation(name, *hard_pairs(random, 2000))
    assert (found[np.isnan(found)].view(np.int64) & 1 << 51).all()


@pytest.mark.parametrize("direction", [-np.inf, np.inf])
def test_no_result_depends_on_how_the_target_divides(direction, random, monkeypatch):
    exact = interpreter.evaluate

    def rough(node, *operands):
        result = exact(node, *operands)
        is_rough = node.opcode in ("divide", "sqrt")
        return np.nextafter(result, np.float32(direction)) if is_rough else result

    monkeypatch.setattr(interpreter, "evaluate", rough)
    x, y = hard_pairs(random, COUNT)
    check_operation("divide", x, y)
    check_operation("sqrt", abs(y))
    x, y = (hard_integers(random, COUNT, np.uint64) for _ in range(2))
    check(operation("div_trunc"), (x, y), x // y)


@pytest.mark.parametrize(("name", "limit"), [("multiply", 160), ("add", 220)])
def test_instructions_with_all_special_values(name, limit):
    routine, _ = in_words(operation(name), [np.ones(1)] * 2, interpret)
    assert not any(node.block for node in routine.nodes)
    # A bitcast moves nothing, and `ceil` is a mode of the cast that follows it.
    free = ("constant", "bitcast", "ceil")
    assert sum(node.opcode not in free for node in routine.nodes) <= limit


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "maximum", "bitwise_xor", "bitwise_and", *COMPARISONS]
)
def test_pairs_of_integers(name, dtype, random):
    check_operation(name, *(hard_integers(random, COUNT // 3, dtype) for _ in range(2)))


@pytest.mark.parametrize("dtype", WIDE)
def test_integer_quotients(dtype, random):
    x, y = (hard_integers(random, COUNT, dtype) for _ in range(2))
    check(operation("div_trunc"), (x, y), (x - np.fmod(x, y)) // y)


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("name", ["bitwise_left_shift", "bitwise_right_shift"])
def test_shifts(name, dtype, random):
    x, counts = hard_integers(random, 5000, dtype), random.integers(-3, 70, 5000).astype(dtype)
    counts[::50] = x[::50]
    check_operation(name, x, counts)
    for count in (0, 1, 31, 32, 33, 63, 64):
        shifted = getattr(np, name)(x, dtype(count))
        check(lambda x, count=count: x.builder.apply(name, x, count), [x], shifted)


@pytest.mark.parametrize("source", [np.bool_, *INTEGERS, *FLOATS])
def test_casts(source, random):
    is_float = source in FLOATS
    if source == np.float32:
        x = hard_integers(random, COUNT, np.int32).view(source)
    else:
        x = hard_floats(random, COUNT) if is_float else hard_integers(random, COUNT, np.int64)
        x = x.astype(source)
    for dtype in map(np.dtype, [np.bool_, *INTEGERS, *FLOATS]):
        if 8 in (x.itemsize, dtype.itemsize):
            fits = np.ones(len(x), bool)
            if is_float and dtype.kind in "iu":
                whole, limits = np.trunc(x.astype(float)), np.iinfo(dtype)
                fits = (whole >= limits.min) & (whole < float(limits.max + 1))
            check(lambda x, dtype=dtype: x.convert(dtype), [x[fits]], x[fits].astype(dtype))


def test_complex128(random):
    z, w = (np.stack(hard_pairs(random, 5000), -1).view(complex)[:, 0] for _ in range(2))
    product = np.stack([z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real], -1)
    check(operation("multiply"), [z, w], product.reshape(-1))
    check(operation("subtract"), [z, w], (z - w).view(float))


def test_the_same_code_on_the_processor():
    pytest.importorskip("llvmlite")
    from tools.check_softfloat import wrong_answers

    wrong = wrong_answers(200_000)
    assert wrong.keys() >= {"add", "multiply", "divide", "sqrt"}
    assert wrong.total() == 0
