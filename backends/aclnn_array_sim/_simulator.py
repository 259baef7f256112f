"""A simulated CANN installation, seen through C function pointers."""

import _thread
import os
import traceback
import weakref
from collections import Counter
from dataclasses import dataclass
from typing import Any

from aclnn_array_sim import _interrupts
from aclnn_array_sim._calls import find_export
from aclnn_array_sim._client import OtherClient
from aclnn_array_sim._config import Config
from aclnn_array_sim._exports import COMPILER_LIBRARY, LIBRARIES, Export, address_of, ffi
from aclnn_array_sim._machine import CALLER, Machine
from aclnn_array_sim._status import INTERNAL_ERROR, Failure, Violation
from aclnn_array_sim._vector_core import building

_machines: weakref.WeakSet[Machine] = weakref.WeakSet()


def _mark_forked() -> None:
    for machine in _machines:
        machine.forked = machine.initialised_by is not None


def _check_fork() -> None:
    for machine in list(_machines):
        for context in list(machine.contexts.values()):
            if any(stream.waited < stream.last_copy for stream in context.streams):
                machine.log("R14: forks while an asynchronous copy is in flight")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_mark_forked, after_in_parent=_check_fork)


@dataclass
class _PlannedFailure:
    calls_left: int
    code: int | None
    symbol: str | None
    #: The call succeeds, and Ctrl-C is pressed during it.
    interrupts: bool = False


class Simulator:
    """One machine with its own cards. Its function pointers are valid for as long as it lives."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        self.libraries = LIBRARIES[self.config.release]
        if self.config.compiles_kernels and building.compiler():
            self.libraries |= {COMPILER_LIBRARY}
        self.calls: Counter[str] = Counter()
        self.failed: str | None = None
        self._machine = Machine(self.config)
        self.violations = self._machine.violations
        self.units = self._machine.units
        self.kernel_runs = self._machine.kernel_runs
        self._callbacks: dict[str, Any] = {}
        self._planned: _PlannedFailure | None = None
        _machines.add(self._machine)

    def address(self, library: str, symbol: str) -> int | None:
        """What dlsym would find in that library."""
        export = find_export(self.config, symbol)
        if export is None or export.libraries.get(self.config.release) != library:
            return None
        if library not in self.libraries:
            return None
        if symbol not in self._callbacks:
            # Of two threads that get here at once, both must hand out the one that is kept.
            self._callbacks.setdefault(symbol, self._callback(symbol, export))
        return address_of(self._callbacks[symbol])

    def leaks(self) -> dict[str, int]:
        """How many things of each kind the caller has made and not released."""
        machine = self._machine
        with machine.lock:
            counts = {
                "descriptors": len(machine.descriptors),
                "executors": len(machine.executors),
                "programs": len(machine.programs),
                "binaries": len(machine.binaries),
                "device blocks": len(machine.memory.device),
                "pinned blocks": len(machine.memory.pinned),
                "streams": len(machine.streams),
                "graphs": len(machine.graphs),
                "events": len(machine.events),
                "contexts": list(machine.context_owners.values()).count(CALLER),
            }
        return {kind: count for kind, count in counts.items() if count}

    def reserved(self, card: int = 0) -> int:
        """Bytes allocated on a card, with aclrtMalloc's padding."""
        return self._machine.memory.reserved[card]

    def frozen(self) -> set[tuple[int, int]]:
        """The first address and the end of each range that a live graph reads or writes."""
        with self._machine.lock:
            accesses = [a for graph in self._machine.graphs.values() for a in graph.frozen()]
        return {(block.start + low, block.start + high) for block, low, high, _ in accesses}

    def expect_arrays(self, extents: dict[int, tuple[int, int]]) -> None:
        """Tell the start and size of the arrays in this thread's next kernel launch, by argument.

        The C calls do not show where an array ends inside an allocation.
        """
        self._machine.thread.extents = extents

    def fail_call(self, n: int, code: int | None = None, symbol: str | None = None) -> None:
        """Fail the n-th call from now, counting from 1: of `symbol`, or of any function."""
        if n < 1:
            raise ValueError(f"calls are counted from 1, got {n}")
        if symbol is not None and find_export(self.config, symbol) is None:
            raise ValueError(f"this simulator has no function {symbol!r}")
        with self._machine.lock:
            self.failed = None
            self._planned = _PlannedFailure(n, code, symbol)

    def interrupt_call(self, n: int) -> None:
        """Press Ctrl-C during the n-th call from now. The call itself succeeds."""
        self.fail_call(n)
        self._planned = _PlannedFailure(n, None, None, interrupts=True)

    def cancel_failure(self) -> None:
        """Forget a `fail_call` whose turn has not come."""
        with self._machine.lock:
            self._planned = None

    def other_client(self) -> OtherClient:
        return OtherClient(self._machine)

    def current_context(self) -> int | None:
        """The calling thread's context."""
        handle = self._machine.thread.context
        return handle if handle in self._machine.contexts else None

    def _callback(self, symbol: str, export: Export) -> Any:
        machine, calls, function = self._machine, self.calls, export.function
        arm_interrupts = _interrupts.arm

        def call(*arguments: Any) -> int:
            try:
                arm_interrupts()
                # Before the lock, which a thread of the parent may have held at the fork.
                if machine.forked:
                    raise Violation(14, "called in a child forked after aclInit", INTERNAL_ERROR)
                with machine.lock:
                    calls[symbol] += 1
                    if self._planned:
                        self._count_down(self._planned, symbol, export, arguments)
                    return function(machine, *arguments) or 0
            except BaseException as error:
                code = self._report(symbol, error)
                return 0 if export.returns_pointer else code

        _interrupts.shield(call)
        result, failure = (
            ("uintptr_t", 0) if export.returns_pointer else ("int32_t", INTERNAL_ERROR)
        )
        return ffi.callback(
            f"{result}({export.arguments})",
            call,
            error=failure,
            onerror=lambda _, error, __: machine.log(f"{symbol} raised: {error!r}"),
        )

    def _count_down(
        self, planned: _PlannedFailure, symbol: str, export: Export, arguments: tuple[Any, ...]
    ) -> None:
        if planned.symbol in (None, symbol):
            planned.calls_left -= 1
        if planned.calls_left:
            return
        self._planned, self.failed = None, symbol
        if planned.interrupts:
            _thread.interrupt_main()
            return
        if export.on_failure:
            export.on_failure(self._machine, *arguments)
        raise Failure(planned.code or export.fails_with, "injected failure")

    def _report(self, symbol: str, error: BaseException) -> int:
        if isinstance(error, Failure):
            code, message = error.code, f"{symbol}: {error}"
        else:
            code, message = INTERNAL_ERROR, f"{symbol} raised: {traceback.format_exc()}"
        if isinstance(error, Violation) or not isinstance(error, Failure):
            self._machine.log(message)
        self._machine.thread.messages.append(f"[simulator] {message} (error {code})")
        return code
