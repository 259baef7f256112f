from aclnn_array_conformance._bench import host_time


def test_it_runs_over_the_do_nothing_cann():
    best = host_time.measure(rival=None, rounds=1)
    assert {("ascend", "xp.trace(a)"), ("cpu", "a.T"), ("NumPy", "import")} <= set(best)
    assert {("ascend", "chain(a, b)"), ("ascend, no capture", "compiled(a, b)")} <= set(best)
    calls = list(host_time.report(best).columns[1].cells)
    assert calls[-2:] == ["50 ops, captured", "50 ops, planned"]
    verdicts = list(host_time.report(best).columns[-1].cells)
    assert verdicts[:5] == ["no peer"] * 5
    assert set(verdicts[5:]) <= {"met", "MISSED"}
