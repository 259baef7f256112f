"""Hard operands for float64 in integer lanes, and a target that has only 32-bit instructions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._fusion.expansions import BASIC
from aclnn_array._fusion.ir import Function, Node, Routine
from aclnn_array._fusion.lowering import COMPLEX_AS_PAIRS, Lowering, Rules
from aclnn_array._fusion.softfloat.tables import SOFT, SPLITS

Lanes = NDArray[Any]

_MOVES = {"bitcast", "mask", "unmask", "convert", "where", "float_toward_zero"}
_LOGIC = {"logical_and", "logical_or", "logical_not", "bitwise_and", "bitwise_or", "bitwise_invert"}
_SHIFTS = {"shift_left", "shift_right", "shift_right_logical"}
_ARITHMETIC = {"add", "subtract", "multiply", "divide", "sqrt", "quick_min", "quick_max", "abs"}
_OPCODES = _MOVES | _LOGIC | _SHIFTS | _ARITHMETIC | {"ceil", "round"}

NARROW = Rules(
    takes=lambda node: node.opcode in _OPCODES,
    expansions=[*SOFT, *BASIC],
    splits={**SPLITS, **COMPLEX_AS_PAIRS},
    inlines=lambda routine: True,
)


def operation(opcode: str) -> Function:
    def apply(*operands: Node) -> Any:
        return operands[0].builder.apply(opcode, *operands)

    return apply


def in_words(
    function: Function, operands: Sequence[Lanes], run: Callable[..., list[Lanes]]
) -> tuple[Routine, Lanes]:
    """The function in 32-bit instructions, and the bytes of each result when `run` runs it."""
    routine = Lowering(NARROW).routine(function, [x.dtype for x in operands])
    words = [
        np.ascontiguousarray(word)
        for x in operands
        for word in (x.view(np.int32).reshape(len(x), -1).T if x.dtype in NARROW.splits else [x])
    ]
    return routine, np.stack(run(routine, *words), -1).reshape(-1)


def _patterns(random: np.random.Generator, count: int) -> Lanes:
    """64 bits: random, sparse, dense, short, or a few runs of ones."""

    def bits() -> Lanes:
        return random.integers(0, 2**64, count, np.uint64)

    def run() -> Lanes:
        return np.asarray(np.uint64(2**64 - 1) >> random.integers(0, 65, count, np.uint64))

    kinds = [bits(), bits() & bits() & bits(), bits() | bits() | bits(), bits() & run()]
    kinds += [bits() & ~run(), run() ^ run(), run() ^ run() ^ run(), ~(run() ^ run()), run() + 1]
    return np.asarray(np.choose(random.integers(0, len(kinds), count), kinds))


def hard_integers(random: np.random.Generator, count: int, dtype: Any) -> Lanes:
    patterns = _patterns(random, count)
    return np.asarray(np.where(random.random(count) < 0.3, -patterns, patterns).astype(dtype))


def hard_floats(random: np.random.Generator, count: int) -> Lanes:
    """Every class of float64, with many near 1 and the ends of float16, float32 and float64."""
    centres = np.array([0, 0, 30, 511, 874, 897, 1000, 1023, 1023, 1040, 1075, 1150, 1535, 2047])
    spread = np.rint(random.normal(size=count) * random.choice([0.5, 3, 25, 600], count))
    fields = np.clip(random.choice(centres, count) + spread, 0, 2047).astype(np.uint64)
    signs = random.integers(0, 2, count, np.uint64)
    bits: Lanes = signs << 63 | fields << 52 | _patterns(random, count) & 2**52 - 1
    return bits.view(np.float64)


def hard_pairs(random: np.random.Generator, count: int) -> tuple[Lanes, Lanes]:
    """Unrelated pairs, near ones, and those whose sum, product or quotient is itself hard."""
    x, y = hard_floats(random, count), hard_floats(random, count)
    nudge = random.integers(-2, 3, count) << random.choice([0, 0, 1, 31, 32, 52], count)
    with np.errstate(all="ignore"):
        scaled = np.ldexp(np.frexp(y)[0], np.frexp(x)[1] - random.integers(0, 58, count))
        kinds = [y, y, x, -x, scaled, scaled, y / x, x / y, y - x, x * x]
        y = np.choose(random.integers(0, len(kinds), count), kinds)
    y = (y.view(np.int64) + nudge).view(np.float64)
    edges = [0, 1, 2, 2**31, 2**32, 2**52 - 1, 2**52, 1022 << 52, 1023 << 52, (2047 << 52) - 1]
    edges += [(2047 << 52) + payload for payload in (0, 1, 2**31, 2**32, 2**51, 2**52 - 1)]
    special = np.array([sign + edge for sign in (0, 2**63) for edge in edges], np.uint64)
    pairs = np.array([*itertools.product(special, special)]).view(np.float64)
    x[: len(pairs)], y[: len(pairs)] = pairs.T
    swaps = random.random(count) < 0.5
    swaps[: len(pairs)] = False
    return np.where(swaps, y, x), np.where(swaps, x, y)


def differences(found: Lanes, expected: Lanes) -> Lanes:
    """Where the bits differ. Any NaN stands for any other."""
    bits = f"u{expected.itemsize}"
    found = found.view(expected.dtype)
    differs = found.view(bits) != expected.view(bits)
    return np.flatnonzero(differs & ((found == found) | (expected == expected)))
