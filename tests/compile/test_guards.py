"""A compiled call gives what the eager call would, however the function reaches Python state."""

import gc
import itertools
import json
import operator
import tracemalloc
import types
import warnings
import weakref

import numpy as np
import pytest

import aclnn_array as xp

PRELUDE = """
import array, collections, contextlib, contextvars, copy, dataclasses, enum, functools, itertools
import json, math, operator, os, threading, types, weakref
import numpy as np
import aclnn_array as xp

class Box:
    def __init__(self, **named):
        for name, value in named.items():
            setattr(self, name, value)

@dataclasses.dataclass(slots=True)
class Slots:
    v: object

@dataclasses.dataclass(frozen=True)
class Frozen:
    v: object

Pair = collections.namedtuple("Pair", "u v")
"""

# How the state is set up, how it changes to V, and how the function reads V.
FREE_FLOATS = {
    "global": ("g = V", "g = V", "g"),
    "item": ("p = {'dt': V}", "p['dt'] = V", "p['dt']"),
    "new dictionary": ("p = {'dt': V}", "p = {'dt': V, 'more': 1}", "p['dt']"),
    "get": ("p = {'dt': V}", "p['dt'] = V", "p.get('dt', 0)"),
    "deep": ("s = Box(grid=Box(dx=[{1: V}]))", "s.grid.dx[0][1] = V", "s.grid.dx[-1][1]"),
    "new object": ("s = Box(grid=Box(dx=V))", "s.grid = Box(dx=V)", "s.grid.dx"),
    "class": ("class C: g = V", "C.g = V", "C.g"),
    "base class": ("class C: g = V\nclass D(C): pass", "C.g = V", "D().g"),
    "module": ("other.g = V", "other.g = V", "other.g"),
    "other module's global": ("other.g = V", "other.g = V", "other.read_global()"),
    "other module's reader": ("s = Box(v=V)", "s.v = V", "other.read_v(s)"),
    "builtin": ("__builtins__['guarded'] = V", "__builtins__['guarded'] = V", "guarded"),
    "getattr": ("s = Box(v1=V)", "s.v1 = V", "getattr(s, 'v' + str(1))"),
    "vars": ("s = Box(v=V)", "s.v = V", "vars(s)['v'] + 0 * s.__dict__['v']"),
    "globals": ("g = V", "g = V", "globals()['g']"),
    "slot": ("s = Slots(V)", "s.v = V", "s.v"),
    "frozen": ("s = Frozen(V)", "s = Frozen(V)", "Frozen(s.v).v"),
    "named tuple": ("s = Pair(0, V)", "s = s._replace(v=V)", "s.v"),
    "tuple": ("t = (1, V)", "t = (1, V)", "t[1]"),
    "unpacked": ("t = [1, V]", "t[1] = V", "(lambda a, b: b)(*t)"),
    "keywords": ("p = {'b': V}", "p['b'] = V", "(lambda a, b: b)(1, **p)"),
    "loop": ("t = [0, V]", "t[1] = V", "sum(a * b for a, b in zip(t, t)) ** 0.5"),
    "sum": ("p = {'a': 0, 'b': V}", "p['b'] = V", "sum(p.values())"),
    "items": ("p = {'b': V}", "p['b'] = V", "[v for k, v in p.items()][0]"),
    "reversed": ("t = [0, V]", "t[1] = V", "next(reversed(t))"),
    "copied": ("p = {0: V}", "p[0] = V", "dict(p)[0]"),
    "slice": ("t = [0, V]", "t[1] = V", "t[1:][0]"),
    "asarray": ("t = [[V]]", "t[0][0] = V", "xp.asarray(t)[0]"),
    "map": ("g = V\ndef h(k): return g", "g = V", "next(map(h, [0]))"),
    "default": ("def h(v=V): return v", "h.__defaults__ = (V,)", "h()"),
    "keyword default": ("def h(*, v=V): return v", "h.__kwdefaults__['v'] = V", "h()"),
    "closure": ("h = (lambda v: lambda: v)(V)", "h.__closure__[0].cell_contents = V", "h()"),
    "function attribute": ("def h(): return h.v\nh.v = V", "h.v = V", "h()"),
    "partial": ("h = functools.partial(lambda v: v, v=V)", "h.keywords['v'] = V", "h()"),
    "bound method": ("s = {0: V}\nh = s.get", "s[0] = V", "h(0)"),
    "property": ("g = V\nclass C: v = property(lambda s: g)\ns = C()", "g = V", "s.v"),
    "__getattr__": ("class C(dict): __getattr__ = dict.get\ns = C(v=V)", "s['v'] = V", "s.v"),
    "__getitem__": ("g = V\nclass C:\n def __getitem__(s, k): return g", "g = V", "C()[0]"),
    "super": (
        "class C:\n def v(s): return s.g\nclass D(C):\n def v(s): return super().v()\n"
        "s = D()\ns.g = V",
        "s.g = V",
        "s.v()",
    ),
    "classmethod": ("class C:\n g = V\n v = classmethod(lambda c: c.g)", "C.g = V", "C.v()"),
    "thread local": ("s = threading.local()\ns.v = V", "s.v = V", "s.v"),
    "context variable": ("c = contextvars.ContextVar('')\nc.set(V)", "c.set(V)", "c.get()"),
    "weak reference": ("s = Box(v=V)\nw = weakref.ref(s)", "s.v = V", "w().v"),
    "read-only proxy": ("p = {0: V}\nq = types.MappingProxyType(p)", "p[0] = V", "q[0]"),
    "deque": ("q = collections.deque([V], 2)", "q.append(V)", "q[-1]"),
    "defaultdict": ("p = collections.defaultdict(float, v=V)", "p['v'] = V", "p['v']"),
    "NumPy element": ("t = np.full((2, 2), V)", "t[1, 0] = V", "t[1][0]"),
    "compiled helper": ("s = Box(v=V)\nh = xp.compile(lambda: s.v)", "s.v = V", "h()"),
}
OTHERS = {
    "array": ("p = {'w': xp.asarray(V)}", "p['w'] = xp.asarray(V)", "p['w']"),
    "arrays": ("t = [xp.asarray([V])]", "t[0] = xp.asarray([V])", "xp.concat(t)"),
    "integer": ("s = Box(n=[int(V)])", "s.n[0] = int(V)", "s.n[0]"),
    "length": ("t = [0]", "t.append(0)", "len(t)"),
    "new key": ("p = {1.0: 0}", "p[V] = 0", "[k for k in (1.0, 4.0, 9.0) if k in p][-1]"),
    "set": ("s = {V}", "s.add(V)", "max(s)"),
    "truth": ("t = []\ng = V", "t.append(V)", "t[-1] if t else g"),
    "new attribute": ("s = Box()", "s.v = V", "s.v if hasattr(s, 'v') else 1.0"),
    "shadowed": ("class C: v = V\ns = C()", "s.v = V", "s.v"),
    "shadowed builtin": ("", "abs = lambda _, v=V: v", "abs(1.0)"),
    "__code__": ("def h(): return 1.0", "h.__code__ = eval(f'lambda: {V}').__code__", "h()"),
    "method": ("class C: v = lambda s: 1.0\ns = C()", "C.v = eval(f'lambda s: {V}')", "s.v()"),
    "new class": ("s = Box(v=V)", "s = type('C', (), {'v': property(lambda s, v=V: v)})()", "s.v"),
    "attrgetter": ("s = Box(a=Box(v=V))", "s.a.v = V", "operator.attrgetter('a.v')(s)"),
    "asdict": ("s = Slots(V)", "s.v = V", "dataclasses.asdict(s)['v']"),
    "replace": ("s = Frozen(V)", "s = Frozen(V)", "dataclasses.replace(s).v"),
    "deepcopy": ("p = {0: [V]}", "p[0][0] = V", "copy.deepcopy(p)[0][0]"),
    "json": ("s = Box(v=V)", "s.v = V", "json.loads(json.dumps({'v': [s.v]}))['v'][0]"),
    "type": ("s = Box(v=V)", "s.v = V", "math.sqrt(s.v) ** 2 if type(s.v) is float else 0"),
    "ChainMap": ("p = {0: V}\nq = collections.ChainMap({}, p)", "p[0] = V", "q[0]"),
    "operator": ("class C:\n def __neg__(s): return other.g\nother.g = V", "other.g = V", "-C()"),
    "sort key": ("g = V\ndef h(k): return abs(k - g)", "g = V", "sorted([1, 4, 9], key=h)[0]"),
    "with": (
        "s = Box(v=V)\n@contextlib.contextmanager\ndef c(): yield s.v\n"
        "def h():\n with c() as v: return v",
        "s.v = V",
        "h()",
    ),
    "match": ("p = {0: [V]}\ndef h():\n match p:\n  case {0: [v]}: return v", "p[0][0] = V", "h()"),
    "format": ("t = [V]", "t[0] = V", "float(f'{t}'[1:-1])"),
    "eval": ("g = V", "g = V", "eval('g')"),
    "cache": ("g = V\nh = functools.cache(lambda: g)", "g = V\nh.cache_clear()", "h()"),
    "environment": ("", "os.environ['GUARDED'] = str(V)", "float(os.getenv('GUARDED'))"),
    "environ": ("", "os.environ['GUARDED'] = str(V)", "float(os.environ['GUARDED'])"),
    "NumPy array": ("s = Box(t=np.full(1, V))", "s.t[0] = V", "s.t"),
    "NumPy rows": ("t = np.full((3, 1), V)", "t[1] = V", "t[1] + 0 * t[[0]][0]"),
    "NumPy picks": ("t = np.full(3, V)", "t[1] = V", "t[[1]]"),
    "tables": ("t = [np.full(1, V)]", "t[0][0] = V", "sum(a for a in t)"),
    "buffer": ("t = array.array('d', [V])", "t[0] = V", "t[0]"),
    "long list": ("t = [V] * 1000", "t[999] = V", "[a for a in t][-1]"),
    "tuple key": ("t = (1.0,)", "t = (V,)", "{(1.0,): 1, (4.0,): 4, (9.0,): 9}[t]"),
    "literal": ("t = (1.0,)\ndef h(): return (1.0,)", "t = (V,)", "t[0] * h()[0]"),
    "member": (
        "a, t = Box(), [Box()]",
        "t[0] = Box(v=0) if V > 4 else a",
        "4 if a in t else 9 if vars(t[0]) else 1",
    ),
    "frompyfunc": ("g = V\nh = np.frompyfunc(lambda _: g, 1, 1)", "g = V", "h(0)"),
    "vectorize": ("g = V\nh = np.vectorize(lambda _: g)", "g = V", "h(0)"),
    "singledispatch": ("g = V\nh = functools.singledispatch(lambda _: g)", "g = V", "h(0)"),
    "alias": ("a = b = Box(v=V)", "b = Box(v=V)", "a.v * b.v"),
    "identity": ("a = b = Box()\ng = V", "b, g = Box(), V", "1.0 if a is b else g"),
}  # fmt: skip


