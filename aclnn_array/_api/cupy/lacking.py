"""What to use in place of each part of CuPy that we lack."""

from __future__ import annotations

from typing import NoReturn

from aclnn_array._api.cupy.extensions import SCIPY

_BY_PREFIX = {
    "cupyx.scipy": (
        f"Of cupyx.scipy there are only {', '.join(SCIPY)}. "
        "Use SciPy itself on x.get(), and cupy.asarray on its result"
    ),
    "cuda": (
        "Of cupy.cuda there are devices, streams, events and memory pools, but nothing that "
        "needs CUDA itself. Use array operations, under cupy.fuse for speed"
    ),
    "fft.config": "Transforms need no plans here: remove this call",
    "fromDlpack": "Use from_dlpack",
    "memoize": "Use functools.cache",
    "": "Use the function of NumPy's that does this, which aclnn_array.cupy has too",
}


def advice(path: str) -> str:
    """For a name under `cupy`, such as "cuda.cublas"."""
    return next(text for prefix, text in _BY_PREFIX.items() if path.startswith(prefix))


class PartOfCuda:
    """A class of `cupy.cuda`, which lacks the members that only CUDA has, such as `ptr`."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}. {advice('cuda')}")
