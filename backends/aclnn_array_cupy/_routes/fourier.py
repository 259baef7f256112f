"""Fourier transforms, by cuFFT. We scale them, since CuPy's division flushes subnormals."""

from __future__ import annotations

import math

from aclnn_array import Array
from aclnn_array.backend import Call, Plan, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import complex_parts, copy, reinterpret
from aclnn_array.backend.ops import ASSIGN
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array.backend.shapes import along
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import OwnKernel
from aclnn_array_cupy._through_cupy import cupy_plan


def _hermitian(x: Array, lengths: tuple[int, ...], axes: tuple[int, ...]) -> Array:
    """What is left to transform along the last axis, less the imaginary parts that NumPy ignores.

    cuFFT's answer is undefined if the first or the Nyquist term has one.
    """
    length, axis = lengths[-1], axes[-1]
    x = x[along(axis, slice(length // 2 + 1))]
    if len(axes) > 1:
        x = ops.IFFTN(x, lengths[:-1], axes[:-1], "forward")
    elif x.dtype.kind == "c":
        x = copy(x)
    else:
        return x
    real_terms = slice(1) if length % 2 else slice(None, None, length // 2)
    ASSIGN(complex_parts(x)[1][along(axis, real_terms)], 0)
    return x


class Transform(OwnKernel):
    def __init__(self, function: str) -> None:
        self.name = f"cupy.fft.{function}"
        self.function = function

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if dt.is_half(call.dtype) else None

    def bind(self, call: Call) -> Plan:
        card, layout, (lengths, axes, norm) = card_of(call), call.result, call.params
        function, to_real = getattr(card.cupy.fft, self.function), call.op is ops.IRFFTN
        from_real = call.op is ops.RFFTN
        unscaled = "forward" if call.op in (ops.IFFTN, ops.IRFFTN) else "backward"
        points = math.prod(lengths)
        divisor = 1 if norm == unscaled else math.sqrt(points) if norm == "ortho" else points
        # Given a tuple that equals the operand's shape, CuPy resizes nothing, whatever the axes.
        last = ([*lengths[-1:]], axes[-1:]) if to_real else ([*lengths], axes)

        def work(x: Array) -> Array:
            with card.memory.transforming:
                card.memory.note_plan_cache()
                return card.own(function(card.native(x), *last, unscaled), layout)

        transform = cupy_plan(card, self.name, work)

        def run(x: Array) -> Array:
            # cuFFT wants real input aligned like its complex output. CuPy 14.2 does not see to it.
            if from_real and address(x) % (2 * x.itemsize):
                x = copy(x)
            result: Array = transform(_hermitian(x, lengths, axes) if to_real else x)
            if divisor != 1:
                parts = reinterpret(result, dt.real_part(layout.dtype))
                parts /= divisor
            return result

        return card.entered(run)


TABLE: Table = {
    op: [Transform(op.name.removeprefix("fft."))]
    for op in (ops.FFTN, ops.IFFTN, ops.RFFTN, ops.IRFFTN)
}
