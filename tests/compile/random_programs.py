"""Seeded random programs with views, writes and reductions, whose right answer NumPy gives.

All values are small whole numbers, so every order of arithmetic gives the same bits.
"""

import random
import warnings
from functools import partial

import numpy as np

import aclnn_array as xp

DTYPES = ("float32", "float32", "float64", "int32")
_SHAPES = ((4, 4), (3, 4), (6, 8), (2, 3, 4), (5, 4, 4), (12,), (2, 33))
_LIMIT = 100


def _inputs(seed, call, dtypes=None):
    """The buffers, and how each argument and the captured array are cut from them."""
    choose, draw = random.Random(seed), np.random.default_rng([seed, call])
    dtype, shape = choose.choice(dtypes or DTYPES), choose.choice(_SHAPES)
    buffers = [draw.integers(-4, 5, (shape[0] + 3, *shape[1:])).astype(dtype) for _ in range(4)]
    cuts = []
    for index in range(4):
        shared = index and choose.random() < 0.2
        start = choose.randrange(2) + (call % 2 if index < 3 else 0)
        key = (slice(start, start + shape[0]), ..., slice(None, None, choose.choice([1, 1, 1, -1])))
        cuts.append((choose.randrange(index) if shared else index, key[: len(shape) + 1]))
    return buffers, [(source, key if len(shape) > 1 else key[0]) for source, key in cuts]


class _Writer:
    """Adds a line at a time, and keeps it if NumPy runs it."""

    def __init__(self, seed, dtypes):
        self.random, self.dtypes = random.Random(seed), dtypes or DTYPES
        buffers, cuts = _inputs(seed, 0, dtypes)
        self.names = ["a", "b", "c", "captured"]
        self.space = {"xp": np, "step": 2.0}
        self.space |= {n: buffers[i][key] for n, (i, key) in zip(self.names, cuts, strict=True)}
        self.lines = []

    def name(self):
        return self.random.choice(self.names[-3:] if self.random.random() < 0.6 else self.names)

    def key(self, name):
        parts = [":", ":", "1:", ":-1", "1:-1", "::2", "::-1", "0", "-1", "None", "2:"]
        rank = self.space[name].ndim
        return ", ".join([*self.random.choices(parts, k=self.random.randint(0, rank)), "..."])

    def operand(self):
        name = self.name()
        return self.random.choice([name, name, name, f"{name}[{self.key(name)}]", "2", "-3"])

    def axis(self, name):
        return self.random.choice([None, *range(self.space[name].ndim)])

    def expression(self):
        x, y, choose = self.name(), self.operand(), self.random.choice
        reduction = f"({x}, axis={self.axis(x)}, keepdims={choose([True, False])})"
        return choose(
            [
                f"{x} {choose('+-*')} {y}",
                f"{y} {choose('+-*')} {x}",
                f"{x} * {y} + {self.operand()}",
                f"xp.{choose(['maximum', 'minimum'])}({x}, {y})",
                f"xp.where({x} > {self.operand()}, {x}, {y})",
                f"{choose(['-', 'abs'])}({x})",
                f"{x} * (step - 1) + step",
                f"{x}[{self.key(x)}]",
                f"{x}[1:] {choose('+-')} {x}[:-1]",
                f"{x}[:, None] - {x}[None]",
                f"{x}.T",
                f"xp.reshape({x} + 0, (-1, {choose([1, 2, 4])}))",
                f"{x}.copy()",
                f"xp.{choose(['zeros', 'ones'])}_like({x})",
                f"xp.astype({x}, '{choose(self.dtypes)}')",
                f"xp.asarray([1, -2, 3, step], dtype={x}.dtype)",
                f"xp.asarray([1, -2, 3, 0], dtype={x}.dtype)",
                f"xp.sum{reduction}",
                f"xp.{choose(['sum', 'max', 'min'])}{reduction}",
                f"{x} @ {choose([self.name(), f'{x}.mT'])}",
                f"xp.linalg.trace({x})",
                f"xp.concat([{x}, {self.name()}])",
                f"xp.{choose(['sort', 'cumsum'])}({x}, axis=-1)",
            ]
        )

    def statement(self):
        x, choose = self.name(), self.random.choice
        target = f"{x}[{self.key(x)}]"
        return choose(
            [
                f"{target} = {self.operand()}",
                f"{target} = {self.expression()}",
                f"{target} {choose('+-*')}= {self.operand()}",
                f"{x}[1:] {choose(['=', '+='])} {x}[:-1]",
                f"xp.subtract({self.name()}, {self.operand()}, out={x}[...])",
            ]
        ), x

    def add_line(self):
        if self.random.random() < 0.3:
            line, name = self.statement()
        else:
            name = f"v{len(self.lines)}"
            # NumPy gives scalars where we give 0-d arrays.
            line = f"{name} = xp.asarray({self.expression()})"
            if self.lines and self.random.random() < 0.15:
                line = f"{name} = {self.random.choice(self.lines).partition(' = ')[2]}"
        try:
            exec(line, self.space)
        except (ValueError, TypeError, IndexError, SyntaxError, OverflowError):
            return
        value = self.space[name]
        if name not in self.names:
            if not isinstance(value, np.ndarray) or value.size > 2000 or value.ndim > 5:
                return
            self.names.append(name)
        self.lines.append(line)
        if "*" in line or "@" in line or "sum" in line:
            self.lines.append(f"{name}[...] = xp.clip({name}, -{_LIMIT}, {_LIMIT})")
            if line.startswith("v") and self.random.random() < 0.8:
                self.lines[-1] = f"{name} = xp.asarray(xp.clip({name}, -{_LIMIT}, {_LIMIT}))"
            exec(self.lines[-1], self.space)


