"""sin, cos and tan. The AI Core's are accurate only up to 65504, or 1e7 for some.

Small float32 arrays go through float64 on the AI CPU. A large one is searched for a greater angle,
which is a wait, and then mostly takes the bare kernel. If it has one, or if there must be no wait,
its angles are also reduced exactly, in int64 arithmetic that stays on the AI Core. Chips whose AI
Core lacks that arithmetic use float64 then.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import bits, cast, constant_table, read
from aclnn_array.backend.routes import Op, Table
from aclnn_array.backend.runtime import defers
from aclnn_array_ascend._kernel import backend_of
from aclnn_array_ascend._routes.rows import elementwise, in_float32, in_float64, only_dtypes

_ACCURATE_EVERYWHERE = 65504
_SINE_ACCURATE_ON_A2 = 10**7
# Below this many elements, three launches with one on the AI CPU cost less than a wait.
_WORTH_A_WAIT = 1 << 16
_CHIPS_WITH_INT64 = ("a2", "a3", "950")
# 2**224 / (2 pi), rounded down.
_TURNS_PER_RADIAN = 0x28BE_60DB_9391_054A_7F09_D5F4_7D4D_3770_36D8_A566_4F10_E410_7F94_58EA
_FRACTION = 2**23
# A float32 is its 24-bit significand times 2 ** (its exponent field - this).
_EXPONENT_BIAS = 150
# The exponent fields of finite angles from 2**15 up.
_LARGE_FIELDS = range(142, 255)
# Angles are counted in 2**-64 turns, so that int64 arithmetic wraps once a turn.
_QUARTER_TURN = 2**62
_HALF_TURN = -(2**63)


def _up_to(op: Op, limit: int, angles: str) -> Op:
    def domain(x: NDArray[np.float32]) -> tuple[NDArray[np.float32]]:
        return (np.where(np.isfinite(x) & (np.abs(x) > limit), np.ones_like(x), x),)

    return op.restricted(f"{op.name} of {angles}", domain)


MODERATE = {
    op: _up_to(op, _ACCURATE_EVERYWHERE, "moderate angles") for op in (ops.SIN, ops.COS, ops.TAN)
}


@cache
def _turn_table() -> NDArray[np.int64]:
    """For each sign and exponent, the fraction of a turn that a significand of 1 stands for.

    The first row has its leading 64 bits, and the second the next 32. Other angles have zeros.
    """
    table = np.zeros((2, 512), np.uint64)
    for field in _LARGE_FIELDS:
        turns = _TURNS_PER_RADIAN >> (224 - 96 - (field - _EXPONENT_BIAS))
        table[:, field] = divmod(-turns % 2**96, 2**32)
        table[:, field + 256] = divmod(turns % 2**96, 2**32)
    return table.view(np.int64)


def _sine_of_turns(turns: Array) -> Array:
    # Mirrored to within a quarter turn of zero, results near zero keep all their digits.
    mirrored = where(turns + _QUARTER_TURN < 0, _HALF_TURN - turns, turns)
    return MODERATE[ops.SIN](cast(mirrored, dt.float32) * (math.tau / 2**64))


def _cosine_of_turns(turns: Array) -> Array:
    return _sine_of_turns(turns + _QUARTER_TURN)


def _tangent_of_turns(turns: Array) -> Array:
    return _sine_of_turns(turns) / _cosine_of_turns(turns)


def _reduces_on_the_core(call: Call) -> bool:
    return call.dtype == dt.float32 and backend_of(call).chip in _CHIPS_WITH_INT64


def _has_the_wider_range(call: Call) -> bool:
    return in_float32(call) and backend_of(call).chip in ("a2", "a3")


def _by_size_of_angles(any_angle: Op, bare: Op, limit: int, x: Array) -> Array:
    if defers() or read(ops.ANY(abs(x) > limit, None, False)):
        return any_angle(x)
    return bare(x)


def _by_reduction(of_turns: Callable[[Array], Array], bare: Op, limit: int, x: Array) -> Array:
    table, pattern = constant_table(_turn_table, x.device), cast(bits(x), dt.int64)
    column = pattern // _FRACTION + 256
    significand = pattern & (_FRACTION - 1) | _FRACTION
    leading, trailing = ops.GATHER(table[0], column, 0), ops.GATHER(table[1], column, 0)
    turns = significand * leading + significand * trailing // 2**32
    return where((leading != 0) & (abs(x) > limit), of_turns(turns), bare(x))


def _rows(op: Op, of_turns: Callable[[Array], Array]) -> Table:
    moderate, operator = MODERATE[op], op.name.capitalize()
    any_angle = op.restricted(f"{op.name} of any angle", lambda x: (x,))
    # The bare kernel is checked apart for each range, and the widest that passes is used.
    ranges = [(moderate, _ACCURATE_EVERYWHERE, in_float32, _reduces_on_the_core)]
    if op is not ops.TAN:
        wider = _up_to(op, _SINE_ACCURATE_ON_A2, f"angles up to {_SINE_ACCURATE_ON_A2}")
        ranges.insert(0, (wider, _SINE_ACCURATE_ON_A2, _has_the_wider_range, _has_the_wider_range))

    def of_float16(x: Array) -> Array:
        """No finite float16 is beyond the accurate range."""
        return cast(moderate(cast(x, dt.float32)), dt.float16)

    return {
        op: [
            elementwise(operator, only_dtypes(dt.float64, dt.complex64, dt.complex128)),
            Composition(of_float16, lambda call: call.dtype == dt.float16),
            in_float64(op, lambda call: in_float32(call) and call.size < _WORTH_A_WAIT),
            *(
                Composition(partial(_by_size_of_angles, any_angle, bare, limit), applies)
                for bare, limit, applies, _ in ranges
            ),
            in_float64(op),
        ],
        any_angle: [
            *(
                Composition(partial(_by_reduction, of_turns, bare, limit), applies)
                for bare, limit, _, applies in ranges
            ),
            in_float64(op),
        ],
        **{bare: [elementwise(operator)] for bare, *_ in ranges},
    }


TABLE: Table = {
    **_rows(ops.SIN, _sine_of_turns),
    **_rows(ops.COS, _cosine_of_turns),
    **_rows(ops.TAN, _tangent_of_turns),
    ops.COS_WITHIN_A_TURN: [Composition(MODERATE[ops.COS], in_float32)],
}