def program(setup, body, number=1.0):
    other = types.ModuleType("other")
    exec("def read_global(): return g\ndef read_v(s): return s.v", vars(other))
    space = {"__name__": "program", "other": other, "V": number, "runs": []}
    exec(f"{PRELUDE}\n{setup}\ndef f(x):\n runs.append(None)\n {body}", space)
    return space


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setenv("GUARDED", "1")
    monkeypatch.setattr("builtins.guarded", None, raising=False)
    with xp.use_device("cpu"):
        yield


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FREE_FLOATS | OTHERS)
def test_a_change_between_calls_is_seen(name):
    setup, change, read = (FREE_FLOATS | OTHERS)[name]
    space = program(setup, f"return x * ({read})")
    compiled, x = xp.compile(space["f"], strict=True), xp.ones(1)
    for step, number in enumerate((1.0, 4.0, 9.0), 1):
        if step > 1:
            exec(change, space.update(V=number) or space)
        expected = step if name == "length" else number
        assert [compiled(x).tolist() for _ in range(3)] == [[expected]] * 3
    assert len(space["runs"]) == 1 if name in FREE_FLOATS else len(space["runs"]) <= 4


def test_its_own_code_may_be_replaced():
    def f(x):
        return x + 1

    compiled = xp.compile(f, strict=True)
    assert [compiled(1.0) for _ in range(3)] == [2] * 3
    f.__code__ = (lambda x: x + 2).__code__
    assert compiled(1.0) == 3


