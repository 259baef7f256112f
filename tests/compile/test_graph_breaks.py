"""What cannot be traced runs eagerly, and bad input raises what eager code would."""

import gc
import inspect
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import ModuleType

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._compile import tracer
from tests.compile.threads import meanwhile

A = xp.asarray
OURS = xp.random.default_rng(0)
NUMPYS = np.random.default_rng(0)
HELD = {"draw": np.random.default_rng(1).random}
PARTIAL = partial(np.random.Generator.random, np.random.default_rng(2))
LONG = [float(number) for number in range(6000)]
MODULE = ModuleType("elsewhere")
MODULE.generator = np.random.default_rng(3)


class Shared:
    generator = np.random.default_rng(4)


def with_default(generator=np.random.default_rng(5)):  # noqa: B008
    return generator


BREAKS = {
    "branch": (lambda x: x * 2 if xp.sum(x) > 0 else x, "values"),
    "item": (lambda x: x * float(x[0]), "values"),
    "download": (lambda x: A(xp.asnumpy(x)), "values"),
    "mask": (lambda x: x[x > 1], "depends on the data"),
    "unique": (lambda x: xp.unique_values(x), "depends on the data"),
    "transfer": (lambda x: x.to_device("sim:a3"), "values"),
    "two devices": (lambda x: xp.ones(1, device="sim:a3"), "two devices"),
    "wait": (lambda x: (xp.synchronize(), x)[1], "synchronize"),
    "our random": (lambda x: x + 0 * OURS.random(3), "random"),
    "our random number": (lambda x: x + 0 * xp.random.rand(), "random"),
    "device random": (lambda x: xp.random.default_rng(1, on_device=True).random(2), "random"),
    "NumPy's random": (lambda x: x + 0 * NUMPYS.random(3), "random"),
    "a generator held deeper": (lambda x: x + 0 * HELD["draw"](3), "random"),
    "a generator of its own": (lambda x: x + 0 * np.random.default_rng().random(), "random"),
    "its own bits": (lambda x: x + 0 * np.random.Generator(np.random.PCG64()).random(), "random"),
    "a generator in a partial": (lambda x: x + 0 * PARTIAL(), "random"),
    "a generator in a default": (lambda x: x + 0 * with_default().random(), "random"),
    "a generator in a class": (lambda x: x + 0 * Shared.generator.random(), "random"),
    "a generator in a module": (lambda x: x + 0 * MODULE.generator.random(), "random"),
    "a generator beside a long list": (lambda x: x + LONG[0] * HELD["draw"](3), "random"),
    "NumPy's global random": (lambda x: x + 0 * np.random.rand(), "random"),
    "Python's random": (lambda x: x + 0 * random.random(), "random"),
}


def values(x):
    return xp.asnumpy(x).tolist()


def around(middle, log):
    def f(x, step):
        log.append(None)
        x += step
        early = x[::-1] * step
        late = middle(x)
        x += early * step
        return late, early, step

    f.__wrapped__ = middle
    return f


@pytest.mark.parametrize("name", BREAKS)
def test_it_runs_eagerly_with_one_warning_and_nothing_twice(place, name):
    (middle, cause), log = BREAKS[name], []
    compiled, ours, theirs = xp.compile(around(middle, log)), xp.arange(3.0), xp.arange(3.0)
    with warnings.catch_warnings(record=True, action="always") as seen:
        for _ in range(3):
            late, early, step = compiled(ours, 2.0)
            expected = around(middle, [])(theirs, 2.0)
            assert [*map(values, (late, early, ours))] == [*map(values, (*expected[:2], theirs))]
            assert (early.dtype, type(step)) == (xp.float32, float)
    [warning] = seen
    line = middle.__code__.co_firstlineno
    assert (warning.category, warning.filename) == (xp.PerformanceWarning, __file__)
    assert warning.lineno == line
    assert f"{__file__}:{line}" in str(warning.message)
    assert cause in str(warning.message)
    assert len(log) == 3


@pytest.mark.parametrize("name", BREAKS)
def test_strict_raises_instead_and_writes_nothing(place, name):
    (middle, cause), x = BREAKS[name], xp.arange(3.0)
    compiled = xp.compile(around(middle, []), strict=True)
    for _ in range(2):
        with pytest.raises(xp.UnsupportedError, match=f"{middle.__code__.co_firstlineno}.*{cause}"):
            compiled(x, 2.0)
    assert values(x) == [0, 1, 2]


