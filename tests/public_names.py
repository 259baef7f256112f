"""Every public name, member, flag and variable. `make names` writes them to public_names.txt."""

import argparse
import importlib
import inspect
import re
from pathlib import Path

import aclnn_array as xp
from aclnn_array._api.array.absent import INSTEAD
from aclnn_array._api.cupy.modules import OWN
from aclnn_array_conformance._cli import _COMMANDS

ROOT = Path(__file__).parent.parent
LISTED = Path(__file__).with_name("public_names.txt")
SUFFIXES = ".backend .dask .fft .lib .lib.stride_tricks .linalg .random .special .testing"
MODULES = {
    f"xp{suffix}": importlib.import_module(f"aclnn_array{suffix}")
    for suffix in ["", *SUFFIXES.split()]
}


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("aclnn_array")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    names -= INSTEAD.keys() if kind is xp.Array else set()
    return [f"{kind.__name__}.{name}" for name in names if not name.startswith("_")]


def _flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(f"aclnn_array_conformance._{command}").configure(parser)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    return [f"aclnn-array:{command}{flag}" for flag in ["", *(f":{flag}" for flag in flags)]]


def _sources():
    return [
        p
        for part in ("aclnn_array", "backends", "conformance")
        for p in (ROOT / part).rglob("*.py")
    ]


def variables():
    texts = (path.read_text(encoding="utf-8") for path in _sources())
    named = {name for text in texts for name in re.findall(r"ACLNN_ARRAY_[A-Z_]+", text)}
    return named | {
        f"ACLNN_ARRAY_{name.upper()}" for name in inspect.signature(xp.options).parameters
    }


def public_names():
    with xp.profile() as profile:
        returned = [profile, xp.route("add", device="cpu"), xp.compile(xp.add)]
    kinds = set(map(type, returned))
    for prefix, module in MODULES.items():
        yield from (f"{prefix}.{name}" for name in module.__all__)
        kinds.update(filter(inspect.isclass, (getattr(module, name) for name in module.__all__)))
    yield from (name for kind in kinds for name in _members(kind))
    yield from (flag for command in _COMMANDS for flag in _flags(command))
    yield from variables()
    for path, names in OWN.items():  # The rest of that namespace is NumPy's names.
        yield from (".".join(filter(None, ("xp.cupy", path, name))) for name in names)


if __name__ == "__main__":
    LISTED.write_text("\n".join(sorted(public_names())) + "\n")
