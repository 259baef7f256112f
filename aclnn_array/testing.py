"""Assertions for tests of code that runs on several devices."""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.testing import assert_allclose, assert_same_on_devices, devices_to_test

__all__ = [
    "assert_allclose", "assert_same_on_devices", "devices_to_test",
]
