"""NumPy's namespace on our arrays: `import aclnn_array.numpy as np`.

Where NumPy and the Array API standard differ, NumPy wins. A function that `aclnn_array` lacks runs
on the host as a counted fallback, and what our arrays cannot hold is left to NumPy itself.
Importing this makes `scalars="numpy"` the default.
"""

import sys as _sys
import typing as _typing

import aclnn_array as _xp
from aclnn_array._api.mirror import modules as _modules
from aclnn_array._core import options as _options

_options.prefer_scalars("numpy")
_sys.meta_path.insert(0, _modules.SubmoduleFinder())
_from_numpy = _modules.fill(globals())


def __getattr__(name: str) -> _typing.Any:
    # Our own names, such as `asnumpy` and `compile`, are here too, but not for a star import.
    if name in _xp.__all__ and name not in globals()["__all__"]:
        return getattr(_xp, name)
    return _from_numpy(name)
