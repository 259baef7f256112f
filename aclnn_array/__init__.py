"""A Python Array API namespace for Ascend NPUs, NVIDIA GPUs and CPUs.

`import aclnn_array as xp`. Importing it opens no device.

PYTEST_DONT_REWRITE
"""

# Functions are exported by `@public` at their definitions. Other names are imported here.

import sys as _sys
import typing as _typing
from math import e, inf, nan, pi

from numpy import (
    bool_,
    complexfloating,
    double,
    dtype,
    errstate,
    euler_gamma,
    floating,
    generic,
    inexact,
    integer,
    isscalar,
    issubdtype,
    ndindex,
    number,
    printoptions,
    promote_types,
    s_,
    set_printoptions,
    seterr,
    signedinteger,
    single,
    unsignedinteger,
)
from numpy import int64 as int_
from numpy import int64 as intp

from aclnn_array._api import wiring as _wiring  # noqa: F401 - gives Array its methods
from aclnn_array._core import dtypes as _dtypes
from aclnn_array._core import lazy as _lazy
from aclnn_array._core.array import Array
from aclnn_array._core.array import Array as ndarray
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
from aclnn_array._version import __version__

__array_api_version__ = "2025.12"
newaxis = None

if _typing.TYPE_CHECKING:  # Loaded on first use.
    from aclnn_array import fft, lib, linalg, random, special
    from aclnn_array import testing as testing
    from aclnn_array._api.numpy import missing as _messages
    from aclnn_array._api.io import moved_modules as _moved_modules
    from aclnn_array._compile.function import compile

    bfloat16: _dtypes.DType
else:
    _messages = _lazy.lazy_module("aclnn_array._api.numpy.missing")
    _moved_modules = _lazy.lazy_module("aclnn_array._api.io.moved_modules")


def _missing(name: str) -> object:
    if name == "bfloat16":
        return _dtypes.bfloat16()
    raise _messages.no_such_name(name)


