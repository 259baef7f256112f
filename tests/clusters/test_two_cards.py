"""One cluster of two simulated cards, with default settings, and a client that has no card."""

import os
import threading

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import wait, worker_client

import aclnn_array as xp
from tests import support
from tests.clusters import probes
from tests.clusters.probes import CARDS, counted, place_of, places

VALUES = np.random.default_rng(0).normal(size=(24, 16))


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACLNN_ARRAY_FALLBACK", "error")
        with probes.connected(CARDS, worker_dashboard_address=":0") as client:
            yield client


def test_each_worker_has_its_own_process_and_its_card_in_every_thread(client):
    def in_a_new_thread():
        found = []
        thread = threading.Thread(target=lambda: found.append(probes.default_device()))
        thread.start()
        thread.join()
        return [*found, probes.default_device()]

    for name, card in enumerate(CARDS):
        assert client.submit(in_a_new_thread, workers=[name], pure=False).result() == [card, card]
    assert sorted(client.run(probes.default_device).values()) == CARDS
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
    workers = client.scheduler_info()["workers"].values()
    assert sorted((one["name"], one["device"], one["nthreads"]) for one in workers) == [
        (name, card, 1) for name, card in enumerate(CARDS)
    ]
    assert {one["device_memory_limit"] for one in workers} == {int(0.7 * (32 << 30))}


def test_everything_listens_on_loopback(client):
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    here, there = probes.listening([psutil.Process()]), probes.listening(workers)
    # The scheduler, its dashboard and two nannies; each worker and its own HTTP server.
    assert len(here) >= 4
    assert len(there) == 4
    assert {address.ip for address in here | there} == {"127.0.0.1"}


def roll(block):
    return np.roll(block, 1, 0) + block


def assigned(a):
    a = a + 0
    a[a > 1] = 0
    a[0] = a[9]
    return a


JOBS = {
    "ones": lambda a, _: da.ones((6, 4), chunks=3),
    "zeros": lambda a, _: da.zeros(7, chunks=3, dtype="i2"),
    "empty": lambda a, _: da.empty(7, chunks=3, dtype="u1") * 0,
    "full": lambda a, _: da.full((6, 4), 2.5, chunks=3),
    "arange": lambda a, _: da.arange(2, 50, 3, chunks=5),
    "like": lambda a, _: da.arange(9, chunks=5, like=a) + da.ones_like(a[0, :9]),
    "linspace": lambda a, _: da.linspace(0, 1, 9, chunks=4).to_backend(),
    "from NumPy": lambda a, _: da.from_array(VALUES, 8).to_backend(),
    "generator": lambda a, _: da.random.default_rng(1).normal(size=(6, 4), chunks=3),
    "random state": lambda a, _: da.random.RandomState(1).randint(9, size=7, chunks=3),
    "elementwise": lambda a, _: da.where(a > 0, da.exp(a) * 2, a[0]).astype("f4"),
    "bare operands": lambda a, n: n.arange(16.0) + a * n.asarray(2.0) - VALUES,
    "sum": lambda a, _: a.sum(axis=0),
    "mean": lambda a, _: a.mean(axis=1),
    "std": lambda a, _: a.std(),
    "var": lambda a, _: a.var(axis=0, ddof=1),
    "nanstd": lambda a, _: da.nanstd(da.where(a > 1, np.nan, a), axis=0),
    "max": lambda a, _: a.max(),
    "argmax": lambda a, _: a.argmax(axis=0),
    "cumsum": lambda a, _: a.cumsum(axis=0),
    "matmul": lambda a, _: a.T @ a,
    "einsum": lambda a, _: da.einsum("ij,ik->jk", a, a),
    "map_blocks(inv)": lambda a, n: a.map_blocks(n.linalg.inv, dtype=None if n is xp else float),
    "map_overlap": lambda a, _: a.map_overlap(roll, depth=1, boundary="periodic"),
    "map_overlap with 0": lambda a, _: a.map_overlap(roll, depth=1, boundary=0),
    "map_overlap reflecting": lambda a, _: a.map_overlap(roll, depth=2, boundary="reflect"),
    "rechunk": lambda a, _: a.rechunk((24, 1)).rechunk((1, 16)),
    "indexing": lambda a, _: a[::-2, [9, 0]],
    "assignment": lambda a, _: assigned(a),
    "concatenate": lambda a, _: da.concatenate([a, da.ones((3, 16))]),
    "qr": lambda a, _: abs(da.linalg.qr(a[:, :4])[1]),
    "div": lambda a, n: xp.div(a, 0.25, rounding_mode="floor") if n is xp else a // 0.25,
    "isposinf": lambda a, n: (xp if n is xp else da).isposinf(da.where(a > 1, np.inf, a)),
    "trace": lambda a, n: n.trace(a, 1),
    "array_equal": lambda a, n: xp.array_equal(a, a.rechunk(5)) if n is xp else (a == a).all(),
    "inv": lambda a, n: (
        xp.linalg.inv(a.reshape(24, 4, 4))
        if n is xp
        else a.reshape(24, 4, 4).rechunk(-1).map_blocks(np.linalg.inv, dtype=float)
    ),
}


