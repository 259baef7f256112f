"""What float32 mathematics costs on an A2, in launches, bytes and waits."""

import operator

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_sim._config import Fault
from aclnn_array_sim._dtypes import ITEMSIZE
from aclnn_array_sim._executor import Executor
from tests.support import assert_same

LARGE = 2**16
PERIODIC = ["sin", "cos", "tan"]
EXTREMES = {
    "maximum": "Maximum",
    "minimum": "Minimum",
    "max": "Amax",
    "min": "Amin",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
}


def second_call(function, *operands):
    function(*operands)
    with xp.profile() as profile:
        result = function(*operands)
    return profile, result


def units(profile):
    return {kernel.unit for kernel in profile.kernels}


def angles(size):
    return xp.asarray(np.linspace(-6e4, 6e4, size, dtype=np.float32))


@pytest.mark.parametrize("name", PERIODIC)
def test_few_angles_take_three_launches_and_no_wait(name, a2):
    profile, _ = second_call(getattr(xp, name), angles(LARGE - 1))
    assert (len(profile.launches), profile.syncs) == (3, 0)


@pytest.mark.parametrize("name", PERIODIC)
def test_many_moderate_angles_stay_on_the_core_for_one_wait(name, a2, monkeypatch):
    x, moved, run = angles(LARGE), [], Executor.run
    x[5] = np.nan
    profile, _ = second_call(getattr(xp, name), x)
    assert (len(profile.launches), profile.syncs, units(profile)) == (4, 1, {"AI Core"})

    def counting(executor):
        moved.extend(t.size * ITEMSIZE[t.dtype] for t in executor.reads + executor.writes)
        run(executor)

    xp.synchronize()
    monkeypatch.setattr(Executor, "run", counting)
    getattr(xp, name)(x)
    xp.synchronize()
    assert 8 * LARGE < sum(moved) <= 24 * LARGE


@pytest.mark.parametrize("size", [9, LARGE])
def test_compiled_and_deferred_angles_do_not_wait_and_agree(size, a2):
    x, compiled = angles(size), xp.compile(lambda x: xp.sin(x))
    for _ in range(3):
        compiled(x)
    for data in (x, x * 1e20):
        eager = xp.asnumpy(xp.sin(data))
        with xp.options(checks="deferred"):
            deferred = second_call(xp.sin, data)
        for profile, result in (second_call(compiled, data), deferred):
            assert profile.syncs == 0
            assert_same(result, eager)


def extreme(name, m, x):
    return getattr(m, name)(*[x, x[0]][: 1 + name.endswith("imum")])


WITH_NAN = np.float32([[1, 5, 2], [7, np.nan, -3]])


@pytest.mark.parametrize("name", EXTREMES)
def test_an_extreme_is_the_bare_kernel(name, a2):
    profile, result = second_call(extreme, name, xp, xp.asarray(WITH_NAN))
    assert profile.launches == [f"aclnn{EXTREMES[name]}"]
    assert_same(result, extreme(name, np, WITH_NAN))


@pytest.mark.parametrize("name", EXTREMES)
def test_an_unchecked_extreme_is_not_trusted_with_nan(name, unchecked, new_card):
    card = new_card(faults=[Fault(EXTREMES[name], "mishandle_nan", "float32")])
    assert_same(extreme(name, xp, xp.asarray(WITH_NAN, device=card)), extreme(name, np, WITH_NAN))


@pytest.mark.parametrize("name", EXTREMES)
def test_an_extreme_that_loses_nan_is_dropped(name, new_card):
    card = new_card(faults=[Fault(EXTREMES[name], "mishandle_nan", "float32")])
    with pytest.warns(xp.DeviceWarning, match=EXTREMES[name]), xp.options(fallback="error"):
        result = extreme(name, xp, xp.asarray(WITH_NAN, device=card))
    assert_same(result, extreme(name, np, WITH_NAN))


@pytest.mark.parametrize("divisor", [1, 2, 1024.0, 0.25, -4])
@pytest.mark.parametrize("function", [operator.mod, operator.floordiv])
def test_division_by_a_power_of_two(function, divisor, a2):
    profile, _ = second_call(function, angles(9), divisor)
    assert len(profile.launches) <= 6
    assert (profile.syncs, units(profile)) == (0, {"AI Core"})


@pytest.mark.parametrize(("exponent", "launches"), [(2, 1), (3, 2), (-1, 1), (0.5, 4), (2.2, 1)])
def test_a_power_by_a_scalar(exponent, launches, a2):
    profile, _ = second_call(operator.pow, angles(9), exponent)
    assert (len(profile.launches), profile.syncs, units(profile)) == (launches, 0, {"AI Core"})


@pytest.mark.parametrize("function", [operator.lshift, operator.rshift])
@pytest.mark.parametrize("shape", [(), (1,), (2, 1)])
def test_a_shift_count_is_broadcast(function, shape, unchecked, new_card):
    values, count = np.arange(6, dtype=np.int32).reshape(2, 3) + 2**24, np.full(shape, 1, np.int32)
    with xp.use_device(new_card()), xp.profile() as profile:
        assert_same(function(xp.asarray(values), xp.asarray(count)), function(values, count))
    assert any("Shift" in launch for launch in profile.launches)
