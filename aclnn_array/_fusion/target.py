"""What a device tells the compiler, and how it turns a kernel into something to launch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from aclnn_array._compile.graph import Graph, Step
from aclnn_array._core.array import Array
from aclnn_array._core.call import Call
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Cost, Op
from aclnn_array._core.registry import OPS
from aclnn_array._fusion.ir import Node, walk
from aclnn_array._fusion.kernel import Kernel
from aclnn_array._fusion.lowering import Rules
from aclnn_array._ops.arithmetic import ABS, ADD, MULTIPLY, POW
from aclnn_array._ops.division import DIV
from aclnn_array._ops.signs import SIGN

if TYPE_CHECKING:
    from aclnn_array._fusion.schedule import Schedule

#: What `Target.build` gives. For `tasks_of`, it takes a value for each of the kernel's parameters:
#: an address, or a number that goes by value.
Launcher: TypeAlias = Any
#: A `Program.run`.
Run: TypeAlias = Callable[..., Sequence[Array]]
_COSTLY = 16
_FREE = frozenset(["constant", "convert", "bitcast", "part", "join", "result"])
_PRICED_AS = {"div_floor": DIV, "div_trunc": DIV, "multiply_add": ADD, "fma": ADD}


class Limits(NamedTuple):
    """What one kernel may hold."""

    #: The sum of `Target.cost` over a lane's instructions, in which loads and the like count 1.
    cost: int = 4096
    parameters: int = 64
    #: The arrays and views that it fills.
    stores: int = 16
    #: Launches cost nothing, so kernels are kept small, recur, and are compiled once. Stores then
    #: share a kernel only if they share a load or a value, and a slice is written in place.
    free_launches: bool = False
    #: The largest matrix that a lane may factorise.
    matrix_bytes: int = 512
    #: Every index is a constant plus multiples of the variables, and every load is in bounds.
    #: There is then no `within` instruction either.
    affine: bool = False
    #: Whether a kernel may have `flags`. Otherwise they are reductions like any other.
    flags: bool = True
    #: Whether a long `matmul` with a vector for an operand is a reduction. Otherwise it is unfused.
    long_dots: bool = False
    #: See `Parameter.aligned`.
    alignment: int = 1


class Target(ABC):
    """A device's code generator. Whatever it refuses keeps the route that it has in eager code."""

    limits = Limits()
    rules: Rules
    #: Whether `fused_program` first checks generated code against NumPy on this device.
    needs_trials = True

    def refuses(self, call: Call) -> str | None:
        """Why a call must not be fused, beside the compiler's reasons and those of `rules`."""
        return None

    def passes_over(self, step: Step, graph: Graph) -> str | None:
        """Why a step that could be fused had better keep its own kernel in this graph."""
        return None

    def cost(self, op: Op, dtype: DType) -> int:
        """Roughly the instructions for one element. It decides what is stored, not recomputed."""
        takes_root = dtype.kind == "c" and op in (ABS, SIGN)
        return 1 if op.cost is Cost.CHEAP and not takes_root else _COSTLY

    def cost_with(self, op: Op, dtype: DType, last: Any) -> int:
        """`cost`, where the last operand is this constant, or None if it varies."""
        if op is POW and last is not None and last in (2, 3, 4):
            return 2 * self.cost(MULTIPLY, dtype)
        return self.cost(op, dtype)

    def cost_of(self, node: Node) -> int:
        """Of an instruction, with the routine that it calls."""
        if node.opcode == "call":
            return sum(map(self.cost_of, walk(node.attribute.nodes)))
        op = OPS.get(node.opcode) or _PRICED_AS.get(node.opcode)
        if op is None:
            return int(node.opcode not in _FREE)
        return self.cost_with(op, node.operands[-1].dtype, node.operands[-1].number)

    def declines(self, kernel: Kernel) -> str | None:
        """Why a kernel's steps had better run as they are. It is asked before any is built."""
        return None

    @abstractmethod
    def build(self, kernel: Kernel) -> Launcher:
        """Compile a kernel, or raise `KernelRefusedError`. See `Kernel.lowered`."""

    def remarks(self, launcher: Launcher) -> Sequence[str]:
        """A few words on a kernel, for `explain`."""
        return ()

    @abstractmethod
    def runner(self, schedule: Schedule) -> Run:
        """Join the stages of a schedule that is built, mostly by a `KernelScript`."""

    def trial_runner(self, schedule: Schedule) -> Run:
        """The same for a first-use check, which should depend on no other ability."""
        return self.runner(schedule)
