"""The private names that pickles hold. Their definitions may move, but these names stay."""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.io.pickling import restore, restore_scalar
from aclnn_array._api.routes import Route
from aclnn_array._api.standard.data_types import FloatInfo, IntegerInfo
from aclnn_array._api.standard.inspection import Info
from aclnn_array._api.standard.linalg import EigResult, QRResult, SVDResult, SlogdetResult
from aclnn_array._api.standard.sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from aclnn_array._api.ufuncs import run_ufunc_method

__all__ = [
    "EigResult", "FloatInfo", "Info", "IntegerInfo", "QRResult", "Route", "SVDResult",
    "SlogdetResult", "UniqueAllResult", "UniqueCountsResult", "UniqueInverseResult", "restore",
    "restore_scalar", "run_ufunc_method",
]
