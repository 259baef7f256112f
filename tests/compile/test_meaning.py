"""A compiled function means what the eager one does."""

import inspect
import math
import operator
import pickle
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import aclnn_array as xp

Pair = namedtuple("Pair", "left right")
A = xp.asarray
weights = scale = None


def values(x):
    return xp.asnumpy(x).tolist()


def test_arguments_and_results_may_be_nested(place, counted):
    def f(pair, *rest, table, flag=True):
        total = pair.left + pair.right[0] + rest[0] * table["k"]
        return {"all": [total, Pair(-total, None)], "kept": OrderedDict(n=3, name="x")}, flag

    compiled = counted(f)
    for k in (1.0, 2.0):
        result, flag = compiled(Pair(A([1.0]), [A([2.0])]), A([k]), table={"k": k})
        total, pair = result["all"]
        assert (values(total), values(pair.left)) == ([3 + k * k], [-3 - k * k])
        assert (pair.right, result["kept"], flag) == (None, OrderedDict(n=3, name="x"), True)
        result["kept"]["n"] = 4
    assert len(compiled.runs) == 1


def test_writes_to_arguments_and_their_views_happen(place, counted):
    def f(x, y):
        x[1:] += x[:-1]
        y.T[0] = x[:2]
        return x, y[1]

    compiled, rows = counted(f), A([[1.0, 2, 3], [4, 5, 6]])
    for row, expected in zip(rows, ([1, 3, 5], [4, 9, 11]), strict=True):
        y = xp.zeros((2, 2))
        same, view = compiled(row, y)
        view += 100
        assert same is row
        assert values(row) == expected
        assert values(y) == [[expected[0], 0], [expected[1] + 100, 100]]
    assert len(compiled.runs) == 1


@pytest.mark.parametrize(
    "cut",
    [
        lambda x, y: (x[:4], y[:4]),
        lambda x, y: (x[:4],) * 2,
        lambda x, y: (x[:4], x[:4]),
        lambda x, y: (x[:4], x[1:5]),
        lambda x, y: (x[2:], x[:4]),
        lambda x, y: (x[:4], x[3::-1]),
    ],
)
def test_two_arguments_may_share_memory(place, cut):
    def f(a, b):
        before = b * 2
        a += b
        return before, b * 2, a is b

    compiled = xp.compile(f)
    compiled(xp.ones(4), xp.ones(4))
    for _ in range(2):
        ours, theirs = [xp.arange(6.0), xp.ones(6)], [np.arange(6.0), np.ones(6)]
        *results, same = compiled(*cut(*ours))
        *expected, is_same = f(*cut(*theirs))
        assert [*map(values, [*results, *ours]), same] == [*map(values, expected + theirs), is_same]


def test_a_loop_may_change_how_its_arguments_share_memory(place):
    def f(a, b):
        a += 1
        return a * b, a is b

    cuts = [
        lambda x, y: (x[:3], y[:3]),
        lambda x, y: (x[:3],) * 2,
        lambda x, y: (x[:3], x[:3]),
        lambda x, y: (x[:3], x[1:4]),
        lambda x, y: (x[:3], y[1:4]),
        lambda x, y: (y[2:5], y[3:]),
        lambda x, y: (x[1:4], x[:3]),
        lambda x, y: (x[:3], x[3:]),
    ]
    compiled = xp.compile(f, strict=True)
    theirs = np.arange(6, dtype="float32"), np.ones(6, "float32")
    ours = [A(x, device=place, copy=True) for x in theirs]
    for cut in [*cuts, *cuts, *cuts[::-1], *cuts]:
        (product, same), expected = compiled(*cut(*ours)), f(*cut(*theirs))
        assert (values(product), same) == (expected[0].tolist(), expected[1])


def test_the_parts_of_a_complex_argument_share_its_memory(place):
    def f(imag, z):
        imag *= 2
        return z + 1

    compiled, z = xp.compile(f), A([[1 + 2j], [3 + 4j]])
    assert [values(compiled(row.imag, row)) for row in z] == [[2 + 4j], [4 + 8j]]


def test_a_captured_array_is_read_afresh_and_written(place, counted):
    gain, total = A([1.0, 2.0]), xp.zeros(2)

    def f(x):
        total[...] += x * (gain[::-1] + 1)
        return gain

    compiled = counted(f)
    compiled(xp.ones(2))
    gain *= 10
    assert compiled(xp.ones(2)) is gain
    assert (values(total), len(compiled.runs)) == ([24, 13], 1)


