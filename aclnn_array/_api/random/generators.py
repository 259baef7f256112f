"""The generators of `random`, and NumPy's old functions."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from aclnn_array._api.random.device_stream import DeviceGenerator
from aclnn_array._api.random.host_stream import HostStream
from aclnn_array._core.device import Device, DeviceLike, opened
from aclnn_array._core.public import public

# NumPy's own classes, which hold no arrays.
_SEEDING = ("SeedSequence", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _optional_device(device: DeviceLike | None) -> Device | None:
    return None if device is None else opened(device)


@public(module="random")
class Generator(HostStream):
    """`numpy.random.Generator`, with all its methods. It draws on the host and uploads."""

    def __init__(self, bit_generator: Any, *, device: DeviceLike | None = None) -> None:
        super().__init__(np.random.Generator(bit_generator), _optional_device(device))

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators for the same device."""
        children = self.bit_generator.spawn(n_children)
        return [Generator(child, device=self._device) for child in children]


@public(module="random")
class RandomState(HostStream):
    """`numpy.random.RandomState`, in the same way."""

    def __init__(self, seed: Any = None, *, device: DeviceLike | None = None) -> None:
        super().__init__(np.random.RandomState(seed), _optional_device(device))


@overload
def default_rng(
    seed: Any = None, *, device: DeviceLike | None = None, on_device: Literal[False] = False
) -> Generator: ...
@overload
def default_rng(
    seed: Any = None, *, device: DeviceLike | None = None, on_device: Literal[True]
) -> DeviceGenerator: ...
@public(module="random")
def default_rng(
    seed: Any = None, *, device: DeviceLike | None = None, on_device: bool = False
) -> Generator | DeviceGenerator:
    """A generator whose arrays go to `device`, or else to the default device.

    With `on_device=True` the numbers are made there, and their stream differs from NumPy's.

    >>> x = xp.random.default_rng(0, device="sim:a2").random(2)  # NumPy's numbers
    >>> print(x, x.device)
    [0.63696169 0.26978671] sim:a2
    """
    if isinstance(seed, DeviceGenerator) and device is None:
        return seed
    if on_device:
        return DeviceGenerator(seed, opened(device))
    if isinstance(seed, Generator):
        return seed if device is None else Generator(seed.bit_generator, device=device)
    return Generator(np.random.default_rng(seed).bit_generator, device=device)


def from_numpy(name: str) -> Any:
    """A name of `numpy.random` that we do not define ourselves."""
    if name in _SEEDING:
        return getattr(np.random, name)
    if not name.startswith("_") and hasattr(np.random.RandomState, name):
        return getattr(HostStream(np.random, None), name)
    raise AttributeError(f"module 'aclnn_array.random' has no attribute {name!r}")
