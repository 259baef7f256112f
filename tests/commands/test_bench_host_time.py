import re

import aclnn_array as xp
from aclnn_array._api.array.absent import INSTEAD
from aclnn_array._api.examples import public_functions
from aclnn_array_conformance._bench import host_time, survey, survey_calls


def test_it_runs_over_the_do_nothing_cann():
    best = host_time.measure(rival=None, rounds=1)
    assert {("ascend", "xp.trace(a)"), ("cpu", "a.T"), ("NumPy", "import")} <= set(best)
    assert {("ascend", "chain(a, b)"), ("ascend, no capture", "compiled(a, b)")} <= set(best)
    calls = list(host_time.report(best).columns[1].cells)
    assert calls[-2:] == ["50 ops, captured", "50 ops, planned"]
    verdicts = list(host_time.report(best).columns[-1].cells)
    assert verdicts[:5] == ["no peer"] * 5
    assert set(verdicts[5:]) <= {"met", "MISSED"}


def test_the_survey_ranks_calls_on_both_devices():
    names = ["a + b", "v[j]", "sum", "bitwise_and", "a.T", "nonzero"]
    cpu, ascend = map(survey.best_of, host_time.surveyed(1, *names))
    assert set(cpu) == set(names)
    assert set(ascend) == set(names) - {"nonzero"}  # The size of its result is data.
    assert (ascend["a + b"].launches, ascend["a.T"].launches) == (1, 0)
    tables = list(survey.report(cpu, ascend))
    assert [table.row_count for table in tables] == [6, 6, 4, 4]
    assert set(tables[0].columns[0].cells) == set(names)
    ratios = [float(cell) for cell in tables[0].columns[-1].cells]
    assert ratios == sorted(ratios, reverse=True)


def test_the_survey_leaves_out_no_function_or_member():
    texts = " ".join(case.name for case in survey_calls.cases())
    members = [name for name in vars(xp.Array) if not name.startswith("_") and name not in INSTEAD]
    assert {*public_functions(), *members} <= {*texts.split(), *re.findall(r"fft\.\w+|\w+", texts)}
