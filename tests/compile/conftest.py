import warnings

import pytest

import aclnn_array as xp
from tests.support import assert_sound, device_named


@pytest.fixture(params=["cpu", "sim:a2", "cuda:0", "ascend:0"])
def place(request, monkeypatch):
    """The default device, where falling back to eager code unasked is an error."""
    device = device_named(request.param, monkeypatch)
    with (
        xp.use_device(device),
        xp.options(default_float="float32"),
        warnings.catch_warnings(action="error", category=xp.PerformanceWarning),
    ):
        yield device
    assert_sound(device)


@pytest.fixture
def counted():
    """Compiles a function. The result's `runs` has an item for each time its Python code ran."""

    def compile_counted(function, **keywords):
        runs = []

        def counting(*args, **named):
            runs.append(None)
            return function(*args, **named)

        counting.__wrapped__ = function
        compiled = xp.compile(counting, **keywords)
        compiled.runs = runs
        return compiled

    return compile_counted
