"""The reference for our own names, from their signatures and docstrings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from aclnn_array import Device, backend
from aclnn_array._api.cupy.devices import ADDED_TO_DEVICE
from aclnn_array._compile.function import CompiledFunction
from aclnn_array._core.signatures import declared
from tools.public_names import PACKAGE, ROOT

#: Each section's title, its guide, and its names under `aclnn_array`.
SECTIONS = (
    (
        "Arrays and devices",
        "devices.md#choosing-a-device",
        "Array Device use_device set_default_device asnumpy synchronize",
    ),
    (
        "The core operators",
        "devices.md#the-five-core-operators",
        "div trace linalg.trace isposinf isneginf array_equal linalg.inv",
    ),
    ("Options", "devices.md#options", "options set_options"),
    ("Routes and profiles", "devices.md#routes", "route profile"),
    ("Memory", "devices.md#memory", "memory_info empty_cache"),
    ("Compiling", "compile.md", "compile"),
    ("Random numbers", "files.md#random-numbers", "random.default_rng random.DeviceGenerator"),
    ("Many cards", "dask.md", "dask.LocalDeviceCluster"),
    (
        "Testing",
        "conformance.md#your-own-code",
        "testing.assert_allclose testing.assert_same_on_devices testing.devices_to_test",
    ),
    (
        "Errors and warnings",
        "",
        "DeviceError OutOfMemoryError UnsupportedError "
        "HostFallbackWarning PerformanceWarning DeviceWarning",
    ),
)
#: What these functions give. Users meet those classes in no other way.
RESULTS = {
    "route": resolve_name("aclnn_array._pickles:Route"),
    "profile": resolve_name("aclnn_array._pickles:Profile"),
    "memory_info": backend.MemoryInfo,
    "compile": CompiledFunction,
}
#: Users call these classes.
_CONSTRUCTED = ("Device", "dask.LocalDeviceCluster")
#: Only Dask calls these.
_HOOKS = ("new_worker_spec", "scale_up")
_WIDTH = 88

_WRITTEN = "<!-- Written by `make names` from the docstrings. -->"
_OWN = f"""\
# Our own functions and classes

{_WRITTEN}

These are the names that are neither the Array API standard's nor NumPy's, and the core operators.
[Another page](api.md) lists all the others. The examples start from `import aclnn_array as xp`,
need no card, and are tested. `help(xp.name)` shows the same text.

