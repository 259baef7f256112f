"""`aclnn-array worker` beside an ordinary scheduler on loopback, and `bench --dask`."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, Security

import aclnn_array as xp
from aclnn_array_conformance._cli import main
from tests.clusters import probes
from tests.conftest import ROOT

COMMAND = """
import sys
from aclnn_array._core.device import open_backends
from aclnn_array_conformance._cli import main

status = main()
sys.exit("the command itself has opened a device" if open_backends() else status)
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def process(*arguments, **environment):
    started = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        yield started
    finally:
        if started.poll() is None:
            os.killpg(started.pid, signal.SIGKILL)
        started.communicate()


def workers(*arguments):
    return process("-c", COMMAND, "worker", *arguments)


def assert_stops(command, stop, status):
    family = probes.family(command.pid)
    stop()
    output = command.communicate(timeout=probes.PATIENCE_SECONDS)[0]
    assert command.returncode == status, output
    # Dask logs tracebacks of its own as connections close.
    assert not re.search(r'File ".*/aclnn_array|KeyboardInterrupt', output), output
    assert family
    assert not probes.alive(family)
    return output


def test_a_cpu_and_a_card_join_dasks_own_scheduler_and_stop_on_ctrl_c(tmp_path):
    file = tmp_path / "scheduler.json"
    options = ["--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0"]
    scheduler = ["-m", "distributed.cli.dask_scheduler", *options, f"--scheduler-file={file}"]
    limits = ["--nthreads=2", "--device-memory-limit=1GB", "--memory-limit=3GB"]
    with (
        # The scheduler would fail if it tried to open its default device.
        process(*scheduler, ACLNN_ARRAY_DEVICE="ascend:99"),
        Client(scheduler_file=str(file), timeout=probes.PATIENCE_SECONDS) as client,
        workers(client.scheduler.address, "--devices=cpu, sim:a2", "--name=n", *limits) as command,
        dask.config.set({"array.backend": "aclnn_array", "array.rechunk.method": "tasks"}),
        xp.use_device("cpu"),
    ):
        client.wait_for_workers(2, timeout=probes.PATIENCE_SECONDS)
        joined = client.scheduler_info()["workers"].values()
        assert sorted(
            (one["name"], one["device"], one.get("device_memory_limit")) for one in joined
        ) == [("n-0", "cpu", None), ("n-1", "sim:a2", 10**9)]
        assert {(one["nthreads"], one["memory_limit"]) for one in joined} == {(2, 3 * 10**9)}
        sockets = probes.listening([psutil.Process(command.pid), *probes.family(command.pid)])
        assert (len(sockets), {one.ip for one in sockets}) == (6, {"127.0.0.1"})

        values = np.arange(64.0).reshape(8, 8)
        x = (da.from_array(xp.asarray(values, device="sim:a3"), 2) + da.ones(8)).persist()
        np.testing.assert_array_equal(
            xp.asnumpy((x @ x.T).compute()), (values + 1) @ (values + 1).T
        )
        for source, target, device in [("n-0", "n-1", "sim:a2"), ("n-1", "n-0", "cpu")]:
            made = client.submit(lambda: {"n": 1, "x": xp.ones(2)}, workers=[source], pure=False)
            assert (
                client.submit(lambda d: str(d["x"].device), made, workers=[target]).result()
                == device
            )
        # As a terminal does, to the whole group.
        output = assert_stops(command, lambda: os.killpg(command.pid, signal.SIGINT), 130)
        assert "sim:a2 has joined tcp://127.0.0.1" in output
        assert not client.nthreads()


