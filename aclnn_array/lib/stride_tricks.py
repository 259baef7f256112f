"""Views that show elements more than once."""

from aclnn_array._extensions.windows import sliding_window_view

__all__ = ["sliding_window_view"]
