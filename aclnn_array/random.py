"""Random numbers. A seed gives NumPy's own stream on every device, unless `on_device` is set.

The functions of old NumPy programs (`seed`, `rand`, `randn`, `randint` and the rest) are here too.
They draw from NumPy's global state, so `seed` also seeds the libraries that rely on that.
"""

from aclnn_array._api.random.generators import from_numpy as __getattr__  # noqa: F401

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.random.device_stream import DeviceGenerator
from aclnn_array._api.random.generators import Generator, RandomState, default_rng

__all__ = [
    "DeviceGenerator", "Generator", "RandomState", "default_rng",
]
