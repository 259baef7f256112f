"""A Python Array API namespace for Ascend NPUs, NVIDIA GPUs and CPUs.

`import aclnn_array as xp`. Importing it opens no device.
"""

import typing as _typing
from math import e, inf, nan, pi

from aclnn_array import linalg
from aclnn_array._core import dtypes as _dtypes
from aclnn_array._core.array import Array
from aclnn_array._core.controls import empty_cache, memory_info, synchronize
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, set_default_device, use_device
from aclnn_array._core.dtypes import bool_ as bool
from aclnn_array._core.dtypes import (
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from aclnn_array._core.errors import (
    DeviceError,
    DeviceWarning,
    HostFallbackWarning,
    OutOfMemoryError,
    PerformanceWarning,
    UnsupportedError,
)
from aclnn_array._core.options import options, set_options
from aclnn_array._core.profiling import profile
from aclnn_array._core.routes import route
from aclnn_array._operators.division import div
from aclnn_array._operators.equality import array_equal
from aclnn_array._operators.infinities import isneginf, isposinf
from aclnn_array._operators.traces import trace
from aclnn_array._standard.arithmetic import (
    abs,
    add,
    divide,
    floor_divide,
    multiply,
    negative,
    positive,
    pow,
    remainder,
    subtract,
)
from aclnn_array._standard.classification import isfinite, isinf, isnan
from aclnn_array._standard.comparison import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    not_equal,
)
from aclnn_array._standard.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from aclnn_array._standard.data_types import astype, can_cast, result_type
from aclnn_array._standard.ingestion import asarray
from aclnn_array._standard.logic import (
    bitwise_and,
    bitwise_invert,
    bitwise_or,
    bitwise_xor,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    where,
)
from aclnn_array._standard.manipulation import broadcast_to, matrix_transpose, permute_dims, reshape
from aclnn_array._standard.rounding import ceil, floor, trunc
from aclnn_array._standard.statistics import sum
from aclnn_array._standard.utility import all, any
from aclnn_array._version import __version__

__array_api_version__ = "2025.12"
newaxis = None

if _typing.TYPE_CHECKING:
    bfloat16: _dtypes.DType
else:

    def __getattr__(name):
        if name == "bfloat16":  # On first use, since importing ml_dtypes is slow.
            return _dtypes.bfloat16()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Array",
    "Device",
    "DeviceError",
    "DeviceWarning",
    "HostFallbackWarning",
    "OutOfMemoryError",
    "PerformanceWarning",
    "UnsupportedError",
    "__array_api_version__",
    "__version__",
    "abs",
    "add",
    "all",
    "any",
    "arange",
    "array_equal",
    "asarray",
    "asnumpy",
    "astype",
    "bfloat16",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_or",
    "bitwise_xor",
    "bool",
    "broadcast_to",
    "can_cast",
    "ceil",
    "complex64",
    "complex128",
    "div",
    "divide",
    "e",
    "empty",
    "empty_cache",
    "empty_like",
    "equal",
    "eye",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "full",
    "full_like",
    "greater",
    "greater_equal",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "less",
    "less_equal",
    "linalg",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matrix_transpose",
    "memory_info",
    "multiply",
    "nan",
    "negative",
    "newaxis",
    "not_equal",
    "ones",
    "ones_like",
    "options",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "profile",
    "remainder",
    "reshape",
    "result_type",
    "route",
    "set_default_device",
    "set_options",
    "subtract",
    "sum",
    "synchronize",
    "trace",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "use_device",
    "where",
    "zeros",
    "zeros_like",
]
