"""What is traced again, what is removed, and what `explain` says."""

import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._compile.function import MAX_KEYS, RETRACE_WARNING_CALLS
from tests.compile.threads import meanwhile


def launches(function, *args):
    compiled = xp.compile(function)
    compiled(*args)
    with xp.profile() as counts:
        compiled(*args)
    return [name.removeprefix("numpy.") for name in counts.launches]


def test_it_is_cached_by_shape_layout_dtype_device_and_fixed_arguments(counted):
    compiled, x = counted(lambda x, n: x * n), xp.ones((3, 3), device="cpu")
    kinds = [x, x[:2], x.T, xp.astype(x, "float32"), x.to_device("sim:a2")]
    calls = [*((y, 2) for y in kinds), (x, 3), (x, 1), (x, True), (x, 1.0)]
    for args in calls * 2:
        assert xp.array_equal(compiled(*args), args[0] * args[1])
    compiled(x[1:], 2)  # Another offset is the same kind.
    assert len(compiled.runs) == len(calls)


def test_the_cache_is_bounded_and_keeps_what_is_in_use(counted):
    compiled = counted(lambda x: x + 1)
    for size in range(2, 2 * MAX_KEYS + 2):
        compiled(xp.ones(size, device="cpu"))
        compiled(xp.ones(1, device="cpu"))
    assert len(compiled.runs) == 2 * MAX_KEYS + 1
    compiled(xp.ones(2, device="cpu"))
    assert len(compiled.runs) == 2 * MAX_KEYS + 2


def test_tracing_on_every_call_gets_one_warning():
    compiled, x = xp.compile(lambda x, n: x + n), xp.ones(1, device="cpu")
    with pytest.warns(xp.PerformanceWarning, match="traced anew") as seen:
        results = [float(compiled(x, n)[0]) for n in range(2 * RETRACE_WARNING_CALLS)]
    assert (len(seen), results) == (1, [*range(1, 2 * RETRACE_WARNING_CALLS + 1)])


def test_a_trace_keeps_no_argument_or_result_alive(place):
    compiled, x = xp.compile(lambda x, a: [x * a, x[1:]]), xp.ones(2)
    gc.disable()
    try:
        gone = [*map(weakref.ref, (x, *compiled(x, 2.0)))]
        del x
        assert [weak() for weak in gone] == [None] * 3
    finally:
        gc.enable()


def test_dead_and_repeated_work_is_removed():
    def f(x):
        unused = xp.exp(x)
        unused += 1
        return xp.sin(x * 2) + xp.sin(x * 2)

    assert launches(f, xp.ones(2, device="cpu")) == ["multiply", "sin", "add"]


def test_work_is_not_the_same_after_a_write_or_for_another_number():
    def f(x, twin):
        before = twin * 2.0
        x += 1
        return before - twin * 2.0, xp.signbit(x * 0.0) ^ xp.signbit(x * -0.0)

    host = np.zeros(1)
    difference, signs = xp.compile(f)(*(xp.asarray(host, device="cpu") for _ in range(2)))
    assert (difference.tolist(), signs.tolist()) == ([-2], [True])


def test_the_cpu_reuses_its_temporaries():
    compiled, x = xp.compile(lambda x: xp.sqrt(xp.sin(x * 2) + 3) / 4), xp.ones(10**5, device="cpu")
    compiled(x)
    tracemalloc.start()
    try:
        compiled(x)
        assert tracemalloc.get_traced_memory()[1] < 1.1 * x.nbytes
    finally:
        tracemalloc.stop()


def test_a_warm_call_neither_waits_nor_uploads(place):
    compiled = xp.compile(lambda x, dt: xp.sum(x * dt + xp.asarray([1.0, 2.0])) + 3)
    x = xp.ones(2)
    compiled(x, 0.5)
    with xp.profile() as counts:
        compiled(x, 0.5)
    assert (counts.syncs, counts.bytes_to_device, counts.bytes_to_host) == (0, 0, 0)