@pytest.mark.parametrize("generator", ["generator", "np.random.default_rng()"])
def test_a_draw_in_a_compiled_function_of_another_module_is_seen(generator):
    inner = [xp.compile(eval(f"lambda: {generator}.random()", {**vars(MODULE), "np": np}))]
    with pytest.raises(xp.UnsupportedError, match="random"):
        xp.compile(lambda: inner[0](), strict=True)()


@pytest.mark.parametrize("draw", ["random.random()", "random.gauss()", "random.randrange(9)"])
def test_only_its_own_thread_draws_for_a_function(draw):
    x, code = xp.ones(1, device="cpu"), compile(draw, "<library>", "eval")
    with meanwhile(lambda: eval(code)) as pause:
        assert values(xp.compile(lambda x: (pause(), x + 1)[1], strict=True)(x)) == [2]
    with pytest.raises(xp.UnsupportedError, match="random"):
        xp.compile(lambda x: x * eval(code), strict=True)(x)


def test_strict_is_not_swallowed_by_the_function(place):
    def f(x):
        try:
            return float(x)
        except BaseException:
            return x + 1

    with pytest.raises(xp.UnsupportedError, match="values"):
        xp.compile(f, strict=True)(xp.ones(()))


def test_a_host_route_runs_eagerly_and_obeys_the_options(a2):
    compiled, x = xp.compile(lambda x: xp.linalg.eigvalsh(x + 1)), xp.eye(2)
    with pytest.warns(xp.PerformanceWarning, match="eigvalsh of float64 runs on the host"):
        np.testing.assert_allclose(values(compiled(x)), [1, 3])
    with xp.options(fallback="error"), pytest.raises(xp.UnsupportedError, match="cannot stay"):
        compiled(x)


def test_a_numpy_argument_runs_eagerly(place):
    def f(x, host):
        host += 1
        return x + host

    compiled, host = xp.compile(f), np.zeros(1, "float32")
    with pytest.warns(xp.PerformanceWarning, match=r"numpy\.ndarray"):
        assert [values(compiled(xp.ones(1), host)) for _ in range(3)] == [[2], [3], [4]]


def test_changes_to_a_given_container_reach_it(place):
    def f(state):
        state["u"] = state["u"] + 1
        state["log"].append(state["first"])

    compiled, first, log = xp.compile(f), xp.ones(1), []
    state = {"u": xp.zeros(1), "first": first, "log": log}
    with pytest.warns(xp.PerformanceWarning, match="changes a list or dictionary"):
        assert [compiled(state) for _ in range(3)] == [None] * 3
    assert (values(state["u"]), state["log"] is log) == ([3], True)
    assert [x is first for x in log] == [True] * 3


@pytest.mark.parametrize("explained", [False, True])
def test_a_cache_that_it_fills_once_is_no_graph_break(place, counted, explained):
    cache = {}

    def f(x):
        if not cache:
            cache["ramp"] = xp.arange(2.0) + 1
        return x * cache["ramp"]

    compiled = counted(f, strict=True)
    if explained:
        assert "is compiled" in compiled.explain(xp.full(2, 3.0))
    assert [values(compiled(xp.full(2, 3.0))) for _ in range(4)] == [[3, 6]] * 4
    assert (values(cache["ramp"]), len(compiled.runs)) == ([1, 2], 2 + 2 * explained)


def test_a_result_that_cannot_be_rebuilt_runs_eagerly(place):
    class Box:
        def __init__(self, x):
            self.x = x

    compiled = xp.compile(lambda x: Box(x + 1))
    with pytest.warns(xp.PerformanceWarning, match="returns a Box"):
        assert [values(compiled(xp.full(1, k)).x) for k in (1.0, 2.0)] == [[2], [3]]


