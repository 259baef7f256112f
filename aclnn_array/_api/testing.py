"""The functions of `testing`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, DeviceLike, present_devices, use_device
from aclnn_array._core.nesting import mapped
from aclnn_array._core.public import public

# Two right answers may differ by this many units in the last place, by the width of the float.
_DEFAULT_ULP = {2: 4, 4: 128, 8: 1024}


@public(module="testing")
def devices_to_test() -> list[Device]:
    """The devices named in ACLNN_ARRAY_TEST_DEVICES, with commas between them.

    Without it, the CPU and each real card, or the CPU and "sim:a2" where there is no card.

    >>> print(xp.testing.devices_to_test()[0])
    cpu
    """
    listed = os.environ.get("ACLNN_ARRAY_TEST_DEVICES", "").replace(",", " ").split()
    cards = () if listed else [str(device) for device in present_devices() if str(device) != "cpu"]
    return list(dict.fromkeys(map(Device, listed or ["cpu", *(cards or ["sim:a2"])])))


def _on_host(x: Any) -> NDArray[Any]:
    if isinstance(x, list | tuple):
        return np.asarray(list(map(_on_host, x)))
    return np.asarray(asnumpy(x) if isinstance(x, Array) else x)


def _comparable(x: NDArray[Any]) -> NDArray[Any]:
    return x.astype(np.float32) if dt.is_half(x.dtype) else x


@public(module="testing")
def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: float = 1e-7,
    atol: float = 0,
    equal_nan: bool = True,
    err_msg: str = "",
    *,
    strict: bool = False,
) -> None:
    """`numpy.testing.assert_allclose` for arrays on any devices, bfloat16 included.

    With `strict`, shapes and dtypes must be the same too.

    >>> xp.testing.assert_allclose(xp.sqrt(xp.asarray([4.0, 9.0], device="sim:a2")), [2, 3])
    """
    __tracebackhide__ = True
    first, second = _on_host(actual), _on_host(desired)
    if strict and (first.shape, first.dtype) != (second.shape, second.dtype):
        kinds = " against ".join(f"{x.dtype} of shape {x.shape}" for x in (first, second))
        raise AssertionError(f"{err_msg}: {kinds}" if err_msg else kinds)
    np.testing.assert_allclose(
        _comparable(first), _comparable(second), rtol, atol, equal_nan, err_msg
    )


def _copied_to(value: Any, device: Device) -> Any:
    if isinstance(value, Array | np.ndarray):
        return asarray(_on_host(value), device=device, copy=True)
    return value


def _leaves(value: Any, label: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, f"{label}[{key!r}]")
    elif isinstance(value, Array | np.ndarray | np.generic | int | float | complex | str):
        yield label, _on_host(value).copy()
    elif value is not None:
        raise TypeError(f"{label} is a {type(value).__name__}, which cannot be compared")


def _assert_agree(
    actual: NDArray[Any], desired: NDArray[Any], rtol: float | None, atol: float | None, where: str
) -> None:
    __tracebackhide__ = True
    if dt.kind(desired.dtype) in "fc":
        ulp = _DEFAULT_ULP[dt.real_part(desired.dtype).itemsize]
        rtol = ulp * float(dt.float_limits(desired.dtype).eps) if rtol is None else rtol
        if atol is None:
            sizes = np.abs(_comparable(desired))
            sizes = sizes[np.isfinite(sizes)]
            atol = rtol * float(np.median(sizes)) if sizes.size else 0
        assert_allclose(actual, desired, rtol, atol, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(actual, desired, where, strict=True)


@public(module="testing")
def assert_same_on_devices(
    function: Callable[..., Any],
    /,
    *args: Any,
    devices: Sequence[DeviceLike] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Call `function(*args)` with each device as the default, and compare with the first.

    Each call gets its own copy, on its device, of every array in `args`. The function returns
    arrays or numbers, alone or in tuples, lists and dicts. Shapes, dtypes, integers and booleans
    must be the same. For floats, `rtol` defaults to 4, 128 or 1024 times the epsilon of a 16-, 32-
    or 64-bit float, and `atol` to `rtol` times the median magnitude of the first device's result.

    >>> def softmax(x):
    ...     return xp.exp(x) / xp.sum(xp.exp(x))
    >>> xp.testing.assert_same_on_devices(softmax, xp.arange(4.0), devices=["cpu", "sim:a2"])
    """
    __tracebackhide__ = True
    if isinstance(devices, str):
        raise TypeError(f"devices is a list of names, not the string {devices!r}")
    chosen = devices_to_test() if devices is None else list(dict.fromkeys(map(Device, devices)))
    if len(chosen) < 2:
        raise ValueError(f"a comparison needs two devices or more, not {list(map(str, chosen))}")

    def run_on(device: Device) -> dict[str, NDArray[Any]]:
        try:
            with use_device(device):
                return dict(
                    _leaves(function(*mapped(args, lambda x: _copied_to(x, device))), "result")
                )
        except Exception as error:
            error.add_note(f"This was on {device}.")
            raise

    first, *others = chosen
    desired = run_on(first)
    if not desired:
        raise ValueError("the function returned no array or number to compare")
    for device in others:
        actual = run_on(device)
        if actual.keys() != desired.keys():
            raise AssertionError(f"{device} gave {list(actual)}, and {first} gave {list(desired)}")
        for label, values in desired.items():
            where = f"{label} on {device} differs from that on {first}"
            _assert_agree(actual[label], values, rtol, atol, where)
