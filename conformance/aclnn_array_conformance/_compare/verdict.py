"""Compares two runs, and says where they part."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._cli import UsageError
from aclnn_array_conformance._compare.recording import STEP_BLOCKS, Step
from aclnn_array_conformance._compare.runs import ARRAY_BLOCKS, Run
from aclnn_array_conformance._compare.snapshots import Tolerance, difference, is_exact
from aclnn_array_conformance._scripts import source_line

_MAX_LISTED = 20


def require_same_program(a: Run, b: Run) -> None:
    both = f"{a.label} and {b.label}"
    if a.sources.get(a.script) != b.sources.get(b.script):
        names = printable(" and ".join(dict.fromkeys([a.script, b.script])))
        raise UsageError(f"{both} are runs of different scripts: the text of {names} differs")
    for name in sorted(a.sources.keys() & b.sources.keys()):
        if a.sources[name] != b.sources[name]:
            raise UsageError(f"{both} are runs of different scripts: {printable(name)} differs")
    if a.arguments != b.arguments:
        raise UsageError(f"{both} gave the script different arguments")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _call(step: Step) -> str:
    visit = f", call {step.visit:,} there" if step.visit > 1 else ""
    return f"{step.site.operation} at {step.site.file}:{step.site.line}{visit}"


def _in_results(ours: Step, theirs: Step, tolerance: Tolerance) -> str | None:
    if len(ours.results) != len(theirs.results):
        return f"{_counted(len(ours.results), 'array')} against {len(theirs.results)}"
    for number, (x, y) in enumerate(zip(ours.results, theirs.results, strict=True)):
        if found := difference(x, y, tolerance, STEP_BLOCKS):
            return f"result {number}: {found}" if len(ours.results) > 1 else found
    return None


def _fork(a: Run, b: Run, before: int) -> str | None:
    """Where the runs first make different calls, among their first `before` steps."""
    for position in range(before):
        steps = [run.steps[position] if position < len(run.steps) else None for run in (a, b)]
        ours, theirs = (_call(step) if step else "nothing more" for step in steps)
        if ours != theirs:
            return f"The runs take different paths: {a.label} calls {ours}; {b.label}, {theirs}."
    return None


def _parting(a: Run, b: Run, tolerance: Tolerance, script: str | None) -> Iterator[str]:
    # One script may go by two names.
    steps = [
        step._replace(site=step.site._replace(file=a.script))
        if step.site.file == b.script
        else step
        for step in b.steps
    ]
    b = b._replace(steps=steps)
    theirs = {(step.site, step.visit): step for step in steps}
    for position, step in enumerate(a.steps):
        other = theirs.get((step.site, step.visit))
        if other is None or (found := _in_results(step, other, tolerance)) is None:
            continue
        if fork := _fork(a, b, position):
            yield fork
        yield f"The first call whose results differ is {_call(step)}:"
        if script and step.site.file in a.sources:
            yield f"    {source_line(script, step.site.file, step.site.line)}"
        yield f"  {found}"
        if skipped := step.number - 1 - position:
            yield (
                f"  Long loops are sampled. {_counted(skipped, 'earlier call')} went unrecorded, "
                "and the runs may have parted in one."
            )
        return
    if fork := _fork(a, b, max(len(a.steps), len(b.steps))):
        yield fork


def _in_arrays(a: Run, b: Run, tolerance: Tolerance) -> Iterator[str]:
    for name in a.arrays | b.arrays:
        if name not in a.arrays or name not in b.arrays:
            yield f"{name}: missing from {(b if name in a.arrays else a).label}"
        elif found := difference(a.arrays[name], b.arrays[name], tolerance, ARRAY_BLOCKS):
            yield f"{name}: {found}"


def _abridgements(a: Run, b: Run) -> Iterator[str]:
    for name, ours in a.arrays.items():
        theirs = b.arrays.get(name)
        if theirs is None or (ours.whole and theirs.whole) or ours.shape != theirs.shape:
            continue
        if is_exact(ours.values.dtype) or ours.digest == theirs.digest:
            how = "a checksum of all its elements"
        else:
            count = min(ours.values.size, theirs.values.size)
            how = (
                f"{count:,} of its {ours.size:,} elements, and the minimum, maximum, mean, NaN and "
                "infinities of each block. A difference elsewhere can go unseen"
            )
        yield f"{name} was too large to store whole. Compared: {how}."


def _listed(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MAX_LISTED:,} more"] if len(lines) > _MAX_LISTED else []
    return [f"  {line}" for line in lines[:_MAX_LISTED] + more]


def _tolerances(run: Run, tolerance: Tolerance) -> str:
    dtypes = dict.fromkeys(x.values.dtype for x in run.arrays.values())
    return "; ".join(
        f"{dtype} exactly"
        if is_exact(dtype)
        else "{} within rtol {:g}, atol {:g}".format(dtype, *tolerance.of(dtype))
        for dtype in dtypes
    )


def compare(
    a: Run, b: Run, tolerance: Tolerance, script: str | None, say: Callable[[str], None]
) -> bool:
    """Whether they agree. `script` is the path of their script, if it is at hand."""
    parting = list(_parting(a, b, tolerance, script))
    failed = [f"On {run.label} the script {run.failure}." for run in (a, b) if run.failure]
    if failed:
        lines, agree = [f"{a.label} and {b.label} cannot be compared.", *failed, *parting], False
    else:
        differences = list(_in_arrays(a, b, tolerance))
        agree, arrays = not differences, _counted(len(a.arrays | b.arrays), "array")
        verdict = f"agree on {arrays}" if agree else f"differ in {len(differences):,} of {arrays}"
        lines = [f"{a.label} and {b.label} {verdict} ({_tolerances(a, tolerance)})."]
        lines += _listed(differences) + _listed(list(_abridgements(a, b)))
        if agree and parting:
            lines.append("They differ on the way, though not at the end.")
        lines += parting
        if not agree and not parting:
            lines.append(
                f"No recorded call differs ({len(a.steps):,} of {a.calls:,} were recorded). The "
                "cause may be outside the samples, in another thread, or in the script's input."
            )
    for line in lines:
        say(printable(line))
    return agree
