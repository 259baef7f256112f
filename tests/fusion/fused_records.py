"""Runs the records' cases in a device's fused code, all in one compiled function."""

from itertools import cycle

import aclnn_array as xp
from aclnn_array._core.call import describe
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_meets_record, placed


def _cases(device, dtype, fuses):
    """For each operation a case that fuses: the call, its NumPy operands, and ours."""
    layouts = cycle([*ARRANGEMENTS, "dense"])
    for name, record in records().items():
        op, found = OPS[name], []
        for case in record.cases(Samples(dtype)):
            values = case[: len(case) - len(op.params)]
            operands = [placed(x, device, next(layouts), seed) for seed, x in enumerate(values)]
            try:
                call = describe(op, device, operands, case[len(values) :])
            except TypeError:
                continue  # The operation is not defined for this dtype.
            if fuses(call):
                found.append((call, values, operands))
        if found:  # Each dtype takes another case, since every one is a kernel to compile.
            yield found[0 if op.elementwise else DTYPES.index(dtype) % len(found)]


def check_fused_records(device, dtype, fuses):
    cases = sorted(_cases(device, dtype, fuses), key=lambda case: case[0].result.shape)
    calls = [call for call, _, _ in cases]
    assert {call.op.name for call in calls} >= {"add", "abs", "where", "astype", "sum", "argmax"}

    def everything(operands):
        pairs = zip(calls, operands, strict=True)
        return [call.op(*arrays, *call.params) for call, arrays in pairs]

    answers = xp.compile(everything, strict=True)([operands for _, _, operands in cases])
    for (call, values, _), answer in zip(cases, answers, strict=True):
        results = answer if isinstance(answer, tuple) else (answer,)
        assert_meets_record(results, records()[call.op.name], call, values, device)
