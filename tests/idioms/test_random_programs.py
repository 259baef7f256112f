"""Seeded programs in NumPy's idioms give NumPy's values, dtypes and aliasing."""

import pytest

import aclnn_array as xp
from tests.idioms.random_programs import run

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("name", "seeds"), [("cpu", range(100)), ("sim:a2", range(100, 120))])
def test_they_agree_with_numpy(name, seeds):
    with xp.use_device(name), xp.options(scalars="numpy"):
        compared = sum(map(run, seeds))
    assert compared > 25 * len(seeds)


def test_they_notice_mutable_scalars():
    wrong_values = 0
    with xp.use_device("cpu"), xp.options(scalars="mutable"):
        for seed in range(20):
            try:
                run(seed)
            except (AssertionError, TypeError, ValueError) as error:
                wrong_values += type(error) is AssertionError
    assert wrong_values