# How the state is set up, the one line that changes it, and how it is looked at.
WRITES = {
    "float item": ("s = {'t': 0.0}", "s['t'] += 1; return x", "s"),
    "integer that it uses": ("s = {'t': 0}", "s['t'] += 1; return x * s['t']", "s"),
    "integer stored elsewhere": ("s = [0, 0]", "s[1] = s[0] + 1; s[0] = s[1]; return x", "s"),
    "argument": ("s = []", "s.append(x); return x", "[a is x for a in s]"),
    "array": ("s = []", "s.append({'u': x + 1}); return x", "s"),
    "late entry": ("s = []", "row = []; s.append(row); row.append(x); return x", "s"),
    "log that it reads": ("s = []", "s.append(1); return x * len(s)", "s"),
    "pop": ("s = [*range(9)]", "return x * s.pop()", "s"),
    "deletion": ("s = dict.fromkeys(range(9))", "del s[min(s)]; return x", "s"),
    "flag": ("s = Box(on=True)", "s.on = not s.on; return x", "s.on"),
    "class": ("class C: t = 1", "C.t *= 2; return x", "C.t"),
    "slot": ("s = Slots(1)", "s.v *= 2; return x", "s.v"),
    "other module": ("other.g = 1", "other.g *= 2; return x", "other.g"),
    "setattr": ("s = Box(v=1)", "setattr(s, 'v', s.v * 2); return x", "s.v"),
    "deque": ("s = collections.deque(range(9))", "s.rotate(); return x * s[0]", "s"),
    "NumPy view": ("s = np.zeros(3)", "s[1:][0] += 1; return x", "s"),
    "in an operator": ("s = [1]\nclass C:\n def __neg__(_): s[0] *= 2", "-C(); return x", "s"),
    "iterator": ("s = iter(range(99))", "return x * next(s)", "s.__length_hint__()"),
    "count": ("s = Box(n=itertools.count())", "return x * next(s.n)", "s.n"),
    "generator": ("s = (k for k in range(99))", "return x * next(s)", "0"),
    "loop": ("s = iter(range(99))", "return x * sum(k for k, _ in zip(s, 'ab'))", "0"),
    "own iterator": (
        "class C:\n n = 1\n def __next__(s): s.n *= 2; return s.n\ns = C()",
        "return x * next(s)",
        "s.n",
    ),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_change_by_the_function_happens_on_each_call(name):
    setup, body, look = WRITES[name]
    ours, theirs, x = program(setup, body), program(setup, body), xp.ones(1)
    compiled = xp.compile(ours["f"])
    with warnings.catch_warnings(record=True, action="always") as seen:
        for _ in range(5):
            assert compiled(x).tolist() == theirs["f"](x).tolist()
            assert len({repr(eval(look, space | {"x": x})) for space in (ours, theirs)}) == 1
    [warning] = seen
    line = ours["f"].__code__.co_firstlineno + 2
    assert (warning.category, warning.lineno) == (xp.PerformanceWarning, line)


@pytest.mark.parametrize("name", WRITES)
def test_strict_raises_for_it_and_changes_nothing(name):
    setup, body, look = WRITES[name]
    space, x = program(setup, body), xp.ones(1)
    compiled, looks = xp.compile(space["f"], strict=True), []

    def call_twice():
        for _ in range(2):
            looks.append(repr(eval(look, space | {"x": x})))
            compiled(x)

    with pytest.raises(xp.UnsupportedError, match="outlasts the call"):
        call_twice()
    assert repr(eval(look, space | {"x": x})) == looks[-1]


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("s = {'calls': 0}", "s['calls'] += 1"),
        ("s = [0]", "s[0] += 1"),
        ("s = {}", "s['calls'] = s.get('calls', 0) + 1"),
        ("s = collections.Counter()", "s['calls'] += 1"),
        ("s = collections.defaultdict(int)", "s['calls'] += 1"),
        ("s = Slots(0)", "s.v += 1"),
        ("class s: calls = 0", "s.calls += 1"),
        ("s = Box(log=[])", "s.log.append((x.shape, str(x.dtype), 0.5))"),
        ("s = []", "s.extend([1]); print('traced', s is None)"),
        ("import logging\ns = logging.getLogger('')", "s.debug('traced')"),
    ],
)
def test_output_counters_and_logs_stay_with_the_trace(setup, line):
    space = program(setup, f"{line}; return x + 1")
    compiled = xp.compile(space["f"], strict=True)
    assert [compiled(xp.ones(1)).tolist() for _ in range(4)] == [[2]] * 4
    assert len(space["runs"]) == 1


