"""Exchanging arrays with other libraries through DLPack."""

from __future__ import annotations


class CopyNeededError(BufferError, ValueError):
    """`copy=False` forbids a copy that is needed. The standard names both bases for this."""