def test_explain_changes_nothing_and_its_trace_is_used(place, counted):
    def f(x):
        x += xp.exp(x) * 0 + xp.exp(x)

    compiled, x = counted(f), xp.zeros(2)
    text = compiled.explain(x)
    assert f"on {place}" in text
    assert "1 removed as dead or repeated" in text
    assert f"{__file__}:{f.__code__.co_firstlineno + 1}" in text
    assert x.tolist() == [0, 0]
    compiled(x)
    assert (x.tolist(), len(compiled.runs)) == ([1, 1], 1)


def test_explain_says_why_it_runs_eagerly(place):
    def f(x):
        x += 1
        return x[x > 0]

    x = xp.zeros(2)
    text = xp.compile(f).explain(x)
    assert f"runs eagerly: at {__file__}:{f.__code__.co_firstlineno + 2}, the shape" in text
    assert x.tolist() == [0, 0]


def test_threads_may_share_a_function(place):
    compiled = xp.compile(lambda x, a: xp.sum((x + 1) * a - x + 2) * 2)

    def work(k):
        x = xp.full(4, float(k), "float32", device=place)
        return [compiled(x, float(a)) for a in range(8)]

    with ThreadPoolExecutor(4) as pool:
        for k, results in enumerate(pool.map(work, range(4))):
            assert [*map(float, results)] == [8 * ((k + 1) * a - k + 2) for a in range(8)]


def test_other_threads_stay_eager_during_a_trace(place):
    y, seen = xp.zeros(1), []

    def work():
        y[...] += 1
        seen.append(float(y[0]))

    with meanwhile(work) as pause:
        compiled = xp.compile(lambda x: (pause(), x + 1)[1], strict=True)
        assert [compiled(xp.ones(1)).tolist() for _ in range(2)] == [[2], [2]]
    assert (seen, y.tolist()) == ([1], [1])


def test_the_quick_way_in_tells_calls_apart(place):
    def f(a, b, factor):
        a += b * factor
        return b + 0

    compiled = xp.compile(f)
    for cut, factor in [(slice(2), 1), (slice(2), 2), (slice(1), 2), (slice(2), 2.5), (None, 2)]:
        for _ in range(3):
            compiled(xp.ones(2), xp.ones(2), 2)
        a = xp.ones(2)
        b = a if cut is None else xp.ones(2)[cut]
        result = compiled(a, b, factor)
        assert (a.tolist(), result.tolist()) == ([1 + factor] * 2, b.tolist())


def test_the_quick_way_in_tells_nested_calls_apart(counted):
    def f(items, **named):
        return items[0] * len(items), type(items), [(k, v * 2) for k, v in named.items()]

    compiled, x = counted(f), xp.ones(1, device="cpu")
    calls = [
        ([x], {"a": 1.0, "b": 1}),
        ((x,), {"a": 1.0, "b": 1}),
        ([x, None], {"a": 1.0, "b": 1}),
        ([x], {"b": 1, "a": 1.0}),
        ([x], {"a": 1.0, "c": 1}),
        ([x], {"a": 1.0, "b": True}),
        ([x], {"a": 1.0, "b": 2}),
        ([x], {}),
    ]
    for first, second in product(calls, calls):
        for items, named in (first, first, second):
            assert repr(compiled(items, **named)) == repr(f(items, **named))
    assert len(compiled.runs) == len(calls)


def test_the_quick_way_in_sees_one_buffer_among_many_arrays():
    def f(arrays):
        arrays[0] += 1
        return arrays[-1] + 0, arrays[0] is arrays[-1]

    compiled, arrays = xp.compile(f), [xp.zeros(1, device="cpu") for _ in range(9)]
    assert [compiled(arrays)[0].tolist() for _ in range(2)] == [[0], [0]]
    last, same = compiled([*arrays[:-1], arrays[0]])
    assert (last.tolist(), same) == ([3], True)


def test_a_trace_goes_with_the_object_that_it_was_made_for(place):
    class Model:
        def __init__(self, gain):
            self.gain = xp.full(1, gain)

        @xp.compile
        def apply(self, x):
            return x * self.gain

    gone = []
    for gain in (1.0, 2.0, 3.0):  # Each is likely to get the id of the last.
        model = Model(gain)
        assert [model.apply(xp.ones(1)).tolist() for _ in range(2)] == [[gain]] * 2
        gone += map(weakref.ref, (model, model.gain))
        del model
    gc.collect()
    assert [weak() for weak in gone] == [None] * 6