@pytest.mark.parametrize("first", [True, False])
def test_an_argument_may_be_a_captured_array(place, first):
    state = xp.arange(4.0)

    def f(x):
        before = state + 0
        x[1:] = state[:-1]
        return before, state + 0

    compiled = xp.compile(f)
    if not first:
        compiled(xp.zeros(4))
    assert [*map(values, compiled(state))] == [[0, 1, 2, 3], [0, 0, 1, 2]]
    other = xp.ones(4)
    compiled(other)
    assert (values(other), values(state)) == ([1, 0, 0, 1], [0, 0, 1, 2])


def test_names_that_are_bound_anew_are_noticed(place, counted, monkeypatch):
    shift = 1

    def f(x):
        return sum(x * weights * scale for _ in range(1)) + shift

    compiled, x = counted(f), xp.ones(1)
    for weight, factor, shift in [(2.0, 1.0, 1), (3.0, 1.0, 1), (3.0, 5.0, 1), (3.0, 5.0, 7)]:
        monkeypatch.setitem(globals(), "weights", A([weight]))
        monkeypatch.setitem(globals(), "scale", factor)
        assert [values(compiled(x)) for _ in range(2)] == [[weight * factor + shift]] * 2
    assert len(compiled.runs) == 4  # Each has another array.


def test_names_of_an_inner_compiled_function_are_noticed(place):
    shift = 1
    inner = xp.compile(lambda x: x + shift)
    outer = xp.compile(lambda x: inner(x) * 2)
    assert values(outer(xp.ones(1))) == [4]
    shift = 2
    assert values(outer(xp.ones(1))) == [6]


def test_a_captured_numpy_array_is_read_afresh(place):
    table = np.ones(2, "float32")
    compiled = xp.compile(lambda x: x * (table + 1))
    assert values(compiled(xp.ones(2))) == [2, 2]
    table[0] = 5
    assert values(compiled(xp.ones(2))) == [6, 2]


def test_a_counter_of_its_own_causes_no_new_trace(place):
    count = 0

    @xp.compile
    def f(x):
        nonlocal count
        count += 1
        return x + 1

    for size in (1, 2, 1, 2):
        f(xp.ones(size))
    assert count == 2


@pytest.mark.parametrize("slots", [False, True])
def test_methods_notice_the_attributes_that_they_read(place, slots):
    @dataclass(slots=slots)
    class Model:
        gain: object
        unread: int = 0

        @xp.compile
        def apply(self, x):
            runs.append(None)
            return x * self.gain

        def __call__(self, x):
            return x + self.gain

    runs, x, first, second = [], xp.ones(1), Model(2.0), Model(A([3.0]))
    called = xp.compile(first)
    assert [values(f(x)) for f in (first.apply, second.apply, called)] == [[2], [3], [3]]
    first.gain, second.unread = 4.0, 1
    assert [values(f(x)) for f in (first.apply, second.apply, called)] == [[4], [3], [5]]
    assert len(runs) == 2
    assert "is compiled" in first.apply.explain(x)


@pytest.mark.parametrize("number", [float, np.float32, np.float64])
@pytest.mark.parametrize(
    "f",
    [
        lambda ns, x, dt: x + dt * x,
        lambda ns, x, dt: (0.5 * dt**2 - 1 / (dt + 4)) * x - abs(-dt) % 3,
        lambda ns, x, dt: ns.where(x > dt, dt, -dt) + ns.clip(x, 0.0, dt),
        lambda ns, x, dt: np.sqrt(dt) * x + np.multiply(dt, x),
        lambda ns, x, dt: np.where(x > 1, dt, x) + np.clip(x, 0.0, dt),
        lambda ns, x, dt: ns.full(2, dt, x.dtype) + ns.asarray([[1, dt], [0, 2 * dt]], x.dtype),
        lambda ns, x, dt: x * max(dt, 0.125) if isinstance(dt, type(x.dtype.type(0).item())) else x,
        lambda ns, x, dt: x * (1j * dt).imag,
        lambda ns, x, dt: (x.__setitem__(0, dt), x.__imul__(dt))[1],
    ],
)
def test_a_float_changes_without_a_new_trace(place, counted, f, number):
    compiled = counted(f)
    for dt in map(number, (0.25, 1.5, 0.3, 1e-3 + 1)):
        with xp.options(default_float="float64"):
            result = xp.asnumpy(compiled(xp, A([1.0, 2.0], "float32"), dt))
        expected = f(np, np.array([1.0, 2.0], "float32"), dt)
        np.testing.assert_allclose(result, expected, rtol=1e-6, strict=True)
    assert len(compiled.runs) == 1


