"""What a function takes from outside its arguments, and what it leaves there."""

import warnings
from functools import cache, cached_property, partial
from types import SimpleNamespace

import numpy as np
import pytest

import aclnn_array as xp

viscosity = 1.0


def values(x):
    return xp.asnumpy(x).tolist()


class Solver:
    """Each method leaves another kind of state behind."""

    def __init__(self):
        self.u, self.spare, self.fields = xp.zeros(1), xp.ones(1), {"u": xp.zeros(1)}
        self.time, self.steps, self.host = 0.0, 0, np.zeros(1, "float32")
        self.grid, self.history = SimpleNamespace(pair=[xp.zeros(1), xp.ones(1)], time=0), []

    def rebind(self, dt):
        self.spare += 1
        self.u = self.u + dt
        return self.u

    def swap(self, dt):
        self.spare[...] = self.u + dt
        self.u, self.spare = self.spare, self.u
        return self.u

    def clock(self, dt):
        self.time += dt
        return self.u + self.time

    def remember(self, dt):
        self.time = dt
        return self.u + 1

    def count(self, dt):
        self.steps += 1
        return self.u + dt * self.steps

    def delegate(self, dt):
        return self.clock(dt)

    def on_the_host(self, dt):
        self.host += 1
        return self.u + self.host

    def in_a_dictionary(self, dt):
        self.fields["u"] = self.fields["u"] + dt
        return self.fields["u"]

    def in_a_list(self, dt):
        self.grid.pair[1][...] = self.grid.pair[0] + dt
        self.grid.pair.append(self.grid.pair.pop(0))
        return self.grid.pair[0]

    def in_an_object(self, dt):
        self.grid.time += dt
        return self.u + self.grid.time

    def append(self, dt):
        self.history.append(self.u + dt)
        return self.history[-1]

    def state(self):
        arrays = (self.u, self.spare, self.host, self.fields["u"], *self.grid.pair, *self.history)
        return [
            *map(values, arrays),
            *((type(x), x) for x in (self.time, self.grid.time, self.steps)),
        ]


CHANGES = {
    "rebind": "changes u",
    "swap": "changes u and spare",
    "clock": "changes time",
    "append": "changes history",
    "count": "changes steps",
    "delegate": "changes time",
    "on_the_host": "changes host",
    "in_a_dictionary": "changes fields",
    "in_a_list": "changes pair",
    "in_an_object": "changes time",
}


@pytest.mark.parametrize(("name", "cause"), [*CHANGES.items(), ("remember", "changes time")])
def test_state_that_it_changes_is_not_frozen(place, name, cause):
    ours, theirs = Solver(), Solver()
    compiled = xp.compile(getattr(ours, name))
    with warnings.catch_warnings(record=True, action="always") as seen:
        for dt in (1.0, 2.0, 3.0, 4.0, 5.0):
            assert values(compiled(dt)) == values(getattr(theirs, name)(dt))
            assert ours.state() == theirs.state()
    [warning] = seen
    assert cause in str(warning.message)


@pytest.mark.parametrize("name", CHANGES)
def test_explain_and_strict_leave_the_state_as_it_was(place, name):
    solver = Solver()
    before = solver.state()
    assert CHANGES[name] in xp.compile(getattr(solver, name)).explain(1.0)
    assert solver.state() == before
    strict = xp.compile(getattr(solver, name), strict=True)
    strict(1.0)  # It may be filling a cache.
    before = solver.state()
    with pytest.raises(xp.UnsupportedError, match=CHANGES[name]):
        strict(2.0)
    assert solver.state() == before


def test_closure_and_global_names_are_state_too(place, monkeypatch, counted):
    monkeypatch.setitem(globals(), "viscosity", 1.0)
    u, spare = xp.zeros(1), xp.zeros(1)

    def advance():
        nonlocal u, spare
        global viscosity
        viscosity *= 2
        spare[...] = u + viscosity
        u, spare = spare, u

    compiled = counted(advance)
    with pytest.warns(xp.PerformanceWarning, match="changes viscosity and u and spare") as seen:
        assert [compiled() for _ in range(40)] == [None] * 40
    assert (values(u), viscosity) == ([2.0**41], 2.0**40)
    assert (len(seen), len(compiled.runs)) == (1, 40)