def test_what_it_does_not_use_costs_nothing(counted):
    class Model:
        def __init__(self):
            self.table, self.rng = np.zeros(10**7), np.random.default_rng()
            self.many, self.steps = dict.fromkeys(range(10**5), 1), itertools.count()

        def f(self, x):
            return x * self.table[5] + self.table[:1] + self.many[7] / len(self.table)

    model, x = Model(), xp.ones(1)
    compiled = counted(model.f, strict=True)
    tracemalloc.start()
    try:
        for step in range(4):
            model.table[9], model.table[5], model.many[8] = step, step, next(model.steps)
            assert compiled(x).tolist() == [step + 1e-7]
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
    assert len(compiled.runs) == 1


def test_a_large_table_that_it_uses_whole_gets_a_warning():
    table = np.zeros(10**6)
    compiled = xp.compile(lambda i: xp.asarray(table)[i])
    with pytest.warns(xp.PerformanceWarning, match="compares all of table on every call") as seen:
        found = [compiled(xp.asarray(-1)).item() for table[-1] in (1.0, 1.0, 2.0)]
    assert (found, len(seen)) == ([1, 1, 2], 1)


@pytest.mark.parametrize("read", [lambda table: table[0], lambda table: table.sum()])
def test_a_numpy_array_may_share_memory_with_one_that_it_writes(read):
    table = np.zeros(1)
    shared = xp.asarray(table)

    def f():
        shared[...] += 1
        return read(table)

    compiled = xp.compile(f)
    with pytest.warns(xp.PerformanceWarning, match="shares its memory"):
        assert [compiled() for _ in range(3)] == [1, 2, 3]