def test_floats_come_back_as_floats(place):
    compiled = xp.compile(lambda x, t, dt: (x * dt, t + dt))
    times = [compiled(xp.ones(1), t, 0.5)[1] for t in (0.0, 2.0)]
    assert (times, [*map(type, times)]) == ([0.5, 2.5], [float, float])


@pytest.mark.parametrize(
    ("f", "traces"),
    [
        (lambda x, a: x + 1 if a > 0 else x - 1, 2),
        (lambda x, a: x * int(a / 4), 1),
        (lambda x, a: x * math.exp(a), 4),
        (lambda x, a: x * math.copysign(1, a), 4),
        (lambda x, a: x * abs(a**0.5), 2),
        (lambda x, a: x * (np.ones(1, "float32") * a), 4),
    ],
)
def test_a_float_that_python_reads_gives_the_right_answer(place, counted, f, traces):
    compiled = counted(f)
    for a in (1.0, 2.0, -1.0, -2.0, 1.0):
        np.testing.assert_allclose(values(compiled(xp.ones(1), a)), f(np.ones(1), a), rtol=1e-6)
    assert len(compiled.runs) == traces


def test_special_floats_keep_their_meaning(place):
    compiled = xp.compile(lambda x, a: x * a)
    for a in (1.0, 0.0, -0.0, math.inf, math.nan, 1e300):
        with np.errstate(all="ignore"):
            expected = np.ones(1, "float32") * a
        np.testing.assert_equal(xp.asnumpy(compiled(xp.ones(1), a))[0], expected[0])


def test_an_error_in_arithmetic_on_floats_is_the_eager_one(place):
    compiled = xp.compile(lambda x, dt: x * (1 / dt))
    compiled(xp.ones(1), 2.0)
    with pytest.raises(ZeroDivisionError):
        compiled(xp.ones(1), 0.0)


@pytest.mark.parametrize("first", [0.0, 2.0, math.nan])
def test_an_error_in_arithmetic_on_floats_may_be_caught(place, first):
    def f(x, dt):
        try:
            return x * int(8 / dt)
        except (ZeroDivisionError, ValueError):
            return -x

    compiled, steps = xp.compile(f), (first, 4.0, 0.0, math.nan)
    assert [values(compiled(xp.ones(1), dt)) for dt in steps][1:] == [[2], [-1], [-1]]


def test_numpy_takes_a_float_argument_for_the_weak_number_that_it_is(place):
    def f(dt):
        return A(np.where([True, False], dt, np.ones(2, "float16"))), np.result_type(dt, "float16")

    compiled = xp.compile(f)
    for dt in (2.0, 3.0):
        result, dtype = compiled(dt)
        assert (values(result), result.dtype, dtype) == ([dt, 1], "float16", "float16")


def test_errstate_holds_for_arithmetic_on_floats(counted):
    def f(dt):
        with np.errstate(divide="ignore"):
            return np.log(dt)

    compiled = counted(f)
    with np.errstate(all="raise"):
        assert [compiled(1.0), compiled(0.0), len(compiled.runs)] == [0, -math.inf, 1]


def test_a_float_may_be_a_key_of_the_result():
    compiled = xp.compile(lambda dt: {dt / 2: 0})
    keys = [key for dt in (1.0, 3.0) for key in compiled(dt)]
    assert (keys, [*map(type, keys)]) == ([0.5, 1.5], [float, float])


def test_a_container_that_it_was_given_or_captures_comes_back_itself(place, counted):
    captured = [xp.ones(1)]

    def f(state, more):
        state["u"] += 1
        return state, more[0], captured

    compiled = counted(f)
    for _ in range(3):
        state, inner = {"u": xp.zeros(1)}, [2.0]
        assert [*map(id, compiled(state, more=(inner,)))] == [*map(id, (state, inner, captured))]
        assert values(state["u"]) == [1]
    assert len(compiled.runs) == 1


