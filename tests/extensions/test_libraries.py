"""Our arrays in other libraries: NumPy's answer, on the device that the input was on."""

import dask
import dask.array as da
import einops.array_api as einops
import numpy as np
import opt_einsum
import pandas as pd
import pytest
import xarray as xr
from dask.sizeof import sizeof
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import aclnn_array as xp
from tests.extensions.placement import assert_like, on_cpu_and_a2, place

__all__ = ["place"]
pytestmark = on_cpu_and_a2

VALUES = np.random.default_rng(0).normal(size=(6, 4))
GAPPY = np.where(VALUES > 1, np.nan, VALUES)

XARRAY = {
    "arithmetic": lambda a: a * 2 + a.isel(t=0),
    "ufunc": lambda a: np.exp(a),
    "bare array first": lambda a: a.data * a,
    "mean": lambda a: a.mean("t"),
    "std": lambda a: a.std("t", ddof=1),
    "sum": lambda a: a.sum(),
    "max": lambda a: a.max("x"),
    "argmax": lambda a: a.argmax("t"),
    "median": lambda a: a.median("t"),
    "quantile": lambda a: a.quantile([0.25, 0.5], "t"),
    "count": lambda a: a.count("t"),
    "cumsum": lambda a: a.cumsum("t"),
    "diff": lambda a: a.diff("t"),
    "sel": lambda a: a.sel(t=[4, 1]),
    "transpose": lambda a: a.transpose(),
    "where": lambda a: a.where(a > 0),
    "fillna": lambda a: a.fillna(0),
    "clip": lambda a: a.clip(-0.5, 0.5),
    "round": lambda a: a.round(1),
    "astype": lambda a: a.astype("float32"),
    "shift": lambda a: a.shift(t=1),
    "roll": lambda a: a.roll(t=2),
    "rolling": lambda a: a.rolling(t=3).mean(),
    "coarsen": lambda a: a.coarsen(t=2).mean(),
    "groupby": lambda a: a.groupby("season").mean(),
    "anomaly": lambda a: a.groupby("season") - a.groupby("season").mean(),
    "weighted": lambda a: a.weighted(abs(a.fillna(1))).mean("t"),
    "dot": lambda a: xr.dot(a.fillna(0), a.fillna(1), dim="t"),
    "concat": lambda a: xr.concat([a, a], "t"),
    "stack": lambda a: a.stack(z=("t", "x")),
    "zeros_like": lambda a: xr.zeros_like(a),
}


def labelled(values):
    coordinates = {"t": np.arange(6), "season": ("t", [0, 1, 2, 0, 1, 2])}
    return xr.DataArray(values, coordinates, ("t", "x"))


@pytest.mark.parametrize("job", XARRAY)
def test_xarray(place, job):
    with xp.use_device(place), xp.options(fallback="error"):  # xarray names no device.
        result = XARRAY[job](labelled(xp.asarray(GAPPY)))
    assert_like(result.data, XARRAY[job](labelled(GAPPY)).data, place)


DASK = {
    "arithmetic": lambda a: da.exp(a) * 2 + a[0],
    "sum": lambda a: a.sum(axis=0),
    "mean": lambda a: a.mean(),
    "std": lambda a: a.std(axis=0, ddof=1),
    "max": lambda a: a.max(axis=1),
    "argmax": lambda a: a.argmax(axis=0),
    "nanmean": lambda a: da.nanmean(da.where(a > 1, np.nan, a), axis=1),
    "cumsum": lambda a: a.cumsum(axis=0),
    "matmul": lambda a: a.T @ a,
    "tensordot": lambda a: da.tensordot(a, a, axes=(0, 0)),
    "einsum": lambda a: da.einsum("ij,ik->jk", a, a),
    "rechunk": lambda a: a.rechunk((2, 4), method="tasks"),
    "reshape": lambda a: a.reshape(-1),
    "slices": lambda a: a[::-2, [3, 0]],
    "mask": lambda a: a[a > 0],
    "stack": lambda a: da.stack([a, -a]).astype("float32"),
    "overlap": lambda a: a.map_overlap(lambda b: np.roll(b, 1, 0), depth=1, boundary="periodic"),
    "inverse": lambda a: a[:4].rechunk(-1).map_blocks(np.linalg.inv, dtype=float),
}


