"""Workers that die, and cards that fault."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import WorkerPlugin, wait

import aclnn_array as xp
from tests.clusters import probes
from tests.clusters.probes import CARDS, MEGABYTE, plant_fault

VALUES = np.arange(64, dtype=np.float32)


@pytest.fixture(scope="module")
def cluster_client():
    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.scheduler.work-stealing": False,  # A task must meet the fault planted for it.
        # A replacement that comes after Dask's patience has run out must be kept all the same.
        "distributed.deploy.lost-worker-timeout": "10ms",
    }
    environment = {"ACLNN_ARRAY_SIM_FAULTS": "Tanh:kernel_fault", "ACLNN_ARRAY_VERIFY": "0"}
    with (
        dask.config.set(settings),
        probes.connected(CARDS, env=environment, device_memory_limit=MEGABYTE) as client,
    ):
        yield client


def pids(client):
    return dict(client.run(lambda dask_worker: (dask_worker.name, os.getpid())).values())


def wait_for_sound_workers(client):
    """The scheduler's count may still include a worker that is about to exit."""
    probes.until(lambda: len(client.run(xp.synchronize, on_error="ignore")) == 2)


@pytest.fixture
def client(cluster_client):
    wait_for_sound_workers(cluster_client)
    return cluster_client


def assert_replaced(client, before):
    wait_for_sound_workers(client)
    assert pids(client) != before
    assert sorted(client.run(probes.default_device).values()) == CARDS


def once(marker, mishap):
    """A function of a block, in which the first call of all meets the mishap."""

    def function(block):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return block * 2
        mishap(block)
        return block * 2

    return function


@pytest.mark.parametrize(
    "mishap",
    # Nothing in the task waits for the faulty kernel.
    [lambda block: os.kill(os.getpid(), signal.SIGKILL), xp.tanh],
    ids=["killed", "kernel fault"],
)
def test_a_job_outlives_its_worker(client, tmp_path, mishap):
    before = pids(client)
    x = da.from_array(VALUES, 4).to_backend().persist()
    doubled = x.map_blocks(once(tmp_path / "marker", mishap), meta=x._meta)
    assert float((doubled + x).sum().compute()) == 3 * VALUES.sum()
    assert_replaced(client, before)


def test_a_fault_while_a_chunk_is_sent(client):
    before = pids(client)
    x = client.submit(xp.asarray, VALUES, workers=[0], allow_other_workers=True)
    wait(x)
    client.run(plant_fault, "aclrtMemcpy", workers=list(client.who_has(x)[x.key]))
    assert x.result().tolist() == VALUES.tolist()
    assert_replaced(client, before)
    assert "copying a chunk of 'asarray'" in client.get_events("device-faults")[-1][1]["activities"]


def test_a_fault_while_a_chunk_is_spilled(client):
    before = pids(client)
    client.run(plant_fault, "aclrtMemcpy", workers=[client.cluster.workers[0].worker_address])
    # Dask pins a task to an address, which the replacement does not share.
    chunks = client.map(
        lambda n: xp.full(MEGABYTE // 20, n), range(6), workers=[0], allow_other_workers=True
    )
    wait(chunks)
    assert [int(chunk[-1]) for chunk in client.gather(chunks)] == [*range(6)]
    assert_replaced(client, before)


def test_a_task_that_always_faults_ends_in_an_error(client):
    with pytest.raises(xp.DeviceError, match=r"faulted 2 times while running.*aclnnTanh"):
        client.submit(lambda: xp.tanh(xp.ones(3, dtype=xp.float32))).result(
            timeout=probes.PATIENCE_SECONDS
        )
    assert float(da.ones(8, chunks=2).sum().compute()) == 8


class FaultyDownloads(WorkerPlugin):
    def setup(self, worker):
        plant_fault("aclrtMemcpy")


def test_a_copy_that_always_faults_ends_in_an_error(client):
    client.register_plugin(FaultyDownloads())
    with pytest.raises(xp.DeviceError, match="faulted 2 times while copying"):
        client.submit(xp.ones, 3).result(timeout=probes.PATIENCE_SECONDS)