def test_a_long_loop_goes_on_eagerly(place, monkeypatch):
    monkeypatch.setattr(tracer, "MAX_STEPS", 5)

    def f(x):
        for _ in range(8):
            x += 1

    x = xp.zeros(1)
    with pytest.warns(xp.PerformanceWarning, match="more than 5 operations"):
        xp.compile(f)(x)
    assert values(x) == [8]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "fault", [lambda x: x + xp.ones(5), lambda x: x & 1, lambda x: x[7], lambda x: x[[0, 9]]]
)
def test_errors_are_the_eager_ones_at_the_users_line(place, fault, strict):
    x, y = xp.zeros(3), xp.zeros(3)
    with pytest.raises((ValueError, TypeError, IndexError)) as eager:
        around(fault, [])(y, 1.0)
    with pytest.raises(eager.type) as compiled:
        xp.compile(around(fault, []), strict=strict)(x, 1.0)
    assert str(compiled.value) == str(eager.value)
    ours, theirs = (
        [f.positions for f in inspect.getinnerframes(caught.tb) if f.function == "<lambda>"]
        for caught in (compiled, eager)
    )
    assert ours == theirs != []
    assert values(x + 1) == values(y + 1) == [2, 2, 2]


def test_a_singular_matrix_raises_at_the_next_wait(place):
    compiled = xp.compile(lambda x: xp.linalg.inv(x) + 1, strict=True)
    good, bad = xp.stack([xp.eye(2)] * 3), xp.stack([xp.eye(2), xp.eye(2), xp.ones((2, 2))])
    compiled(good)
    xp.synchronize()
    with xp.profile() as counts:
        compiled(bad)
        result = compiled(good)
    assert counts.syncs == 0
    with pytest.raises(xp.linalg.LinAlgError, match=r"batch index \(2,\)"):
        xp.synchronize()
    assert values(result)[2] == [[2, 1], [1, 2]]


def test_a_bad_index_raises_at_the_next_wait(place):
    def f(x, indices):
        x[indices] += 10
        return x[indices]

    compiled = xp.compile(f, strict=True)
    for culprit in (7, -9):
        assert values(compiled(xp.arange(3.0), A([0, -1]))) == [10, 12]
        result = compiled(xp.arange(3.0), A([0, culprit]))
        with pytest.raises(IndexError, match=f"index {culprit} is out of bounds"):
            xp.asnumpy(result)


def test_a_check_before_a_graph_break_is_not_lost(place):
    compiled = xp.compile(lambda x: float(xp.linalg.inv(x)[0, 0]))
    with pytest.raises(xp.linalg.LinAlgError):
        compiled(xp.ones((2, 2)))


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failed_trace_leaks_nothing(a2, error):
    def f(x):
        kept = x + A([1.0, 2.0])
        raise error(kept.shape)

    gc.collect()
    before = xp.memory_info().in_use
    with pytest.raises(error):
        xp.compile(f)(xp.ones(2))
    gc.collect()
    assert xp.memory_info().in_use == before
    assert values(xp.ones(1) + 1) == [2]


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_writes_before_an_exception_happen_once(place, error):
    def f(x, fail):
        x += 1
        if fail > 0:
            raise error
        x += 10

    compiled, x = xp.compile(f), xp.zeros(1)
    for _ in range(2):
        compiled(x, 0.0)
        with pytest.raises(error):
            compiled(x, 1.0)
    assert values(x) == [24]


def test_errstate_holds_for_the_work_before_a_graph_break():
    def f(x):
        with np.errstate(divide="ignore"):
            y = 1 / x
        return float(y)

    with np.errstate(all="raise"), pytest.warns(xp.PerformanceWarning):
        assert xp.compile(f)(xp.zeros((), device="cpu")) == np.inf


def test_a_traced_array_on_another_thread_is_a_clear_error(place):
    def f(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(xp.sin, x + 1).result()

    with pytest.raises(RuntimeError, match="on the thread that"):
        xp.compile(f)(xp.ones(2))


def test_a_break_inside_an_installed_package_names_the_line_that_called_it():
    library = {"__name__": "library", "batches": iter(range(9))}
    exec(compile("def draw(): return next(batches)", "/site-packages/library.py", "exec"), library)

    def f(x):
        return x * library["draw"]()

    with pytest.warns(xp.PerformanceWarning, match="iterator") as seen:
        xp.compile(f)(xp.ones(1))
    assert (seen[0].filename, seen[0].lineno) == (__file__, f.__code__.co_firstlineno + 1)
