"""Every operation's record on the emulated card, so a new row is tested without a new test."""

import pkgutil

import pytest

import aclnn_array as xp
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array.backend.routes import Op
from aclnn_array_cupy import _routes as cupy_routes
from aclnn_array_numpy import _routes as numpy_routes
from tests import test_records

#: The operations that may leave the card, each with its reason.
ON_THE_HOST = dict.fromkeys(
    ("ndtri", "stdtr", "stdtrit", "chdtrc", "fdtrc", "betainc", "betaincc"),
    "no kernel here is known to match SciPy over the whole domain",
)
#: CUDA has these for real numbers only, so complex ones go to the host.
REAL_KERNELS_ONLY = ("erf", "erfc", "ndtr")


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_matches_numpy_and_stays_on_the_card(name, emulated):
    op, record = OPS[name], records()[name]
    for dtype in test_records.stated_dtypes(record):
        leaves = name in ON_THE_HOST or (name in REAL_KERNELS_ONLY and dtype.kind == "c")
        with xp.options(fallback="allow" if leaves else "error"):
            test_records.check_cases(op, record, dtype, emulated)


@pytest.mark.parametrize("package", [cupy_routes, numpy_routes], ids=["cupy", "numpy"])
def test_the_table_has_the_rows_of_every_module_once(package):
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    keys = [op for name in names for op in getattr(package, name).TABLE]
    assert keys == list(package.TABLE)
    assert all(type(op) is Op for op in keys)
