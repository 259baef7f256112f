"""`aclnn-array doctor`: what each backend finds on this machine, and how to fix what is wrong."""

from __future__ import annotations

import argparse
import json
import platform
from contextlib import suppress
from typing import Any

from rich.console import Console

import aclnn_array as xp
from aclnn_array._checks import unfinished, verdict_cache
from aclnn_array._core.device import entry_points, opened, provider_of
from aclnn_array.backend import Finding, Provider
from aclnn_array_conformance._results import anonymous_values

FORMAT = 1
_WITHOUT_A_CARD = (
    "To try an NPU's routes here, use the simulator: `aclnn-array demo`, or "
    "`aclnn-array profile your_script.py --device sim:a2`.",
    "If this machine has an Ascend NPU, check that `npu-smi info` lists it, install CANN, and "
    "source its set_env.sh before starting Python.",
    "If it has an NVIDIA GPU, check that `nvidia-smi` lists it, and install CuPy for your CUDA: "
    "`pip install 'cupy-cuda12x[ctk]'` or `pip install 'cupy-cuda13x[ctk]'`.",
)


def _providers(findings: list[Finding]) -> list[Provider]:
    loaded = []
    for kind in entry_points():
        try:
            loaded.append(provider_of(kind))
        except xp.DeviceError as error:
            findings.append(Finding("backend-does-not-load", str(error), "Install it again."))
    # One that is never the default, like the simulator, has no hardware to look for.
    real = (provider for provider in dict.fromkeys(loaded) if provider.default_rank is not None)
    return sorted(real, key=lambda provider: provider.default_rank or 0)


def _dropped(fingerprint: str) -> dict[str, str]:
    suspects = {note.subject: unfinished.PROBLEM for note in unfinished.notes(fingerprint)}
    return suspects | verdict_cache.dropped(fingerprint)


def _device(name: str, findings: list[Finding]) -> dict[str, Any] | None:
    try:
        backend = opened(name)._backend
    except xp.DeviceError as error:
        fix = "Check the card with the vendor's tool, and that this user may use it."
        findings.append(Finding("device-does-not-open", f"{name}: {error}", fix))
        return None
    dropped = _dropped(backend.fingerprint) if backend.fingerprint else {}
    if backend.fingerprint and dropped:
        problem = f"On {name}, these failed their checks and are not used: {', '.join(dropped)}."
        fix = (
            "Results are still right, by other routes. To check them again, delete "
            f"{verdict_cache.folder(backend.fingerprint)}."
        )
        findings.append(Finding("dropped-kernels", problem, fix))
    if backend.saturates:
        problem = f"Arithmetic on {name} gives no infinity or NaN."
        findings.append(Finding("saturates", problem, "Keep such values out of arithmetic there."))
    facts, own_findings = backend._diagnosis()
    findings += [finding for finding in own_findings if finding not in findings]
    return {"name": name, "saturates": backend.saturates, "dropped kernels": dropped, **facts}


def shared_diagnosis(device: xp.Device) -> dict[str, Any]:
    """What `doctor` says of one device and its backend, without what names this machine."""
    findings: list[Finding] = []
    facts, state = None, None
    try:
        facts, found = provider_of(str(device).partition(":")[0]).diagnose()
        findings += found
        state = _device(str(device), findings)
    except Exception as error:  # The tests that follow may still work.
        findings.append(Finding("diagnosis-failed", f"{type(error).__name__}: {error}", ""))
    problems = [{"code": finding.code, "problem": finding.problem} for finding in findings]
    report = {"backend": facts, "state": state, "findings": problems}
    return {"device": str(device), **anonymous_values(report)}


def _report() -> dict[str, Any]:
    findings: list[Finding] = []
    backends, devices = {}, []
    for provider in _providers(findings):
        diagnosis = provider.diagnose()
        backends[provider.kind] = dict(diagnosis.facts)
        findings += diagnosis.findings
        with suppress(xp.DeviceError):  # The diagnosis has said why.
            devices += [_device(name, findings) for name in provider.present()]
    usable = list(filter(None, devices))
    no_card = all(device["name"] == "cpu" for device in usable)
    return {
        "format": FORMAT,
        "aclnn-array": xp.__version__,
        "python": platform.python_version(),
        "devices": usable,
        "backends": backends,
        "findings": [finding._asdict() for finding in findings],
        "next steps": list(_WITHOUT_A_CARD) if no_card else [],
    }


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "not found" if value is None else str(value)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace, console: Console) -> int:
    report = _report()
    if arguments.json:
        print(json.dumps(report, indent=2))
        return 0
    lines = [f"aclnn-array {report['aclnn-array']} on Python {report['python']}"]
    lines.append(f"Devices: {_as_text([device['name'] for device in report['devices']])}")
    for kind, facts in report["backends"].items():
        lines += ["", kind, *(f"  {name}: {_as_text(value)}" for name, value in facts.items())]
    for device in report["devices"]:
        if "own kernels" in device:
            lines.append(f"\nOwn kernels on {device['name']}: {device['own kernels']}")
        for kernel, problem in device["dropped kernels"].items():
            lines.append(f"\nDropped on {device['name']}: {kernel}: {problem}")
    for finding in report["findings"]:
        lines += ["", f"[{finding['code']}] {finding['problem']}", f"  Fix: {finding['fix']}"]
    if report["next steps"]:
        lines += ["", "No card can be used, so programs run on the CPU. What to try next:"]
        lines += (f"  {step}" for step in report["next steps"])
    elif not report["findings"]:
        lines += ["", "No problems found."]
    console.print("\n".join(lines), soft_wrap=True)
    return 0
