"""Verdicts on disk, one small file each. If anything is wrong with one, its check runs again."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aclnn_array._checks.trial import Subject, Verdict
from aclnn_array._core.device import entry_points
from aclnn_array._core.disk_cache import cache_root, write_whole
from aclnn_array._version import __version__

FORMAT = 1
_MAX_BYTES = 1 << 16
PROVISIONAL_SECONDS = 24 * 3600


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _digest_of_files(folders: Iterable[str]) -> str:
    """Of the names and contents, and not of where or when they were installed."""
    digest = hashlib.sha256()
    for top in folders:
        for place, subfolders, names in os.walk(top):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for name in sorted(names):
                with suppress(OSError), open(os.path.join(place, name), "rb") as file:
                    digest.update(f"{place[len(top) :]}/{name}\0".encode(errors="replace"))
                    digest.update(file.read())
    return digest.hexdigest()


@cache
def _source_digest() -> str:
    """Changes with any of our checks, test cases, routes or kernels, whatever the version says."""
    modules = ["aclnn_array", *(entry.module for entry in entry_points().values())]
    ours = {name.partition(".")[0] for name in modules if name.startswith("aclnn_array")}
    specs = filter(None, map(find_spec, sorted(ours)))
    return _digest_of_files(top for spec in specs for top in spec.submodule_search_locations or ())


def folder(fingerprint: str) -> Path:
    """Where the verdicts on one chip and installation are, for exactly this code of ours."""
    return cache_root() / "verdicts" / _digest(fingerprint, __version__, _source_digest())


def key_of(fingerprint: str, subject: Subject) -> str:
    return _digest(fingerprint, __version__, subject)


def _entry(path: Path) -> dict[str, Any] | None:
    """The contents of a file, if it is one of ours and stands where we put it."""
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        entry = json.loads(file.read(_MAX_BYTES))
        match entry:
            case {"format": 1, "key": path.stem, "subject": str(), "problem": str() | None}:
                age = time.time() - os.fstat(file.fileno()).st_mtime
                if not entry.get("provisional") or age < PROVISIONAL_SECONDS:
                    return dict(entry)
    return None


def load(fingerprint: str, subject: Subject) -> Verdict | None:
    entry = _entry(folder(fingerprint) / f"{key_of(fingerprint, subject)}.json")
    return Verdict(entry["problem"]) if entry else None


def store(fingerprint: str, subject: Subject, verdict: Verdict) -> None:
    place, key = folder(fingerprint), key_of(fingerprint, subject)
    entry = {
        "format": FORMAT,
        "key": key,
        "subject": str(subject),
        "problem": verdict.problem,
        "provisional": verdict.provisional,
    }
    write_whole(place / f"{key}.json", json.dumps(entry).encode())


def forget(fingerprint: str, subject: Subject) -> None:
    with suppress(OSError):
        (folder(fingerprint) / f"{key_of(fingerprint, subject)}.json").unlink()


def dropped(fingerprint: str) -> dict[str, str]:
    """The kernels that have failed a check on this installation, and how."""
    entries = filter(None, map(_entry, sorted(folder(fingerprint).glob("*.json"))))
    return {entry["subject"]: entry["problem"] for entry in entries if entry["problem"]}
