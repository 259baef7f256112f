"""Instrumented code means the same: in a trace, after a graph break, and afterwards."""

import ast
import contextlib
import dataclasses
import difflib
import dis
import functools
import inspect
import operator
import warnings

import pytest

import aclnn_array as xp
from aclnn_array._compile.assembly import assemble, disassemble

TABLE = {"a": [1, 2, 3], "b": (4.0, 5.0)}


def statements(pause):
    pause()
    first, *rest = TABLE["a"]
    found = [first, rest, *TABLE["b"], {**TABLE, 1: 2}[1], [*{first, *rest}], TABLE["a"][::-1]]
    rest[:1], rest[-1] = [7, 8], -first
    del rest[0], rest[5:]
    while rest and (last := rest.pop()) not in (0, None):
        found += [last or 1, not last, +last, ~last, 0 < last <= 8, f"{last!r:>{first + 3}}"]
    else:
        found.append(rest is None)
    assert found, "a message"
    match TABLE:
        case {"a": [int(head), *_], "b": (_, tail)} if head:
            found.append((head, tail))
    return found


def exceptions(pause):
    found = []
    for step in range(4):
        try:
            with contextlib.suppress(KeyError):
                pause()
                found.append([lambda: TABLE["c"], lambda: absent, lambda: TABLE.c, int][step]())  # noqa: F821
        except (NameError, AttributeError) as error:
            found.append(str(error))
            continue
        finally:
            found.append(step)
    try:
        raise ExceptionGroup("", [ValueError(1)])
    except* ValueError as group:
        found.append(len(group.exceptions))
    return found


def functions(pause):
    total = 0

    def doubled(f):
        return functools.wraps(f)(lambda *args, **named: 2 * f(*args, **named))

    @doubled
    @doubled
    def add(a, /, k=1, *more, c=2, **named):
        nonlocal total
        total += a + k + c + len(more) + len(named)
        return total

    def steps(n):
        got = yield from range(n)
        pause()
        yield (yield got)

    running = steps(1)
    from math import floor

    return [
        add(1, c=floor(3.5)),
        add(*TABLE["a"], **TABLE),
        operator.call(add, 1),
        [next(running), next(running), running.send(5)],
        {k: [v * total for v in values if v] for k, values in TABLE.items()},
        any(v > 2 for v in TABLE["a"]),
        sorted(TABLE["a"], key=lambda v: -v),
        functools.reduce(lambda a, b: a * b, TABLE["a"], 2),
        eval("total + 1"),
        "total" in locals(),
    ]


@dataclasses.dataclass
class Base:
    size: int = 1

    def area(self):
        return self.size**2

    def __add__(self, other):
        return type(self)(self.size + other.size)


class Square(Base):
    def area(self):
        return super().area() + super(Square, self).area()  # noqa: UP008

    def __enter__(self):
        return self.size

    def __exit__(self, *error):
        self.size = 0

    def __len__(self):
        return self.size

    def __iter__(self):
        yield from range(self.size)


def classes(pause):
    class Local(Square):
        extra = len(TABLE)

    square = Square(2) + Local(size=1)
    pause()
    found = [square.area(), [*square], bool(square), len(square), Local.extra, repr(square)]
    with square as size:
        square.more = size
    del square.more
    return [*found, not square, hasattr(square, "more"), square == Square(0), vars(square)]


@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.parametrize("f", [statements, exceptions, functions, classes])
def test_it_gives_what_python_gives(f, breaks):
    pause = xp.synchronize if breaks else int
    compiled = xp.compile(lambda: repr(f(pause)), strict=not breaks)
    with warnings.catch_warnings(action="ignore"):
        assert [compiled() for _ in range(3)] == [repr(f(pause))] * 3


@pytest.mark.parametrize("f", [statements, exceptions, functions, classes])
def test_instrumented_code_may_outlive_its_trace(f):
    space, kept = {**globals()}, []
    nested = inspect.getsource(f).replace("\n", "\n ")
    exec(f"def keep(kept):\n {nested}\n kept.append({f.__name__})", space)
    with warnings.catch_warnings(action="ignore"):
        xp.compile(functools.partial(space["keep"], kept))()
    assert repr(kept[0](int)) == repr(f(int))


def test_assembly_gives_the_code_back():
    pending = [compile(inspect.getsource(module), "", "exec") for module in (ast, difflib)]
    for code in pending:
        pending += filter(inspect.iscode, code.co_consts)
        again = assemble(code, [[one] for one in disassemble(code)])
        assert again.co_code == code.co_code
        assert [*again.co_positions()] == [*code.co_positions()]
        assert dis.Bytecode(again).exception_entries == dis.Bytecode(code).exception_entries
