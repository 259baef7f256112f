"""One cluster of the CPU and a card with two threads each, started under options."""

import os
from contextlib import ExitStack

import dask.array as da
import numpy as np
import pytest
from distributed import Event

import aclnn_array as xp
from tests.clusters import probes

DEVICES = ["cpu", "sim:a3"]
on_each_worker = pytest.mark.parametrize("worker", [0, 1], ids=DEVICES)


@pytest.fixture(scope="module")
def client():
    keywords = {"scheduler_kwargs": {"dashboard_address": ":0"}}
    with ExitStack() as stack:
        with xp.options(default_float="float32"):
            client = stack.enter_context(
                probes.connected(DEVICES, threads_per_worker=2, **keywords)
            )
        yield client


def test_the_keywords_reach_dask(client):
    scheduler = client.cluster.scheduler
    assert scheduler.address.startswith("tcp://127.0.0.1:")
    assert scheduler.http_server.address == "127.0.0.1"
    assert scheduler.no_workers_timeout == 300
    assert list(client.nthreads().values()) == [2, 2]


def invert_a_singular_matrix():
    return xp.compile(xp.linalg.inv, strict=True)(xp.zeros((2, 2)))


@on_each_worker
@pytest.mark.parametrize("kind", ["function", "coroutine"])
def test_a_deferred_error_is_raised_by_its_task(client, worker, kind):
    async def coroutine():
        return invert_a_singular_matrix()

    task = coroutine if kind == "coroutine" else invert_a_singular_matrix
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        client.submit(task, workers=[worker], pure=False).result()


@on_each_worker
def test_a_deferred_error_is_not_taken_by_the_task_beside_it(client, worker):
    deferred, released = Event(), Event()

    def guilty():
        inverse = invert_a_singular_matrix()
        deferred.set()
        released.wait()
        return inverse

    future = client.submit(guilty, workers=[worker])
    try:
        assert deferred.wait(probes.PATIENCE_SECONDS)
        assert client.submit(lambda: float(xp.ones(())), workers=[worker], pure=False).result() == 1
    finally:
        released.set()
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        future.result()


def test_scaling_stays_within_the_devices_and_keeps_the_options(client):
    cluster, before = client.cluster, set(client.run(os.getpid).values())
    cluster.sync(cluster.scale_down, [0])
    with pytest.raises(ValueError, match="has its one worker"):
        cluster.scale(3)
    assert list(cluster.worker_spec) == [1]
    cluster.scale(2)
    client.wait_for_workers(2)
    assert sorted(client.run(probes.default_device).values()) == DEVICES
    assert set(client.run(lambda: xp.ones(1).dtype.name).values()) == {"float32"}
    assert len(before & {process.pid for process in probes.family()}) == 1
    assert float(da.arange(9, chunks=2).sum().compute()) == 36
