"""Random programs in NumPy's idioms, each run on NumPy and on us, one statement at a time."""

import array
import copy
import random
from collections import deque

import numpy as np
import pandas as pd

import aclnn_array as xp

DTYPES = ["float32", "float32", "int64", "int64", "float64", "int32", "int16", "uint8", "bool"]
# In a statement, {a} and {b} are any arrays or scalars, {s} is 0-d, {v} has an axis, and {m} has
# two. {n} is a new name, {k} a key for the array before it, {f} a foreign operand that fits it,
# and {c} a Python or NumPy number.
SCALARS = """
    {n} = {a}.{reduce}(); {n} = np.{reduce}({a}); {n} = {v}.{reduce}(axis=0); {n} = {v}[{full}]
    {n} = {v}.flat[{i}]; {n} = {s} {op} {c}; {n} = {c} {op} {s}; {n} = {s} {op} {b}; {n} = {s}
    {n} = np.dot({v}, {v}); {n} = {v} @ {v}.T; {n} = np.trace({m}); {n} = {a}[()]; {n} = -{s}
    {n} = next(iter({v})); {n} = sum({v}); {n} = max({v}); {n} = abs({a}); {n} = np.asarray({c})
    {n} = np.count_nonzero({a} > 0); {n} = np.ptp({a}); {n} = np.take({v}, {i}); {n} = copy({a})
    {n} = np.where({a} > 0, {a}, 2); {n} = np.einsum('i->', {v}); {n} = np.maximum({a}, {b})
    kept.append({a}); kept += [0] * ({v} > 0).sum(); kept.append(len(({v} > 0).sum() * (1, 2)))
    kept.append({s}.item()); kept.append(bool({s} > {c})); kept.append({c} in {v})
"""
ASSIGNMENTS = """
    {a} {aug}= {c}; {a} {aug}= {b}; {s} {aug}= {c}; {s} {aug}= {b}; {v} {aug}= {f}; {v} /= 2
    {s} /= 2; {v}[{k}] {aug}= {c}; {v}[{k}] {aug}= {s}; {v}[{k}] = {c}; {v}[{k}] = {b}
    {v}[{full}] {aug}= {s}; {v}[...] = {f}; {v} {aug}= {v}[::-1]; {m} {aug}= {m}.T
    {v}[1:] {aug}= {v}[:-1]; {v}[0], {v}[-1] = {v}[-1], {v}[0]; {v}[{v} > {c}] = {c}
    {m}[{m}[:, 0].argmax()][0] = {c}; {v}.flat[::2] = {c}; {v}.fill({c}); {v}.sort()
    kept[-1] {aug}= 2; for e in {v}: e += 1; np.add({v}, {c}, out={v}); {v}.real[0] = {c}
"""
VIEWS = """
    {n} = {v}[{k}]; {n} = {v}[{k}]; {n} = {a}.T; {n} = {a}.ravel(); {n} = np.ravel({a})
    {n} = {a}.flatten(); {n} = {a}.reshape(-1); {n} = {a}.reshape(-1, 1); {n} = {a}.squeeze()
    {n} = {a}.ravel('F'); {n} = {a}.copy(); {n} = {a}.astype('{dtype}'); {n} = {a}.view()
    {n} = {a}.astype('{dtype}', copy=False); {n} = np.asarray({a}); {n} = np.array({a})
    {n} = {a}.conj(); {n} = {a}.real; {n} = +{a}; {n} = {a}[None]; {n} = {a}[...]
    {n} = np.flip({a}); {n} = np.atleast_1d({a}); {n} = np.ascontiguousarray({a})
    {n} = {m}.swapaxes(0, 1); {n} = np.split({v}, [1])[1]; {n} = np.roll({v}, {i})
    {n} = np.concatenate([{v}]); {n} = {a}.clip(0, 2); {n} = {a}.cumsum(); {n} = {v}.repeat(1)
    {n} = {v}[{v}.reshape(len({v}), -1)[:, 0].argmin()]; {n} = np.tile({a}, 1)
"""
OPERANDS = """
    {n} = {a} {op} {b}; {n} = {a} {op} {c}; {n} = {v} {op} {f}; {n} = {v} {cmp} {f}
    {n} = {a} {cmp} {b}; {n} = {a} {cmp} {c}; {n} = {v} != None; kept.append(bytes({v}.astype(int)))
    {n} = list(range({v}.shape[-1])) {op} {v}; {n} = range({v}.shape[-1]) {cmp} {v}
"""
STATEMENTS = [
    statement.strip()
    for group in (SCALARS, ASSIGNMENTS, ASSIGNMENTS, VIEWS, OPERANDS)
    for line in group.strip().splitlines()
    for statement in line.split(";")
]
_MODULES = {"numpy": np, "pd": pd, "array": array, "deque": deque, "copy": copy.copy}


