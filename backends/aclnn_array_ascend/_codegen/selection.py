"""Instruction selection: which nodes of the IR the vector unit takes, and what it runs for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Node
from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.narrow import narrowed, widened
from aclnn_array_ascend._codegen.words import INFINITY, ONE, SIGN, Words, bits_of

_Rule: TypeAlias = Callable[..., Word]
#: The roundings that a cast can do on its way to an integer.
ROUNDINGS = {"floor": "FLOOR", "ceil": "CEIL", "trunc": "TRUNC", "round": "RINT"}


def _integer(name: str) -> _Rule:
    return lambda code, a, b: code.integer(name, a, b)


def _real(name: str) -> _Rule:
    return lambda code, a, b: code.real(name, a, b)


def _copysign(code: Words, a: Word, b: Word) -> Word:
    return code.integer("Or", code.magnitude(a), code.integer("And", b, SIGN))


def _whole(mode: str, code: Words, a: Word) -> Word:
    """The cast loses the sign of a zero (K29)."""
    return code.integer("Or", code.cast("f32", "f32", mode, a), code.integer("And", a, SIGN))


def _unsigned_less(code: Words, a: Word, b: Word) -> Word:
    return code.less(code.xor(a, SIGN), code.xor(b, SIGN))


_BITS: dict[str, _Rule] = {
    "bitwise_and": _integer("And"),
    "bitwise_or": _integer("Or"),
    "bitwise_xor": Words.xor,
    "bitwise_invert": Words.invert,
    "equal": lambda code, a, b: code.is_zero(code.integer("Sub", a, b)),
    "not_equal": lambda code, a, b: code.is_nonzero(code.integer("Sub", a, b)),
}
# Narrower integers are held in 32 bits, where these keep them in their range.
_ORDERED: dict[str, _Rule] = {
    **_BITS,
    **dict.fromkeys(("minimum", "quick_min"), _integer("Min")),
    **dict.fromkeys(("maximum", "quick_max"), _integer("Max")),
    "less": Words.less,
    "less_equal": lambda code, a, b: code.invert(code.less(b, a)),
}
_WRAPPING: dict[str, _Rule] = {
    "add": _integer("Add"),
    "subtract": _integer("Sub"),
    "multiply": _integer("Mul"),
}
_SIGNS: dict[str, _Rule] = {
    "signbit": Words.is_negative,
    "copysign": _copysign,
    "negative": lambda code, a: code.xor(a, SIGN),
    "abs": Words.magnitude,
}
_INT32: dict[str, _Rule] = {
    **_ORDERED,
    **_WRAPPING,
    "abs": lambda code, a: code.integer("Max", a, code.integer("Sub", 0, a)),
    "unmask": lambda code, a: a,
    "float_toward_zero": lambda code, a: code.cast("f32", "i32", "TRUNC", a),
}
_UINT32: dict[str, _Rule] = {
    **_BITS,
    **_WRAPPING,
    "less": _unsigned_less,
    "less_equal": lambda code, a, b: code.invert(_unsigned_less(code, b, a)),
    "unmask": lambda code, a: a,
}
_FLOAT32: dict[str, _Rule] = {
    **_SIGNS,
    **{opcode: partial(_whole, mode) for opcode, mode in ROUNDINGS.items()},
    **dict.fromkeys(("minimum", "quick_min"), _real("Min")),
    **dict.fromkeys(("maximum", "quick_max"), _real("Max")),
    "add": _real("Add"),
    "subtract": _real("Sub"),
    "multiply": _real("Mul"),
    # These may be one place off (K31). The maths library builds exact ones on them.
    "quick_divide": _real("Div"),
    "quick_sqrt": Words.square_root,
    "less": Words.real_less,
    "less_equal": Words.real_at_most,
    "equal": Words.real_equal,
    "isnan": lambda code, a: code.invert(code.is_number(a)),
    "isfinite": lambda code, a: code.is_negative(code.integer("Sub", code.magnitude(a), INFINITY)),
    "isinf": lambda code, a: code.real_equal(code.magnitude(a), INFINITY),
    "isposinf": lambda code, a: code.real_equal(a, INFINITY),
    "isneginf": lambda code, a: code.real_equal(a, INFINITY | SIGN),
}
_RULES: dict[str, dict[str, _Rule]] = {
    "bool": {
        "logical_and": _integer("And"),
        "logical_or": _integer("Or"),
        "logical_xor": Words.xor,
        "logical_not": Words.invert,
    },
    "int32": _INT32,
    "uint32": _UINT32,
    "float32": _FLOAT32,
    "float16": _SIGNS,
    "bfloat16": _SIGNS,
    **{
        name: {opcode: rule for opcode, rule in _ORDERED.items() if opcode != "bitwise_invert"}
        for name in ("int8", "int16", "uint8", "uint16")
    },
}
_MOVES = frozenset(["load", "scalar", "where"])
_SHIFTS: dict[str, _Rule] = {
    "shift_left": Words.shift_left,
    "shift_right": Words.shift_right,
    "shift_right_logical": partial(Words.shift_right, signed=False),
}


def _is_word(dtype: DType) -> bool:
    return dtype in (dt.int32, dt.uint32, dt.float32)


def _converts(source: DType, target: DType) -> bool:
    kinds = {dt.kind(source), dt.kind(target)}
    if target == dt.bool_ or (dt.uint32 in (source, target) and "f" in kinds):
        return False
    return source.name in _RULES and target.name in _RULES


def takes(node: Node) -> bool:
    opcode, dtype = node.opcode, node.dtype
    if opcode in _MOVES:
        return dtype.name in _RULES
    if opcode in ("index", "mask", *_SHIFTS):
        return dtype in (dt.int32, dt.uint32)
    source = node.operands[0].dtype if node.operands else dtype
    if opcode == "bitcast":
        return _is_word(source) or dt.is_half(source) != dt.is_half(dtype)
    if opcode == "convert":
        return _converts(source, dtype)
    return opcode in _RULES.get(source.name, ())


def word_of(constant: Node) -> int:
    if dt.kind(constant.dtype) == "f":
        return bits_of(constant.number)
    number = int(np.array(constant.number).astype(np.int32))
    return -number if constant.dtype == dt.bool_ else number


def in_range(code: Words, word: Word, dtype: DType) -> Word:
    """An integer's low bits, as a number of `dtype`."""
    spare = 32 - 8 * dtype.itemsize
    if dtype.kind == "u" and spare:
        return code.integer("And", word, 2 ** (32 - spare) - 1)
    return code.shift_right(code.shift_left(word, spare), spare)


