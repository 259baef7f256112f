"""NumPy's .npy and .npz files, read and written by NumPy."""

from __future__ import annotations

import os
import pickle
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Self, TypeAlias

import numpy as np

from aclnn_array._api.io.storage import from_stored, to_stored
from aclnn_array._core.array import Array
from aclnn_array._core.device import Device, DeviceLike, opened
from aclnn_array._core.public import public

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_SIGNATURES = (np.lib.format.MAGIC_PREFIX, b"PK\x03\x04", b"PK\x05\x06")


@public
def save(file: File, arr: Any, allow_pickle: bool = False) -> None:
    """Write an array to a .npy file. If that fails, an older file of the name stays whole."""
    data = to_stored(arr)
    with _writing(file, ".npy") as stream:
        np.save(stream, data, allow_pickle=allow_pickle)


@public
def savez(file: File, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    """Write arrays to a .npz file, under their keywords or as `arr_0`, `arr_1` and so on."""
    _save_archive(np.savez, file, args, kwds, allow_pickle)


@public
def savez_compressed(file: File, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    """`savez`, with compression."""
    _save_archive(np.savez_compressed, file, args, kwds, allow_pickle)


def _save_archive(
    write: Callable[..., None],
    file: File,
    unnamed: tuple[Any, ...],
    named: dict[str, Any],
    allow_pickle: bool,
) -> None:
    arrays = [to_stored(x) for x in unnamed]
    named = {name: to_stored(x) for name, x in named.items()}
    with _writing(file, ".npz") as stream:
        write(stream, *arrays, allow_pickle=allow_pickle, **named)


@contextmanager
def _writing(file: File, suffix: str) -> Iterator[IO[bytes]]:
    """A stream whose contents replace a named file only once they are complete."""
    if not isinstance(file, str | bytes | os.PathLike):
        yield file
        return
    name = os.fsdecode(file).removesuffix(suffix) + suffix
    target = os.path.realpath(name)  # A link keeps pointing at the new contents.
    if os.path.exists(target) and not (os.path.isfile(target) and os.access(target, os.W_OK)):
        with open(name, "wb") as stream:  # A pipe is written to. Anything else raises.
            yield stream
        return
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}{suffix}.part")
    try:
        with open(draft, "xb") as stream:
            if os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno:
            error.filename = name
        raise
    finally:
        if os.path.exists(draft):
            os.remove(draft)


@public
def load(
    file: File,
    mmap_mode: None = None,
    allow_pickle: bool = False,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """The array in a .npy file, or the arrays in a .npz file as a mapping that reads on demand.

    With `allow_pickle`, which lets the file run any code, a pickle gives the object in it.
    """
    if mmap_mode is not None:
        raise ValueError("load maps no files: use asarray(numpy.load(file, mmap_mode=...)[part])")
    target = opened(device)
    with ExitStack() as opened_here:
        if isinstance(file, str | bytes | os.PathLike):
            file = opened_here.enter_context(open(file, "rb"))
        name = repr(getattr(file, "name", file))
        with _reading(name):
            if not allow_pickle:
                _require_signature(file)
            contents = np.load(file, allow_pickle=allow_pickle)
        if isinstance(contents, np.lib.npyio.NpzFile):
            return Archive(contents, name, target, opened_here.pop_all())
    return _placed(contents, name, target) if isinstance(contents, np.ndarray) else contents


def _require_signature(stream: IO[bytes]) -> None:
    """NumPy takes every other file for a pickle, and advises loading it as one."""
    start = stream.read(len(_SIGNATURES[0]))
    stream.seek(-len(start), os.SEEK_CUR)
    if not start:
        raise ValueError("it is empty")
    if not start.startswith(_SIGNATURES):
        if any(signature.startswith(start) for signature in _SIGNATURES):
            raise EOFError(f"it has only {len(start)} bytes")
        hint = " (a pickle that you trust needs allow_pickle=True)" * start.startswith(b"\x80")
        raise ValueError(f"it is not a .npy or .npz file, as it starts with {start!r}{hint}")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, tokenize.TokenError) as error:
        raise ValueError(f"cannot load {name}: it is truncated or damaged ({error})") from error
    except (ValueError, pickle.UnpicklingError) as error:
        cut = "EOF" in str(error) or "read all data" in str(error)
        cause = f"it is truncated ({error})" if cut else error
        raise ValueError(f"cannot load {name}: {cause}") from error


def _placed(data: Any, name: str, device: Device) -> Array:
    if not isinstance(data, np.ndarray):
        raise ValueError(f"cannot load {name}: it is not a .npy file")
    try:
        return from_stored(data, device)
    except TypeError as error:
        raise TypeError(f"cannot load {name}: {error}. Read it with numpy.load") from None


class Archive(Mapping[str, Array]):
    """An open .npz file. Each look-up reads one array. Close it, or use it in a `with` block."""

    def __init__(self, contents: Any, name: str, device: Device, resources: ExitStack) -> None:
        self._contents, self._name, self._device = contents, name, device
        self._resources = resources
        resources.callback(contents.close)
        self.files: list[str] = contents.files

    def __getitem__(self, key: str) -> Array:
        name = f"{key!r} from {self._name}"
        with _reading(name):
            if self._contents.zip is None:
                raise ValueError("the file has been closed")
            data = self._contents[key]
        return _placed(data, name, self._device)

    def __contains__(self, key: object) -> bool:
        return key in self._contents

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return f"<arrays in {self._name}: {', '.join(self.files)}>"

    def close(self) -> None:
        self._resources.close()

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