class _MovedModuleFinder:
    """Lets old pickles open. It comes last, so it is asked only about modules that are absent."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> _typing.Any:
        return _moved_modules.spec_of(fullname) if fullname.startswith("aclnn_array._") else None


_sys.meta_path.append(_MovedModuleFinder())

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.core_operators import array_equal, div, isneginf, isposinf, trace
from aclnn_array._api.routes import route
from aclnn_array._api.standard.creation import (
    arange, asarray, empty, empty_like, eye, from_dlpack, full, full_like, linspace, meshgrid, ones,
    ones_like, tril, triu, zeros, zeros_like,
)
from aclnn_array._api.standard.data_types import (
    astype, can_cast, finfo, iinfo, isdtype, result_type,
)
from aclnn_array._api.standard.elementwise import (
    abs, abs as absolute, acos, acos as arccos, acosh, acosh as arccosh, add, asin, asin as arcsin,
    asinh, asinh as arcsinh, atan, atan as arctan, atan2, atan2 as arctan2, atanh, atanh as arctanh,
    bitwise_and, bitwise_invert, bitwise_invert as bitwise_not, bitwise_invert as invert,
    bitwise_left_shift, bitwise_left_shift as left_shift, bitwise_or, bitwise_right_shift,
    bitwise_right_shift as right_shift, bitwise_xor, ceil, clip, conj, conj as conjugate, copysign,
    cos, cosh, divide, divide as true_divide, equal, exp, expm1, floor, floor_divide, greater,
    greater_equal, hypot, imag, isfinite, isinf, isnan, less, less_equal, log, log10, log1p, log2,
    logaddexp, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, multiply,
    negative, nextafter, not_equal, positive, pow, pow as power, real, reciprocal, remainder,
    remainder as mod, round, round as around, sign, signbit, sin, sinh, sqrt, square, subtract, tan,
    tanh, trunc,
)
from aclnn_array._api.standard.indexing import take, take_along_axis
from aclnn_array._api.standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from aclnn_array._api.standard.manipulation import (
    broadcast_arrays, broadcast_shapes, broadcast_to, concat, concat as concatenate, expand_dims,
    flip, moveaxis, permute_dims, repeat, reshape, roll, squeeze, stack, tile, unstack,
)
from aclnn_array._api.standard.searching import (
    argmax, argmin, count_nonzero, nonzero, searchsorted, where,
)
from aclnn_array._api.standard.sorting import argsort, sort
from aclnn_array._api.standard.statistics import (
    cumulative_prod, cumulative_sum, max, max as amax, mean, min, min as amin, prod, std, sum, var,
)
from aclnn_array._api.standard.utility import all, any, diff

if _typing.TYPE_CHECKING:
    from aclnn_array._api.io.npy import load, save, savez, savez_compressed
    from aclnn_array._api.io.text import array2string, loadtxt, savetxt
    from aclnn_array._api.numpy.assembling import block, diagflat, fromfunction, resize, tri, vander
    from aclnn_array._api.numpy.bits import packbits, unpackbits
    from aclnn_array._api.numpy.calculus import gradient, trapezoid
    from aclnn_array._api.numpy.creation import (
        array, asanyarray, ascontiguousarray, asfortranarray, copy, diag, geomspace, identity,
        logspace, require,
    )
    from aclnn_array._api.numpy.einsum import einsum
    from aclnn_array._api.numpy.floating_point import (
        float_power, fmod, frexp, gcd, heaviside, lcm, ldexp, logaddexp2, modf,
    )
    from aclnn_array._api.numpy.histograms import (
        bincount, digitize, histogram, histogram2d, histogramdd,
    )
    from aclnn_array._api.numpy.indexing import (
        apply_along_axis, c_, diag_indices, diag_indices_from, diagonal, fill_diagonal, indices,
        ix_, mgrid, ogrid, r_, tril_indices, tril_indices_from, triu_indices, triu_indices_from,
        unravel_index,
    )
    from aclnn_array._api.numpy.insertion import copyto, place, put, put_along_axis, putmask
    from aclnn_array._api.numpy.interpolation import interp
    from aclnn_array._api.numpy.linalg import cross, dot, inner, kron, outer, vdot
    from aclnn_array._api.numpy.logic import (
        allclose, array_equiv, isclose, iscomplex, iscomplexobj, isfortran, isreal, isrealobj,
    )
    from aclnn_array._api.numpy.manipulation import (
        append, array_split, atleast_1d, atleast_2d, atleast_3d, column_stack, delete, dsplit,
        dstack, fliplr, flipud, hsplit, hstack, insert, ndim, ravel, rollaxis, rot90, shape, size,
        split, swapaxes, transpose, vsplit, vstack,
    )
    from aclnn_array._api.numpy.mathematical import (
        angle, cbrt, convolve, correlate, cumprod, cumsum, deg2rad, deg2rad as radians, divmod,
        ediff1d, exp2, fabs, fix, fmax, fmin, nan_to_num, rad2deg, rad2deg as degrees, rint, sinc,
        unwrap,
    )
    from aclnn_array._api.numpy.memory import may_share_memory, shares_memory
    from aclnn_array._api.numpy.nan_reductions import (
        nanargmax, nanargmin, nancumprod, nancumsum, nanmax, nanmean, nanmin, nanprod, nanstd,
        nansum, nanvar,
    )
    from aclnn_array._api.numpy.padding import pad
    from aclnn_array._api.numpy.polynomials import (
        poly, polyadd, polyder, polydiv, polyfit, polyint, polymul, polysub, polyval, roots,
    )
    from aclnn_array._api.numpy.quantiles import (
        median, nanmedian, nanpercentile, nanquantile, percentile, quantile,
    )
    from aclnn_array._api.numpy.selection import (
        choose, compress, extract, piecewise, ravel_multi_index, select,
    )
    from aclnn_array._api.numpy.sets import intersect1d, setdiff1d, setxor1d, union1d, unique
    from aclnn_array._api.numpy.sorting import (
        argpartition, argwhere, flatnonzero, lexsort, partition,
    )
    from aclnn_array._api.numpy.statistics import average, corrcoef, cov, ptp
    from aclnn_array._api.numpy.vectorizing import vectorize
    from aclnn_array._api.numpy.windows import bartlett, blackman, hamming, hanning
    from aclnn_array._api.standard.inspection import __array_namespace_info__
    from aclnn_array._api.standard.sets import (
        isin, unique_all, unique_counts, unique_inverse, unique_values,
    )
else:
    __getattr__, __dir__ = _lazy.lazy_names(globals(), {
        "aclnn_array": "fft, lib, linalg, random, special, testing",
        "aclnn_array._api.io.npy": "load, save, savez, savez_compressed",
        "aclnn_array._api.io.text": "array2string, loadtxt, savetxt",
        "aclnn_array._api.numpy.assembling": "block, diagflat, fromfunction, resize, tri, vander",
        "aclnn_array._api.numpy.bits": "packbits, unpackbits",
        "aclnn_array._api.numpy.calculus": "gradient, trapezoid",
        "aclnn_array._api.numpy.creation":
            "array, asanyarray, ascontiguousarray, asfortranarray, copy, diag, geomspace, "
            "identity, logspace, require",
        "aclnn_array._api.numpy.einsum": "einsum",
        "aclnn_array._api.numpy.floating_point":
            "float_power, fmod, frexp, gcd, heaviside, lcm, ldexp, logaddexp2, modf",
        "aclnn_array._api.numpy.histograms":
            "bincount, digitize, histogram, histogram2d, histogramdd",
        "aclnn_array._api.numpy.indexing":
            "apply_along_axis, c_, diag_indices, diag_indices_from, diagonal, fill_diagonal, "
            "indices, ix_, mgrid, ogrid, r_, tril_indices, tril_indices_from, triu_indices, "
            "triu_indices_from, unravel_index",
        "aclnn_array._api.numpy.insertion": "copyto, place, put, put_along_axis, putmask",
        "aclnn_array._api.numpy.interpolation": "interp",
        "aclnn_array._api.numpy.linalg": "cross, dot, inner, kron, outer, vdot",
        "aclnn_array._api.numpy.logic":
            "allclose, array_equiv, isclose, iscomplex, iscomplexobj, isfortran, isreal, "
            "isrealobj",
        "aclnn_array._api.numpy.manipulation":
            "append, array_split, atleast_1d, atleast_2d, atleast_3d, column_stack, delete, "
            "dsplit, dstack, fliplr, flipud, hsplit, hstack, insert, ndim, ravel, rollaxis, "
            "rot90, shape, size, split, swapaxes, transpose, vsplit, vstack",
        "aclnn_array._api.numpy.mathematical":
            "angle, cbrt, convolve, correlate, cumprod, cumsum, deg2rad, deg2rad as radians, "
            "divmod, ediff1d, exp2, fabs, fix, fmax, fmin, nan_to_num, rad2deg, "
            "rad2deg as degrees, rint, sinc, unwrap",
        "aclnn_array._api.numpy.memory": "may_share_memory, shares_memory",
        "aclnn_array._api.numpy.nan_reductions":
            "nanargmax, nanargmin, nancumprod, nancumsum, nanmax, nanmean, nanmin, nanprod, "
            "nanstd, nansum, nanvar",
        "aclnn_array._api.numpy.padding": "pad",
        "aclnn_array._api.numpy.polynomials":
            "poly, polyadd, polyder, polydiv, polyfit, polyint, polymul, polysub, polyval, roots",
        "aclnn_array._api.numpy.quantiles":
            "median, nanmedian, nanpercentile, nanquantile, percentile, quantile",
        "aclnn_array._api.numpy.selection":
            "choose, compress, extract, piecewise, ravel_multi_index, select",
        "aclnn_array._api.numpy.sets": "intersect1d, setdiff1d, setxor1d, union1d, unique",
        "aclnn_array._api.numpy.sorting": "argpartition, argwhere, flatnonzero, lexsort, partition",
        "aclnn_array._api.numpy.statistics": "average, corrcoef, cov, ptp",
        "aclnn_array._api.numpy.vectorizing": "vectorize",
        "aclnn_array._api.numpy.windows": "bartlett, blackman, hamming, hanning",
        "aclnn_array._api.standard.inspection": "__array_namespace_info__",
        "aclnn_array._api.standard.sets":
            "isin, unique_all, unique_counts, unique_inverse, unique_values",
        "aclnn_array._compile.function": "compile",
    }, _missing)

__all__ = [
    "Array", "Device", "DeviceError", "DeviceWarning", "HostFallbackWarning", "OutOfMemoryError",
    "PerformanceWarning", "UnsupportedError", "__array_api_version__", "__array_namespace_info__",
    "__version__", "abs", "absolute", "acos", "acosh", "add", "all", "allclose", "amax", "amin",
    "angle", "any", "append", "apply_along_axis", "arange", "arccos", "arccosh", "arcsin",
    "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin", "argpartition", "argsort",
    "argwhere", "around", "array", "array2string", "array_equal", "array_equiv", "array_split",
    "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "asin", "asinh", "asnumpy",
    "astype", "atan", "atan2", "atanh", "atleast_1d", "atleast_2d", "atleast_3d", "average",
    "bartlett", "bfloat16", "bincount", "bitwise_and", "bitwise_invert", "bitwise_left_shift",
    "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "blackman", "block", "bool",
    "bool_", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "c_", "can_cast", "cbrt",
    "ceil", "choose", "clip", "column_stack", "compile", "complex128", "complex64",
    "complexfloating", "compress", "concat", "concatenate", "conj", "conjugate", "convolve", "copy",
    "copysign", "copyto", "corrcoef", "correlate", "cos", "cosh", "count_nonzero", "cov", "cross",
    "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "deg2rad", "degrees", "delete",
    "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "diff", "digitize", "div",
    "divide", "divmod", "dot", "double", "dsplit", "dstack", "dtype", "e", "ediff1d", "einsum",
    "empty", "empty_cache", "empty_like", "equal", "errstate", "euler_gamma", "exp", "exp2",
    "expand_dims", "expm1", "extract", "eye", "fabs", "fft", "fill_diagonal", "finfo", "fix",
    "flatnonzero", "flip", "fliplr", "flipud", "float16", "float32", "float64", "float_power",
    "floating", "floor", "floor_divide", "fmax", "fmin", "fmod", "frexp", "from_dlpack",
    "fromfunction", "full", "full_like", "gcd", "generic", "geomspace", "gradient", "greater",
    "greater_equal", "hamming", "hanning", "heaviside", "histogram", "histogram2d", "histogramdd",
    "hsplit", "hstack", "hypot", "identity", "iinfo", "imag", "indices", "inexact", "inf", "inner",
    "insert", "int16", "int32", "int64", "int8", "int_", "integer", "interp", "intersect1d", "intp",
    "invert", "isclose", "iscomplex", "iscomplexobj", "isdtype", "isfinite", "isfortran", "isin",
    "isinf", "isnan", "isneginf", "isposinf", "isreal", "isrealobj", "isscalar", "issubdtype",
    "ix_", "kron", "lcm", "ldexp", "left_shift", "less", "less_equal", "lexsort", "lib", "linalg",
    "linspace", "load", "loadtxt", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logspace", "matmul",
    "matrix_transpose", "max", "maximum", "may_share_memory", "mean", "median", "memory_info",
    "meshgrid", "mgrid", "min", "minimum", "mod", "modf", "moveaxis", "multiply", "nan",
    "nan_to_num", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean",
    "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd", "nansum", "nanvar",
    "ndarray", "ndim", "ndindex", "negative", "newaxis", "nextafter", "nonzero", "not_equal",
    "number", "ogrid", "ones", "ones_like", "options", "outer", "packbits", "pad", "partition",
    "percentile", "permute_dims", "pi", "piecewise", "place", "poly", "polyadd", "polyder",
    "polydiv", "polyfit", "polyint", "polymul", "polysub", "polyval", "positive", "pow", "power",
    "printoptions", "prod", "profile", "promote_types", "ptp", "put", "put_along_axis", "putmask",
    "quantile", "r_", "rad2deg", "radians", "random", "ravel", "ravel_multi_index", "real",
    "reciprocal", "remainder", "repeat", "require", "reshape", "resize", "result_type",
    "right_shift", "rint", "roll", "rollaxis", "roots", "rot90", "round", "route", "s_", "save",
    "savetxt", "savez", "savez_compressed", "searchsorted", "select", "set_default_device",
    "set_options", "set_printoptions", "setdiff1d", "seterr", "setxor1d", "shape", "shares_memory",
    "sign", "signbit", "signedinteger", "sin", "sinc", "single", "sinh", "size", "sort", "special",
    "split", "sqrt", "square", "squeeze", "stack", "std", "subtract", "sum", "swapaxes",
    "synchronize", "take", "take_along_axis", "tan", "tanh", "tensordot", "tile", "trace",
    "transpose", "trapezoid", "tri", "tril", "tril_indices", "tril_indices_from", "triu",
    "triu_indices", "triu_indices_from", "true_divide", "trunc", "uint16", "uint32", "uint64",
    "uint8", "union1d", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values",
    "unpackbits", "unravel_index", "unsignedinteger", "unstack", "unwrap", "use_device", "vander",
    "var", "vdot", "vecdot", "vectorize", "vsplit", "vstack", "where", "zeros", "zeros_like",
]
from aclnn_array._core import public as _public
_public.mark_imported(globals(), *globals().keys() & __all__)
