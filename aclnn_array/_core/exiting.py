"""Releases devices at exit, after the `atexit` hooks that users register once we are imported."""

import atexit
from collections.abc import Callable

#: Called at exit, the newest first.
releases: dict[Callable[[], object], None] = {}


@atexit.register
def _release_all() -> None:
    while releases:
        releases.popitem()[0]()
