"""Views that show elements more than once."""

from aclnn_array._api.numpy.stride_tricks import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
