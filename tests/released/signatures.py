"""The public signatures as lines of text, and whether one accepts every call that another did."""

import ast
import importlib
import inspect
from contextlib import suppress
from inspect import Parameter, Signature

import numpy as np

import aclnn_array as xp

SUFFIXES = ".backend .dask .fft .lib .lib.stride_tricks .linalg .random .special .testing"
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def _is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("aclnn_array")


def _members(prefix, kind):
    """Operators and protocols too, but not what Python itself puts in a class."""
    for base in filter(_is_ours, kind.__mro__):
        for name in (*vars(base), *inspect.get_annotations(base)):
            member = getattr(kind, name, None)
            special = name.endswith("__") and inspect.isfunction(member) and _is_ours(member)
            if not name.startswith("_") or (special and name not in ("__init__", "__new__")):
                yield f"{prefix}.{name}", member


def public_objects():
    found = {}
    for suffix in ["", *SUFFIXES.split()]:
        module = importlib.import_module(f"aclnn_array{suffix}")
        found |= {f"xp{suffix}.{name}": getattr(module, name) for name in module.__all__}
    kinds = {name: x for name, x in found.items() if inspect.isclass(x) and name != "xp.ndarray"}
    with xp.profile() as profile:
        kinds["xp.profile.result"] = type(profile)
    kinds["xp.route.result"] = type(xp.route("add", device="cpu"))
    kinds["xp.compile.result"] = type(xp.compile(xp.add))
    for prefix, kind in kinds.items():
        found.update(_members(prefix, kind))
    return found


def _default(value):
    """`...` stands for one that cannot be written down, such as a function."""
    if value is Parameter.empty or type(value) in (type(None), bool, int, str, tuple):
        return value
    return value if type(value) is float and np.isfinite(value) else ...


def signature_of(thing, read=inspect.signature):
    """Without annotations. None for what cannot be called, or is another library's."""
    if callable(thing) and _is_ours(thing):
        with suppress(ValueError):
            parameters = read(thing).parameters.values()
            return Signature(
                [p.replace(annotation=p.empty, default=_default(p.default)) for p in parameters]
            )
    return None


def lines():
    for name, thing in sorted(public_objects().items()):
        yield f"{name}{signature_of(thing) or ''}".replace("=Ellipsis", "=...")


def parse(line):
    name, bracket, rest = line.partition("(")
    if not bracket:
        return name, None
    function = ast.parse(f"lambda {rest[:-1]}: None", mode="eval")
    return name, inspect.signature(eval(compile(function, name, "eval")))


def _heir(old, position, new):
    """The parameter of `new` that gets what callers passed for `old`, by each way to pass it."""
    places = [p for p in new if p.kind in POSITIONAL]
    of_kind = {p.kind: p for p in new}
    if old.kind in POSITIONAL:
        yield places[position] if position < len(places) else of_kind.get(old.VAR_POSITIONAL)
    if old.kind in NAMED:
        named = (p for p in new if p.kind in NAMED and p.name == old.name)
        yield next(named, of_kind.get(old.VAR_KEYWORD))
    if old.kind not in (*POSITIONAL, *NAMED):
        yield of_kind.get(old.kind)


def breaks(old, new):
    """Why a call that fitted `old` would fail with `new`, or mean something else."""
    today, served = list(new.parameters.values()), set()
    for position, parameter in enumerate(old.parameters.values()):
        heirs = list(_heir(parameter, position, today))
        named = {heir for heir in heirs if heir and heir.kind in (*POSITIONAL, *NAMED)}
        served |= named
        if None in heirs or (named and len(set(heirs)) > 1):
            yield f"{parameter.name} has gone or moved"
        elif parameter.default is not Parameter.empty:
            for heir in named:
                if repr(heir.default) != repr(parameter.default):
                    yield f"the default of {parameter.name} has changed"
    for parameter in today:
        required = parameter.default is Parameter.empty and parameter.kind in (*POSITIONAL, *NAMED)
        if required and parameter not in served:
            yield f"{parameter.name} is new and required"
