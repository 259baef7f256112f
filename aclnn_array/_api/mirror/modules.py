"""The submodules of `aclnn_array.numpy`, and what stands behind each name in them."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from functools import cache, reduce
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from aclnn_array._api.mirror import functions, objects
from aclnn_array._api.protocols.numpy_dispatch import our_function
from aclnn_array._api.random.host_stream import HostStream
from aclnn_array._core.lazy import imported

PACKAGE = "aclnn_array.numpy"
_POLYNOMIALS = ("chebyshev", "hermite", "hermite_e", "laguerre", "legendre", "polynomial")
#: The modules whose functions take and give our arrays. Any other, such as `ma`, is NumPy's own.
MIRRORED = (
    *("", "fft", "lib", "lib.scimath", "lib.stride_tricks", "linalg", "random", "testing"),
    *("polynomial", *(f"polynomial.{name}" for name in _POLYNOMIALS)),
)
# Functions that have nothing to do with arrays of numbers.
_LEFT_TO_NUMPY = frozenset(
    """asmatrix base_repr binary_repr bmat busday_count busday_offset datetime_as_string
    datetime_data get_include get_printoptions getbufsize geterr geterrcall info is_busday isdtype
    isnat issubdtype mintypecode nested_iters printoptions promote_types set_printoptions setbufsize
    seterrcall show_config show_runtime test typename lib.add_docstring lib.add_newdoc
    polynomial.set_default_printstyle random.get_bit_generator random.set_bit_generator""".split()  # noqa: SIM905
)


class Place(enum.Enum):
    """Where the work behind a name is done."""

    DEVICE = enum.auto()
    #: NumPy computes, and the name takes and gives our arrays.
    HOST = enum.auto()
    #: It is NumPy's own object.
    NUMPY = enum.auto()


def in_numpy(path: str) -> ModuleType:
    return imported(f"numpy.{path}".rstrip("."))


def public_names(module: ModuleType) -> list[str]:
    shown = (name for name in dir(module) if not name.startswith("_"))
    return list(getattr(module, "__all__", shown))


def lookup(path: str, name: str) -> tuple[Any, Place]:
    """What the module at `path` under `aclnn_array.numpy` has for a name of NumPy's."""
    theirs, full = getattr(in_numpy(path), name), f"{path}.{name}".lstrip(".")
    if full in objects.ON_DEVICE:
        return objects.ON_DEVICE[full], Place.DEVICE
    if full in objects.ON_HOST:
        return objects.ON_HOST[full], Place.HOST
    if isinstance(theirs, ModuleType):
        own = theirs.__name__.removeprefix("numpy.")
        return (imported(f"{PACKAGE}.{own}") if own in MIRRORED else theirs), Place.NUMPY
    is_function = callable(theirs) and not isinstance(theirs, type)
    if not is_function or name.startswith("_") or name == "test" or full in _LEFT_TO_NUMPY:
        return theirs, Place.NUMPY
    if path == "random":
        return getattr(HostStream(np.random, None), name), Place.HOST
    if path == "testing":
        compares = name in objects.COMPARISONS
        return (objects.comparison(theirs), Place.HOST) if compares else (theirs, Place.NUMPY)
    return _function(theirs, path, name)


@cache
def _aliases() -> dict[int, str]:
    """For each function with several names, such as `abs`, the one that it calls itself."""
    named = ((name, vars(np).get(name)) for name in np.__all__)
    return {id(found): name for name, found in named if getattr(found, "__name__", "") == name}


@cache
def _function(theirs: Any, path: str, name: str) -> tuple[Any, Place]:
    if not path and (own := _aliases().get(id(theirs), name)) != name:
        return _function(theirs, path, own)
    full = f"{path}.{name}".lstrip(".")
    function = functions.mirrored(full, theirs)
    function.__module__ = f"{PACKAGE}.{path}".rstrip(".")
    return function, Place.DEVICE if our_function(full) else Place.HOST


def fill(namespace: dict[str, Any]) -> Callable[[str], Any]:
    """Make the module with these globals mirror NumPy's, and return its `__getattr__`."""
    path = namespace["__name__"].removeprefix(PACKAGE).lstrip(".")
    theirs = in_numpy(path)

    def find(name: str) -> Any:
        if name.endswith("__") and name not in getattr(theirs, "__all__", ()):
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        namespace[name] = found = lookup(path, name)[0]
        return found

    namespace["__all__"] = public_names(theirs)
    namespace["__dir__"] = lambda: list(namespace["__all__"])
    if not path:
        namespace["__version__"] = np.__version__
    return find


class SubmoduleFinder:
    """Lets `import` find every submodule that NumPy has. None of them is a file of ours."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if not fullname.startswith(f"{PACKAGE}."):
            return None
        own = fullname.removeprefix(f"{PACKAGE}.")
        if own != "emath" and find_spec(f"numpy.{own}") is None:
            return None
        loader: Any = self
        return ModuleSpec(fullname, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        own = module.__name__.removeprefix(f"{PACKAGE}.")
        if own in MIRRORED:
            vars(module)["__getattr__"] = fill(vars(module))
        elif own == "emath":
            sys.modules[module.__name__] = reduce(getattr, ("lib", "scimath"), imported(PACKAGE))
        else:
            sys.modules[module.__name__] = in_numpy(own)
