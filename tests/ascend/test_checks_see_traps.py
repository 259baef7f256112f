"""The first-use check, given each bare kernel that the table avoids, finds its fault."""

import pytest

from aclnn_array._checks.trial import Subject, examine
from aclnn_array_ascend._routes.rows import elementwise


def verdict(card, operation, operator, dtype, operands):
    kernel = elementwise(operator)
    subject = Subject(operation, kernel.name, "", (dtype,) * operands, (dtype,))
    return examine(card, subject, kernel).problem


@pytest.mark.parametrize(
    ("operation", "operator", "operands"),
    [
        ("pow", "PowTensorTensor", 2),
        ("exp2", "Exp2", 1),
        ("log2", "Log2", 1),
        ("atan", "Atan", 1),
        ("atan2", "Atan2", 2),
        ("asin", "Asin", 1),
        ("acos", "Acos", 1),
        ("expm1", "Expm1", 1),
        ("logaddexp", "LogAddExp", 2),
        ("sin", "Sin", 1),
        ("tan", "Tan", 1),
    ],
)
def test_an_inaccurate_float32_kernel_fails(operation, operator, operands, a2):
    assert "where NumPy gives" in verdict(a2, operation, operator, "float32", operands)


def test_an_exact_case_has_no_slack(a2):
    assert verdict(a2, "log2", "Log2", "float32", 1) == "it gave 12.999999 where NumPy gives 13.0"
    assert verdict(a2, "log2", "Log2", "float64", 1) is None
