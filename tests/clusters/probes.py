"""What the cluster tests run on workers, and how they look at them."""

import time
from contextlib import contextmanager

import psutil
from distributed import Client, futures_of

import aclnn_array as xp
from aclnn_array.dask import LocalDeviceCluster
from tests.support import simulator_of

CARDS = ["sim:a2", "sim:a2:1"]
MEGABYTE = 1 << 20
PATIENCE_SECONDS = 120
_FAULT_STATUS = 507011
_open_profiles = []


@contextmanager
def connected(devices, **keywords):
    with (
        LocalDeviceCluster(devices, **{"dashboard_address": ":0", **keywords}) as cluster,
        Client(cluster) as client,
    ):
        yield client


def default_device():
    return str(xp.empty(0).device)


def place_of(chunk):
    """The worker's own card if the chunk is there; else what it is instead."""
    if type(chunk) is not xp.Array:
        return type(chunk).__name__
    return "own device" if str(chunk.device) == default_device() else str(chunk.device)


def places(client, persisted):
    return set(client.gather(client.map(place_of, futures_of(persisted))))


def _begin_profile():
    block = xp.profile()
    _open_profiles.append((block, block.__enter__()))


def _end_profile(dask_worker):
    block, seen = _open_profiles.pop()
    block.__exit__(None, None, None)
    return dask_worker.name, {
        "down": seen.bytes_to_host,
        "up": seen.bytes_to_device,
        "fallbacks": seen.host_fallbacks,
    }


@contextmanager
def counted(client):
    """Gives a dictionary that afterwards holds each worker's counts, by its name."""
    counts = {}
    client.run(_begin_profile)
    try:
        yield counts
    finally:
        counts.update(client.run(_end_profile).values())


def plant_fault(symbol):
    """The next call of this CANN function faults this process's card."""
    simulator_of(xp.empty(0).device).fail_call(1, _FAULT_STATUS, symbol)


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def family(pid=None):
    """A process's descendants, but for Python's resource tracker, which lasts as long as it."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        try:
            if "resource_tracker" not in " ".join(child.cmdline()):
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


def alive(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(runs, processes))


def listening(processes):
    sockets = [one for process in processes for one in process.net_connections("inet")]
    return {one.laddr for one in sockets if one.status == psutil.CONN_LISTEN}
