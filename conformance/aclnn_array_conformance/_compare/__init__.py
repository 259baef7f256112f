"""`aclnn-array compare`: runs a script on each device, and finds where the runs part."""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

import aclnn_array as xp
from aclnn_array._core.device import host_device
from aclnn_array_conformance import _results, _scripts
from aclnn_array_conformance._choices import choose_devices, printable
from aclnn_array_conformance._compare.assignments import AssignmentRecorder
from aclnn_array_conformance._compare.recording import Recorder, Recording, source_digest
from aclnn_array_conformance._compare.repeatable import SEED
from aclnn_array_conformance._compare.runs import NUMPY, Run, entry_of, read_runs, with_recording
from aclnn_array_conformance._compare.snapshots import Tolerance
from aclnn_array_conformance._compare.verdict import compare, require_same_program
from aclnn_array_conformance._errors import INTERRUPTED, UsageError
from aclnn_array_conformance._scripts.child import Outcome
from aclnn_array_conformance._scripts.on_numpy import NO_CUPY


def tolerance(text: str) -> float:
    if not math.isfinite(number := float(text)) or number < 0:
        raise argparse.ArgumentTypeError("a tolerance is a finite number, 0 or more")
    return number


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a script, .json files of earlier runs, or both"
    )
    parser.add_argument(
        "--devices",
        help="such as cpu,sim:a2, or numpy for the real NumPy (default: the real devices present)",
    )
    parser.add_argument("--rtol", type=tolerance, help="relative tolerance (default: by dtype)")
    parser.add_argument(
        "--atol",
        type=tolerance,
        help="absolute tolerance (default: by dtype, scaled to each array)",
    )
    parser.add_argument("--json", metavar="FILE", help="save the runs, to compare them elsewhere")
    _scripts.take_script_arguments(parser)


def _planned(script: str, arguments: list[str], device: str) -> Run:
    name = Path(script).name
    digest = hashlib.sha256(json.dumps(arguments).encode()).hexdigest()
    return Run(device, False, name, {name: source_digest(script)}, digest, None, 0, {}, [])


def _completed(planned: Run, outcome: Outcome, values: Path) -> Run:
    run = planned._replace(failure=_scripts.failure(outcome), simulated=outcome.simulated)
    recording: Recording | None = outcome.findings
    if recording is None:
        return run
    run = with_recording(run, recording, values)
    if not run.failure and run.shows_anything and run.device not in (NUMPY, *recording.devices):
        elsewhere = ", ".join(sorted(recording.devices))
        raise UsageError(
            f"{printable(run.script)} made no array on {run.device}, so the run says nothing of "
            "that device: "
            + (
                f"its arrays are on {elsewhere}. Remove the script's own choice of device"
                if elsewhere
                else "it must compute with aclnn_array, or with the imports that --redirect names"
            )
        )
    return run


def _require_arrays(runs: list[Run]) -> None:
    if not any(run.shows_anything or run.failure for run in runs):
        raise UsageError(
            f"{printable(runs[0].script)} made no array, so there is nothing to compare"
        )


def _save(path: str, runs: list[Run], devices: list[dict[str, Any]], wanted: int) -> None:
    content = _results.new_run("compare", devices, seed=SEED)
    content["results"] = [entry_of(run, wanted) for run in runs]
    content["partial"] = len(runs) < wanted
    if len(json.dumps(content)) > _results.MAX_BYTES:
        raise UsageError(
            f"{printable(path)} would be over the limit of {_results.MAX_BYTES >> 20} MiB: save "
            "fewer devices in one file, or keep fewer arrays in global variables"
        )
    _results.write_run(path, content)


def _choose_devices(text: str | None) -> dict[str, xp.Device]:
    """By name. On NumPy, whatever the script still does with our arrays is done on the CPU."""
    words = [word.strip() for word in (text or "").split(",")]
    if NUMPY not in words:
        return {str(device): device for device in choose_devices(text)}
    chosen: dict[str, xp.Device] = {}
    for word in filter(None, words):
        chosen |= {NUMPY: host_device()} if word == NUMPY else _choose_devices(word)
    return chosen


