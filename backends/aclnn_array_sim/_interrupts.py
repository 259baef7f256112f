"""Ctrl-C waits until a simulated C call has returned, as it would for a real one.

Raised inside a callback, KeyboardInterrupt would leave the call half done, and cffi would drop it.
"""

import _thread
import signal
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

# `signal.getsignal` wraps this in enum lookups that cost more than most simulated calls.
_current_handler: Callable[[int], object] = vars(signal)["_signal"].getsignal
_SIGINT = int(signal.SIGINT)
_callback_code: set[CodeType] = set()


class _AskAgain:
    """Trips the signal when the interpreter drops it, which is after the handler has ended."""

    __del__ = staticmethod(_thread.interrupt_main)


def _on_interrupt(number: int, frame: FrameType | None) -> Any:
    caller = frame
    while caller:
        if caller.f_code in _callback_code:
            return _AskAgain()
        caller = caller.f_back
    return signal.default_int_handler(number, frame)


def shield(callback: Callable[..., int]) -> None:
    _callback_code.add(callback.__code__)
    arm()


def arm() -> None:
    """Stand in for Python's own handler, which notebooks put back for every cell."""
    if (
        _current_handler(_SIGINT) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    ):
        signal.signal(_SIGINT, _on_interrupt)
