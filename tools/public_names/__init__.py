"""Writes the lists of public names: `make names`.

A name is public if its definition is marked `@public`, or if a public module imports or assigns it
above its generated part. The source is only read, so this works while the lists are out of date.
`reference` and `commands` then write the pages that need the package itself.
"""

from __future__ import annotations

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "aclnn_array"
MANUAL = ROOT / "docs" / "api.md"
START = "# Written by `make names`, from here on.\n"
TABLES_START, TABLES_END = "<!-- Written by `make names` -->\n", "<!-- End of the tables -->\n"

#: Names from these sources load on first use, which keeps `import aclnn_array` quick.
LAZY_SOURCES = tuple(
    f"aclnn_array._api.{x}" for x in ("numpy.", "io.", "standard.sets", "standard.inspection")
)
#: The modules where that holds. Any other loads whole, except `_pickles`, where all is lazy.
PARTLY_LAZY = ("", "fft", "linalg")
#: Left out of `__all__`, so that a star import does not load it.
UNLISTED = {"testing"}

STANDARD, NUMPY = "The standard's", "NumPy's and SciPy's"
#: The manual's table and row for the names of a module. Under `_api/standard` and `_api/numpy`, a
#: row is named after its module. The manual describes all other names by hand.
ROWS = {
    "math": (STANDARD, "constants"),
    "aclnn_array._core.dtypes": (STANDARD, "data types"),
    "numpy": (NUMPY, "NumPy's own objects"),
    "aclnn_array._api.io": (NUMPY, "[Files](files.md#files) and text"),
    "aclnn_array._api.random": (NUMPY, "[`random`](files.md#random-numbers)"),
    "aclnn_array._api.special": (NUMPY, "[`special`](libraries.md#special-functions)"),
}


class Name(NamedTuple):
    module: str  # "" or such as "linalg"
    name: str
    source: str  # The module that defines it, if that is another.
    original: str
    lazy: bool = False
    by_hand: bool = False

    @property
    def clause(self) -> str:
        return self.name if self.name == self.original else f"{self.original} as {self.name}"


def _dotted(path: Path) -> str:
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def _marked(source: str, text: str) -> Iterator[Name]:
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            original, marks = node.name, node.decorator_list
        elif isinstance(node, ast.Assign):
            original, marks = ast.unparse(node.targets[0]), [node.value]
        else:
            continue
        for mark in marks:
            call = mark if isinstance(mark, ast.Call) else ast.Call(mark, [], [])
            if ast.unparse(call.func) == "public":
                given = {k.arg: ast.literal_eval(k.value) for k in call.keywords}
                first = f"{given.get('module', '')}.{given.get('name', original)}"
                for path in (first, *given.get("also", "").split()):
                    module, _, name = path.rpartition(".")
                    lazy = module in PARTLY_LAZY and source.startswith(LAZY_SOURCES)
                    yield Name(module, name, source, original, lazy or module == "_pickles")


def _by_hand(module: str, nodes: Iterable[ast.stmt], lazy: bool = False) -> Iterator[Name]:
    for node in nodes:
        if isinstance(node, ast.If):  # For the type checker alone.
            yield from _by_hand(module, node.body, lazy=True)
        elif isinstance(node, ast.ImportFrom):
            for x in node.names:
                yield Name(module, x.asname or x.name, node.module or "", x.name, lazy, True)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield Name(module, ast.unparse(target), "", ast.unparse(target), lazy, True)


def _is_exported(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name != "__getattr__")


def _wrapped(words: Iterable[str], indent: str, width: int = 100) -> list[str]:
    text = " ".join(f"{word.replace(' ', '~')}," for word in words)
    return [indent + line.replace("~", " ") for line in textwrap.wrap(text, width - len(indent))]


def _by_source(names: Iterable[Name]) -> Iterator[tuple[str, list[str]]]:
    found = defaultdict(list)
    for name in names:
        found[name.source].append(name.clause)
    return ((source, sorted(found[source])) for source in sorted(found) if source)


def _imports(groups: Iterable[tuple[str, list[str]]], indent: str = "") -> Iterator[str]:
    for source, clauses in groups:
        start = f"{indent}from {source} import "
        if len(line := start + ", ".join(clauses)) <= 100:
            yield line
        else:
            yield from (f"{start}(", *_wrapped(clauses, f"{indent}    "), f"{indent})")


