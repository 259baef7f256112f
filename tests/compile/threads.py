"""Lets another thread run in the middle of a trace, out of the traced function's reach."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def meanwhile(work):
    """Gives a function that waits while another thread calls `work`, once."""
    begin, end = threading.Lock(), threading.Lock()
    begin.acquire(), end.acquire()

    def other():
        assert begin.acquire(timeout=60)
        try:
            work()
        finally:
            end.release()

    def pause():
        begin.release()
        end.acquire(timeout=60)

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(other)
        yield pause
        done.result()
