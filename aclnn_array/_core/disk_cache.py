"""The cache folder, and the compiled kernels in it.

A kernel's file is a header, a checksum and the machine code. Whatever is wrong with a file or with
the folder costs a compilation, and nothing else.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

FORMAT = 1
MAX_BYTES = 256 << 20
#: Each subfolder is kept within its own share of the limit, so that a store lists few files.
SUBFOLDERS = 32
_HEADER = b"aclnn-array kernel, format %d\n" % FORMAT
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_DISK_BLOCK = 4096


def cache_root() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("ACLNN_ARRAY_CACHE_DIR") or Path(user_cache, "aclnn-array"))


def write_whole(path: Path, content: bytes) -> None:
    """Write a cache file so that no reader sees part of it. A failure is harmless, and ignored."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _share() -> int:
    return MAX_BYTES // SUBFOLDERS


def _preamble(path: Path, binary: bytes) -> bytes:
    """The checksum covers the name, so a file that stands in another's place is not believed."""
    return _HEADER + hashlib.sha256(path.name.encode() + binary).digest()


def _load(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        # It will be run, so another user's file is no good. Windows has no owners here.
        if hasattr(os, "geteuid") and os.fstat(file.fileno()).st_uid not in (0, os.geteuid()):
            return None
        preamble, binary = file.read(len(_HEADER) + _CHECKSUM_BYTES), file.read(_share())
        if preamble == _preamble(path, binary):
            with suppress(OSError):
                os.utime(path)
            return binary
    return None


def _trim(folder: Path) -> None:
    """Remove the least recently used files, until the rest fit the folder's share."""
    files = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                files.append((status.st_mtime_ns, max(status.st_size, _DISK_BLOCK), entry.path))
    room = _share()
    for _, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0:
            with suppress(OSError):
                os.unlink(path)


def cached_binary(
    toolchain: str, source: str, compile: Callable[[], bytes], root: Path | None = None
) -> bytes:
    """A kernel's machine code: from the disk if it is there, or else from `compile()`.

    `toolchain` names all but the source that decides the code: processor, compiler and options.
    `root` takes the place of the cache folder.
    """
    digest = hashlib.sha256(f"{len(toolchain)} {toolchain}{source}".encode()).digest()
    folder = (root or cache_root()) / "kernels" / f"{digest[0] % SUBFOLDERS:02}"
    path = folder / f"{digest[:20].hex()}.bin"
    binary = _load(path)
    if binary is None:
        binary = compile()
        content = _preamble(path, binary) + binary
        if len(content) <= _share():
            write_whole(path, content)
            _trim(path.parent)
    return binary
