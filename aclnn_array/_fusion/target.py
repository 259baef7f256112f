"""What a device tells the compiler, and how it turns a kernel into something to launch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from aclnn_array._core.call import Call
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Cost, Op
from aclnn_array._fusion.kernel import Kernel
from aclnn_array._fusion.lowering import Rules

#: Takes a value for each of the kernel's parameters: an address, or a number that goes by value.
Launcher: TypeAlias = Callable[..., object]
_COSTLY = 16


class Limits(NamedTuple):
    """What one kernel may hold."""

    #: The sum of `Target.cost` over a lane's instructions, in which loads and the like count 1.
    cost: int = 4096
    parameters: int = 64
    #: The arrays and views that it fills.
    stores: int = 16
    #: The largest matrix that a lane may factorise.
    matrix_bytes: int = 512
    #: Every index is a constant plus multiples of the variables, and every load is in bounds.
    #: There is then no `within` instruction either.
    affine: bool = False
    #: Whether a kernel may have `flags`. Otherwise they are reductions like any other.
    flags: bool = True
    #: See `Parameter.aligned`.
    alignment: int = 1


class Target(ABC):
    """A device's code generator. Whatever it refuses keeps the route that it has in eager code."""

    limits = Limits()
    rules: Rules

    def refuses(self, call: Call) -> str | None:
        """Why a call must not be fused, beside the compiler's reasons and those of `rules`."""
        return None

    def cost(self, op: Op, dtype: DType) -> int:
        """Roughly the instructions for one element. It decides what is stored, not recomputed."""
        return 1 if op.cost is Cost.CHEAP else _COSTLY

    def declines(self, kernel: Kernel) -> str | None:
        """Why a kernel's steps had better run as they are. It is asked before any is built."""
        return None

    @abstractmethod
    def build(self, kernel: Kernel) -> Launcher:
        """Compile a kernel, or raise `KernelRefusedError`. See `Kernel.lowered`."""