def test_too_much_state_runs_eagerly(monkeypatch):
    monkeypatch.setattr("aclnn_array._compile.following.MAX_GUARDS", 50)
    table = [*range(100)]
    with pytest.warns(xp.PerformanceWarning, match="pieces of Python state"):
        assert xp.compile(lambda: sum(table[i] for i in range(100)))() == 4950


def test_a_long_calculation_with_floats_is_done_once_for_each_value(monkeypatch, counted):
    monkeypatch.setattr("aclnn_array._compile.floats.MAX_ENTRIES", 50)
    step = [1.0]
    compiled = counted(lambda x: x * sum(step[0] * k for k in range(100)), strict=True)
    assert [compiled(xp.ones(())).item() for step[0] in (1.0, 1.0, 2.0)] == [4950, 4950, 9900]
    assert len(compiled.runs) == 2


def test_weights_that_were_replaced_are_let_go():
    weights = {"w": xp.ones(2)}
    compiled, old = xp.compile(lambda x: x * weights["w"]), weakref.ref(weights["w"])
    compiled(xp.ones(2))
    weights["w"] = xp.zeros(2)
    compiled(xp.ones(2))
    gc.collect()
    assert old() is None


def test_an_object_may_be_a_key_of_an_argument():
    class Layer:
        gain = 1

    layer, compiled = Layer(), xp.compile(lambda p: [key.gain for key in p], strict=True)
    for layer.gain in (2, 3):
        assert compiled({layer: 0}) == compiled(frozenset([layer])) == [layer.gain]


