"""Writes docs/numpy-names.md, which says where each of NumPy's public names does its work.

python -m tools.numpy_names
"""

# ruff: noqa: E501 - the rows of a table

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._api.mirror.modules import MIRRORED, Place, in_numpy, lookup, public_names

TARGET = Path(__file__).parent.parent / "docs" / "numpy-names.md"
#: The page lists the names of this release, and holds for any other that has them.
RELEASE = "2.4"
DEVICE, HOST, NUMPY, ABSENT = "On the device", "On the host", "NumPy's own", "Absent"
_ROWS = {Place.DEVICE: DEVICE, Place.HOST: HOST, Place.NUMPY: NUMPY}
# Methods that read the values in order to write a file or a Python object.
_READERS = ("dump", "dumps", "item", "tobytes", "tofile", "tolist")

_INTRODUCTION = f"""\
# NumPy's names

Where each public name of NumPy {RELEASE} does its work in [`aclnn_array.numpy`](porting.md).
`make names` writes this page from the namespace itself.

| Place | Meaning |
|---|---|
| {DEVICE} | Our own function. [Support on Ascend](support.md) has its route for each dtype. A form of call that it [lacks](differences.md#raises-or-warns) runs on the host. |
| {HOST} | NumPy computes, and the name takes and gives our arrays. On a card this is a counted fallback, except for random draws, files and assertions. |
| {NUMPY} | A constant, a type, a module, or a function that has nothing to do with arrays of numbers |
| {ABSENT} | An `AttributeError` |

A name in **bold** is in `aclnn_array` too.
"""


def places(path: str) -> Iterator[tuple[str, str]]:
    for name in sorted(public_names(in_numpy(path))):
        if not name.startswith("_"):
            with warnings.catch_warnings(action="ignore"):
                yield name, _ROWS[lookup(path, name)[1]]


def members() -> Iterator[tuple[str, str]]:
    x = xp.zeros((1, 1), device="cpu")
    for name in dir(np.ndarray):
        if not name.startswith("_"):
            yield name, ABSENT if not hasattr(x, name) else HOST if name in _READERS else DEVICE


def _section(title: str, found: Iterator[tuple[str, str]], ours: Any) -> str:
    rows = defaultdict(list)
    for name, place in found:
        rows[place].append(f"**`{name}`**" if hasattr(ours, name) else f"`{name}`")
    lines = [
        f"| {place} | {len(rows[place])} | {', '.join(rows[place])} |"
        for place in (DEVICE, HOST, NUMPY, ABSENT)
        if rows[place]
    ]
    return "\n".join([f"## `{title}`\n", "| Place | Count | Names |", "|---|---|---|", *lines, ""])


def document() -> str:
    sections = [_section("numpy.ndarray", members(), None)]
    for path in MIRRORED:
        ours = reduce(lambda x, name: getattr(x, name, None), path.split(".") * bool(path), xp)  # type: ignore[arg-type,return-value]
        sections.append(_section(f"numpy.{path}".rstrip("."), places(path), ours))
    sections[:2] = sections[1::-1]
    return "\n".join([_INTRODUCTION, *sections])


if __name__ == "__main__":
    TARGET.write_text(document(), encoding="utf-8")