def test_counting_and_binding_the_same_number_are_no_state(place):
    class Model:
        calls = others = width = 0

        @xp.compile(strict=True)
        def apply(self, x):
            self.calls += 1
            self.others = self.others + 1
            self.width = 1 / x.size
            return x * self.width

    model = Model()
    assert [values(model.apply(xp.ones(2))) for _ in range(4)] == [[0.5, 0.5]] * 4
    assert (model.calls, model.others) == (2, 2)


def test_each_kind_of_arguments_may_fill_a_cache(place):
    ramp = cache(lambda size: xp.arange(float(size)))
    compiled = xp.compile(lambda x: x * ramp(x.size), strict=True)
    for size in (1, 2, 3) * 3:
        assert values(compiled(xp.ones(size))) == [*range(size)]


def test_explain_leaves_a_cache_empty_and_writes_nothing(place):
    kept = {}

    def f(x):
        x[::-1] += 1
        if not kept:
            kept["start"] = x * 2
        return x + kept["start"]

    x = xp.arange(3.0)
    assert "is compiled" in xp.compile(f).explain(x[1:])
    assert (values(x), kept) == ([0, 1, 2], {})


def test_a_call_after_explain_starts_its_state_afresh(place):
    state = {"total": None}

    def f(x):
        if state["total"] is None:
            state["total"] = xp.zeros(1)
        state["total"] += x

    compiled = xp.compile(f, strict=True)
    assert "is compiled" in compiled.explain(xp.ones(1))
    assert state == {"total": None}
    for _ in range(3):
        compiled(xp.ones(1))
    assert values(state["total"]) == [3]


def test_what_it_makes_for_an_inner_compiled_function_is_no_state(place, counted):
    class Layer:
        def __init__(self, weights):
            self.weights = weights

        @xp.compile
        def apply(self, x):
            return x * self.weights[0]

    def f(x):
        y = Layer([x + 1]).apply(x)
        return xp.compile(lambda z: z + y)(x)

    compiled = counted(f, strict=True)
    assert [values(compiled(xp.full(1, k))) for k in (1.0, 2.0, 3.0)] == [[3], [8], [15]]
    assert len(compiled.runs) == 1


def damped(x):
    return x * viscosity


@pytest.mark.parametrize(
    "make",
    [
        lambda: xp.compile(lambda x: damped(x)),
        lambda: xp.compile(lambda x: sum(damped(y) for y in [x])),
        lambda: partial(xp.compile(lambda helper, x: helper(x)), damped),
    ],
)
def test_the_globals_of_its_helpers_are_noticed(place, monkeypatch, make):
    compiled = make()
    for value in (1.0, 2.0, 3.0):
        monkeypatch.setitem(globals(), "viscosity", value)
        assert [values(compiled(xp.ones(1))) for _ in range(2)] == [[value]] * 2


def gain_of(model):
    return model.gain


@pytest.mark.parametrize("on_the_class", [False, True])
@pytest.mark.parametrize(
    "read",
    [
        lambda model: model.by_method(),
        lambda model: model.by_property * model.once,
        lambda model: model(),
        lambda model: gain_of(model),
        lambda model: getattr(model, "gain", 0),
    ],
)
def test_attributes_are_noticed_however_it_reads_them(read, on_the_class):
    class Base:
        def by_method(self):
            return self.gain

        __call__ = by_method
        by_property = property(by_method)
        once = cached_property(lambda self: 1)

    class Model(Base):
        gain = 1.0

    model, x = Model(), xp.ones(1, device="cpu")
    compiled = xp.compile(lambda model, x: x * read(model), strict=True)
    given = xp.compile(lambda method, x: x * method())
    for gain in (1.0, 2.0, 3.0):
        (Model if on_the_class else model).gain = gain
        for _ in range(3):
            assert values(compiled(model, x)) == values(given(model.by_method, x)) == [gain]


def test_a_class_may_be_an_argument():
    class Settings:
        gain = 1.0

    compiled, x = xp.compile(lambda settings, x: x * settings.gain), xp.ones(1, device="cpu")
    for Settings.gain in (1.0, 2.0):
        assert [values(compiled(Settings, x)) for _ in range(2)] == [[Settings.gain]] * 2