def source_of(seed, length=12, dtypes=None):
    writer = _Writer(seed, dtypes)
    while len(writer.lines) < length:
        writer.add_line()
    returned = ", ".join([writer.names[-1], *(writer.name() for _ in range(2))])
    body = "".join(f"\n    {line}" for line in [*writer.lines, f"return {returned}"])
    return f"def program(a, b, c, step):{body}\n"


def check_program(seed, length=12, calls=3, strict=True):
    """On the default device, the compiled program gives NumPy's results and does its writes."""
    source = source_of(seed, length)
    expected_buffers, cuts = _inputs(seed, 0)
    buffers = [xp.asarray(buffer, copy=True) for buffer in expected_buffers]
    spaces = [
        {"xp": namespace, "captured": memory[cuts[3][0]][cuts[3][1]]}
        for namespace, memory in ((np, expected_buffers), (xp, buffers))
    ]
    for space in spaces:
        exec(source, space)
    compiled, kept = xp.compile(spaces[1]["program"], strict=strict), []
    for call in range(calls):
        values, cuts = _inputs(seed, call)
        for memory in (expected_buffers, buffers):
            for buffer, value in zip(memory, values, strict=True):
                buffer[...] = value
        step = (2.0, -1.0, 3.0)[call % 3]
        expected = spaces[0]["program"](*(expected_buffers[i][key] for i, key in cuts[:3]), step)
        kept += zip(
            compiled(*(buffers[i][key] for i, key in cuts[:3]), step), expected, strict=True
        )
        # Earlier results are looked at again, since a later call must not change them.
        for ours, theirs in [*kept, *zip(buffers, expected_buffers, strict=True)]:
            np.testing.assert_array_equal(xp.asnumpy(ours), theirs, source, strict=True)
    return compiled


def check_dtype(seed, dtype, length=8):
    """On the default device and in any dtype, it gives what eager code does on the CPU."""
    written_in = "float16" if dtype == xp.bfloat16 else dtype.name
    with warnings.catch_warnings(action="ignore"):
        source = source_of(seed, length, [written_in]).replace(written_in, dtype.name)
    values, cuts = _inputs(seed, 0, [written_in])

    def run(prepare):
        buffers = [xp.asarray(x.astype(dtype)) for x in values]
        *arguments, captured = (buffers[i][key] for i, key in cuts)
        space = {"xp": xp, "captured": captured}
        exec(source, space)
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            return [*map(xp.asnumpy, [*prepare(space["program"])(*arguments, 2.0), *buffers])]

    with xp.use_device("cpu"):
        expected = run(lambda program: program)
    for ours, theirs in zip(run(partial(xp.compile, strict=True)), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, source, strict=True)
