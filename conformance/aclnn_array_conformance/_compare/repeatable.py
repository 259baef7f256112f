"""Removes what makes two runs of a script differ on any one device."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.random import bit_generator

import aclnn_array as xp
from aclnn_array._api.mirror import modules, objects
from aclnn_array_conformance._scripts.sites import UserCode

SEED = 0


def _zeroing(empty: Callable[..., Any], code: UserCode) -> Callable[..., Any]:
    def zeroed(*args: Any, **keywords: Any) -> Any:
        result = empty(*args, **keywords)
        if code.file_of(sys._getframe(1)) is not None and result.dtype.kind != "O":
            result[...] = np.zeros((), result.dtype)
        return result

    # Steps are named after the code object.
    zeroed.__code__ = zeroed.__code__.replace(co_name=empty.__name__)
    return wraps(empty)(zeroed)


def make_repeatable(code: UserCode) -> None:
    """The user's `empty` arrays hold zeros, and unseeded generators get fixed seeds."""
    for name in ("empty", "empty_like"):
        # Where `aclnn_array.numpy` and `aclnn_array.cupy` look first, if they are ever imported.
        objects.ON_DEVICE[name] = _zeroing(modules.lookup("", name)[0], code)
        for module in (xp, np):
            setattr(module, name, _zeroing(getattr(module, name), code))

    draws: Counter[str] = Counter()

    def entropy(bits: int) -> int:
        # Seeded by the user's line, so that an extra draw on one device changes no other.
        site = code.site_above(sys._getframe())
        line = f"{site.file}:{site.line}" if site else ""
        draws[line] += 1
        return random.Random(f"{SEED} {line} {draws[line]}").getrandbits(bits)

    random.seed(SEED)
    np.random.seed(SEED)
    vars(bit_generator)["randbits"] = entropy
