"""Starting and closing a cluster."""

import asyncio
import os

import dask
import dask.array as da
import pytest
from distributed import Client, LocalCluster

import aclnn_array as xp
from aclnn_array.dask import LocalDeviceCluster, _cluster, _devices
from aclnn_array_ascend import provider as ascend
from tests.clusters import probes


@pytest.fixture
def nothing_starts(monkeypatch):
    monkeypatch.setattr(LocalCluster, "__init__", lambda *_, **__: pytest.fail("it started"))


@pytest.fixture
def two_npus(monkeypatch):
    monkeypatch.setattr(type(ascend), "present", lambda self: ["ascend:0", "ascend:1"])
    monkeypatch.setattr(type(ascend), "open", lambda *_: pytest.fail("a card was opened"))


@pytest.mark.parametrize(
    ("devices", "error", "text"),
    [
        (["sim:a2", "sim:a2"], ValueError, "sim:a2 is repeated"),
        (["sim:a2", "cpu", "sim:a2:0"], ValueError, "repeated, as 'sim:a2' and 'sim:a2:0'"),
        (["npu:0", "ascend:0"], ValueError, "ascend:0 is repeated"),
        (["cpu", "tpu:0"], xp.DeviceError, "'tpu' is no kind of device"),
        (["sim:a9"], xp.DeviceError, "names no device"),
        (["sim:a2", "sim:a2:8"], xp.DeviceError, "there is no sim:a2:8"),
        (["ascend:99"], xp.DeviceError, "ascend:99"),
        (["cuda:99"], xp.DeviceError, "cuda:99"),
        ([], ValueError, "at least one device"),
        ([0], TypeError, "a device is"),
    ],
)
def test_a_bad_device_is_refused_before_anything_starts(nothing_starts, devices, error, text):
    with pytest.raises(error, match=text):
        LocalDeviceCluster(devices)


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"n_workers": 2}, TypeError),
        ({"processes": False}, TypeError),
        ({"threads_per_worker": 0}, ValueError),
        ({"device_memory_limit": "lots"}, ValueError),
    ],
)
def test_bad_keywords(nothing_starts, keywords, error):
    with pytest.raises(error, match=next(iter(keywords)).replace("_", ".")):
        LocalDeviceCluster("cpu", **keywords)


def test_forked_workers_are_refused(nothing_starts):
    fork = dask.config.set({"distributed.worker.multiprocessing-method": "fork"})
    with fork, pytest.raises(ValueError, match="spawn"):
        LocalDeviceCluster("cpu")


def test_without_a_list_every_card_is_taken_and_none_is_opened(two_npus):
    chosen = list(map(str, _devices.worker_devices(None)))
    assert (chosen[:2], "cpu" in chosen) == (["ascend:0", "ascend:1"], False)
    assert list(map(str, _devices.worker_devices(["npu:1", "cpu", "cpu"]))) == [
        "ascend:1",
        "cpu",
        "cpu",
    ]


def test_without_a_card_the_cpu_is_taken(monkeypatch):
    monkeypatch.setattr(_devices, "present_devices", lambda: [xp.Device("cpu")])
    assert _devices.worker_devices(None) == [xp.Device("cpu")]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (":0", "127.0.0.1:0"),
        (8787, "127.0.0.1:8787"),
        ("node:1,:2", "node:1,127.0.0.1:2"),
        ("1,", "127.0.0.1:1,127.0.0.1:0"),
        (None, None),
        (False, None),
        ("", None),
    ],
)
def test_a_dashboard_leaves_loopback_only_by_naming_a_host(given, meant):
    assert _cluster._on_loopback(given) == meant


def test_the_default_dashboard_is_on_loopback(monkeypatch):
    passed = {}
    monkeypatch.setattr(LocalCluster, "__init__", lambda _, **keywords: passed.update(keywords))
    LocalDeviceCluster("cpu")
    assert passed["dashboard_address"] == "127.0.0.1:8787"


def test_a_script_opens_no_card_and_leaves_nothing_behind(run_python):
    run_python("""
        import sys

        import aclnn_array as xp

        if __name__ == "__main__":
            assert not {"dask", "distributed"} & set(sys.modules)
            import dask, dask.array as da, psutil
            from aclnn_array._core import device
            from aclnn_array_sim import provider
            from tests.clusters import probes

            # As on a machine with cards, one of which would be this process's default.
            type(provider).default_rank, type(provider).present = 0, lambda self: ["sim:a2"]
            xp.set_options(default_float="float32")
            with probes.connected(None) as client:
                x = da.random.default_rng(0).random((4, 4), chunks=2) + da.ones((4, 4), chunks=2)
                assert str(xp.linalg.inv(x.rechunk(-1)).compute().device) == "cpu"
                assert probes.places(client, x.persist()) == {"own device"}
                assert client.submit(probes.default_device).result() == "sim:a2"
                assert client.submit(lambda: xp.ones(1).dtype).result() == xp.float32
                started = probes.family()
                sockets = probes.listening([psutil.Process(), *started])
                assert len(sockets) == 5 and {one.ip for one in sockets} == {"127.0.0.1"}
            assert started and not probes.alive(started) and not probes.family()
            assert not probes.listening([psutil.Process()])
            assert device.open_backends() == [xp.Device("cpu")._backend] and not provider._machines
            assert dask.config.get("array.backend") == "numpy"
            assert dask.config.get("array.rechunk.method") is None
            assert probes.default_device() == "sim:a2"
    """)


def test_an_asynchronous_cluster_with_tls():
    async def use():
        keywords = {"asynchronous": True, "security": True, "dashboard_address": 0}
        async with (
            LocalDeviceCluster("cpu", **keywords) as cluster,
            Client(cluster, asynchronous=True) as client,
        ):
            assert cluster.scheduler_address.startswith("tls://127.0.0.1:")
            assert cluster.scheduler.http_server.address == "127.0.0.1"
            assert float(await client.compute(da.arange(9, chunks=2).sum())) == 36
            return list((await client.run(os.getpid)).values())

    assert not set(asyncio.run(use())) & {process.pid for process in probes.family()}


def test_without_the_extra_the_import_and_the_commands_name_it(run_python):
    done = run_python(
        """
        import sys

        sys.modules["distributed"] = None
        from aclnn_array_conformance._cli import main

        assert main(["worker", ""]) == main(["bench", "--dask"]) == 2
        import aclnn_array.dask
    """,
        status=1,
    )
    assert done.stderr.count("pip install 'aclnn-array[dask]'") == 3


def test_the_array_backend_is_found_by_name_alone(run_python):
    run_python(
        """
        import dask, dask.array as da

        dask.config.set({"array.backend": "aclnn_array"})
        assert str((da.ones(4, chunks=2) + da.arange(4)).compute().device) == "sim:a2"
    """,
        ACLNN_ARRAY_DEVICE="sim:a2",
    )
