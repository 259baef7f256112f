"""An operator call between its two phases, and its work on the stream."""

import threading
from collections.abc import Sequence

import numpy as np

from aclnn_array_sim import _ai_cpu, _faults
from aclnn_array_sim._config import Config
from aclnn_array_sim._descriptors import Descriptor, Tensor
from aclnn_array_sim._dtypes import (
    ITEMSIZE,
    WIDE_UNSIGNED,
    Values,
    cast_on_chip,
    name_of,
    replace_specials,
)
from aclnn_array_sim._memory import scribble
from aclnn_array_sim._operators.plan import OperatorPlan, kernel_fault
from aclnn_array_sim._queue import Context
from aclnn_array_sim._status import OP_INNER_NULLPTR, Failure, Refusal, Violation

_FILLS = {"fills 0": 0, "fills 1": 1, "fills true": True, "fills false": False, "fills nan": np.nan}
_SCRATCH_BYTES = 1536
# Their kernels write whole blocks of this many bytes (R26).
_WHOLE_BLOCK_CHIPS, _BLOCK_BYTES = ("910", "310p"), 32


class Executor:
    def __init__(
        self,
        operator: str,
        plan: OperatorPlan,
        config: Config,
        context: Context,
        descriptors: Sequence[Descriptor],
        faults: frozenset[str],
    ) -> None:
        self.operator = operator
        self.plan = plan
        self.context = context
        self.descriptors = descriptors
        self.thread = threading.get_ident()
        self.writes = [tensor for tensor in plan.outputs if tensor.size]
        self.reads = [operand for operand in plan.inputs if isinstance(operand, Tensor)]
        # Whether a kernel runs at all, and the constant that it stores if its input is empty.
        self.launches = bool(self.writes)
        self._fill: float | None = None
        # Whether the AI CPU runs the kernel or one of its hidden copies.
        self.uses_ai_cpu = (
            plan.kernel.on_ai_cpu
            or _ai_cpu.takes_operands(operator, self.reads)
            or any(_ai_cpu.takes_strided_write(out, config.chip) for out in self.writes)
        )
        self._faults = faults
        self._saturates = config.saturates
        self._doomed = config.doubtful_faults and plan.kernel.doubtful
        self.workspace_size = 0
        if all(tensor.size for tensor in self.reads):
            self._check_outputs()
            self.workspace_size = self._workspace_size() if self.launches else 0
        else:
            self._plan_for_empty_input()

    def _plan_for_empty_input(self) -> None:
        on_empty = self.plan.kernel.on_empty
        if on_empty == "refused" and self.writes:
            raise Refusal("the input is empty")
        self.reads = []
        self._check_outputs()
        self._fill = _FILLS.get(on_empty)
        self.launches = self.launches and self._fill is not None

    def _check_outputs(self) -> None:
        plan = self.plan
        for index, out in enumerate(self.writes):
            if not out.layout.dense:
                _check_strided_output(out, plan)
            if any(out.overlaps(other) for other in self.writes[:index]):
                raise Violation(40, "two outputs overlap")
            for source in self.reads:
                if source is out and (plan.elementwise or plan.in_place):
                    continue
                if source.buffer.block is not out.buffer.block:
                    continue
                if not (plan.elementwise and out.is_same_view(source)) and out.overlaps(source):
                    how = "partly overlaps" if plan.elementwise else "shares memory with"
                    raise Violation(40, f"an output {how} an input")

    def _workspace_size(self) -> int:
        """Room for hidden copies of strided and converted operands (R41), and for scratch."""
        plan = self.plan
        working = plan.kernel.computes_as
        size = 0 if plan.elementwise else _SCRATCH_BYTES
        for tensor in self.reads + self.writes:
            if not tensor.layout.dense:
                size += tensor.size * ITEMSIZE[tensor.dtype]
        if not plan.moves_bits:
            size += sum(t.size * ITEMSIZE[working] for t in self.reads if t.dtype != working)
        return size

    def run(self) -> None:
        plan = self.plan
        if self._doomed:
            raise kernel_fault(plan.kernel, f"the {plan.kernel.dtype} kernel does not exist")
        if self._faults:
            _faults.interrupt_kernel(self._faults, plan.kernel)
        for out, result in zip(plan.outputs, self._results(), strict=False):
            if plan.data_dependent:
                out.shape, out.high = result.shape, out.low + result.size * ITEMSIZE[out.dtype]
            if out.size and result.size:
                self._store(out, result)

    def _results(self) -> list[Values]:
        plan = self.plan
        if self._fill is not None:
            return [np.asarray(self._fill)] * len(plan.outputs)
        if self._faults:
            return _faults.spoiled_results(self._faults, plan)
        return plan.results([x.view() if isinstance(x, Tensor) else x.value for x in plan.inputs])

    def _store(self, out: Tensor, result: Values) -> None:
        converts = name_of(result.dtype) != out.dtype
        if self._saturates and not self.plan.moves_bits:
            result = replace_specials(result, nan=True, inf=True)
        if converts:
            result = cast_on_chip(result, out.dtype, self.plan.kernel.chip)
            if self._saturates:
                result = replace_specials(result, nan=True, inf=True)
        if self._faults:
            _faults.store(self._faults, out, result)
        else:
            out.view()[...] = result
        if self.plan.kernel.chip in _WHOLE_BLOCK_CHIPS:
            _spill(out)


def _spill(out: Tensor) -> None:
    """Phase 1 guards what follows a dense output only if `storageDims` says that there is more."""
    if out.layout.dense and out.high == out.buffer.high:
        scribble(out.buffer.block.bytes(out.high, out.high + (out.low - out.high) % _BLOCK_BYTES))


def _check_strided_output(out: Tensor, plan: OperatorPlan) -> None:
    if plan.data_dependent:
        raise Violation(42, "the output of a data-dependent operator is not dense")
    if out.overlaps_itself():
        raise Violation(40, "an output overlaps itself")
    strides = [stride for _, stride in out.layout.runs]
    awkward = len(strides) > 2 or strides != sorted(strides, reverse=True)
    if out.dtype in WIDE_UNSIGNED and (
        awkward or _ai_cpu.takes_strided_write(out, plan.kernel.chip)
    ):
        message = f"this layout is scattered on the AI CPU, which has no {out.dtype} kernel (R41)"
        raise Failure(OP_INNER_NULLPTR, message)
