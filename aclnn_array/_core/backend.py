"""What a backend provides: a way to find devices, memory, copies, and a table of routes."""

from __future__ import annotations

import enum
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core.errors import UnknownDeviceError
from aclnn_array._core.subscripter import Subscripter

if TYPE_CHECKING:
    from aclnn_array._core.array import Array
    from aclnn_array._core.call import Call
    from aclnn_array._core.device import Device
    from aclnn_array._core.op import Op

Bytes: TypeAlias = NDArray[np.uint8]
# Runs one kind of call: takes the operands, then `out` if the call has one.
Plan: TypeAlias = Callable[..., Any]


class Trust(enum.Enum):
    """What has to happen before a kernel is used for a dtype."""

    TRUSTED = "nothing"
    CHECKED = "it passes a first-use check"
    DOUBTFUL = "it passes a first-use check in a child process"
    MISSING = "it is installed"


class NotApplicable(enum.Enum):
    """A route is meant for other calls, so users need no reason why it was passed over."""

    NOT_APPLICABLE = enum.auto()


NOT_APPLICABLE: Final = NotApplicable.NOT_APPLICABLE
# Why a route does not take a call: a reason that `route` shows, or `NOT_APPLICABLE`.
Refusal: TypeAlias = str | NotApplicable


class Kernel(ABC):
    """A device's own way to run an operation."""

    #: As shown by `route` and `profile`.
    name: str
    #: Tells apart kernels of one name and operation that are checked separately.
    variant = ""
    #: Python and NumPy scalars reach the plan as they are, instead of as 0-d arrays.
    takes_scalars = False
    #: Operands may differ from `call.dtypes`: the kernel converts them itself.
    casts = False
    #: The kernel is offered calls with `call.out`, as well as those without.
    writes_out = False

    def refuses(self, call: Call) -> Refusal | None:
        """Why it does not take `call`, or None if it does."""
        return None

    def trust(self, call: Call) -> Trust:
        return Trust.TRUSTED

    def unit(self, call: Call) -> str | None:
        """Which of `Backend.units` does the work."""
        return None

    @abstractmethod
    def bind(self, call: Call) -> Plan:
        """Do once all that depends only on the kind of call, and return the rest.

        The plan returns new arrays of exactly `call.results` (a tuple if there are several), or
        `out`. It does not wait, and may raise `KernelRefusedError` if it has written nothing.
        """


class Composition(NamedTuple):
    """An operation written in other operations. It is taken only if they stay on the device."""

    #: Takes the operation's arguments, with the operands already in `call.dtypes`.
    function: Callable[..., Any]
    #: Whether it is meant for a call.
    applies: Callable[[Call], bool] = lambda call: True
    #: Python and NumPy scalars reach `function` as they are, instead of as 0-d arrays.
    takes_scalars: bool = False
    #: The part that must stay on the device, where `function` uses the host on purpose.
    device_part: Callable[..., Any] | None = None
    #: As `Kernel.refuses`, for a reason that users should see, such as a size limit.
    refuses: Callable[[Call], Refusal | None] = lambda call: None
    #: Why the host is the better choice, if it is. The composition then serves only those calls
    #: that must not leave the device, or must not wait.
    slower_than_host: Callable[[Call], str | None] = lambda call: None


# For each operation, its kernels and compositions, best first.
Table: TypeAlias = dict["Op", list[Kernel | Composition]]
_Routes: TypeAlias = Sequence[Kernel | Composition]


class MemoryInfo(NamedTuple):
    """A device's memory, in bytes. None where the backend does not count it."""

    #: What arrays hold now.
    in_use: int | None
    #: What is kept for reuse.
    cached: int | None
    #: The most that arrays have held.
    peak: int | None


class Finding(NamedTuple):
    """A problem that `aclnn-array doctor` reports."""

    code: str
    problem: str
    fix: str


class Diagnosis(NamedTuple):
    """What `aclnn-array doctor` says of one backend. The facts must be JSON values."""

    facts: Mapping[str, Any]
    findings: Sequence[Finding]


class Trap(NamedTuple):
    """A known way in which a vendor's kernel goes wrong, for `aclnn-array conformance --raw`."""

    name: str
    kernel: str
    summary: str
    #: Launches the bare kernel, and returns what it gave. It may raise `KernelRefusedError`.
    probe: Callable[[Device], NDArray[Any]]
    #: What a kernel without the fault gives.
    right: Any


