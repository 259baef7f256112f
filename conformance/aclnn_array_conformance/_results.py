"""The result file that the study commands write and `report` reads. See docs/results.md."""

from __future__ import annotations

import getpass
import json
import math
import os
import platform
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._core.device import opened
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import UsageError

PRODUCT = "aclnn-array"
FORMAT = 1
KINDS = ("conformance", "bench", "compare")
MAX_BYTES = 64 << 20
#: The `unit` of a route that stays on an NPU, but is slow there.
SLOW_UNIT = "AI CPU"

_ENVELOPE = {
    "kind": str,
    "created": str,
    "seed": int | None,
    "partial": bool,
    "settings": dict,
    "software": dict,
    "machine": dict,
    "devices": list,
    "results": list,
}
_DEVICE = {"name": str, "simulated": bool, "facts": dict}
_PARTS = r"(?:[/\\]+[\w.+@~-]+)"
# A path starts a word, which leaves "GB/s", "x / y" and "1/3" alone.
_PATH = re.compile(rf"(?<![\w)\]./])(?:~|\.\.?|[A-Za-z]:)?{_PARTS}{{2,}}[/\\]?")
# Other numbers of four parts are far more often versions.
_PRIVATE_ADDRESS = re.compile(
    r"(?<![\d.])(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d+){2}(?!\.?\d)"
)
# Accounts and hosts that identify nobody, and are words that messages use.
_COMMON_NAMES = frozenset({"root", "user", "localhost", "test", "ascend", "cuda", "cpu", "npu"})


def _known_folders() -> list[str]:
    """Longest first. Only its name tells where a path with a space ends, or starts in `-I/a/b`."""
    found = {sys.prefix, tempfile.gettempdir()}
    found.update(part for value in os.environ.values() for part in value.split(os.pathsep))
    for folder in (Path.home, Path.cwd):
        with suppress(RuntimeError, OSError):
            found.add(str(folder()))
    folders = {path.rstrip(os.sep) for path in found if os.path.isabs(path)}
    return sorted(filter(None, folders), key=len, reverse=True)


def anonymous(text: object) -> str:
    """Text without this machine's paths, user name, host name and private addresses.

    Use it on every message.
    """
    cleaned = str(text)
    for folder in _known_folders():
        if folder in cleaned:
            start = r"(?:(?<![\w)\]./~])|(?<=-[A-Za-z]))"
            cleaned = re.sub(rf"{start}{re.escape(folder)}(?!\w){_PARTS}*[/\\]?", "<path>", cleaned)
    cleaned = _PRIVATE_ADDRESS.sub("<address>", _PATH.sub("<path>", cleaned))
    hosts = (platform.node(), platform.node().partition(".")[0])
    names = dict.fromkeys(hosts, (r"(?:\.[\w-]+)*", "<host>"))
    with suppress(OSError, KeyError):
        names.setdefault(getpass.getuser(), ("", "<user>"))
    for name, (domain, mask) in names.items():
        if name and name.lower() not in _COMMON_NAMES:
            word = rf"(?<![^\W_]){re.escape(name)}(?![^\W_]){domain}"
            cleaned = re.sub(word, mask, cleaned, flags=re.I)
    return cleaned


def anonymous_values(value: Any) -> Any:
    """`anonymous`, for every text in a value of JSON."""
    if isinstance(value, Mapping):
        return {anonymous(key): anonymous_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(anonymous_values, value))
    return value if isinstance(value, int | float | None) else anonymous(value)


@cache
def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return platform.processor() or platform.machine()


def describe_device(device: xp.Device | str) -> dict[str, Any]:
    """An entry of "devices". It opens the device."""
    backend = opened(device)._backend
    return {
        "name": str(device),
        "simulated": backend.simulated,
        "saturates": backend.saturates,
        "facts": {name: anonymous(value) for name, value in backend.describe().items()},
    }


def new_run(
    kind: str,
    devices: Iterable[Mapping[str, Any]],
    *,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """A run with no results yet. It is partial until its command says otherwise."""
    return {
        "product": PRODUCT,
        "format": FORMAT,
        "kind": kind,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "seed": seed,
        "partial": True,
        "settings": dict(settings or {}),
        "software": {
            PRODUCT: xp.__version__,
            "Python": platform.python_version(),
            "NumPy": np.__version__,
        },
        "machine": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "processor": _processor(),
            "cores": os.cpu_count(),
        },
        "devices": list(devices),
        "results": [],
    }


def require_writable(path: str | Path) -> None:
    """Fail now, and not after a long run, if `path` cannot be written."""
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(os.stat(path).st_mode):
                raise UsageError(f"cannot write {printable(path)}: it is not a plain file")
        if os.path.basename(path) in ("", os.curdir, os.pardir):
            raise UsageError(f"cannot write '{printable(path)}': it has no file name")
        tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise UsageError(f"cannot write {printable(path)}: {error.strerror}") from None


def write_atomically(path: str | Path, data: bytes) -> None:
    """Whatever happens, `path` holds either what it held before or all of `data`."""
    require_writable(path)
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".aclnn-array-") as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {printable(path)}: {error.strerror}") from None


def write_run(path: str | Path, run: Mapping[str, Any]) -> None:
    """Numbers must be finite, since JSON has no others."""
    write_atomically(path, json.dumps(run, allow_nan=False, separators=(",", ":")).encode() + b"\n")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def require_fields(path: str | Path, what: str, entry: object, fields: Mapping[str, Any]) -> None:
    """Check that a part of a file is an object whose fields have these types."""
    if not isinstance(entry, dict):
        raise UsageError(f"{printable(path)} is damaged: {what} is not an object")
    for name, kind in fields.items():
        if not isinstance(entry.get(name), kind):
            raise UsageError(f"{printable(path)} is damaged: {what} has no valid {name!r}")


def read_run(path: str | Path) -> dict[str, Any]:
    """A run with a sound envelope. Check its results with `require_fields`."""
    name = printable(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB for a result file")
    try:
        run = json.loads(data, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is cut short, or is not JSON: {printable(error)}") from None
    if not isinstance(run, dict) or run.get("product") != PRODUCT:
        raise UsageError(f"{name} is not a result file of {PRODUCT}")
    require_fields(path, "the run", run, {"format": int})
    if run["format"] > FORMAT:
        raise UsageError(
            f"{name} has format {run['format']}, and this release reads up to {FORMAT}: "
            f"upgrade {PRODUCT}"
        )
    require_fields(path, "the run", run, _ENVELOPE)
    if run["kind"] not in KINDS:
        raise UsageError(f"{name} holds a kind of run that this release lacks: {run['kind']!r}")
    for device in run["devices"]:
        require_fields(path, "a device", device, _DEVICE)
    for result in run["results"]:
        require_fields(path, "a result", result, {})
    return run
