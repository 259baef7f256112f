"""Where Python keeps state, and how each kind of place is read, written and named in a guard."""

from __future__ import annotations

import gc
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from types import CellType
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.classify import MISSING

CONTAINERS = (OrderedDict, dict, list, tuple, set, frozenset, deque)


class Access(NamedTuple):
    """A way to reach a value from its holder and a key. An absent value is `MISSING`."""

    #: The expression for a guard, which may raise if the value has gone.
    source: str
    read: Callable[[Any, Any], Any]
    write: Callable[[Any, Any, Any], None]


def base_of(x: Any) -> Any:
    """The built-in container that `x` is, whose methods run no code of a subclass. Or None."""
    return next((base for base in CONTAINERS if issubclass(type(x), base)), None)


def _write_item(holder: Any, key: Any, value: Any) -> None:
    if value is MISSING:
        base_of(holder).__delitem__(holder, key)
    else:
        base_of(holder).__setitem__(holder, key, value)


def _read_element(holder: Any, index: int) -> Any:
    return holder[index] if -len(holder) <= index < len(holder) else MISSING


def _read_slot(holder: Any, descriptor: Any) -> Any:
    try:
        return descriptor.__get__(holder, type(holder))
    except (AttributeError, ValueError):  # The second is an empty cell's.
        return MISSING


def _write_slot(holder: Any, descriptor: Any, value: Any) -> None:
    if value is MISSING:
        descriptor.__delete__(holder)
    else:
        descriptor.__set__(holder, value)


def _write_in_class(holder: type, name: str, value: Any) -> None:
    if value is MISSING:
        type.__delattr__(holder, name)
    else:
        type.__setattr__(holder, name, value)


def _never(holder: Any, key: Any, value: Any) -> None:
    raise AssertionError("this kind of place is only read")


def _computed(function: Callable[[Any], Any]) -> Access:
    return Access("{read}({holder}, None)", lambda holder, key: function(holder), _never)


ITEM = Access(
    "get({holder}, {key}, MISSING)", lambda d, key: dict.get(d, key, MISSING), _write_item
)
ELEMENT = Access("{holder}[{key}]", _read_element, _write_item)
#: The key is a descriptor that is written in C.
SLOT = Access("{key}.__get__({holder})", _read_slot, _write_slot)
CLASS_ITEM = Access(
    "{holder}.__dict__.get({key}, MISSING)",
    lambda kind, name: vars(kind).get(name, MISSING),
    _write_in_class,
)
#: The key is the name of an attribute that a built-in type defines.
FIELD = Access("{holder}.{name}", getattr, setattr)
LENGTH = Access("len({holder})", lambda holder, key: len(holder), _never)
MEMBER = Access("({key} in {holder})", lambda holder, key: key in holder, _never)
KEYS = _computed(lambda x: (*base_of(x).__iter__(x),))
#: The dictionary behind a view or a read-only proxy.
VIEWED = _computed(lambda view: gc.get_referents(view)[0])
CLASS_SIZE = _computed(lambda kind: len(vars(kind)))
CELL_CONTENTS = vars(CellType)["cell_contents"]


def contents(x: Any) -> list[Any]:
    """The items of a container. Those of a dictionary are its keys, then its values."""
    base = base_of(x)
    items = [*base.__iter__(x)]
    return [*items, *base.values(x)] if issubclass(base, dict) else items


def refill(x: Any, items: list[Any]) -> None:
    """Give a mutable container these `contents`."""
    base, half = base_of(x), len(items) // 2
    base.clear(x)
    if issubclass(base, dict):
        for key, value in zip(items[:half], items[half:], strict=True):
            base.__setitem__(x, key, value)
    else:
        (base.update if base is set else base.extend)(x, items)


def has_bytes(x: Any, data: bytes) -> bool:
    """Whether a NumPy array or another buffer holds `data`. It copies nothing if it can."""
    x = np.asarray(x)
    if x.nbytes > 4096 and x.flags.c_contiguous:
        with suppress(TypeError):  # A dtype that holds references has no such view.
            return x.nbytes == len(data) and data.startswith(x.reshape(-1).view(np.uint8).data)
    return bool(x.tobytes() == data)
