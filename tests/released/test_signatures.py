"""Every call that commit 7cec22b accepted is still accepted."""

from pathlib import Path

import pytest

from aclnn_array._core.signatures import declared
from aclnn_array.backend import Backend, Kernel, Provider
from tests.public_names import public_names
from tests.released.signatures import breaks, parse, public_objects, signature_of

STORED = Path(__file__).with_name("7cec22b")


def test_every_released_signature_still_takes_its_calls():
    today, problems = public_objects(), []
    for name, old in map(parse, (STORED / "signatures.txt").read_text().splitlines()):
        if name not in today:
            problems.append(f"{name} has gone")
        elif old is not None:
            new = signature_of(today[name], declared)
            found = ["it has no signature"] if new is None else breaks(old, new)
            problems += (f"{name}: {problem}" for problem in found)
    assert problems == []


def test_every_released_flag_and_variable_is_still_there():
    assert set((STORED / "flags-and-variables.txt").read_text().split()) <= set(public_names())


def test_a_released_backend_needs_no_new_method():
    assert Backend.__abstractmethods__ <= {"allocate", "upload", "download"}
    assert Kernel.__abstractmethods__ <= {"bind"}
    assert Provider.__abstractmethods__ <= {"present", "open"}


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("x, /", "a, b=1, *, c=2", True),
        ("x, *, k=1", "x, k=1", True),
        ("x, k", "x, k=None", True),
        ("x, /, *, k", "*args, **keywords", True),
        ("x", "a", False),
        ("x", "x, /", False),
        ("x, k=1", "x, *, k=1", False),
        ("x, k=1", "x, new=0, k=1", False),
        ("x, k=1", "x, k=2", False),
        ("x, k=1", "x, k", False),
        ("x", "x, *, k", False),
        ("x, *, k=1", "x", False),
        ("*arrays", "x=None, y=None", False),
        ("x, **keywords", "x", False),
    ],
)
def test_what_counts_as_a_break(old, new, compatible):
    assert (not [*breaks(parse(f"f({old})")[1], parse(f"f({new})")[1])]) == compatible
