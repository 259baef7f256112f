"""Compares two runs, and says where they part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from aclnn_array_conformance._choices import counted, printable
from aclnn_array_conformance._compare.alignment import aligned
from aclnn_array_conformance._compare.documented import explanations
from aclnn_array_conformance._compare.reads import place_of
from aclnn_array_conformance._compare.recording import Step
from aclnn_array_conformance._compare.runs import NUMPY, SECTIONS, Run
from aclnn_array_conformance._compare.snapshots import (
    STEP_BLOCKS,
    Snapshot,
    Tolerance,
    difference,
    is_exact,
    is_small_difference,
    precisions_differ,
    value_difference,
)
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._scripts import source_line

_MAX_LISTED, _LAST_CALLS = 20, 3
_NOUNS = {"arrays": "array", "attributes": "array", "reads": "read"}
_Judge = Callable[[Snapshot, Snapshot, Tolerance, int], str | None]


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


def _call(step: Step) -> str:
    visit = f", call {step.visit:,} there" if step.visit > 1 else ""
    return f"{step.site.operation} at {step.site.file}:{step.site.line}{visit}"


class _Pair(NamedTuple):
    """What two runs have under one name."""

    #: A key of `SECTIONS`, or "steps".
    section: str
    name: str
    ours: Snapshot | None
    theirs: Snapshot | None

    @property
    def blocks(self) -> int:
        return SECTIONS.get(self.section, STEP_BLOCKS)


def _named_pairs(a: Run, b: Run) -> Iterator[_Pair]:
    for section in SECTIONS:
        ours, theirs = getattr(a, section), getattr(b, section)
        if ours is not None and theirs is not None:
            for name in ours | theirs:
                yield _Pair(section, name, ours.get(name), theirs.get(name))


def _matched_steps(a: Run, b: Run) -> Iterator[tuple[int, Step, Step]]:
    theirs = {(step.site, step.visit): step for step in b.steps}
    for position, step in enumerate(a.steps):
        if (other := theirs.get((step.site, step.visit))) is not None:
            yield position, step, other


def _step_pairs(a: Run, b: Run) -> Iterator[_Pair]:
    for _, step, other in _matched_steps(a, b):
        for number, results in enumerate(zip_longest(step.results, other.results)):
            which = f", result {number}" if len(step.results) > 1 else ""
            yield _Pair("steps", _call(step) + which, *results)


def _in_results(ours: Step, theirs: Step, tolerance: Tolerance, judge: _Judge) -> str | None:
    if len(ours.results) != len(theirs.results):
        return f"{counted(len(ours.results), 'array')} against {len(theirs.results)}"
    for number, (x, y) in enumerate(zip(ours.results, theirs.results, strict=True)):
        if judge(x, y, tolerance, STEP_BLOCKS):
            found = difference(x, y, tolerance, STEP_BLOCKS)
            return f"result {number}: {found}" if len(ours.results) > 1 else found
    return None


def _fork(a: Run, b: Run, before: int) -> str | None:
    """Where the runs first make different calls, among their first `before` steps."""
    for position in range(before):
        steps = [run.steps[position] if position < len(run.steps) else None for run in (a, b)]
        ours, theirs = (_call(step) if step else "nothing more" for step in steps)
        if ours == theirs:
            continue
        # In another precision the record fills up at another call.
        if a.calls == b.calls and len({step and step.number for step in steps}) > 1:
            return None
        return f"The runs take different paths: {a.label} calls {ours}; {b.label}, {theirs}."
    return None


def _paths(a: Run, b: Run) -> str | None:
    fork = _fork(a, b, max(len(a.steps), len(b.steps)))
    if fork is None and a.calls != b.calls:
        return f"The runs take different paths: they make {a.calls:,} and {b.calls:,} calls."
    return fork


def _unit(run: Run) -> str:
    return "statement" if run.by_assignment else "call"


def _parting(a: Run, b: Run, tolerance: Tolerance, script: str | None) -> Iterator[str]:
    # Two precisions differ from the first call on. Where their values part says more.
    for judge in (value_difference, difference):
        for position, step, other in _matched_steps(a, b):
            if (found := _in_results(step, other, tolerance, judge)) is None:
                continue
            if fork := _fork(a, b, position):
                yield fork
            yield f"The first {_unit(a)} whose results differ is {_call(step)}:"
            if script and step.site.file in a.sources:
                yield f"    {source_line(script, step.site.file, step.site.line)}"
            yield f"  {found}"
            if NUMPY in (a.device, b.device):
                steps = (step, other) if a.device == NUMPY else (other, step)
                yield from (f"  {line}" for line in explanations(*steps, tolerance))
            if (skipped := step.number - 1 - position) > 0:
                yield (
                    f"  Long loops are sampled. {counted(skipped, f'earlier {_unit(a)}')} went "
                    "unrecorded, and the runs may have parted in one."
                )
            return
    if fork := _paths(a, b):
        yield fork


def _differences(
    a: Run, b: Run, pairs: list[_Pair], tolerance: Tolerance, script: str | None
) -> Iterator[tuple[_Pair, str]]:
    for pair in pairs:
        if pair.ours is None or pair.theirs is None:
            found: str | None = f"missing from {(a if pair.ours is None else b).label}"
        else:
            found = difference(pair.ours, pair.theirs, tolerance, pair.blocks)
        if found:
            place = place_of(pair.name, a.script) if pair.section == "reads" else None
            shown = script and place and place[0] in a.sources and source_line(script, *place)
            yield pair, f"{pair.name}{f' (`{shown}`)' if shown else ''}: {found}"


def _advice(differing: list[_Pair], tolerance: Tolerance) -> Iterator[str]:
    both = [(p.ours, p.theirs, p.blocks) for p in differing if p.ours and p.theirs]
    if not both or len(both) < len(differing):
        return
    if all(is_small_difference(x, y, tolerance, blocks) for x, y, blocks in both):
        yield (
            "All that differs is small. If it is rounding noise around 0, such as a residual, "
            "say with --atol how much counts as 0."
        )
    elif all(precisions_differ(x, y) for x, y, _ in both):
        beyond = sum(bool(value_difference(x, y, tolerance, blocks)) for x, y, blocks in both)
        yield (
            f"The runs are in different precisions. {beyond:,} of these {len(both):,} differ by "
            "more than the tolerance of the lower one."
        )


def _abridgements(pairs: list[_Pair]) -> Iterator[str]:
    for section, name, ours, theirs in pairs:
        if section == "steps" or ours is None or theirs is None:
            continue
        if (ours.whole and theirs.whole) or ours.shape != theirs.shape:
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


def _tolerances(pairs: list[_Pair], tolerance: Tolerance) -> str:
    dtypes = dict.fromkeys(x.values.dtype for p in pairs for x in (p.ours, p.theirs) if x)
    scaled = " of each array's scale" if tolerance.atol is None else ""
    return "; ".join(
        f"{dtype} exactly"
        if is_exact(dtype)
        else "{} within rtol {:g}, atol {:g}".format(dtype, *tolerance.of(dtype)) + scaled
        for dtype in dtypes
    )


def _compared(pairs: list[_Pair], unit: str) -> str:
    counts = Counter(_NOUNS.get(pair.section, f"{unit} result") for pair in pairs)
    return " and ".join(counted(count, noun) for noun, count in counts.items()) or "nothing"


def _verdict(a: Run, b: Run, tolerance: Tolerance, script: str | None) -> tuple[bool, list[str]]:
    pairs = list(_named_pairs(a, b))
    no_globals = all(pair.section == "reads" for pair in pairs)
    # NumPy's reads cannot be seen, so beside it the statements always count.
    if no_globals or a.by_assignment:
        pairs += _step_pairs(a, b)
    if a.by_assignment and not pairs:
        return False, [f"{a.label} and {b.label} recorded nothing that can be compared."]
    differences = list(_differences(a, b, pairs, tolerance, script))
    agree = not differences and not (no_globals and _paths(a, b))
    if differences:
        verdict = f"differ in {len(differences):,} of"
    else:
        verdict = "agree on" if agree else "make different calls, though they agree on"
    compared = _compared(pairs, _unit(a))
    if differences and a.by_assignment and not no_globals:
        compared = f"{len(pairs):,} values: {compared}"
    lines = [f"{a.label} and {b.label} {verdict} {compared} ({_tolerances(pairs, tolerance)})."]
    # Of many calls, the last say how the script ended. The first is named below.
    calls = [line for pair, line in differences if pair.section == "steps"]
    named = [line for pair, line in differences if pair.section != "steps"]
    lines += _listed(named + calls[-_LAST_CALLS:]) + _listed(list(_abridgements(pairs)))
    lines += _advice([pair for pair, _ in differences], tolerance)
    if no_globals and not a.by_assignment:
        lines.append(
            "No array is in a global variable, so the recorded calls were compared: "
            f"{len(a.steps):,} of {a.calls:,}, with large results sampled."
        )
    lines += [
        f"{run.label} has no record of attributes or reads, so those were not compared."
        for run, other in ((a, b), (b, a))
        if run.reads is None and (other.reads or other.attributes)
    ]
    return agree, lines


def compare(
    a: Run, b: Run, tolerance: Tolerance, script: str | None, say: Callable[[str], None]
) -> bool:
    """Whether they agree. `script` is the path of their script, if it is at hand."""
    if bool(a.by_assignment) != bool(b.by_assignment):
        say("Only one run was recorded beside NumPy, so only global arrays are compared.")
    a, b = aligned(a, b)
    parting = list(_parting(a, b, tolerance, script))
    failed = [f"On {run.label} the script {run.failure}." for run in (a, b) if run.failure]
    if failed:
        lines, agree = [f"{a.label} and {b.label} cannot be compared.", *failed, *parting], False
    else:
        agree, lines = _verdict(a, b, tolerance, script)
        if agree and parting:
            lines.append("They differ on the way, though not at the end.")
        lines += parting
        if not agree and not parting:
            lines.append(
                f"No recorded {_unit(a)} differs ({len(a.steps):,} of {a.calls:,} were "
                "recorded). The cause may be outside the samples, in another thread, or in the "
                "script's input."
            )
    for line in lines:
        say(printable(line))
    return agree