class Words(dict):
    """What fills the fields of one statement."""

    def __init__(self, draw, variables):
        self.draw, self.variables, self.shape = draw, variables, ()
        self.pandas = False

    def __missing__(self, field):
        self[field] = word = self._variable(field) if field in "absvm" else self._other(field)
        return word

    def _variable(self, field):
        ranks = {"s": (0,), "v": (1, 2, 3), "m": (2,)}.get(field, range(9))
        name = self.draw.choice([n for n, x in self.variables.items() if np.ndim(x) in ranks])
        self.shape = self.shape or np.shape(self.variables[name])
        return name

    def _other(self, field):
        choice = self.draw.choice
        if field == "k":
            count = self.draw.randint(1, len(self.shape))
            return ", ".join(self._key(length) for length in self.shape[:count])
        if field == "f":
            items = [self.draw.randint(1, 3) for _ in range(self.shape[-1])]
            kinds = ["{}", "tuple({})", "deque({})", "array.array('h', {})", "numpy.float32({})"]
            kinds += [f"range({len(items)})", *["pd.Series({})", "pd.Index({})"] * self.pandas]
            return choice(kinds).format(items)
        if field == "full":
            return ", ".join(str(self.draw.randrange(-n, n)) for n in self.shape)
        return choice(
            {
                "n": [f"x{i}" for i in range(3, 10)],
                "c": [
                    "1",
                    "2",
                    "3",
                    "-1",
                    "0.5",
                    "1.5",
                    "True",
                    "numpy.float32(2)",
                    "numpy.int8(3)",
                ],
                "i": ["0", "1", "-1"],
                "op": [*"+-*+-*&|%", "//"],
                "aug": [*"++--**^%", "//"],
                "cmp": ["==", "!=", "<", ">="],
                "reduce": ["sum", "sum", "max", "min", "argmax", "any", "all", "prod", "mean"],
                "dtype": DTYPES,
            }[field]
        )

    def _key(self, length):
        mask = [self.draw.random() < 0.6 for _ in range(length)]
        return self.draw.choice(
            [
                *("0", "-1", ":", "1:", "::2", "::-1", "...", "None", "0, ...", "[0, -1]"),
                *("numpy.int64(0)", "np.asarray(0)", "np.arange(2).min()", "np.arange(2)"),
                *(f"{mask}", f"np.asarray({mask})", f"pd.Series({mask})", "deque([0])"),
            ]
        )


def _variables(scope):
    return {name: value for name, value in scope.items() if name.startswith("x")}


def _values(scope):
    return _variables(scope) | {f"kept[{i}]": value for i, value in enumerate(scope["kept"])}


def _is_exact(x):
    """Small and with few bits, so that no order of summation can round it."""
    return isinstance(x, bytes) or bool(np.all((abs(x * 1.0) < 200) & (x * 8.0 % 1 == 0)))


def _assert_agree(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        actual = ours[name]
        if not isinstance(expected, np.ndarray | np.generic):
            assert actual == expected, name
            continue
        assert type(actual) is xp.Array, name
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        # Only the statement that ends a program may round.
        tolerance = 0 if _is_exact(expected) or expected.dtype.kind != "f" else 1e-6
        np.testing.assert_allclose(xp.asnumpy(actual), expected, tolerance, err_msg=name)


def _make_row_major(scope, name):
    """NumPy lays a new array out like its operands, which decides whether a reshape is a view."""
    x = scope[name]
    others = [other for key, other in _values(scope).items() if key != name]
    if isinstance(x, np.ndarray) and not any(np.may_share_memory(x, other) for other in others):
        scope[name] = x.copy()
        return True
    return False


def _opening(draw):
    for name, shape in [("x0", (3,)), ("x1", (3, 3)), ("x2", draw.choice([(2, 3), (2, 1, 3)]))]:
        values = np.reshape([draw.randint(0, 4) for _ in range(np.prod(shape))], shape)
        yield f"{name} = np.asarray({values.tolist()}, dtype='{draw.choice(DTYPES)}')"
    yield "x10 = x0[1]"


def run(seed, length=40):
    """Raises at the first difference. Gives the number of statements that were compared."""
    draw, lines = random.Random(seed), [*_opening(random.Random(seed))]
    ours, theirs = ({"np": module, "kept": [], **_MODULES} for module in (xp, np))
    for scope in (ours, theirs):
        exec("\n".join(lines), scope)
    for _ in range(length):
        words, template = Words(draw, _variables(theirs)), draw.choice(STATEMENTS)
        words.pandas = template.startswith("{v}[")
        try:
            line = template.format_map(words)
            exec(line, theirs)
        except (TypeError, ValueError, IndexError, OverflowError, AttributeError):
            continue  # NumPy refuses it, and has changed nothing.
        lines.append(line)
        try:
            exec(line, ours)
            _assert_agree(_values(ours), _values(theirs))
        except Exception as error:
            error.add_note(f"seed {seed}:\n" + "\n".join(lines))
            raise
        if not all(map(_is_exact, _values(theirs).values())):
            break
        if "n" in words and _make_row_major(theirs, words["n"]):
            ours[words["n"]] = ours[words["n"]].copy()
    return len(lines)
