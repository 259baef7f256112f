"""Everything that is fixed about one simulated machine."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from aclnn_array_sim._dtypes import ITEMSIZE
from aclnn_array_sim._facts import is_operator

CHIPS = ("a2", "a3", "910", "310p")
RELEASES = ("8.1", "9.1")
MAX_MEMORY = 512 << 30
FAULT_KINDS = (
    "narrow",
    "swap",
    "ignore_mode",
    "ignore_strides",
    "ignore_offset",
    "lose_sign",
    "mishandle_nan",
    "mishandle_inf",
    "unwritten",
    "refuse",
    "no_kernel",
    "kernel_fault",
    "crash",
    "hang",
    "ulp",
    "flush",
)
CAPTURE_KINDS = (
    "works",
    "refused",
    "drops_task",
    "drops_ai_cpu",
    "drops_own_kernels",
    "runs_at_capture",
    "does_nothing",
)
OWN_KERNEL_KINDS = (
    "works",
    "no_compiler",
    "old_entry",
    "compile_error",
    "compile_hang",
    "load_error",
    "kernel_fault",
    "crash",
    "hang",
    "wrong",
    "overrun",
)


def _check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"unknown {what} {value!r}; choose one of {', '.join(choices)}")


def _full_name(name: str) -> str:
    return name if name.startswith("acl") else f"aclnn{name}"


def _full_names(what: str, names: Collection[str]) -> frozenset[str]:
    if isinstance(names, str):
        raise TypeError(f"{what} is a set of names, not the string {names!r}")
    return frozenset(map(_full_name, names))


@dataclass(frozen=True)
class Fault:
    """A defect in one operator ("aclnnAdd" or "Add"), for one input dtype or for all."""

    operator: str
    kind: str
    dtype: Any = None

    def __post_init__(self) -> None:
        _check_choice("fault kind", self.kind, FAULT_KINDS)
        object.__setattr__(self, "operator", _full_name(self.operator))
        if not is_operator(self.operator):
            raise ValueError(f"CANN has no operator {self.operator!r}")
        if self.dtype is not None:
            name = self.dtype if isinstance(self.dtype, str) else np.dtype(self.dtype).name
            _check_choice("dtype", name, ITEMSIZE)
            object.__setattr__(self, "dtype", name)


@dataclass(frozen=True, repr=False)
class Config:
    """The chip, the CANN installation and their defects. Equal configs have equal reprs."""

    chip: str = "a2"
    release: str = "9.1"
    cards: int = 8
    memory: int = 32 << 30
    operators: frozenset[str] | None = None
    missing: frozenset[str] = frozenset()
    saturate: bool | None = None
    faults: tuple[Fault, ...] = ()
    doubtful_faults: bool = False
    sticky_faults: bool = False
    null_messages: bool = False
    capture: str = "works"
    own_kernels: str = "works"

    def __post_init__(self) -> None:
        _check_choice("chip", self.chip, CHIPS)
        _check_choice("CANN release", self.release, RELEASES)
        _check_choice("kind of capture", self.capture, CAPTURE_KINDS)
        _check_choice("defect of own kernels", self.own_kernels.partition(":")[0], OWN_KERNEL_KINDS)
        if self.cards < 0:
            raise ValueError(f"cards must not be negative, got {self.cards}")
        if not 0 < self.memory <= MAX_MEMORY:
            raise ValueError(f"memory must be 1 to {MAX_MEMORY} bytes, got {self.memory}")
        if self.operators is not None:
            object.__setattr__(self, "operators", _full_names("operators", self.operators))
        object.__setattr__(self, "missing", _full_names("missing", self.missing))
        object.__setattr__(self, "faults", tuple(self.faults))

    @property
    def saturates(self) -> bool:
        return self.chip in ("910", "310p") if self.saturate is None else self.saturate

    @property
    def compiles_kernels(self) -> bool:
        return self.chip in ("a2", "a3") and self.release != "8.1"

    def own_kernel_defect(self, text: str = "") -> str:
        """What goes wrong with the kernel that has this name or source."""
        kind, _, name = self.own_kernels.partition(":")
        return kind if name in text else "works"

    def __repr__(self) -> str:
        def show(value: object) -> str:
            # A set's own order changes from one process to the next.
            return f"frozenset({sorted(value)})" if isinstance(value, frozenset) else repr(value)

        shown = (f"{field.name}={show(getattr(self, field.name))}" for field in fields(self))
        return f"Config({', '.join(shown)})"
