"""The cases, the measures and the reproducing lines of a conformance run."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records.record import Record
from aclnn_array_conformance._conformance.accuracy import measure
from aclnn_array_conformance._conformance.cases import Subject, all_cases, recorded_cases
from aclnn_array_conformance._conformance.reproduction import reproduction
from aclnn_array_conformance._conformance.trial import examine
from aclnn_array_sim._config import Fault

pytestmark = pytest.mark.usefixtures("unchecked")


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


def subject(operation, dtype="float32", seed=0):
    return Subject(operation, dtype, seed, quick=True, saturates=False)


def result_of(device, *args):
    return examine(xp.Device(device), subject(*args), lambda result, case: None)


def cases_of(*args):
    return all_cases(subject(*args), recorded_cases(subject(*args)))


@pytest.mark.parametrize("operation", ["add", "sum", "sort", "linalg.inv", "matmul"])
def test_edge_shapes(operation):
    firsts = [(case.values[0], case.layouts[0]) for case in cases_of(operation)]
    assert any(x.size == 0 for x, _ in firsts)
    assert any(x.ndim == 9 for x, _ in firsts)
    assert any(how == "broadcast" for _, how in firsts)
    assert any(x.ndim == 0 for x, _ in firsts) == (operation in ("add", "sum"))


def test_the_seed_decides_the_inputs():
    digests = [result_of("cpu", "add", "float32", seed)["inputs"] for seed in (1, 2, 1)]
    assert digests[0] == digests[2] != digests[1]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_correct_rounding_is_within_half_an_ulp(dtype):
    result = result_of("cpu", "divide", dtype)
    if dtype == "float64" and np.finfo(np.longdouble).eps == np.finfo(dtype).eps:
        assert (result["reference"], result["max_ulp"]) == ("same precision", 0)
    else:
        assert result["reference"] == ("longdouble" if dtype == "float64" else "float64")
        assert 0.25 < result["max_ulp"] <= 0.501


def test_it_says_where_there_is_no_wider_reference():
    assert result_of("cpu", "linalg.svd", "float64")["reference"] == "same precision"
    assert result_of("cpu", "add", "int8")["reference"] == "exact"


def test_errors_are_in_gaps_between_floats():
    record, right = Record(None, None, ulp=4), np.float32([1, 1000])
    for steps, passes in [(3, True), (9, False)]:
        off = (right.view(np.int32) + np.int32([0, steps])).view(np.float32)
        found = measure(record, off, right, right.astype(float), True)
        assert (found.max_ulp, found.problem is None) == (steps, passes)
    assert measure(record, right * np.float32("nan"), right, right.astype(float), True).problem


def test_small_defects_are_reported_without_failing(new_card):
    flushing = result_of(new_card(faults=(Fault("Neg", "flush"),)), "negative")
    assert flushing["status"] == "pass"
    assert min(flushing["zero_signs"], flushing["flushed_subnormals"]) > 0
    clean = result_of("cpu", "negative")
    assert (clean["zero_signs"], clean["flushed_subnormals"], clean["max_ulp"]) == (0, 0, 0)
    rounding = result_of(new_card(faults=(Fault("Div", "ulp"),)), "divide")
    assert rounding["status"] == "pass"
    assert 1 <= rounding["max_ulp"] <= 1.5


def test_a_kernel_that_misreads_layouts_fails(new_card):
    result = result_of(new_card(faults=(Fault("Neg", "ignore_offset"),)), "negative")
    assert result["status"] == "fail"
    assert result["failures"][0]["case"].startswith(("shifted", "strided"))


@pytest.mark.parametrize(
    ("operation", "dtype"),
    [("add", "bfloat16"), ("div", "uint64"), ("sum", "complex64"), ("concat", "bool")],
)
def test_reproducing_lines_make_the_very_operands(operation, dtype):
    try:
        for case in cases_of(operation, dtype):
            made = {}
            exec(reproduction(subject(operation, dtype), case, "cpu"), made)
            for number, operand in enumerate(case.operands(xp.Device("cpu")), 1):
                x = made[f"x{number}"]
                assert (x.dtype, x.shape) == (operand.dtype, operand.shape)
                assert xp.asnumpy(x).tobytes() == xp.asnumpy(operand).tobytes()
                if x.size > 1 and 1 not in x.shape:
                    assert x._layout.strides == operand._layout.strides
    finally:
        xp.set_default_device(None)
