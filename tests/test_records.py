"""Every operation against NumPy, on the cases of its record, for every dtype, layout and device."""

from itertools import cycle

import pytest

import aclnn_array as xp
from aclnn_array._core.call import describe
from aclnn_array._core.op import is_among
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_meets_record, placed, saturates


def stated_dtypes(record):
    return [dtype for dtype in DTYPES if is_among(dtype, record.dtypes)]


def test_every_operation_has_a_record():
    assert {op.base.name for op in OPS.values()} == set(records())


def check_cases(op, record, dtype, device):
    cases = list(record.cases(Samples(dtype, nonfinite=not saturates(device))))
    assert cases, f"the record states {dtype}, and has no case for it"
    layouts = cycle([*ARRANGEMENTS, "dense"])
    for _ in range(DTYPES.index(dtype)):  # Each dtype meets a case in another layout.
        next(layouts)
    for case in cases:
        count = len(case) - len(op.params)
        values, params = case[:count], case[count:]
        operands = [placed(x, device, next(layouts), seed) for seed, x in enumerate(values)]
        call = describe(op, device, operands, params)
        results = op(*operands, *params)
        results = results if isinstance(results, tuple) else (results,)
        if record.canonical:
            results = map(xp.asarray, record.comparable(list(map(xp.asnumpy, results))))
        assert_meets_record(results, record, call, values, device)


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_matches_numpy(name, device):
    for dtype in stated_dtypes(records()[name]):
        check_cases(OPS[name], records()[name], dtype, device)


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_refuses_the_dtypes_that_its_record_leaves_out(name):
    op, record = OPS[name], records()[name]
    stated = stated_dtypes(record)
    case = next(iter(record.cases(Samples(stated[-1]))))
    count = len(case) - len(op.params)
    for dtype in set(DTYPES) - set(stated):
        operands = [
            xp.ones(x.shape, dtype if x.dtype == stated[-1] else x.dtype, device="cpu")
            for x in case[:count]
        ]
        with pytest.raises(TypeError, match=f"not defined for {dtype}|not {dtype}|in float64"):
            op(*operands, *case[count:])


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_works_in_exactly_the_dtypes_that_it_claims(name):
    op, record, cpu = OPS[name], records()[name], xp.Device("cpu")
    used = set()
    for dtype in stated_dtypes(record):
        for case in record.cases(Samples(dtype)):
            count = len(case) - len(op.params)
            operands = [xp.asarray(x, device=cpu) for x in case[:count]]
            used.add(describe(op, cpu, operands, case[count:]).dtype)
    assert used == set(filter(op.takes, DTYPES))
