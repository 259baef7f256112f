"""`aclnn-array demo`: the five core operators on every device, beside NumPy."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.padding import Padding

import aclnn_array as xp
from aclnn_array._core.device import present_devices

_SIMULATED = "sim:a2"
_MATRIX = np.array([[1.0, 2.0], [3.0, 4.0]])
_COUNT = np.arange(8, dtype=np.float32)
_DIVIDENDS = np.array([7, -7, 1, 6], np.float32)
_DIVISORS = np.array([2, 2, 8, -4], np.float32)


class _Example(NamedTuple):
    title: str
    function: Callable[..., xp.Array]
    reference: Callable[..., Any]
    operands: tuple[Any, ...]
    routed_as: str
    keywords: Mapping[str, Any] = MappingProxyType({})


def _div(title: str, mode: Any, rounding: Callable[..., Any], in_place: bool = False) -> _Example:
    return _Example(
        title,
        lambda x, y: xp.div(x, y, rounding_mode=mode, out=x if in_place else None),
        lambda x, y: rounding(x / y),
        (_DIVIDENDS, _DIVISORS),
        "div",
        {"rounding_mode": mode},
    )


_EXAMPLES = (
    _Example("inv", xp.linalg.inv, np.linalg.inv, (_MATRIX,), "linalg.inv"),
    _Example("trace", xp.trace, np.trace, (_COUNT.reshape(4, 2),), "trace"),
    _div("div", None, np.positive),
    _div("div trunc", "trunc", np.trunc),
    _div("div floor", "floor", np.floor),
    _div("div floor, in place", "floor", np.floor, in_place=True),
    _Example(
        "isposinf", xp.isposinf, np.isposinf, (np.array([1, np.inf, -np.inf], "f4"),), "isposinf"
    ),
    _Example("array_equal", xp.array_equal, np.array_equal, (_MATRIX, _MATRIX), "array_equal"),
)


def _show(console: Console, device: xp.Device, title: str) -> bool:
    console.print(title, style="bold", soft_wrap=True)
    agreed = True
    for example in _EXAMPLES:
        operands = [xp.asarray(x, device=device, copy=True) for x in example.operands]
        dtype, shape = operands[0].dtype, operands[0].shape
        with xp.profile() as counted:
            result = xp.asnumpy(example.function(*operands))
        expected = np.asarray(example.reference(*example.operands))
        alike = (result.dtype, result.shape) == (expected.dtype, expected.shape)
        agrees = alike and np.allclose(result, expected, rtol=64 * np.finfo(dtype).eps, atol=0)
        route = xp.route(example.routed_as, dtype, device=device, shape=shape, **example.keywords)
        unit = f" on the {route.unit}" if route.unit else ""
        # Show the kernels that ran, since an in-place call takes a different one.
        how = f"{route.kind}{unit}: {', '.join(dict.fromkeys(counted.launches)) or route.reason}"
        console.print(f"  {example.title} ({dtype}) = {result.tolist()}", end="  ", soft_wrap=True)
        console.print("agrees" if agrees else "DIFFERS", style="green" if agrees else "bold red")
        console.print(Padding(how, (0, 0, 0, 6), expand=False), style="dim")
        agreed &= agrees
    console.print()
    return agreed


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(arguments: argparse.Namespace, console: Console) -> int:
    agreed = [_show(console, device, str(device)) for device in present_devices()]
    note = "simulated on the CPU: says nothing of an NPU's speed or rounding"
    agreed.append(_show(console, xp.Device(_SIMULATED), f"{_SIMULATED} ({note})"))
    console.print("Every result agrees with NumPy." if all(agreed) else "Some results DIFFER.")
    return 0 if all(agreed) else 1