def tls_options(folder, security):
    files = {
        "ca-file": security.tls_ca_file,
        "cert": security.tls_worker_cert,
        "key": security.tls_worker_key,
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return [f"--tls-{name}={folder / name}" for name in files]


def test_tls_admits_only_the_right_certificate_and_sigterm_stops(tmp_path, capfd):
    security = Security.temporary()
    with (
        LocalCluster(n_workers=0, security=security, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        stranger = tls_options(tmp_path, Security.temporary())
        assert main(["worker", address, "--devices=cpu", "--death-timeout=1", *stranger]) == 1
        assert "cannot reach a scheduler" in capfd.readouterr().err
        with workers(address[6:], "--devices=sim:a2", *tls_options(tmp_path, security)) as command:
            client.wait_for_workers(1, timeout=probes.PATIENCE_SECONDS)
            assert [name[:6] for name in client.nthreads()] == ["tls://"]
            assert client.submit(lambda x: (x + 1, str(x.device)), xp.ones(())).result() == (
                2,
                "sim:a2",
            )
            assert_stops(command, command.terminate, 0)


def test_workers_end_with_their_scheduler():
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        workers(cluster.scheduler_address, "--devices=cpu") as command,
    ):
        assert any("has joined" in line for line in command.stdout)
        assert_stops(command, cluster.close, 0)


def test_a_local_directory_that_cannot_be_made(tmp_path, capfd):
    (tmp_path / "file").touch()
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        options = ["--devices=cpu", f"--local-directory={tmp_path / 'file' / 'spill'}"]
        assert main(["worker", cluster.scheduler_address, *options]) == 1
    assert "aclnn-array: the workers did not start" in capfd.readouterr().err


@pytest.fixture
def nobody():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def test_a_missing_device_is_found_before_the_scheduler_is_called(capfd, nobody):
    assert main(["worker", nobody, "--devices=cpu,sim:a2:8"]) == 1
    assert "there is no sim:a2:8" in capfd.readouterr().err


def test_an_unreachable_scheduler(capfd, nobody):
    assert main(["worker", nobody, "--devices=cpu", "--death-timeout=0.3"]) == 1
    assert f"aclnn-array: cannot reach a scheduler at tcp://{nobody}" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("127.0.0.1", "tcp://HOST:PORT"),
        ("http://{}", "tcp://HOST:PORT"),
        ("tls://{}", "needs TLS files"),
        ("{} --tls-cert=absent.pem", "no file absent.pem"),
        ("{} --tls-cert=junk", "needs both"),
        ("{} --tls-cert=junk --tls-ca-file=junk", "cannot be used"),
        ("{} --devices=sim:a2,sim:a2:0", "repeated"),
        ("{} --devices=,", "at least one device"),
        ("{} --devices=tpu", "no kind of device"),
        ("{} --nthreads=0", "at least 1 thread"),
        ("{} --death-timeout=0", "positive"),
        ("{} --device-memory-limit=lots", "device memory limit"),
        ("{} --memory-limit=lots", "lots"),
        ("{} --memory-limit=-1", "positive size"),
        ("{} --tls-cert=junk --tls-ca-file=junk --tls-key=locked", "has a passphrase"),
        ("{} --tls-cert=locked --tls-ca-file=junk", "has a passphrase"),
        ("{} --interface=absent0", "absent0"),
    ],
)
def test_bad_arguments(arguments, text, capfd, tmp_path, monkeypatch, nobody):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk").write_text("no certificate")
    (tmp_path / "locked").write_text("-----BEGIN ENCRYPTED PRIVATE KEY-----")
    assert main(["worker", *arguments.format(nobody).split()]) == 2
    assert text in capfd.readouterr().err


def test_tls_files_are_never_ignored(tmp_path, capfd, nobody):
    assert main(["worker", f"tcp://{nobody}", *tls_options(tmp_path, Security.temporary())]) == 2
    assert "is not encrypted" in capfd.readouterr().err


def test_the_benchmark_checks_its_answers(capfd, monkeypatch):
    from aclnn_array_conformance._bench import dask_overhead

    wrong = dask_overhead._Job(lambda x, library: x.sum() + (library is xp), (1, 1), 1)
    monkeypatch.setitem(dask_overhead._JOBS, "planted", wrong)
    assert main(["bench", "--dask", "--quick"]) == 1
    output = capfd.readouterr().out
    assert (output.count("WRONG"), "answer to planted" in output) == (1, True)
    assert "many beside few" in output
    assert main(["bench", "--dask", "--seed=0"]) == 2