def test_a_graph_break_ends_with_its_cause():
    settings = {"debug": True}
    compiled = xp.compile(lambda x: float(x) if settings["debug"] else x + 1, strict=True)
    with pytest.raises(xp.UnsupportedError):
        compiled(xp.ones(()))
    settings["debug"] = False
    assert float(compiled(xp.ones(()))) == 2


def test_an_argument_may_be_compared_with_a_captured_array():
    captured = xp.ones(1)
    compiled = xp.compile(lambda x: x is captured)
    with pytest.warns(xp.PerformanceWarning, match="whether an argument is"):
        assert [compiled(x) for x in (captured, xp.ones(1), captured)] == [True, False, True]


def test_no_stand_in_is_left_in_the_state():
    state, x = {"dt": 0.5, "kept": []}, xp.ones(())

    def f(x, t):
        dt = state["dt"]
        state["before"] = [t, dt]
        float(x)
        state["after"] = dt
        state["kept"].append(t)

    with pytest.warns(xp.PerformanceWarning):
        xp.compile(f)(x, 2.0)
    assert {*map(type, [*state["before"], state["after"], *state["kept"]])} == {float}


def test_no_stand_in_is_left_in_a_result():
    state = {"dt": 0.5}
    with pytest.warns(xp.PerformanceWarning, match="returns a"):
        result = xp.compile(lambda: types.SimpleNamespace(dt=state["dt"]))()
    assert type(result.dt) is float


def test_floats_in_a_list_stay_right_once_a_library_or_a_log_has_had_it():
    log = []

    def f(numbers):
        own = [numbers[0]]
        log.append(own)
        return json.dumps(numbers), own[0]

    compiled = xp.compile(f, strict=True)
    for k in (1.0, 2.0):
        assert compiled([k, (k,)]) == (f"[{k}, [{k}]]", k)


def test_a_function_made_in_a_trace_works_afterwards():
    made, scale = {}, [2]

    def f(x):
        if not made:
            made["g"] = lambda y, *rest: [scale[0] * y for _ in rest]
        return made["g"](x, 0)[0]

    compiled = xp.compile(f, strict=True)
    for scale[0] in (2, 2, 3):
        assert (compiled(1.0), made["g"](1, 0)) == (scale[0], scale)


@pytest.mark.parametrize("scalars", ["numpy", "mutable"])
def test_scalars_behave_as_in_eager_code(scalars):
    def f(x, t):
        total = first = xp.sum(x)
        total += 1
        t += x[1] - x[0]
        return total, first, t, x[0] * 1, (x * 1)[0, ...], xp.asarray(xp.sum(x * 2))

    def outcome(function):
        x, seen = xp.arange(3.0), []
        for t in (xp.sum(x), xp.asarray(1.0)) * 3:
            for result in function(x, t):
                alias = result
                alias += 10
                seen.append((float(result), float(alias), float(t)))
        return seen

    for device in ("cpu", "sim:a2"):
        with xp.use_device(device), xp.options(scalars=scalars):
            assert outcome(xp.compile(f, strict=True)) == outcome(f)


def test_a_scalar_in_state_is_bound_anew():
    state, x = {"t": xp.sum(xp.zeros(1))}, xp.ones(2)
    compiled, seen = xp.compile(lambda x: operator.setitem(state, "t", state["t"] + x[0])), []
    with xp.options(scalars="numpy"), pytest.warns(xp.PerformanceWarning, match="changes state"):
        seen += (compiled(x) or state["t"] for _ in range(4))
    assert [*map(float, seen)] == [1, 2, 3, 4]
