"""The reference is complete and up to date, its examples are true, and signatures read well."""

import argparse
import doctest
import inspect
import pickle
import re

import array_api_strict
import numpy as np
import pytest
import scipy.special

import aclnn_array as xp
from aclnn_array import backend
from aclnn_array._api.extensions import PUBLIC
from aclnn_array._core import options
from aclnn_array._core.signatures import declared
from aclnn_array_conformance._cli import _COMMANDS
from tests.public_names import MODULES
from tools.public_names import commands, reference

LISTED = [name for _, _, names in reference.SECTIONS for name in names.split()]
ENTRIES = {name: reference.named(name) for name in LISTED}
ENTRIES |= {f"backend.{name}": getattr(backend, name) for name in backend.__all__}
ENTRIES["explain"] = reference.CompiledFunction.explain
FUNCTIONS = [name for name, thing in ENTRIES.items() if inspect.isfunction(thing)]
WITH_EXAMPLES = [*FUNCTIONS, "Array", "Device", "random.DeviceGenerator", "dask.LocalDeviceCluster"]


def test_the_pages_are_up_to_date():
    files = reference.files() | commands.files()
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make names`"


def test_every_name_of_our_own_is_there():
    def is_theirs(path):
        module, _, name = path.rpartition(".")
        roots = (np, array_api_strict, scipy)
        return any(name in dir(inspect.getattr_static(r, module, None) or r) for r in roots)

    public = {
        f"{prefix}.{name}".removeprefix("xp."): getattr(module, name)
        for prefix, module in MODULES.items()
        if not prefix.startswith(("xp.backend", "xp.lib"))
        for name in module.__all__
    }
    ours = {path for path, thing in public.items() if callable(thing) and not is_theirs(path)}
    assert ours - {*LISTED} == set()
    assert {"compile", "dask.LocalDeviceCluster"} <= ours


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_gives_what_it_shows(name, monkeypatch):
    monkeypatch.setattr(options, "_process", {})
    names = {"xp": xp, "backend": backend}
    example = doctest.DocTestParser().get_doctest(ENTRIES[name].__doc__, names, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("command", _COMMANDS)
def test_every_argument_is_explained(command):
    parser = argparse.ArgumentParser()
    _COMMANDS[command][0].configure(parser)
    assert [action.dest for action in parser._actions if not action.help] == []


def _bare(function):
    return re.sub(r": [^=,)]+ (=) |: [^=,)]+| ->.*", r"\1", str(inspect.signature(function)))


def test_a_signature_names_numpys_keywords_in_numpys_order():
    for name in ("sum", "nanmax", "median", "zeros_like"):
        ours, theirs = ([*inspect.signature(getattr(m, name)).parameters] for m in (xp, np))
        assert ours[1:] == theirs[1:]
    assert _bare(xp.Array.argmax) == "(self, axis=None, out=None, *, keepdims=False)"
    assert _bare(xp.exp) == (
        "(x, /, out=None, *, where=True, dtype=None, casting='same_kind', order='K', subok=True)"
    )
    assert str(inspect.signature(xp.use_device)) == "(device: DeviceLike) -> ContextManager[Device]"
    assert pickle.loads(pickle.dumps(inspect.signature(xp.sum))) == inspect.signature(xp.sum)


def test_a_signature_loses_no_parameter_and_shows_no_plumbing():
    for function in filter(inspect.isfunction, [*PUBLIC.values(), *vars(xp.Array).values()]):
        shown = inspect.signature(function)
        assert "rest" not in shown.parameters, function
        assert " at 0x" not in str(shown), function
        assert declared(function).parameters.keys() - shown.parameters.keys() <= {
            "rest",
            "more",
            "keywords",
        }
