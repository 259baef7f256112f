import pytest

from tests.sim.raw import Cann


@pytest.fixture
def start():
    """Opens simulators, and fails the test if one ends with a violation that nobody expected."""
    opened = []

    def open_one(**config):
        opened.append(Cann(**config))
        return opened[-1]

    yield open_one
    assert [violation for cann in opened for violation in cann.sim.violations] == []


@pytest.fixture
def cann(start):
    return start()
