"""What `aclnn-array doctor` reports about Ascend, with the fix for each problem."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from aclnn_array import DeviceError
from aclnn_array.backend import Diagnosis, Finding
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend import _tuning
from aclnn_array_ascend._cann import Cann
from aclnn_array_ascend._installation import DEFAULT_ROOTS, Folder, find_installation
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._own.runtime import UNTUNED
from aclnn_array_ascend._routes import TABLE

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

_DRIVER_LIBRARY = "libascend_hal"
_DRIVER_FOLDER = "/usr/local/Ascend/driver/lib64"
_DRIVER_FIX = (
    "Install the NPU driver and firmware, and check them with `npu-smi info`. In a container, "
    f"mount {_DRIVER_FOLDER} and the /dev/davinci* devices. With CANN 8, add that folder and its "
    "common and driver subfolders to LD_LIBRARY_PATH."
)


def diagnose(installed_cann: Callable[[], Cann | None]) -> Diagnosis:
    try:
        folder = find_installation()
    except DeviceError as error:
        fix = "Source the set_env.sh of a complete CANN, or unset ASCEND_HOME_PATH."
        return Diagnosis({"CANN": None}, [Finding("wrong-cann-home", str(error), fix)])
    if folder is None:
        findings = []
        if os.path.isdir(_DRIVER_FOLDER):
            problem = f"There is an NPU driver, but no CANN in {', '.join(DEFAULT_ROOTS)}."
            findings.append(Finding("no-cann", problem, "Install CANN, and source its set_env.sh."))
        return Diagnosis({"CANN": None}, findings)
    found: dict[str, Any] = {"CANN": str(folder.root)}
    return Diagnosis(found, [*_environment(folder), *_runtime(installed_cann, found)])


def diagnose_card(card: AscendBackend) -> Diagnosis:
    findings = []
    try:
        card.tuning = _tuning.read(str(card.fingerprint))
    except _tuning.UnreadableTuningError as error:
        card.tuning = _tuning.Tuning(False, {})
        findings.append(Finding("unreadable-tuning", *error.args))
    obstacle = card.own.obstacle()
    if obstacle == UNTUNED and not findings:
        problem = "Our own kernels are off, so nothing is fused and float64 runs on the AI CPU."
        findings.append(Finding("not-tuned", problem, "Run `aclnn-array tune`."))
    own = f"off: {obstacle}" if obstacle else "on"
    return Diagnosis({"own kernels": own, "tuned limits": dict(card.tuning.limits)}, findings)


def _environment(folder: Folder) -> Iterator[Finding]:
    lacking = [name for name in ("ASCEND_HOME_PATH", "ASCEND_OPP_PATH") if not os.environ.get(name)]
    searched = map(os.path.realpath, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    if os.path.realpath(folder.root / "lib64") not in searched:
        lacking.append("CANN's lib64 in LD_LIBRARY_PATH")
    if lacking:
        script = folder.root / "set_env.sh"
        script = script if os.path.exists(script) else folder.root.parent / "set_env.sh"
        yield Finding(
            "set-env-not-sourced",
            f"The environment lacks {', '.join(lacking)}.",
            f"Run `source {script}` in the shell before starting Python.",  # R2
        )


def _runtime(installed_cann: Callable[[], Cann | None], found: dict[str, Any]) -> Iterator[Finding]:
    try:
        cann = installed_cann()
    except DeviceError as error:
        if _DRIVER_LIBRARY in str(error):
            yield Finding("no-driver", str(error), _DRIVER_FIX)
        else:
            fix = "Source set_env.sh. If that does not help, install CANN again."
            yield Finding("cann-does-not-load", str(error), fix)
        return
    assert cann is not None
    found["libraries"] = [*cann.base_libraries, *cann.operator_libraries]
    try:
        found["cards"] = cann.card_count()
    except DeviceError as error:
        yield Finding("no-driver", str(error), _DRIVER_FIX)
        return
    found["release"] = cann.release()
    yield from _chip(cann, found)
    yield from _operators(cann, found)


def _chip(cann: Cann, found: dict[str, Any]) -> Iterator[Finding]:
    if not found["cards"]:
        fix = "Check `npu-smi info`, ASCEND_RT_VISIBLE_DEVICES, and access to /dev/davinci*."
        yield Finding("no-card", "CANN sees no NPU.", fix)
        return
    found["chip"] = name = cann.soc_name()
    found["graph capture"] = cann.capture_obstacle() or "available"
    if facts.chip_of(name) is None:
        problem = f"{name} is a chip that aclnn-array has no facts about."
        fix = "Leave first-use checks on: each kernel is tried in a child process before use."
        yield Finding("unknown-chip", problem, fix)


def _operators(cann: Cann, found: dict[str, Any]) -> Iterator[Finding]:
    used = sorted({row.name for rows in TABLE.values() for row in rows if isinstance(row, Aclnn)})
    found["missing operators"] = missing = [name for name in used if cann.operator(name) is None]
    unexpected = [name for name in missing if facts.is_in_every_release(name)]
    fix = "Install CANN's operator package for this chip, of the same release as the toolkit."
    for library, error in cann.load_errors.items():
        yield Finding("operator-library-does-not-load", f"{library}: {error}", fix)
    if missing == used:
        yield Finding(
            "no-operator-package", "No operator was found: all work goes to the host.", fix
        )
    elif unexpected:
        problem = f"Work that needs {', '.join(unexpected)} takes another route."
        yield Finding("missing-operators", problem, fix)