def test_two_arguments_may_be_one_list():
    def f(a, b):
        a.append(1)
        b.append(2)

    same, difference = [], xp.compile(lambda a, b: (a[0] - b[0], a is b))
    with pytest.warns(xp.PerformanceWarning, match="changes a list"):
        xp.compile(f)(same, same)
    assert same == [1, 2]
    calls = [([3.0],) * 2, ([3.0], [1.0]), ([5.0], [1.0]), ([4.0],) * 2]
    assert [difference(*args) for args in calls] == [(0, True), (2, False), (4, False), (0, True)]


def test_results_belong_to_their_call(place):
    def f(x):
        made = A([1.0, 2.0])
        made += x
        return x + 1, x + 1, A([5.0, 6.0]), made, xp.zeros(2), x[:0] + 1

    compiled = xp.compile(f)
    calls = [compiled(xp.full(2, k)) for k in (1.0, 2.0, 3.0)]
    for result in calls[0][1:]:
        result -= 100
    assert values(calls[0][0]) == [2, 2]
    assert [*map(values, calls[1])] == [[3, 3], [3, 3], [5, 6], [3, 4], [0, 0], []]
    assert [*map(values, compiled(xp.ones(2)))] == [[2, 2], [2, 2], [5, 6], [2, 3], [0, 0], []]


def test_options_and_the_default_device_count(counted):
    compiled = counted(lambda: xp.ones(2) + 1)
    for name, dtype in [("cpu", "float64"), ("sim:a2", "float64"), ("cpu", "float32")] * 2:
        with xp.use_device(name), xp.options(default_float=dtype):
            result = compiled()
        assert (str(result.device), result.dtype, values(result)) == (name, dtype, [2, 2])
    assert len(compiled.runs) == 3


def test_errstate_inside_the_function_holds_on_the_cpu():
    @xp.compile
    def f(x):
        with np.errstate(divide="ignore"):
            return 1 / x

    with np.errstate(all="raise"):
        assert [values(f(xp.zeros(1, device="cpu"))) for _ in range(2)] == [[math.inf]] * 2
        with pytest.raises(FloatingPointError):
            xp.compile(lambda x: 1 / x)(xp.zeros(1, device="cpu"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_round_after_each_operation(place, dtype):
    def f(x, step):
        return ((x + step)[::2] - x[::2]).sum()

    x = xp.full(4, 4096.0, dtype)
    assert [float(xp.compile(f)(x, step)) for step in (1.0, 64.0)] == [0, 128]


@xp.compile(strict=True)
def doubled(x):
    """Twice x."""
    return x * 2


def test_it_is_a_well_behaved_decorator(place):
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")
    for function in (doubled, xp.compile(partial(xp.multiply, 2))):
        for _ in range(2):
            assert values(pickle.loads(pickle.dumps(function))(xp.ones(1))) == [2]
    assert str(inspect.signature(doubled)) == "(x)"
    with pytest.raises(TypeError, match="takes a function, not int"):
        xp.compile(3)


def test_a_worker_traces_an_importable_function_once():
    first, second = (pickle.loads(pickle.dumps(doubled)) for _ in range(2))
    assert first is second


def test_cloudpickle_takes_a_local_function_as_it_is_then():
    cloudpickle, shift = pytest.importorskip("cloudpickle"), 0
    compiled = xp.compile(lambda x: x + shift)
    for shift in (1, 2):
        copy = cloudpickle.loads(cloudpickle.dumps(compiled))
        assert values(copy(xp.zeros(1, device="cpu"))) == [shift]


def test_it_binds_as_the_function_would():
    class Model:
        twice = xp.compile(staticmethod(partial(xp.multiply, 2)))
        double = xp.compile(operator.methodcaller("__mul__", 2))

        @xp.compile
        def apply(self, x):
            """Nothing."""

    method = Model().apply
    assert (method.__name__, method.__doc__) == ("apply", "Nothing.")
    assert str(inspect.signature(method)) == "(x)"
    assert values(Model().twice(xp.ones(1, device="cpu"))) == [2]
    assert values(Model().double(xp.ones(1, device="cpu"))) == [2]
