"""Arithmetic on 32-bit lanes in the instructions of K16. A truth value is all ones or all zeros.

There is no `Select` in this style (K18), so comparisons give their masks by integer arithmetic.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from aclnn_array_ascend._codegen.emitter import Emitter, Word, int_literal, wrapped
from aclnn_array_ascend._codegen.tiles import Tile

SIGN, MAGNITUDE, INFINITY, ONE = -(2**31), 2**31 - 1, 0x7F800000, 0x3F800000

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Min": min,
    "Max": max,
    "And": operator.and_,
    "Or": operator.or_,
}
_NEUTRAL = {"Add": 0, "Mul": 1, "Min": MAGNITUDE, "Max": SIGN, "And": -1, "Or": 0}
_ABSORBING = {"Mul": 0, "And": 0, "Or": -1}


def float_of(bits: int) -> float:
    return float(np.int32(bits).view(np.float32))


def bits_of(number: float) -> int:
    return int(np.float32(number).view(np.int32))


def _is_finite(word: Word) -> bool:
    return isinstance(word, int) and word & MAGNITUDE < INFINITY


class Words(Emitter):
    def __init__(self) -> None:
        super().__init__()
        self._selected: set[tuple[Word, Word, Word]] = set()

    def integer(self, name: str, a: Word, b: Word) -> Word:
        """`name` is Add, Sub, Mul, Min, Max, And or Or. The first three wrap (K28)."""
        if isinstance(a, int) and isinstance(b, int):
            return wrapped(_FOLDS[name](a, b))
        if name == "Sub" and isinstance(b, int):
            name, b = "Add", wrapped(-b)
        elif name == "Sub" and isinstance(a, int) and not a:
            name, a, b = "Mul", b, -1
        elif name != "Sub" and isinstance(a, int):
            a, b = b, a
        if isinstance(b, int) and b in (_NEUTRAL[name], _ABSORBING.get(name)):
            return a if b == _NEUTRAL[name] else b
        if name in ("And", "Or"):
            text = f"{name}(u16({{}}), u16({{}}), u16({{}}), 2 * n);"
        elif isinstance(b, int):
            return self.with_scalar(name, a, int_literal(b))
        else:
            text = f"{name}(i32({{}}), i32({{}}), i32({{}}), n);"
        return self.define(text, self.tile(a), self.tile(b))

    def with_scalar(self, name: str, a: Word, number: str) -> Tile:
        """Add, Mul, Min or Max with a number that is written in C++."""
        return self.define(f"{name}s(i32({{}}), i32({{}}), int32_t({number}), n);", self.tile(a))

    def invert(self, a: Word) -> Word:
        return ~a if isinstance(a, int) else self.define("Not(u16({}), u16({}), 2 * n);", a)

    def xor(self, a: Word, b: Word) -> Word:
        if isinstance(b, int) and b in (-1, SIGN):
            return self.invert(a) if b == -1 else self.integer("Add", a, SIGN)
        return self.integer("Sub", self.integer("Or", a, b), self.integer("And", a, b))

    def shift_left(self, a: Word, by: int) -> Word:
        if isinstance(a, int) or not by:
            return wrapped(a << by) if isinstance(a, int) else a
        return self.define(f"ShiftLeft(u32({{}}), u32({{}}), {by}u, n);", a)

    def shift_right(self, a: Word, by: int, *, signed: bool = True) -> Word:
        if isinstance(a, int) or not by:
            return wrapped((a if signed else a % 2**32) >> by) if isinstance(a, int) else a
        kind, suffix = ("i32", "") if signed else ("u32", "u")
        return self.define(f"ShiftRight({kind}({{}}), {kind}({{}}), {by}{suffix}, n);", a)

    def select(self, mask: Word, a: Word, b: Word) -> Word:
        if isinstance(mask, int) or a == b:
            return a if mask else b
        if a == 0:
            return self.integer("And", b, self.invert(mask))
        if a == -1:
            return self.integer("Or", b, mask)
        # The two selects of a swap share their masked difference.
        if (mask, b, a) in self._selected:
            return self.integer("Sub", b, self.integer("And", self.integer("Sub", b, a), mask))
        self._selected.add((mask, a, b))
        return self.integer("Add", b, self.integer("And", self.integer("Sub", a, b), mask))

    def is_negative(self, a: Word) -> Word:
        return self.shift_right(a, 31)

    def is_nonzero(self, a: Word) -> Word:
        return self.is_negative(self.integer("Or", a, self.integer("Sub", 0, a)))

    def is_zero(self, a: Word) -> Word:
        sign = self.integer("Min", self.integer("Max", a, -1), 1)
        return self.integer("Add", self.integer("Mul", sign, sign), -1)

    def less(self, a: Word, b: Word) -> Word:
        """Of signed integers, over their whole range."""
        if isinstance(b, int):
            if b in (0, SIGN):
                return 0 if b else self.is_negative(a)
            return self.integer("Sub", self.integer("Min", self.integer("Max", a, b - 1), b), b)
        if isinstance(a, int):
            return 0 if a == MAGNITUDE else self.invert(self.less(b, a + 1))
        # This difference may wrap, but it is zero exactly if `a` is not the lower.
        difference = self.integer("Sub", self.integer("Min", a, b), b)
        return self.is_nonzero(difference)

    def real(self, name: str, a: Word, b: Word) -> Tile:
        """`name` is Add, Sub, Mul, Div, Min or Max, of float32."""
        if name == "Sub" and isinstance(b, int):
            name, b = "Add", b ^ SIGN
        elif name not in ("Sub", "Div") and isinstance(a, int):
            a, b = b, a
        if isinstance(b, int) and _is_finite(b) and name != "Div":
            text = f"{name}s(f32({{}}), f32({{}}), {float_of(b).hex()}f, n);"
            return self.define(text, self.tile(a))
        text = f"{name}(f32({{}}), f32({{}}), f32({{}}), n);"
        return self.define(text, self.tile(a), self.tile(b))

    def square_root(self, a: Word) -> Tile:
        return self.define("Sqrt(f32({}), f32({}), n);", self.tile(a))

    def cast(self, target: str, source: str, mode: str, a: Word, scale: int = 1) -> Tile:
        """Between the kinds that the prelude names, of `scale` elements for each lane."""
        sizes = [int(kind.lstrip("iufb")) // 8 for kind in (target, source)]
        count = "n" if scale == 1 else f"{scale} * n"
        text = f"Cast({target}({{}}), {source}({{}}), RoundMode::CAST_{mode}, {count});"
        return self.define(text, self.tile(a), width=sizes[0] * scale, in_place=False)

    def magnitude(self, a: Word) -> Word:
        return self.integer("And", a, MAGNITUDE)

    def is_number(self, a: Word) -> Word:
        return self.is_negative(self.integer("Sub", self.magnitude(a), INFINITY + 1))

    def real_less(self, a: Word, b: Word) -> Word:
        """Whether `a - b` is below zero. Subnormals are kept (K32), so only equals give zero."""
        difference = a if b in (0, SIGN) else self.real("Sub", a, b)
        # Less one, the numbers below zero are the lowest integers, and -0 is the highest.
        lowered = self.integer("Min", self.integer("Sub", difference, 1), 0)
        return self.is_negative(self.integer("Add", lowered, 0x800000))

    def _are_numbers(self, a: Word, b: Word) -> Word:
        if isinstance(a, int) or isinstance(b, int) or a is b:
            return self.integer("And", self.is_number(a), -1 if a is b else self.is_number(b))
        return self.is_number(self.real("Max", a, b))  # It passes NaN on (K29).

    def real_at_most(self, a: Word, b: Word) -> Word:
        return self.integer("And", self._are_numbers(a, b), self.invert(self.real_less(b, a)))

    def real_equal(self, a: Word, b: Word) -> Word:
        if a is b:
            return self.is_number(a)
        if isinstance(a, int):
            a, b = b, a
        if isinstance(b, int):
            if b & MAGNITUDE > INFINITY:
                return 0
            return self.is_zero(self.integer("Sub", a, b) if b & MAGNITUDE else self.magnitude(a))
        # The difference is zero, or the NaN that two equal infinities give.
        lowered = self.magnitude(self.integer("Sub", self.real("Sub", a, b), 1))
        agree = self.is_negative(self.integer("Sub", INFINITY - 1, lowered))
        return self.integer("And", self._are_numbers(a, b), agree)
