"""Views that show elements more than once."""

from aclnn_array._extensions.windows import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
