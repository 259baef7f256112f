"""The programs of docs/examples, at small sizes, against answers found in other ways."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.signal

import aclnn_array as xp

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"

on_cpu_and_a2 = pytest.mark.parametrize("device", ["cpu", "sim:a2"], indirect=True)
pytestmark = pytest.mark.filterwarnings("error::aclnn_array.PerformanceWarning")


@pytest.fixture(autouse=True)
def _stays_on_the_device():
    with xp.options(fallback="error"):
        yield


def example(name):
    return SimpleNamespace(**runpy.run_path(EXAMPLES / f"{name}.py"))


def assert_close(actual, expected, device, **tolerance):
    assert actual.device == device
    np.testing.assert_allclose(xp.asnumpy(actual), expected, **tolerance)


@on_cpu_and_a2
def test_heat_equation(device):
    plate = example("heat_equation").main(points=41, steps=20, width=0.1)
    variance = 0.1**2 + 2 * 20 * 0.2 / 40**2
    profile = np.exp(-((np.linspace(0, 1, 41) - 0.5) ** 2) / (2 * variance))
    assert_close(plate, 0.1**2 / variance * np.outer(profile, profile), device, atol=2e-3)


@on_cpu_and_a2
def test_kalman_filters(device):
    kalman, steps = example("kalman_filters"), 8
    raw, filtered = kalman.main(targets=20, steps=steps)
    assert filtered < 0.8 * raw
    # The last estimate is the mean of a Gaussian, given all the measurements at once.
    noise, measured = np.float32([0.5, 2]), np.random.default_rng(0).random((steps, 2, 2), "f")
    time = np.arange(1.0, steps + 1)
    kicks = kalman.ACCELERATION * np.tril(time[:, None] - time + 0.5)
    prior = 1 + np.outer(time, time) + kicks @ kicks.T
    expected = [
        prior[-1] @ np.linalg.solve(prior + sigma**2 * np.eye(steps), measured[:, target])
        for target, sigma in enumerate(noise)
    ]
    estimates = kalman.track(xp.asarray(measured), xp.asarray(noise))
    assert_close(estimates[-1], expected, device, atol=1e-5)


@on_cpu_and_a2
def test_spectrum(device, tmp_path):
    spectrum, plot = example("spectrum"), tmp_path / "plot.png"
    assert_close(spectrum.main(seconds=4, plot=plot), [50, 120], device)
    assert plot.read_bytes().startswith(b"\x89PNG")
    signal = np.random.default_rng(0).standard_normal(1000, np.float32)
    ours = spectrum.welch(xp.asarray(signal), 64)
    for actual, expected in zip(ours, scipy.signal.welch(signal, 1024, nperseg=64), strict=True):
        assert_close(actual, expected, device, rtol=1e-4)


def test_pca_and_ridge(run_python):
    """In a process of its own, since SciPy reads its variable on import."""
    script = f"""
        import runpy, numpy as np, aclnn_array as xp
        main = runpy.run_path({str(EXAMPLES / "pca_ridge.py")!r})["main"]
        results = {{}}
        for device in ("cpu", "sim:a2"):
            xp.set_default_device(device)
            results[device] = main(200, 32)
        main.__globals__["xp"] = np
        for device, (predicted, score) in results.items():
            assert str(predicted.device) == device and score > 0.95
            np.testing.assert_allclose(xp.asnumpy(predicted), main(200, 32)[0], atol=1e-4)
    """
    run_python(script, SCIPY_ARRAY_API="1", ACLNN_ARRAY_FALLBACK="error")


@on_cpu_and_a2
def test_climatology(device):
    climate = example("climatology")
    assert_close(climate.main(years=6, latitudes=6), climate.WARMING, device, atol=0.015)
    field = climate.temperatures(3, 4, xp.random.default_rng(1))
    months = xp.asnumpy(field.data).astype(float).reshape(3, 12, 4, 8)
    by_latitude = (months - months.mean(axis=0)).mean(axis=(1, 3))
    expected = np.average(by_latitude, axis=1, weights=np.cos(np.deg2rad(field.lat.values)))
    assert_close(climate.yearly_global_anomaly(field).data, expected, device, atol=1e-5)
