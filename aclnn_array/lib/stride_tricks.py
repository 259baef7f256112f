"""Views that show elements more than once."""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.numpy.stride_tricks import as_strided, sliding_window_view

__all__ = [
    "as_strided", "sliding_window_view",
]