@pytest.mark.parametrize("job", DASK)
def test_dask(place, job):
    def run(values):
        return DASK[job](da.from_array(values, chunks=(3, 2))).compute(scheduler="threads")

    with xp.profile() as seen:
        result = run(xp.asarray(VALUES, device=place))
    assert_like(result, run(VALUES), place)
    assert not seen.host_fallbacks


def test_a_dask_array_meets_one_of_ours_once_the_type_is_registered(place):
    da.register_chunk_type(xp.Array)
    x = xp.asarray(VALUES, device=place)
    result = (x[0] + da.from_array(x, chunks=3) * x).compute(scheduler="threads")
    assert_like(result, VALUES[0] + VALUES**2, place)


def test_dask_weighs_and_names_an_array_without_reading_it(place):
    x = xp.zeros(10_000, device=place)
    with xp.profile() as seen:
        assert 80_000 <= sizeof(x) < 81_000
        assert dask.base.tokenize(x) != dask.base.tokenize(x + 1)
    assert seen.bytes_to_host == 0


@pytest.mark.parametrize(
    "job",
    [
        lambda a: einops.rearrange(a, "(a b) c -> b (c a)", a=2),
        lambda a: einops.reduce(a, "(a b) c -> a c", "mean", a=2),
        lambda a: einops.repeat(a, "a b -> a n b", n=2),
        lambda a: einops.pack([a, a[:, 0]], "a *")[0],
        lambda a: opt_einsum.contract("ij,kj,kl->il", a, a, a),
        lambda a: opt_einsum.contract("ij,ij,ik->ki", a, a, a),
        lambda a: opt_einsum.contract("ii->", a[:4]),
    ],
)
def test_einops_and_opt_einsum(place, job):
    with xp.options(fallback="error"):
        assert_like(job(xp.asarray(VALUES, device=place)), job(VALUES), place)


def picture(a):
    figure = Figure(figsize=(3, 2), dpi=40)
    axes = figure.subplots(2, 3).ravel()
    axes[0].plot(a[:, 0], a[:, 1:])
    axes[0].fill_between(a[:, 0], a[:, 1], a[:, 2])
    axes[1].scatter(a[:, 0], a[:, 1], c=a[:, 2], s=abs(a[:, 3]) * 20)
    axes[2].hist(a.ravel(), bins=4)
    axes[3].imshow(a, vmin=a.min(), vmax=a.max())
    axes[4].errorbar(a[:, 0], a[:, 1], yerr=abs(a[:, 2]))
    axes[4].bar(a[:, 0], a[:, 1])
    axes[5].contourf(a)
    for one in axes:
        one.set_axis_off()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def test_matplotlib_draws_the_same_pixels(place):
    x = xp.asarray(VALUES, device=place)
    with xp.options(implicit_transfer="allow"):
        np.testing.assert_array_equal(picture(x), picture(VALUES))


def test_pandas_takes_our_arrays_and_gives_them_back(place):
    x = xp.asarray(VALUES, device=place)
    with xp.options(implicit_transfer="allow"):
        frame, columns = pd.DataFrame(x), pd.DataFrame({"a": x[:, 0], "b": x[:, 1]})
        series = pd.Series(x[:, 0])
    pd.testing.assert_frame_equal(frame, pd.DataFrame(VALUES))
    pd.testing.assert_frame_equal(columns, pd.DataFrame({"a": VALUES[:, 0], "b": VALUES[:, 1]}))
    pd.testing.assert_series_equal(series, pd.Series(VALUES[:, 0]))
    assert_like(xp.asarray(frame, device=place), VALUES, place)
    assert_like(xp.add(x, frame), VALUES * 2, place)