def with_numpy(job):
    with dask.config.set({"array.backend": "numpy"}):
        return job(da.from_array(VALUES, 8), np).compute(scheduler="sync")


@pytest.fixture(scope="module")
def a(client):
    return da.from_array(xp.asarray(VALUES, device="cpu"), 8).persist()


@pytest.mark.parametrize("job", JOBS)
def test_chunks_stay_on_the_cards(client, a, job):
    with xp.use_device("cpu"):
        lazy = JOBS[job](a, xp)
    result = lazy.persist()
    assert places(client, result) == {"own device"}
    support.assert_same(result.compute(), with_numpy(JOBS[job]), ulp=4096, normwise=True)


@pytest.fixture(scope="module")
def on_one_card(client):
    with dask.annotate(workers=[0]):
        x = da.from_array(VALUES, 8).to_backend()
    return x.persist(optimize_graph=False)


@pytest.mark.parametrize("job", JOBS)
def test_no_task_copies_a_chunk_to_the_host(client, on_one_card, job):
    wait(on_one_card)
    with counted(client) as counts, xp.use_device("cpu"):
        wait(client.persist(JOBS[job](on_one_card, xp), workers=[0]))
    # inv reads a flag for each matrix, and indexing checks the positions that argmax has found.
    flags = {"map_blocks(inv)": 6, "inv": 24, "argmax": 2 * 16 * 8}.get(job, 0)
    assert (counts[0]["down"], counts[0]["fallbacks"]) == (flags, [])
    if job not in ("from NumPy", "bare operands", "generator"):
        assert counts[0]["up"] < VALUES.nbytes / 8


def test_what_we_cannot_hold_stays_numpys(client):
    assert places(client, da.full(4, "text", dtype="U4", chunks=2).persist()) == {"ndarray"}
    assert places(client, da.zeros_like(da.from_array(VALUES, 8)).persist()) == {"ndarray"}


def test_chunks_go_back_to_numpy(client, a):
    result = a.to_backend("numpy").compute()
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, VALUES)


XARRAY = {
    "anomaly": lambda a: (a - a.mean("t")) / a.std("t"),
    "where": lambda a: np.exp(a.where(a > 0)).sum("x"),
    "groupby": lambda a: a.groupby("season").mean(),
    "rolling": lambda a: a.rolling(t=3).mean(),
    "weighted": lambda a: a.weighted(abs(a)).mean("t"),
    "map_blocks": lambda a: a.map_blocks(lambda block: block * 2, template=a),
    "apply_ufunc": lambda a: xr.apply_ufunc(np.tanh, a.isel(t=[9, 1]), dask="parallelized"),
}


@pytest.mark.parametrize("job", XARRAY)
def test_xarray(client, a, job):
    def labelled(values):
        return xr.DataArray(values, {"season": ("t", np.arange(24) % 3)}, ("t", "x"))

    result = XARRAY[job](labelled(a)).persist()
    assert places(client, result.data) == {"own device"}
    expected = XARRAY[job](labelled(VALUES)).data
    support.assert_same(result.compute().data, expected, ulp=4096, normwise=True)


class Holder:
    x = None

    def __init__(self, x):
        self.x = x


NESTS = {
    "bare": (lambda x: x, lambda x: x),
    "tuple": (lambda x: (x, 1), lambda nest: nest[0]),
    "late in a list": (lambda x: ["text", [x]], lambda nest: nest[1][0]),
    "dict": (lambda x: {"n": np.ones(2), "total": x}, lambda nest: nest["total"]),
    "object": (Holder, lambda nest: nest.x),
    "closure": (lambda x: lambda: x, lambda nest: nest()),
}


