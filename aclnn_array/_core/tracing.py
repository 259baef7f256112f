"""The points at which eager code hands over to `compile`, while that traces a function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock, get_ident
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from aclnn_array._core.array import Array
    from aclnn_array._core.backend import Plan
    from aclnn_array._core.call import Call
    from aclnn_array._core.device import Device
    from aclnn_array._core.dtypes import DType
    from aclnn_array._core.layout import Layout
    from aclnn_array._core.op import Op


class Tracer(Protocol):
    """What eager code asks of a trace. `_compile/tracer.py` implements it, and explains each."""

    #: The options that the trace has read, and "device" if it has used the default one.
    consulted: set[str]

    def call(
        self, op: Op, operands: Sequence[Any], params: Sequence[Any], out: Array | None = None
    ) -> Any: ...
    def fuses(self, call: Call) -> bool: ...
    def plan(self, call: Call) -> Plan: ...
    def allocate(self, layout: Layout) -> Array: ...
    def note_array(self, x: Array) -> None: ...
    def constant(self, uploaded: Array) -> Array: ...
    def borrow(self, data: NDArray[Any], device: Device) -> Array | None: ...
    def feed(self, data: Any, dtype: DType | None, device: Device) -> Array | None: ...
    def forbid(
        self, flags: Array, error: Callable[..., Exception], details: Sequence[Array]
    ) -> None: ...
    def interrupt(self, reason: str) -> None: ...


#: The tracer of each thread that has one. Hot paths test this before they call anything here.
tracers: dict[int, Any] = {}
_OBSERVER = 0  # No thread has this key.
_observing = RLock()


DRAWS = "random numbers are drawn"
_NO_VALUES = (
    "this array has no values: it was made while compile traced a function, and is used outside "
    "that trace. Keep a compiled function's work on the thread that calls it"
)


def current() -> Tracer | None:
    """The trace that this thread is in."""
    return tracers.get(get_ident())


def observe(observer: Callable[[Sequence[Any]], Any] | None) -> None:
    """Show `observer` the operands of every eager operation, until this is called with None.

    It returns None, or an object whose `call` then runs the operation, as a tracer's would.
    """
    if observer:
        tracers[_OBSERVER] = observer
    else:
        tracers.pop(_OBSERVER, None)


@contextmanager
def observing(observer: Callable[[Sequence[Any]], Any]) -> Iterator[None]:
    """`observe` inside a block. The observer of before sees what this one passes over."""
    with _observing:
        before = tracers.get(_OBSERVER)

        def either(operands: Sequence[Any]) -> Any:
            return observer(operands) or (before and before(operands))

        observe(either)
        try:
            yield
        finally:
            if tracers.get(_OBSERVER) is either:
                observe(before)


def tracer_for(operands: Sequence[Any]) -> Tracer | None:
    """The trace that a use of these operands belongs to."""
    tracer = current()
    for x in operands:
        if layout := getattr(x, "_layout", None):
            if getattr(layout.device, "_real", None):  # A dry run is no part of the function.
                return None
            if isinstance(x._buffer, Placeholder) and x._buffer.tracer is not tracer:
                raise RuntimeError(_NO_VALUES)
    observer = None if tracer else tracers.get(_OBSERVER)
    return observer(operands) if observer else tracer


def interrupt(reason: str) -> None:
    """A graph break: if this thread is in a trace, the function goes on eagerly from here."""
    if tracers and (tracer := current()):
        tracer.interrupt(reason)


@contextmanager
def untraced() -> Iterator[None]:
    """Do real work, even in a trace. It must not touch the traced arrays."""
    thread = get_ident()
    tracer = tracers.pop(thread, None)
    try:
        yield
    finally:
        if tracer:
            tracers[thread] = tracer


class Placeholder:
    """The buffer of arrays whose values exist only when the traced function really runs."""

    __slots__ = ("arrays", "buffer", "origin", "tracer")

    def __init__(self, tracer: Tracer, buffer: int, origin: int = 0) -> None:
        self.tracer = tracer
        self.buffer = buffer
        #: Where the buffer's own array starts in this buffer, in bytes.
        self.origin = origin
        #: Weak references to the arrays over it.
        self.arrays: list[Any] = []

    def __getattr__(self, name: str) -> Any:
        raise (AttributeError if name.startswith("__") else RuntimeError)(_NO_VALUES)


class StandsForNumber:
    """A float argument of a traced function, or a number computed from such arguments."""

    __slots__ = ()
    #: The number in the call that is traced.
    value: Any
    #: Gives that number, and makes the trace hold only for calls with the same one.
    fixed: ClassVar[Callable[[Any], Any]]


def plain(x: Any) -> Any:
    """`x`, or the number that it stands for. In a trace, only its type may be relied on."""
    return x.value if isinstance(x, StandsForNumber) else x


def fixed(x: Any) -> Any:
    """`x`, or the number that it stands for, on whose value the trace then depends."""
    return x.fixed() if isinstance(x, StandsForNumber) else x