def _generated_part(names: list[Name], head: str) -> Iterator[str]:
    yield from (START.rstrip(), "# ruff: noqa: E402, I001, RUF022, RUF100", "# fmt: off")
    marked = [name for name in names if not name.by_hand]
    yield from _imports(_by_source(name for name in marked if not name.lazy))
    if lazy := [name for name in names if name.lazy]:
        if "_typing" not in head:
            yield from ("import typing as _typing", "from aclnn_array._core import lazy as _lazy")
        yield from ("", "if _typing.TYPE_CHECKING:")
        yield from _imports(_by_source(name for name in marked if name.lazy), "    ")
        yield from ("else:", "    __getattr__, __dir__ = _lazy.lazy_names(globals(), {")
        for source, clauses in _by_source(lazy):
            lines = [f'"{line} "' for line in _wrapped(clauses, "", 84)]
            lines[-1] = lines[-1].removesuffix(', "') + '",'
            start = f'        "{source}":'
            fits = len(lines) == 1 and len(start) + len(lines[0]) < 100
            yield from [f"{start} {lines[0]}"] if fits else [start, *(" " * 12 + x for x in lines)]
        yield "    }, _missing)" if "def _missing" in head else "    })"
    listed = sorted({name.name for name in names} - UNLISTED)
    yield from ("", "__all__ = [", *_wrapped((f'"{x}"' for x in listed), "    "), "]")
    if any(name.by_hand and "._" in name.source for name in names):
        yield "from aclnn_array._core import public as _public"
        yield "_public.mark_imported(globals(), *globals().keys() & __all__)"


def _extensions(names: list[Name]) -> Iterator[str]:
    yield '"""Importing this defines every public function, and so fills `PUBLIC`."""\n'
    yield from (START.rstrip(), "# ruff: noqa: F401", "# fmt: off")
    marked = [x for x in names if not x.by_hand and x.source.startswith("aclnn_array._api.")]
    loaded = {name.source for name in marked if not name.module and not name.lazy}
    yield from (f"import {source}" for source in sorted({x.source for x in marked} - loaded))
    yield 'from aclnn_array._core.public import PUBLIC\n\n__all__ = ["PUBLIC"]'


def _row(name: Name) -> tuple[str, str] | None:
    package, _, module = name.source.rpartition(".")
    if name.module.startswith("_") or (name.by_hand and name.module):
        return None
    if name.module == "linalg" and module == "core_operators":
        return STANDARD, "`linalg`"
    if package not in ("aclnn_array._api.standard", "aclnn_array._api.numpy"):
        return ROWS.get(name.source) or ROWS.get(package)
    if name.name != name.original and not name.module:
        return NUMPY, "other spellings"
    subject = f"`{name.module}`" if name.module else module.replace("_", " ").replace("nan", "NaN")
    return (STANDARD if package.endswith("standard") else NUMPY), subject


def _tables(names: list[Name]) -> Iterator[str]:
    rows = defaultdict(list)
    for name in names:
        if row := _row(name):
            rows[row].append(name.name)
    for table in (STANDARD, NUMPY):
        yield from ("", f"| {table} | Names |", "|---|---|")
        for subject in sorted((s for t, s in rows if t == table), key=lambda s: ("`" in s, s)):
            listed = ", ".join(f"`{name}`" for name in sorted(rows[table, subject]))
            yield f"| {subject[0].upper()}{subject[1:]} | {listed} |"
    yield ""


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def files() -> dict[Path, str]:
    """What each file that has a generated part should hold."""
    extensions = PACKAGE / "_api" / "extensions.py"
    names: list[Name] = []
    heads: dict[str, tuple[Path, str]] = {}
    for path in sorted({*PACKAGE.rglob("*.py")} - {extensions}):
        head, generated, _ = path.read_text(encoding="utf-8").partition(START)
        if generated:
            module = _dotted(path).partition(".")[2]
            heads[module] = path, head
            names += (x for x in _by_hand(module, ast.parse(head).body) if _is_exported(x.name))
        elif "public" in head:
            names += _marked(_dotted(path), head)

    seen = set()
    for name in names:
        if name.module not in heads:
            raise SystemExit(f"{name.source}.{name.original}: no public module {name.module!r}")
        if name[:2] in seen:
            raise SystemExit(f"{name.source}.{name.original}: {name.name!r} is exported twice")
        seen.add(name[:2])

    before, _, rest = MANUAL.read_text(encoding="utf-8").partition(TABLES_START)
    return {
        MANUAL: before + TABLES_START + _text(_tables(names)) + rest[rest.index(TABLES_END) :],
        extensions: _text(_extensions(names)),
    } | {
        path: head + _text(_generated_part([name for name in names if name.module == module], head))
        for module, (path, head) in heads.items()
    }
