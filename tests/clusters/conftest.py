import signal

import pytest

from tests.clusters.probes import PATIENCE_SECONDS


@pytest.fixture(autouse=True)
def _no_hanging():
    """A cluster that has lost a task waits for ever, and so would the whole run."""
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(2 * PATIENCE_SECONDS)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)
