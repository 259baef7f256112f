"""Takes out of two runs what differs in their records, and not in what they computed."""

from __future__ import annotations

from aclnn_array_conformance._compare.runs import Run
from aclnn_array_conformance._compare.snapshots import Snapshot


def _renamed(run: Run, script: str) -> Run:
    """One script may go by two names."""
    steps = [
        step._replace(site=step.site._replace(file=script))
        if step.site.file == run.script
        else step
        for step in run.steps
    ]
    return run._replace(steps=steps)


def _without_lone_scalars(run: Run, other: Run) -> Run:
    """What is a scalar or a 0-d array in one run may be a Python number in the other."""

    def shared(ours: dict[str, Snapshot], theirs: dict[str, Snapshot]) -> dict[str, Snapshot]:
        return {name: x for name, x in ours.items() if x.shape or name in theirs}

    widths = {(step.site, step.visit): len(step.results) for step in other.steps}
    steps = []
    for step in run.steps:
        is_alike = widths.get((step.site, step.visit)) == len(step.results)
        if results := [x for x in step.results if x.shape or is_alike]:
            steps.append(step._replace(results=results))
    return run._replace(
        arrays=shared(run.arrays, other.arrays),
        attributes=run.attributes and shared(run.attributes, other.attributes or {}),
        steps=steps,
    )


def aligned(a: Run, b: Run) -> tuple[Run, Run]:
    b = _renamed(b, a.script)
    if not a.by_assignment and not b.by_assignment:
        return a, b
    if not (a.by_assignment and b.by_assignment):
        a, b = (run._replace(steps=[], calls=0, reads={}, by_assignment=True) for run in (a, b))
    return _without_lone_scalars(a, b), _without_lone_scalars(b, a)