@pytest.mark.parametrize("nest", NESTS)
def test_a_chunk_moves_between_cards_with_one_copy_on_each_side(client, nest):
    wrap, unwrap = NESTS[nest]
    made = client.submit(
        lambda: wrap(xp.arange(1000.0).reshape(10, 100).T), workers=[0], pure=False
    )
    wait(made)
    with counted(client) as counts:
        seen = client.submit(lambda one: str(unwrap(one).device), made, workers=[1]).result()
    assert seen == CARDS[1]
    assert [(counts[name]["down"], counts[name]["up"]) for name in (0, 1)] == [(8000, 0), (0, 8000)]
    moved = client.submit(unwrap, made, workers=[1]).result()
    support.assert_same(moved, np.arange(1000.0).reshape(10, 100).T, xp.Device("cpu"))


def test_every_dtype_makes_the_round_trip(client):
    values = [(np.arange(6) % 4).astype(dtype) for dtype in support.DTYPES]
    first = client.scatter([xp.asarray(one, device="cpu") for one in values], workers=[0])
    second = client.map(lambda x: (x[::-2], x[3], x[:0]), first, workers=[1])
    for arrived, one in zip(client.gather(second), values, strict=True):
        for ours, theirs in zip(arrived, (one[::-2], one[3], one[:0]), strict=True):
            support.assert_same(ours, theirs, xp.Device("cpu"))


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("size", [1000, 1_500_000])  # Dask reads large messages on another thread.
@pytest.mark.parametrize("way", ["argument", "closure", "scatter", "scatter direct", "from_array"])
def test_the_clients_arrays_land_on_the_workers_card(client, way, size):
    x = xp.asarray(np.arange(float(size)), device="sim:a3")
    with xp.use_device("sim:a3"), xp.profile() as here, counted(client) as counts:
        if way == "closure":
            future = client.submit(lambda: place_of(x), workers=[1])
        elif way == "from_array":
            chunk = da.from_array(x, -1).to_delayed()[0]
            future = client.compute(dask.delayed(place_of)(chunk), workers=[1])
        else:
            sent = x if way == "argument" else client.scatter(x, [1], direct="direct" in way)
            future = client.submit(place_of, sent, workers=[1], pure=False)
        assert future.result() == "own device"
    # The scheduler shares this process, so these counts show that it uses no card.
    assert (here.bytes_to_host, here.bytes_to_device) == (x.nbytes, 0)
    assert (counts[1]["down"], counts[1]["up"]) == (0, x.nbytes)


def test_a_result_lands_on_the_device_that_the_client_chose(client, a):
    with xp.use_device("sim:a3"):
        assert str(a.sum().compute().device) == "sim:a3"


def test_tasks_that_are_coroutines_or_start_tasks_or_are_actors(client):
    async def coroutine(x):
        return place_of(x)

    def parent():
        with worker_client() as inner:
            return place_of(inner.submit(xp.ones, 3, workers=[0]).result())

    x = client.submit(xp.zeros, 3, workers=[0])
    assert client.submit(coroutine, x, workers=[1]).result() == "own device"
    assert client.submit(parent, workers=[1]).result() == "own device"
    actor = client.submit(Holder, x, workers=[1], actor=True).result()
    assert actor.x.tolist() == [0, 0, 0]


def test_a_tasks_error_is_its_own(client):
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        da.zeros((4, 4), chunks=2).map_blocks(xp.linalg.inv).compute()
    assert client.get_events("device-faults") == ()


def test_a_client_that_never_imports_our_dask_module(client, run_python):
    script = f"""
        import sys
        from distributed import Client
        import aclnn_array as xp

        with Client({client.scheduler.address!r}) as client:
            assert "aclnn_array.dask" not in sys.modules
            assert str(client.submit(xp.ones, 2, workers=[1]).result().device) == "cpu"
    """
    sending = script.replace(
        'str(client.submit(xp.ones, 2, workers=[1]).result().device) == "cpu"',
        'client.submit(lambda x: str(x.device), xp.ones(2), workers=[1]).result() == "sim:a2:1"',
    )
    for one in (script, sending):
        assert "DeviceWarning" not in run_python(one, ACLNN_ARRAY_DEVICE="cpu").stderr