class Backend(ABC):
    """One open device. With an empty table everything works, through the host."""

    #: For each operation, or its name, its kernels and compositions, best first.
    table: Mapping[Op, _Routes] | Mapping[str, _Routes] = {}
    #: The kinds of compute unit, fastest first.
    units: Sequence[str] = ()
    #: Arithmetic gives no infinity or NaN, so checks leave those values out.
    saturates = False
    #: No hardware is behind it, so its times mean nothing and its results are marked.
    simulated = False
    #: Names the chip and its software. Check verdicts are cached on disk only if it is set.
    fingerprint: str | None = None
    #: Picklable, and opens this device again in a child process. Doubtful kernels need it.
    reopen: Callable[[], Backend] | None = None
    #: DLPack's device type and number. Type 12 is for devices that it has no name for.
    dlpack_device: tuple[int, int] = (12, 0)
    #: With one, `Array._native` is a view that takes basic keys as NumPy's arrays do.
    _subscripter: Subscripter | None = None
    #: Takes a layout, and gives memory that is both the buffer and `Array._native`.
    _allocate_native: Callable[[Any], Any] | None = None

    def __init__(self) -> None:
        #: Held while the host reads, changes and writes back a stretch of device memory.
        self.lock = threading.RLock()

    def _routes_for(self, op: Op) -> _Routes:
        table: Mapping[Any, _Routes] = self.table
        return table.get(op) or table.get(op.name, ())

    @abstractmethod
    def allocate(self, nbytes: int) -> Any:
        """A buffer of uninitialised memory that lives as long as the object. Never 0 bytes."""

    @abstractmethod
    def upload(self, buffer: Any, start: int, data: Bytes) -> None:
        """Copy bytes in, ordered after queued work. The caller may change `data` afterwards."""

    @abstractmethod
    def download(self, buffer: Any, start: int, nbytes: int) -> Bytes:
        """Wait for queued work, and copy bytes out."""

    def synchronize(self) -> None:  # noqa: B027 - a backend that queues nothing has no wait
        """Wait for queued work. Every real wait is reported with `record("waits")`."""

    def describe(self) -> Mapping[str, str]:
        """The "chip" and the versions of its software, for result files that people share."""
        return {}

    def time_on_device(self, work: Callable[[], object]) -> float | None:
        """Call `work`, wait, and give the seconds that it took by the device's own clock.

        A device with no clock of its own gives None, and does not call `work`.
        """
        return None

    def traps(self) -> Sequence[Trap]:
        """The faults of the vendor's kernels that the table steers round."""
        return ()

    def _tolerance(self, operation: str, operands: Sequence[NDArray[Any]]) -> float | NDArray[Any]:
        """The epsilons that its kernels need for each element, where a record allows too few."""
        return 0

    def memory_info(self) -> MemoryInfo:
        return MemoryInfo(None, None, None)

    def _diagnosis(self) -> Diagnosis:
        """What `aclnn-array doctor` says of this device, beyond what its provider says."""
        return Diagnosis({}, ())

    def _capacity(self) -> int | None:
        """The bytes of the card's memory, if it tells."""
        return None

    def empty_cache(self) -> None:  # noqa: B027 - a backend need not cache
        """Give cached memory back to the driver."""

    def host_view(self, x: Array) -> NDArray[Any] | None:
        """`x` as a NumPy array that shares its memory, if that is host memory."""
        return None

    def adopt(self, foreign: Any, device: Device) -> Array | None:
        """An array sharing the memory of another library's array on this device, if it can."""
        return None

    def export_dlpack(
        self, x: Array, stream: Any, max_version: tuple[int, int] | None, copy: bool | None
    ) -> Any:
        """A capsule for `x` on this device. The arguments are those of `__dlpack__`."""
        raise BufferError(
            f"memory on {x.device} cannot be shared through DLPack: ask for a copy on the host, "
            "as in numpy.from_dlpack(x, device='cpu')"
        )

    def import_dlpack(self, foreign: Any, device: Device, copy: bool | None) -> Array:
        """An array over the memory of an object that `Provider.locate_dlpack` placed here.

        Read-only memory is copied, unless `copy` is false.
        """
        raise BufferError(f"memory on {device} cannot be imported through DLPack")

    def _cuda_array_interface(self, x: Array) -> dict[str, Any]:
        """`x.__cuda_array_interface__`. Consumers test for it with `hasattr`."""
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")

    # The two hooks of `compile` are private, so that the graph may change between releases.

    def _fuses(self, call: Call) -> bool:
        """Whether `_compile` wants `call` as one step, with no route chosen or checked for it.

        It is asked with `out` too, and a yes then means: compute, and store by `assign`.
        """
        return False

    def _compile(self, graph: Any) -> Any:
        """A `Program` for a `Graph` (see `backend.graphs`), made with no change to any array.

        With None, the graph's launches are replayed one by one.
        """
        return None


class Provider(ABC):
    """Finds and opens the devices of one kind. It is what an entry point names.

    Importing a provider and calling `canonical` or `locate` must be cheap and open nothing.
    """

    #: The part of a device's name before the colon.
    kind: str
    #: The default device is the first one of the lowest rank. None: only when asked for.
    default_rank: int | None = None

    def canonical(self, address: str) -> str:
        """The full name for what follows the first colon, which is "" if there is none."""
        if address and not (address.isascii() and address.isdecimal()):
            raise UnknownDeviceError(
                f"'{self.kind}:{address}' names no device: write '{self.kind}:0', "
                f"'{self.kind}:1' and so on"
            )
        return f"{self.kind}:{int(address or 0)}"

    @abstractmethod
    def present(self) -> Sequence[str]:
        """The names of the real devices here. Raises `DeviceError` if installed but broken."""

    @abstractmethod
    def open(self, name: str) -> Backend:
        """Open a device, or raise `DeviceError` saying why not and what to do."""

    def locate(self, foreign: Any) -> str | None:
        """The name of our device that holds another library's array, if any."""
        return None

    def locate_dlpack(self, dl_device: tuple[int, int]) -> str | None:
        """The name of our device that can import from this DLPack device type and number."""
        return None

    def diagnose(self) -> Diagnosis:
        return Diagnosis({}, ())