| In a signature | Means |
|---|---|
| `Operand` | An array, or anything that `asarray` takes |
| `DeviceLike`, `DTypeLike` | A device or a dtype, or its name |
| `Out` | An array that takes the result, or `None` |
| `Shape`, `Size` | A tuple of lengths. A size may also be an integer, or `None` for 0-d. |
| `Policy`, `Checks`, `Scalars` | One of the [values of that option](options.md#options) |
"""
_BACKEND = f"""\
# The backend interface

{_WRITTEN}

These are the names that [a backend](extending.md#a-backend) is written against. The examples are
tested, and start from `import aclnn_array as xp` and `from aclnn_array import backend`.
"""


def named(name: str) -> Any:
    return resolve_name(f"aclnn_array.{name}")


def _signature(name: str, function: Any) -> str:
    shown = inspect.signature(function)
    parameters = [p for p in shown.parameters.values() if p.name != "self"]
    result = shown.return_annotation
    result = "" if inspect.isclass(function) or result is shown.empty else f" -> {result}"
    listed = str(inspect.Signature(parameters))[1:-1]
    listed = re.sub(r": '([^']*)'", r": \1", listed)
    listed = re.sub(r": _P\.\w+", "", listed)
    if len(line := f"{name}({listed}){result}") > _WIDTH:
        parts = re.split(r", (?![^\[(]*[\])])", listed)
        line = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){result}"])
    return f"```python\n{line}\n```"


def _paragraphs(thing: Any) -> Iterator[str]:
    for paragraph in inspect.cleandoc(thing.__doc__ or "").split("\n\n"):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        elif re.match(r"[a-z_]+: ", paragraph):  # Parameters, one to a line.
            yield re.sub(r"^([a-z_]+):", r"- `\1`:", paragraph, flags=re.M).replace(
                "\n    ", "\n  "
            )
        elif paragraph:
            yield paragraph


@cache
def _core_source() -> str:
    """`inspect` cannot find the source of a class that `@public` has given another module."""
    paths = [*sorted(PACKAGE.glob("_core/*.py")), *sorted(PACKAGE.glob("_api/*.py"))]
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def _comments(kind: type) -> dict[str, str]:
    """The `#:` comments above its attributes."""
    body = re.search(rf"^class {kind.__name__}\b.*\n(( .*)?\n)*", _core_source(), re.M)
    found = re.findall(r"((?:    #: .*\n)+)    (\w+)", body[0] if body else "")
    return {name: text.replace("#:", "") for text, name in found}


def _members(kind: type) -> Iterator[str]:
    """A table of its attributes, then its methods."""
    comments, members = _comments(kind), dict(vars(kind))
    if kind is Device:  # These are there only in a CuPy program, and that page has them.
        members = {name: x for name, x in members.items() if name not in ADDED_TO_DEVICE}
    fields: dict[str, tuple[Any, str]] = {
        name: (getattr(annotation, "__forward_arg__", annotation), comments.get(name, ""))
        for name, annotation in inspect.get_annotations(kind).items()
    }
    for name, member in members.items():
        if isinstance(member, property) and member.fget:
            fields[name] = declared(member.fget).return_annotation, member.__doc__ or ""
    if issubclass(kind, Enum):
        fields = {name: (kind.__name__, x.value) for name, x in kind.__members__.items()}
    rows = [
        f"| `{name}` | {_cell(annotation)} | {' '.join(text.split())} |"
        for name, (annotation, text) in fields.items()
        if not name.startswith("_")
    ]
    if rows:
        yield "\n".join(["| Attribute | Type | Meaning |", "|---|---|---|", *rows])
    for name, member in members.items():
        if inspect.isfunction(member) and not name.startswith("_") and name not in _HOOKS:
            yield _signature(f"{kind.__name__}.{name}", member)
            yield from _paragraphs(member)


def _cell(annotation: str) -> str:
    """A bar would end the cell, and no one way to escape it works in all Markdown."""
    return f"`{annotation.replace(' | ', ' or ')}`"


def _entry(name: str, thing: Any, level: str = "###") -> Iterator[str]:
    yield f"{level} `{name}`"
    if hasattr(thing, "__origin__"):
        (alias,) = re.findall(rf"^{name}(?:: TypeAlias)? = (.*)", _core_source(), re.M)
        yield f"The type `{alias}`."
        return
    if inspect.isfunction(thing) or name in _CONSTRUCTED:
        yield _signature(name, thing)
    yield from _paragraphs(thing)
    if isinstance(thing, type) and issubclass(thing, BaseException):
        yield f"A subclass of `{thing.__bases__[0].__name__}`."
    elif isinstance(thing, type) and name != "Array":
        yield from _members(thing)
    if result := RESULTS.get(name):
        yield f"It gives a `{result.__name__}`:"
        yield from _members(result)


def _own_page() -> Iterator[str]:
    yield _OWN.rstrip()
    for title, guide, names in SECTIONS:
        yield f"## {title}"
        if guide:
            yield f"See also [the guide]({guide})."
        for name in names.split():
            yield from _entry(name, named(name))


def _backend_page() -> Iterator[str]:
    yield _BACKEND.rstrip()
    for name in backend.__all__:
        yield from _entry(name, getattr(backend, name), "##")


def files() -> dict[Path, str]:
    pages = {"reference.md": _own_page(), "backend-interface.md": _backend_page()}
    return {ROOT / "docs" / name: "\n\n".join(blocks) + "\n" for name, blocks in pages.items()}
