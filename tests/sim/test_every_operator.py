"""What must hold for all operators: the table decides refusals, and any fault can be applied."""

import numpy as np
import pytest

from aclnn_array_sim._config import CHIPS, FAULT_KINDS, Fault
from aclnn_array_sim._facts import kernels, signature
from aclnn_array_sim._operators import PLANNERS
from tests.sim.raw import CODES, CannError, Out

MATRIX = np.array([[2, 1], [1, 3]])
INDICES = np.array([[1, 0], [0, 1]])
PREDICATES = ("Eq", "Ne", "Lt", "Le", "Gt", "Ge", "Logical", "Is", "Signbit")
VARIANTS = {
    "Cast": "to=float32",
    "DivMod": "mode=2",
    "DivMods": "mode=2",
    "InplaceDivMod": "mode=2",
    "Matmul": "cubeMathType=1",
    "BatchMatMul": "cubeMathType=1",
    "QuantMatmulV3": "out=int32",
    "QuantMatmulV5": "out=int32",
    "IndexPutImpl": "accumulate=true",
}


def sample(name, dtype, chip):
    """Valid arguments of this dtype."""
    x, one = MATRIX.astype(dtype), np.ones((), dtype)[()]
    like, row, point = Out((2, 2), dtype), Out((2,), dtype), Out((), dtype)
    indices, positions = Out((2, 2), "int64"), Out((2,), "int64")
    scale, sums = np.ones(1, "float32"), Out((2, 2), "int32")
    special = {
        ("Add", "Sub"): [x, x.T, 1, like],
        ("Adds",): [x, one, 1, like],
        ("Clamp",): [x, one, None, like],
        ("DivMod",): [x, x, 2, like],
        ("DivMods",): [x, one, 2, like],
        ("InplaceDivMod",): [x, x, 2],
        ("Abs",): [x, Out((2, 2), "float32" if dtype == "complex64" else dtype)],
        ("Cast",): [x, "float32", Out((2, 2), "float32")],
        ("InplaceCopy",): [like, x],
        ("InplaceFillScalar",): [like, one],
        ("Arange",): [0, 2, 1, row],
        ("Linspace",): [0, 1, 2, row],
        ("Equal",): [x, x, Out((1,), bool)],
        ("Trace",): [x, point if x.dtype.kind in "fcV" else Out((), "int64")],
        ("Slogdet",): [x, point, point],
        ("Flip",): [x, [0], like],
        ("SWhere",): [INDICES > 0, x, x, like],
        ("ReduceSum", "Mean"): [x, [0], False, dtype, row],
        ("ProdDim",): [x, 0, False, dtype, row],
        ("All", "Any"): [x, [0], False, Out((2,), bool)],
        ("Amax", "Amin"): [x, [0], False, row],
        ("ArgMax", "ArgMin"): [x, 0, False, positions],
        ("MaxDim", "MinDim"): [x, 0, False, row, positions],
        ("VarCorrection", "Std"): [x, [0], 1, False, row],
        ("Cumsum", "Cumprod"): [x, 0, dtype, like],
        ("Sort",): [x, True, 0, True, like, indices],
        ("Argsort",): [x, 0, True, indices],
        ("SearchSorted",): [x[1], x, False, True, None, indices],
        ("NonzeroV2",): [x, Out((2, 4), "int64")],
        ("MaskedSelect",): [x, INDICES > 0, Out((4,), dtype)],
        ("IndexSelect",): [x, 0, INDICES[0], like],
        ("Gather",): [x, 0, INDICES, like],
        ("InplaceScatter",): [x, 0, INDICES, x, 1],
        ("IndexPutImpl",): [x, [INDICES[0]], x, True, False],
        ("Cat",): [[x[:1], x[1:]], 0, like],
        ("Tril", "Triu"): [x, 1, like],
        ("Matmul",): [x, x, like, 1],
        ("BatchMatMul",): [x[None], x[None], Out((1, 2, 2), dtype), 1],
        ("QuantMatmulV3",): [x, x, scale, None, None, False, True, sums],
        ("QuantMatmulV5",): [x, x, None, scale, *[None] * 5, False, True, 0, sums],
        ("LinalgQr",): [x, 1, like, like],
        ("LinalgCholesky",): [x, True, like],
        ("Svd",): [x, False, True, row, like, like],
        ("TriangularSolve",): [x, x, True, True, False, like, like],
        ("aclRfft1D",): [x, 2, 0, 1, Out((2, 2, 2), dtype)],
    }
    for names, arguments in special.items():
        if name in names:
            return arguments
    kernel = kernels(f"aclnn{name}", chip).get(dtype)
    if name.startswith(PREDICATES) and name not in ("Neg", "LeftShift"):
        like = Out((2, 2), bool)
    elif kernel and kernel.computes_as in ("float32", "float64"):
        like = Out((2, 2), kernel.computes_as)
    inputs = signature(f"aclnn{name}").c_types[:-1]
    return [*(x if c_type == "aclTensor*" else one for c_type in inputs), like]


def accepted_dtypes(operator, chip):
    return kernels(operator, chip, VARIANTS.get(operator.removeprefix("aclnn"), ""))


def status_of(cann, operator, dtype):
    try:
        cann.run(operator, *sample(operator.removeprefix("aclnn"), dtype, cann.sim.config.chip))
        cann.sync()
    except CannError as error:
        return error.code
    return 0


@pytest.mark.parametrize("chip", CHIPS)
def test_exactly_the_listed_dtypes_run(start, chip):
    cann = start(chip=chip)
    surprises = [
        (operator, dtype, status)
        for operator in PLANNERS
        for dtype in CODES
        if (status := status_of(cann, operator, dtype))
        != (0 if dtype in accepted_dtypes(operator, chip) else 161002)
    ]
    assert surprises == []


@pytest.mark.parametrize("kind", sorted(set(FAULT_KINDS) - {"crash", "hang"}))
def test_a_fault_applies_to_any_operator(start, kind):
    cann = start(faults=[Fault(operator, kind) for operator in PLANNERS])
    expected = {"refuse": {161002}, "no_kernel": {561003}, "kernel_fault": {507015, 507018}}
    statuses = {
        (operator, dtype): status_of(cann, operator, dtype)
        for operator in PLANNERS
        for dtype in accepted_dtypes(operator, "a2")
        if dtype in ("bool", "int64", "bfloat16", "float32", "complex64")
    }
    # Indices that change places with the data may well be out of range.
    allowed = expected.get(kind, {0, 507015, 507018} if kind == "swap" else {0})
    if kind == "kernel_fault":  # These wait, and report a fault with their own code.
        waiting = [key for key in statuses if key[0] in ("aclnnNonzeroV2", "aclnnMaskedSelect")]
        assert set(map(statuses.pop, waiting)) == {361001}
    assert {key: status for key, status in statuses.items() if status not in allowed} == {}
