"""The cache of compiled kernels on disk, which all backends share."""

from aclnn_array._core.disk_cache import cache_root, cached_binary

__all__ = ["cache_root", "cached_binary"]
