"""Every operation against NumPy, on the cases of its record, for every dtype, layout and device."""

from itertools import cycle

import pytest

import aclnn_array as xp
from aclnn_array._core.call import describe
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_meets_record, placed, saturates


def test_every_operation_has_a_record():
    assert {op.base.name for op in OPS.values()} == set(records())


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_matches_numpy(name, device):
    op, record, compared = OPS[name], records()[name], 0
    layouts = cycle([*ARRANGEMENTS, "dense"])
    for dtype in DTYPES:
        for case in record.cases(Samples(dtype, nonfinite=not saturates(device))):
            count = len(case) - len(op.params)
            values, params = case[:count], case[count:]
            operands = [placed(x, device, next(layouts), seed) for seed, x in enumerate(values)]
            try:
                call = describe(op, device, operands, params)
            except TypeError:
                continue  # The operation is not defined for this dtype.
            results = op(*operands, *params)
            results = results if isinstance(results, tuple) else (results,)
            if record.canonical:
                results = map(xp.asarray, record.comparable(list(map(xp.asnumpy, results))))
            assert_meets_record(results, record, call, values, device)
            compared += 1
    assert compared
