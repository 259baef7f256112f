"""Another CANN client in the same process, such as torch_npu."""

import threading

from aclnn_array_sim._machine import OTHER, Machine
from aclnn_array_sim._status import REPEAT_INITIALIZE, Violation


class OtherClient:
    """Acts on the calling thread. Its calls are not counted and never made to fail."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._remembered = threading.local()

    def init(self) -> int:
        """Its aclInit: 0 if it came first, else 100002."""
        with self._machine.lock:
            return 0 if self._machine.initialise(OTHER) else REPEAT_INITIALIZE

    def set_device(self, card: int = 0) -> int:
        """Put this thread on the card's default context, and return that."""
        with self._machine.lock:
            self._machine.set_device(card, OTHER)
            return self._remember()

    def create_context(self, card: int = 0) -> int:
        """Put this thread on a new context of the client's own, and return that."""
        with self._machine.lock:
            self._machine.create_context(card, OTHER)
            return self._remember()

    def work(self) -> None:
        """Use the device, trusting that this thread is on the context that the client chose."""
        with self._machine.lock:
            chosen = getattr(self._remembered, "context", None)
            if chosen is None:
                raise RuntimeError("call set_device or create_context on this thread first")
            if self._machine.thread.context != chosen:
                self._machine.log("R11: another client's thread was left on a different context")

    def copy(self) -> None:
        """Copy synchronously, as reading a tensor does. A capture's mode may bar that (R50)."""
        with self._machine.lock:
            try:
                self._machine.check_synchronous_copy()
            except Violation as violation:
                self._machine.log(f"another client is barred: {violation}")

    def reset_device(self, card: int = 0) -> None:
        with self._machine.lock:
            self._machine.reset_device(card, OTHER)

    def finalize(self) -> None:
        """Tear CANN down for everyone, as its exit hook may (R13)."""
        with self._machine.lock:
            self._machine.finalise(OTHER)

    def _remember(self) -> int:
        self._remembered.context = self._machine.thread.context
        return self._machine.thread.context
