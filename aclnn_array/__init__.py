"""A Python Array API namespace for Ascend NPUs, NVIDIA GPUs and CPUs.

`import aclnn_array as xp`. Importing it opens no device.
"""

import typing as _typing
from math import e, inf, nan, pi

from aclnn_array import fft, linalg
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
    reciprocal,
    remainder,
    square,
    subtract,
)
from aclnn_array._standard.classification import isfinite, isinf, isnan
from aclnn_array._standard.clipping import clip, maximum, minimum
from aclnn_array._standard.comparison import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    not_equal,
)
from aclnn_array._standard.complex_numbers import conj, imag, real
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
from aclnn_array._standard.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from aclnn_array._standard.differences import diff
from aclnn_array._standard.dlpack import from_dlpack
from aclnn_array._standard.exponentials import (
    exp,
    expm1,
    hypot,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    sqrt,
)
from aclnn_array._standard.extremes import argmax, argmin, max, min
from aclnn_array._standard.grids import linspace, meshgrid, tril, triu
from aclnn_array._standard.indexing import nonzero, take, take_along_axis
from aclnn_array._standard.ingestion import asarray
from aclnn_array._standard.inspection import __array_namespace_info__
from aclnn_array._standard.joining import concat, roll, stack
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
from aclnn_array._standard.manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    unstack,
)
from aclnn_array._standard.products import matmul, tensordot, vecdot
from aclnn_array._standard.repetition import repeat, tile
from aclnn_array._standard.rounding import ceil, floor, round, trunc
from aclnn_array._standard.scans import cumulative_prod, cumulative_sum
from aclnn_array._standard.searching import count_nonzero, searchsorted
from aclnn_array._standard.sets import (
    isin,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from aclnn_array._standard.shifts import bitwise_left_shift, bitwise_right_shift
from aclnn_array._standard.signs import copysign, nextafter, sign, signbit
from aclnn_array._standard.sorting import argsort, sort
from aclnn_array._standard.statistics import mean, prod, std, sum, var
from aclnn_array._standard.trigonometry import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    sin,
    sinh,
    tan,
    tanh,
)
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
    "__array_namespace_info__",
    "__version__",
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "array_equal",
    "asarray",
    "asin",
    "asinh",
    "asnumpy",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "bfloat16",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "ceil",
    "clip",
    "complex64",
    "complex128",
    "concat",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "div",
    "divide",
    "e",
    "empty",
    "empty_cache",
    "empty_like",
    "equal",
    "exp",
    "expand_dims",
    "expm1",
    "eye",
    "fft",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_dlpack",
    "full",
    "full_like",
    "greater",
    "greater_equal",
    "hypot",
    "iinfo",
    "imag",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "memory_info",
    "meshgrid",
    "min",
    "minimum",
    "moveaxis",
    "multiply",
    "nan",
    "negative",
    "newaxis",
    "nextafter",
    "nonzero",
    "not_equal",
    "ones",
    "ones_like",
    "options",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "prod",
    "profile",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "result_type",
    "roll",
    "round",
    "route",
    "searchsorted",
    "set_default_device",
    "set_options",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "synchronize",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "trace",
    "tril",
    "triu",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "use_device",
    "var",
    "vecdot",
    "where",
    "zeros",
    "zeros_like",
]
