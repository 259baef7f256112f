"""Notes of checks that began and never ended, because the device faulted or the process died.

A note is written before a check and removed after it. Its process holds a lock on it meanwhile,
which the system releases however that process ends, so a check in progress is not mistaken for one
that failed.
"""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from aclnn_array._checks import verdict_cache
from aclnn_array._checks.trial import Subject
from aclnn_array._core.errors import DeviceFaultError

PROBLEM = "the device faulted, or the process ended, while an earlier run checked it"
_MAX_BYTES = 1024


class CheckFaultError(DeviceFaultError):
    """A fault in one check. Checks can nest, and the enclosing ones are not blamed for it."""


class Note(NamedTuple):
    path: Path
    subject: str
    #: When the check began, in seconds since the epoch.
    began: float


def _folder(fingerprint: str) -> Path:
    return verdict_cache.folder(fingerprint) / "unfinished"


@contextmanager
def noted(fingerprint: str, subject: Subject) -> Iterator[None]:
    """Leaves a note if the block faults or never ends. A cache that is read-only gets none."""
    with ExitStack() as closing, ExitStack() as removing:
        with suppress(OSError):
            folder, key = _folder(fingerprint), verdict_cache.key_of(fingerprint, subject)
            folder.mkdir(parents=True, exist_ok=True)
            handle, path = tempfile.mkstemp(prefix=f"{key}.", dir=folder)
            closing.callback(os.close, handle)
            removing.callback(_remove, Path(path))
            fcntl.flock(handle, fcntl.LOCK_EX)
            os.write(handle, str(subject).encode())
        try:
            yield
        except DeviceFaultError as fault:
            if not isinstance(fault, CheckFaultError):
                removing.pop_all()
            raise


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _abandoned(path: Path) -> Note | None:
    with suppress(OSError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        subject, status = file.read(_MAX_BYTES), os.fstat(file.fileno())
        # An empty one is about to be locked, and one without a link has just been removed.
        if subject and status.st_nlink:
            return Note(path, subject.decode(errors="replace"), status.st_mtime)
    return None


def notes(fingerprint: str, subject: Subject | None = None) -> list[Note]:
    """Those that were left behind, on one subject or on all."""
    key = verdict_cache.key_of(fingerprint, subject) if subject else "*"
    with suppress(OSError):
        return list(filter(None, map(_abandoned, sorted(_folder(fingerprint).glob(f"{key}.*")))))
    return []


def forget(fingerprint: str, subject: Subject) -> None:
    for note in notes(fingerprint, subject):
        _remove(note.path)
