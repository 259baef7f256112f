"""CuPy's namespace on any of our devices: `import aclnn_array.cupy as cp`. It does not need CuPy.

It is `aclnn_array.numpy` with CuPy's ways of moving data, choosing a card, waiting and timing.
Importing this makes `scalars="mutable"` the default.
"""

import sys as _sys
import typing as _typing

import aclnn_array as _xp
from aclnn_array._api.cupy import modules as _modules
from aclnn_array._core import options as _options

#: The release of CuPy whose interface this follows, for programs that test it.
__version__ = "14.0.0"

_options.prefer_scalars("mutable")
_sys.meta_path.insert(0, _modules.SubmoduleFinder())
_find = _modules.fill(globals())


def __getattr__(name: str) -> _typing.Any:
    # Our own names, such as `compile`, are here too, but not for a star import.
    if name in _xp.__all__ and name not in globals()["__all__"]:
        return getattr(_xp, name)
    return _find(name)
