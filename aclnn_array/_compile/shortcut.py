"""The quick way into the trace that was used last, for a loop that calls one function."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any

from aclnn_array._compile.arguments import IMMUTABLE, Arguments
from aclnn_array._compile.traces import Compiled, Conditions
from aclnn_array._compile.variables import VARIABLE_TYPES, Tape
from aclnn_array._core.array import Array

MISSED = object()
_MAX_ARGUMENTS = 12

Shortcut = Callable[[tuple[Any, ...]], Any]


def no_shortcut(args: tuple[Any, ...]) -> Any:
    return MISSED


def shortcut(
    args: tuple[Any, ...], given: Arguments, conditions: Conditions, tape: Tape, compiled: Compiled
) -> Shortcut:
    """Answers calls with positional arguments like these, and gives `MISSED` for any others.

    It does what `Arguments` and `Compiled` would, with their loops written out.
    """
    names: dict[str, Any] = {"__name__": __name__, "Array": Array, "MISSED": MISSED}
    names.update(hold=conditions.hold, evaluate=tape.evaluate, compiled=compiled)
    tests, arrays, numbers = [], [], []
    for index, x in enumerate(args):
        a, expected = f"a{index}", f"e{index}"
        if type(x) is Array and x.size:
            arrays.append(a)
            tests.append(f"type({a}) is Array and {a}._layout is {expected}")
            names[expected] = x._layout
        elif type(x) in VARIABLE_TYPES:
            numbers.append(a)
            tests.append(f"type({a}) is {expected}")
            names[expected] = type(x)
        elif isinstance(x, IMMUTABLE) or any(x is known for known in given.objects):
            tests.append(f"{a} is {expected}")
            names[expected] = x
        else:
            return no_shortcut
    if len(args) > _MAX_ARGUMENTS or len({id(x._buffer) for x in given.arrays}) < len(arrays):
        return no_shortcut
    tests += [f"{a}._buffer is not {b}._buffer" for a, b in combinations(arrays, 2)]
    tests.append("hold()")
    values = "values" if numbers else "()"
    if numbers:
        tests.append(f"(values := evaluate([{', '.join(numbers)}])) is not None")
    answer = f"compiled([{', '.join(arrays)}], {values})"
    if compiled.is_plain:
        inputs = [*(arrays[i] for i in compiled.sources), *(f"values[{i}]" for i in compiled.feeds)]
        answer = f"build(run({', '.join(inputs)}), [{', '.join(arrays)}], {values})"
        names.update(build=compiled.build, run=compiled.program.run)
    source = (
        f"def enter(args):\n"
        f"    if len(args) == {len(args)}:\n"
        f"        [{', '.join(f'a{index}' for index in range(len(args)))}] = args\n"
        f"        if {' and '.join(tests)}:\n"
        f"            return {answer}\n"
        f"    return MISSED"
    )
    exec(compile(source, "<shortcut>", "exec"), names)
    enter: Shortcut = names.pop("enter")
    return enter
