"""Public names are a promise, so none comes or goes unnoticed."""

import importlib
from pathlib import Path

import aclnn_array as xp

MODULES = [
    "",
    ".backend",
    ".dask",
    ".fft",
    ".lib.stride_tricks",
    ".linalg",
    ".random",
    ".special",
    ".testing",
]
LISTED = Path(__file__).with_name("public_names.txt")


def public_names():
    for suffix in MODULES:
        module = importlib.import_module(f"aclnn_array{suffix}")
        yield from (f"xp{suffix}.{name}" for name in module.__all__ if hasattr(module, name))
    yield from (f"Array.{name}" for name in dir(xp.Array) if not name.startswith("_"))


def test_the_public_names_are_the_listed_ones():
    assert sorted(public_names()) == LISTED.read_text().split()


def test_the_namespace_shows_nothing_else():
    from aclnn_array._extensions import names

    assert {name for name in vars(names) if name[0] != "_"} <= set(xp.__all__)
    shown = {name for name in vars(xp) if not name.startswith("_")}
    assert shown - set(xp.__all__) <= {"backend", "dask", "testing"}