def _run_on_devices(
    script: str,
    arguments: argparse.Namespace,
    saved: list[Run],
    folder: str,
    say: Callable[[str], None],
) -> list[Run]:
    devices = _choose_devices(arguments.devices)
    _scripts.require_runnable(script, [*devices.values()])
    program = _scripts.program_of(arguments, script)
    if NUMPY in devices and program.cupy:
        raise UsageError(f"{printable(program.cupy)} imports CuPy, and {NO_CUPY}")
    by_assignment = NUMPY in devices or any(run.by_assignment for run in saved)
    if len(devices) + len(saved) < 2 and not arguments.json:
        raise UsageError(
            f"{next(iter(devices))} alone has nothing to be compared with: name two devices, as in "
            "--devices cpu,sim:a2, or save the run with --json"
        )
    if arguments.json is not None:
        _scripts.require_apart(arguments.json, script, *arguments.files)
        _results.require_writable(arguments.json)
    planned = [_planned(script, arguments.script_arguments, device) for device in devices]
    if saved:
        require_same_program(saved[0], planned[0])
    runs, described = [], []
    for (name, device), plan in zip(devices.items(), planned, strict=True):
        say(f"Running {printable(script)} on {name}")
        values = Path(tempfile.mkdtemp(dir=folder), "values")
        recorder = (AssignmentRecorder if by_assignment else Recorder)(values)
        chosen = program._replace(mode="reference") if name == NUMPY else program
        outcome = _scripts.run_script(chosen, device, recorder, values.parent)
        if outcome.status == INTERRUPTED:
            raise KeyboardInterrupt
        description = {**(outcome.device or _results.describe_device(device)), "name": name}
        outcome = outcome._replace(simulated=outcome.simulated or description["simulated"])
        runs.append(_completed(plan._replace(by_assignment=by_assignment), outcome, values))
        described.append(description)
        if arguments.json and any(run.shows_anything or run.failure for run in runs):
            _save(arguments.json, runs, described, len(devices))
    return runs


def _judge(
    runs: list[Run], arguments: argparse.Namespace, script: str | None, say: Callable[[str], None]
) -> int:
    first, *others = runs
    for other in others:
        require_same_program(first, other)
    _require_arrays(runs)
    chosen = Tolerance(arguments.rtol, arguments.atol)
    verdicts = [compare(first, other, chosen, script, say) for other in others]
    if first.failure and not others:
        say(f"On {first.label} the script {first.failure}.")
    if any(run.simulated for run in runs):
        say("Simulated results come from a model of the device, not from hardware.")
    if arguments.json:
        say(f"Saved in {printable(arguments.json)}")
    return 0 if all(verdicts) and not first.failure else 1


def run(arguments: argparse.Namespace, console: Console) -> int:
    say = partial(console.print, soft_wrap=True)
    scripts = [file for file in arguments.files if not file.lower().endswith(".json")]
    if len(scripts) > 1:
        raise UsageError("give one script, and put its own arguments after --")
    saved = [run for file in arguments.files if file not in scripts for run in read_runs(file)]
    if not scripts:
        if arguments.devices or arguments.json or arguments.script_arguments:
            raise UsageError("--devices, --json and arguments after -- need a script to run")
        if len(saved) < 2:
            raise UsageError(f"{saved[0].label} is the only run: give another file, or the script")
        return _judge(saved, arguments, None, say)
    with tempfile.TemporaryDirectory(prefix="aclnn-array-", ignore_cleanup_errors=True) as folder:
        try:
            fresh = _run_on_devices(scripts[0], arguments, saved, folder, say)
        except KeyboardInterrupt:
            say("Interrupted." + (" Any finished run is saved." if arguments.json else ""))
            return INTERRUPTED
        return _judge(saved + fresh, arguments, scripts[0], say)
