"""Special functions: SciPy's, imported on first use."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

from aclnn_array._extensions.special_ops import SPECIAL
from aclnn_array.backend import Call, Kernel, Plan
from aclnn_array_numpy._kernels import Function, is_half


class _FromScipy(Kernel):
    """SciPy gets only NumPy arrays, so with SCIPY_ARRAY_API=1 it does not hand the call back."""

    def __init__(self, function: str) -> None:
        self.name = f"scipy.special.{function}"
        self._function = function

    def refuses(self, call: Call) -> str | None:
        if find_spec("scipy") is None:
            return "on the host it needs SciPy, which is not installed (pip install scipy)"
        return "" if is_half(call) else None

    def bind(self, call: Call) -> Plan:
        kernel = Function(self._function, getattr(import_module("scipy.special"), self._function))
        kernel.name = self.name
        return kernel.bind(call)


TABLE: dict[str, list[Kernel]] = {name: [_FromScipy(name)] for name in SPECIAL}
