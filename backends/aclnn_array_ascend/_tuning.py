"""What `aclnn-array tune` found on a chip and CANN, and the file that keeps it."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aclnn_array import DeviceWarning
from aclnn_array.backend.cache import cache_root
from aclnn_array.backend.runtime import warn

FORMAT = 1
_MAX_BYTES = 1 << 20
_REWRITE = "Run `aclnn-array tune` to write it again."


class Tuning(NamedTuple):
    #: Whether our own kernels passed.
    passed: bool
    #: The size limits that were measured, by name.
    limits: dict[str, int]


class UnreadableTuningError(Exception):
    """Its two arguments say what is wrong with which file, and what to do."""

    def __str__(self) -> str:
        return " ".join(self.args)


class NewerTuningError(UnreadableTuningError):
    pass


def path_of(fingerprint: str) -> Path:
    return cache_root() / "tuning" / f"{hashlib.sha256(fingerprint.encode()).hexdigest()[:24]}.json"


def encoded(tuning: Tuning) -> bytes:
    content = {"format": FORMAT, "own kernels passed": tuning.passed, "limits": tuning.limits}
    return json.dumps(content, indent=1).encode()


def read(fingerprint: str) -> Tuning:
    path, content = path_of(fingerprint), None
    try:
        with path.open("rb") as file, suppress(ValueError, RecursionError):
            content = json.loads(file.read(_MAX_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return Tuning(False, {})
    except OSError as error:
        raise UnreadableTuningError(f"{path} cannot be read: {error.strerror}.", _REWRITE) from None
    match content:
        case {"format": int(version)} if version > FORMAT:
            raise NewerTuningError(
                f"{path} has format {version}, and this release reads format {FORMAT}.",
                "Upgrade aclnn-array, or delete the file and run `aclnn-array tune`.",
            )
        case {"format": 1, "own kernels passed": bool(passed), "limits": dict(limits)}:
            if all(type(limit) is int and limit >= 0 for limit in limits.values()):
                return Tuning(passed, limits)
    raise UnreadableTuningError(f"{path} is damaged.", _REWRITE)


def load(fingerprint: str) -> Tuning:
    """As `read`, but a bad file only warns."""
    try:
        return read(fingerprint)
    except UnreadableTuningError as error:
        warn(f"{error} Until then the card counts as not tuned", DeviceWarning)
        return Tuning(False, {})