def _converted(code: Words, word: Word, source: DType, target: DType, mode: str) -> Word:
    is_real = dt.kind(source) == "f"
    if source == dt.bool_:
        return code.integer("And", word, ONE if dt.kind(target) == "f" else 1)
    if dt.kind(target) != "f":
        return in_range(code, code.cast("i32", "f32", mode, word) if is_real else word, target)
    word = word if is_real else code.cast("f32", "i32", "RINT", word)
    if target == dt.float32:
        return word
    return widened(code, code.tile(narrowed(code, word, target)), target)


def selected(code: Words, node: Node, values: dict[Node, Word]) -> Word:
    """The instructions for a node that has no block and touches no memory."""
    opcode, operands = node.opcode, [values[x] for x in node.operands]
    if opcode == "where":
        return code.select(*operands)
    if opcode == "bitcast" and node.dtype.itemsize == 2:
        source = node.operands[0].dtype
        word = in_range(code, operands[0], dt.int16) if source == dt.uint16 else operands[0]
        word = widened(code, code.tile(narrowed(code, word, source)), node.dtype)
        return in_range(code, word, dt.uint16) if node.dtype == dt.uint16 else word
    if opcode in ("bitcast", "mask"):
        return operands[0]
    if opcode in _SHIFTS:
        return _SHIFTS[opcode](code, operands[0], node.attribute)
    given = node.operands[0]
    if opcode != "convert":
        return _RULES[given.dtype.name][opcode](code, *operands)
    if given.opcode in ROUNDINGS and node.dtype.kind in "iu":
        unrounded = values[given.operands[0]]
        return _converted(code, unrounded, given.dtype, node.dtype, ROUNDINGS[given.opcode])
    return _converted(code, operands[0], given.dtype, node.dtype, "TRUNC")
