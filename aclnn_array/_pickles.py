"""The private names that pickles hold. Their definitions may move, but these names stay."""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
import typing as _typing
from aclnn_array._core import lazy as _lazy

if _typing.TYPE_CHECKING:
    from aclnn_array._api.io.pickling import restore, restore_scalar
    from aclnn_array._api.numpy.indexing import (
        _Subscripted, _columns, _dense_grid, _open_grid, _rows,
    )
    from aclnn_array._api.routes import Route
    from aclnn_array._api.standard.data_types import FloatInfo, IntegerInfo
    from aclnn_array._api.standard.inspection import Info
    from aclnn_array._api.standard.linalg import EigResult, QRResult, SVDResult, SlogdetResult
    from aclnn_array._api.standard.sets import (
        UniqueAllResult, UniqueCountsResult, UniqueInverseResult,
    )
    from aclnn_array._api.ufunc_methods import (
        accumulate as ufunc_accumulate, at as ufunc_at, outer as ufunc_outer,
        reduce as ufunc_reduce, reduceat as ufunc_reduceat,
    )
    from aclnn_array._compile.function import _unpickled as restore_compiled
    from aclnn_array._core.profiling import KernelRun, Profile, Work, _Event
else:
    __getattr__, __dir__ = _lazy.lazy_names(globals(), {
        "aclnn_array._api.io.pickling": "restore, restore_scalar",
        "aclnn_array._api.numpy.indexing": "_Subscripted, _columns, _dense_grid, _open_grid, _rows",
        "aclnn_array._api.routes": "Route",
        "aclnn_array._api.standard.data_types": "FloatInfo, IntegerInfo",
        "aclnn_array._api.standard.inspection": "Info",
        "aclnn_array._api.standard.linalg": "EigResult, QRResult, SVDResult, SlogdetResult",
        "aclnn_array._api.standard.sets":
            "UniqueAllResult, UniqueCountsResult, UniqueInverseResult",
        "aclnn_array._api.ufunc_methods":
            "accumulate as ufunc_accumulate, at as ufunc_at, outer as ufunc_outer, "
            "reduce as ufunc_reduce, reduceat as ufunc_reduceat",
        "aclnn_array._compile.function": "_unpickled as restore_compiled",
        "aclnn_array._core.profiling": "KernelRun, Profile, Work, _Event",
    })

__all__ = [
    "EigResult", "FloatInfo", "Info", "IntegerInfo", "KernelRun", "Profile", "QRResult", "Route",
    "SVDResult", "SlogdetResult", "UniqueAllResult", "UniqueCountsResult", "UniqueInverseResult",
    "Work", "_Event", "_Subscripted", "_columns", "_dense_grid", "_open_grid", "_rows", "restore",
    "restore_compiled", "restore_scalar", "ufunc_accumulate", "ufunc_at", "ufunc_outer",
    "ufunc_reduce", "ufunc_reduceat",
]
