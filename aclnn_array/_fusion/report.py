"""What `explain` says of a schedule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from aclnn_array._compile.graph import Step, describe_step
from aclnn_array._fusion.schedule import Launch, Schedule


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _fused(schedule: Schedule, launch: Launch) -> Iterator[str]:
    names = Counter(step.call.op.base.name for step in launch.steps)
    listed = ", ".join(name if count == 1 else f"{name} x{count}" for name, count in names.items())
    facts = schedule.target.remarks(schedule.launchers[launch.kernel])
    yield f"  fused: {listed}" + (f" ({'; '.join(facts)})" if facts else "")
    pairs = zip(launch.arguments, launch.kernel.parameters, strict=True)
    written = {argument.buffer for argument, parameter in pairs if parameter.is_written}
    for store in launch.stores:
        target, value = store.target, store.target.value
        if value.buffer in written and (step := store.step or value.step):
            writes = store.step and not store.sets_flag
            shape = step.results[0].layout.shape if writes else value.shape
            reason = f", stored because {value.reason}" if value.reason and not writes else ""
            verb = "writes" if writes else "gives"
            yield f"    {verb} {target.dtype}{list(shape)} at {step.line}{reason}"


def lines_of(schedule: Schedule) -> list[str]:
    """The lines of `explain`, for a schedule that is built."""
    kernels, others = len(schedule.launches), len(schedule.reasons)
    lines = [f"{_counted(kernels, 'fused kernel')}, and {_counted(others, 'operation')} not fused"]
    reasons = iter(schedule.reasons)
    for stage in schedule.stages:
        if isinstance(stage, Step):
            lines.append(f"  not fused: {describe_step(stage)}: {next(reasons)}")
        else:
            lines += _fused(schedule, stage)
    return lines + schedule.notes
