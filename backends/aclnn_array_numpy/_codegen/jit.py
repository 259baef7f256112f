"""From LLVM's IR to machine code in this process. Only this module knows llvmlite."""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend.cache import cached_binary
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_numpy._codegen.processor import Processor

_llvmlite, _llvm = lazy_module("llvmlite"), lazy_module("llvmlite.binding")
_OLDEST = (0, 45)
_serials = itertools.count()
# A child that was forked in the middle of a compilation would find LLVM's locks taken for ever.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


@cache
def unavailable() -> str | None:
    """Why no code can be generated in this process, if none can."""
    if os.name != "posix":
        return "code is generated only on Linux and macOS"
    try:
        version = _llvmlite.__version__
        if tuple(map(int, version.split(".")[:2])) < _OLDEST:
            return f"llvmlite {version} is too old: pip install 'aclnn-array[jit]'"
        with _lock:
            _llvm.check_jit_execution()
    except ImportError:
        return "llvmlite is not installed: pip install 'aclnn-array[jit]'"
    except (OSError, ValueError) as error:
        return f"llvmlite does not work here: {error}"
    if not (host().is_x86 or host().is_arm):
        return f"code is generated only for x86-64 and 64-bit Arm, not for {host().triple}"
    return None


@cache
def host() -> Processor:
    with _lock:
        try:
            features = _llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot tell on every system. The processor's name then decides.
            features = ""
        return Processor(_llvm.get_process_triple(), _llvm.get_host_cpu_name(), features)


@cache
def _machine(processor: Processor) -> Any:
    _llvm.initialize_all_targets()
    _llvm.initialize_all_asmprinters()
    target = _llvm.Target.from_triple(processor.triple)
    return target.create_target_machine(
        processor.name, processor.features, opt=2, reloc="pic", codemodel="small"
    )


@cache
def _linker() -> Any:
    _machine(host())
    return _llvm.create_lljit_compiler(suppress_errors=True)


def object_code(source: str, processor: Processor) -> bytes:
    """The source is already vectorised and free of repeats, so LLVM's optimiser is left out."""
    with _lock:
        machine = _machine(processor)
        header = f'target triple = "{processor.triple}"\n'
        header += f'target datalayout = "{machine.target_data}"\n'
        # A context keeps every constant and type that it has seen, so each module gets its own.
        with (
            _llvm.create_context() as context,
            _llvm.parse_assembly(header + source, context) as module,
        ):
            module.verify()
            return bytes(machine.emit_object(module))


def _unload(loaded: Any) -> None:
    with _lock:
        loaded.close()


class Library:
    """Loaded code, which is unloaded when this object goes."""

    def __init__(
        self, source: str, processor: Processor, *exports: str, imports: Mapping[str, int] = {}
    ) -> None:
        toolchain = f"llvmlite {_llvmlite.__version__} {_llvm.llvm_version_info} {processor}"
        try:
            code = cached_binary(toolchain, source, partial(object_code, source, processor))
            builder = _llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
            for name, address in imports.items():
                builder.import_symbol(name, address)
            for name in exports:
                builder.export_symbol(name)
            with _lock:
                self._loaded = builder.link(_linker(), f"library{next(_serials)}")
        except RuntimeError as error:
            raise KernelRefusedError(f"LLVM refused it: {str(error).strip()[:300]}") from error
        weakref.finalize(self, _unload, self._loaded).atexit = False

    def address(self, name: str) -> int:
        return int(self._loaded[name])
