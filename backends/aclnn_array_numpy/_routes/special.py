"""Special functions: SciPy's, imported on first use."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec

from aclnn_array.backend import Call
from aclnn_array.backend.routes import SPECIAL, Refusal, Table
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_numpy._kernels import Function


class _FromScipy(Function):
    """SciPy gets only NumPy arrays, so with SCIPY_ARRAY_API=1 it does not hand the call back."""

    def __init__(self, function: str) -> None:
        load = cache(lambda: getattr(lazy_module("scipy.special"), function))
        super().__init__(function, lambda *operands: load()(*operands))
        self.name = f"scipy.special.{function}"

    def refuses(self, call: Call) -> Refusal | None:
        if find_spec("scipy") is None:
            return "on the host it needs SciPy, which is not installed (pip install scipy)"
        return super().refuses(call)


TABLE: Table = {op: [_FromScipy(op.name)] for op in SPECIAL.values()}
