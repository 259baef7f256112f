"""Runs records and random programs in generated kernels on the simulator. The tests take a sample.

python -m tests.ascend.generated                      `brief`, then 200 programs: minutes
python -m tests.ascend.generated records [NAME...]    every case in every dtype: hours
python -m tests.ascend.generated brief [NAME...]      every case and every dtype, in fewer kernels
python -m tests.ascend.generated programs FIRST_SEED COUNT
"""

import sys
import warnings
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

import aclnn_array as xp
from aclnn_array._core import router
from aclnn_array._core.call import describe
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.samples import Samples
from aclnn_array_ascend._routes import generated
from tests import support
from tests.compile.random_programs import check_program
from tests.test_records import check_cases, stated_dtypes

LIMITS = generated.EAGER_LIMITS


@contextmanager
def always_fused(device):
    """Every eager call that can be fused is, whatever its size and its stock route."""
    limits = mock.patch.dict(device._backend.tuning.limits, {limit.name: 0 for limit in LIMITS})
    with limits, mock.patch.object(generated, "_limit_for", return_value=LIMITS[0]):
        router.forget_choices(device)
        try:
            yield
        finally:
            router.forget_choices(device)


def fused_launches(device, work):
    runs = support.simulator_of(device).kernel_runs
    xp.synchronize(device)
    runs.clear()
    work()
    xp.synchronize(device)
    return list(runs)


def _flat(case, count):
    return (*(np.tile(x.ravel(), 2) for x in np.broadcast_arrays(*case[:count])), *case[count:])


def check_briefly(name, dtype, device):
    """Elementwise cases are flattened, so they share a kernel. The dtypes share out other cases."""
    op, record = OPS[name], records()[name]
    cases = list(record.cases(Samples(dtype)))
    dtypes = stated_dtypes(record)
    for number, case in enumerate(cases):
        count = len(case) - len(op.params)
        if op.elementwise:
            case = _flat(case, count)
        elif (number - dtypes.index(dtype)) % min(len(dtypes), len(cases)):
            continue
        operands = [xp.asarray(x, device=device) for x in case[:count]]
        call, results = describe(op, device, operands, case[count:]), op(*operands, *case[count:])
        results = results if isinstance(results, tuple) else (results,)
        if record.canonical:
            results = map(xp.asarray, record.comparable(list(map(xp.asnumpy, results))))
        support.assert_meets_record(results, record, call, case[:count], device)


def _jobs(device, kind=None, *arguments):
    if kind is None:
        yield from _jobs(device, "brief")
        yield from _jobs(device, "programs", 0, 200)
        return
    if kind not in ("records", "brief", "programs"):
        sys.exit(__doc__)
    if kind == "programs":
        first, count = map(int, arguments)
        for seed in range(first, first + count):
            yield f"program {seed}", partial(check_program, seed)
        return
    with always_fused(device):
        for name in arguments or sorted(records()):
            op, record = OPS[name], records()[name]
            for dtype in stated_dtypes(record) if generated.rows_for(op) else ():
                whole = partial(check_cases, op, record, dtype, device)
                brief = partial(check_briefly, name, dtype, device)
                yield f"{name} of {dtype}", brief if kind == "brief" else whole


def main(*arguments):
    device, failures, jobs = support.with_own_kernels(support.simulated("a2")), 0, 0
    warnings.simplefilter("error", xp.DeviceWarning)
    with xp.use_device(device), xp.options(fallback="allow"), np.errstate(all="ignore"):
        for name, job in _jobs(device, *arguments):
            jobs += 1
            if sys.stderr.isatty():  # A long kernel takes seconds to build.
                print(f"{name:60}", end="\r", file=sys.stderr)
            try:
                job()
            except Exception as error:
                failures += 1
                print(f"{name}: {error!r} {getattr(error, '__notes__', '')}", flush=True)
    print(f"{jobs} run, {failures} failed, {len(device._backend.own.functions)} kernels")
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
