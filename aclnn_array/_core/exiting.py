"""Releases devices at exit, after the `atexit` hooks that users register once we are imported."""

import atexit
from collections.abc import Callable

#: Called at exit while the devices are still there.
reports: dict[Callable[[], object], None] = {}
#: Called after those, the newest first.
releases: dict[Callable[[], object], None] = {}


@atexit.register
def _release_all() -> None:
    try:
        for report in reports:
            report()
    finally:
        while releases:
            releases.popitem()[0]()
