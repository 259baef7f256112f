"""What `explain` says of a schedule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from aclnn_array.backend.graphs import Step, describe_step
from aclnn_array_cupy._fusion.formulas import why_unfused
from aclnn_array_cupy._fusion.schedule import Fused, Schedule


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _fused(stage: Fused) -> Iterator[str]:
    (body, lanes, parts), kernels = stage
    values = sorted({value for value, _ in body.elements}, key=lambda value: value.time)
    sources = [*(value.step for value in values), *(store.step for store in body.stores)]
    steps = {id(step): step for step in sources if step}
    names = Counter(step.call.op.base.name for step in steps.values())
    listed = ", ".join(name if count == 1 else f"{name} x{count}" for name, count in names.items())
    facts = [f"{kernels[0].widest}-byte loads"] * bool(kernels[0].widest)
    facts += [f"{_counted(lanes * parts, 'thread')} for each total"] * bool(body.reduced)
    facts += ["a second kernel joins the parts"] * (len(kernels) > 1)
    yield f"  fused: {listed}" + (f" ({'; '.join(facts)})" if facts else "")
    written = {x.buffer for kernel in kernels for x in kernel.written}
    for store in body.stores:
        target, value = store.target, store.target.value
        if value.buffer in written and (step := store.step or value.step):
            writes = store.step and not store.sets_flag
            shape = step.results[0].layout.shape if writes else value.shape
            reason = f", stored because {value.reason}" if value.reason and not writes else ""
            verb = "writes" if writes else "gives"
            yield f"    {verb} {target.dtype}{list(shape)} at {step.line}{reason}"


def lines_of(schedule: Schedule) -> list[str]:
    generated = sum(count for count, _ in schedule.runs)
    others = sum(isinstance(stage, Step) for stage in schedule.stages)
    lines = [
        f"{_counted(generated, 'fused kernel')}, and {_counted(others, 'operation')} not fused"
    ]
    for stage in schedule.stages:
        if isinstance(stage, Fused):
            lines += _fused(stage)
        else:
            lines.append(f"  not fused: {describe_step(stage)}: {why_unfused(stage.call)}")
    for count, objection in dict.fromkeys(schedule.runs):
        if not objection:
            lines.append(f"{count} fused kernels in a row are replayed as one CUDA graph")
        elif count > 1:
            lines.append(f"{count} fused kernels in a row are launched one by one: {objection}")
    return lines
