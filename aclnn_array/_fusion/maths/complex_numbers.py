"""Functions of complex numbers, with the values that C gives at zeros, infinities and NaN."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    builder_of,
    copysign,
    format_of,
    where,
)
from aclnn_array._fusion.maths.powers import MOST_FACTORS, by_squaring, moderating_scale


def _joined(z: Node, real: Node, imag: Node) -> Node:
    return builder_of(z).join(z.dtype, real, imag)


def divide(z: Node, w: Node) -> Node:
    """Smith's method, step for step as in NumPy."""
    (a, b), (c, d) = z.parts, w.parts
    is_flat = abs(c) >= abs(d)
    long, short = where(is_flat, c, d), where(is_flat, d, c)
    ratio = short / long
    scale = 1 / (long + short * ratio)
    real = where(is_flat, a + b * ratio, a * ratio + b) * scale
    imag = where(is_flat, b - a * ratio, b * ratio - a) * scale
    is_zero = (c == 0) & (d == 0)
    return _joined(z, where(is_zero, a * math.inf, real), where(is_zero, b * math.inf, imag))


def pow_(z: Node, w: Node) -> Node | None:
    """Only for a small whole constant, for which NumPy multiplies too."""
    if w.number not in range(1, MOST_FACTORS):
        return None
    return where(z == 0, 0, by_squaring(z, int(w.number.real)))


def sqrt(z: Node) -> Node:
    x, y = z.parts
    scale, back = moderating_scale(abs(x) + abs(y))
    a, b = abs(x) * scale, y * scale
    larger = apply("sqrt", (apply("sqrt", a * a + b * b) + a) * 0.5)
    larger = where(apply("isinf", x) | apply("isinf", y), math.inf, larger * apply("sqrt", back))
    smaller = where(larger == 0, larger, abs(y) / (larger + larger))
    smaller = where(apply("isinf", y), math.inf, smaller)
    is_left = x < 0
    return _joined(z, where(is_left, smaller, larger), copysign(where(is_left, larger, smaller), y))


def log(z: Node) -> Node:
    x, y = z.parts
    scale, _ = moderating_scale(abs(x) + abs(y))
    length = apply("hypot", x * scale, y * scale)
    far = apply("log", length) - apply("log", scale)
    long, short = apply("maximum", abs(x), abs(y)), apply("minimum", abs(x), abs(y))
    near = apply("log1p", (long - 1) * (long + 1) + short * short) * 0.5
    return _joined(z, where((long > 0.5) & (long < 2), near, far), apply("atan2", y, x))


def _growing(x: Node, function: str, factor: Node) -> Node:
    """function(x) * factor, for a function that grows as exp and may overflow on its own."""
    edge = math.floor(format_of(x).bias * math.log(2))
    size = x if function == "exp" else abs(x)
    excess = apply("exp", apply("maximum", size - edge, 0) * 0.5)
    bounded = where(size > edge, copysign(edge, x), x)
    return apply(function, bounded) * factor * excess * excess


def exp(z: Node) -> Node:
    x, y = z.parts
    sine, cosine = apply("sin", y), apply("cos", y)
    real, imag = _growing(x, "exp", cosine), where(y == 0, y, _growing(x, "exp", sine))
    is_aimless = apply("isinf", x) & ~apply("isfinite", y)
    real = where(is_aimless, apply("maximum", x, 0), real)
    return _joined(z, real, where(is_aimless & (x < 0), copysign(0, y), imag))


def _hyperbolic(x: Node, y: Node, *, is_odd: bool) -> Pair:
    """sinh or cosh of x + iy."""
    sine, cosine = apply("sin", y), apply("cos", y)
    real = _growing(x, "sinh" if is_odd else "cosh", cosine)
    imag = _growing(x, "cosh" if is_odd else "sinh", sine)
    # A zero stays one beside an infinity or a NaN, and an infinity stays one at any angle.
    is_lost = ~apply("isfinite", y)
    real = where(apply("isinf", x) & is_lost, math.inf, real)
    if is_odd:
        return where((x == 0) & is_lost, x, real), where(y == 0, y, imag)
    return real, where((y == 0) | (x == 0) & is_lost, where(y == 0, y, 0) * copysign(1, x), imag)


def sinh(z: Node) -> Node:
    return _joined(z, *_hyperbolic(*z.parts, is_odd=True))


def cosh(z: Node) -> Node:
    return _joined(z, *_hyperbolic(*z.parts, is_odd=False))


def sin(z: Node) -> Node:
    x, y = z.parts
    imag, real = _hyperbolic(y, x, is_odd=True)
    return _joined(z, real, imag)


def cos(z: Node) -> Node:
    x, y = z.parts
    return _joined(z, *_hyperbolic(-y, x, is_odd=False))
