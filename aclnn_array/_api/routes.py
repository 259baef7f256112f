"""Tells users how a function would run, from a dry run of the function itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from aclnn_array._core import dry_run
from aclnn_array._core import dtypes as dt
from aclnn_array._core.backend import Kernel
from aclnn_array._core.device import Device, DeviceLike, opened, use_device
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Shape, as_shape
from aclnn_array._core.transfer import default_float

if TYPE_CHECKING:
    from aclnn_array._api import examples
else:
    examples = lazy_module("aclnn_array._api.examples")


@public(module="_pickles")
class Route(NamedTuple):
    """How a function runs on a device."""

    #: One kernel (or none, for a view), several operations on the device, or the host.
    kind: Literal["native", "composed", "host"]
    #: The kernels that it launches, each named once.
    kernels: tuple[str, ...]
    #: Why no more direct route is taken.
    reason: str
    #: The slowest compute unit involved: on Ascend, "AI Core" or "AI CPU".
    unit: str | None


@public
def route(
    name: str,
    /,
    *dtypes: DTypeLike,
    device: DeviceLike | None = None,
    shape: Shape | None = None,
    **keywords: object,
) -> Route:
    """How a function such as "add" or "linalg.inv" would run for operands of these dtypes.

    The last dtype serves for any further operands, and `shape` for all; the default is a small one.
    Other keywords go to the function, as in `route("div", "int64", rounding_mode="floor")`.

    >>> xp.route("add", "float32", device="sim:a2")
    Route(kind='native', kernels=('aclnnAdd',), reason='', unit='AI Core')
    >>> xp.route("linalg.eigh", "float32", device="sim:a2").kind
    'host'
    """
    chosen = opened(device)
    operand_dtypes = [dt.as_dtype(dtype) for dtype in dtypes] or [default_float()]
    with use_device(dry_run.stand_in_for(chosen)):
        run = examples.example_call(
            name, operand_dtypes, None if shape is None else as_shape(shape)
        )
        steps = dry_run.steps_of(lambda: run(**keywords))
    return route_of(steps, chosen)


def route_of(steps: Sequence[dry_run.Choice], device: Device) -> Route:
    """Sums up the steps of a dry run."""
    launches = [launch for step in steps for launch in step.launches]
    kernels = tuple(dict.fromkeys(launch.name for launch in launches))
    stuck = [step.detour or step.reason for step in steps if step.route is None or step.detour]
    if stuck:
        return Route("host", kernels, stuck[0], None)
    units = [unit for unit in device._backend.units if any(unit == u for _, u in launches)]
    unit = units[-1] if units else None
    if len(steps) <= 1 and all(isinstance(step.route, Kernel) for step in steps):
        return Route("native", kernels, "" if steps else "it needs no kernel", unit)
    reason = next((step.reason for step in steps if step.reason), "no one kernel does all of it")
    return Route("composed", kernels, reason, unit)
