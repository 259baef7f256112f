"""aclrtc, and the loading and launching of kernels, at the C interface."""

import numpy as np
import pytest

from aclnn_array_sim._config import Config
from aclnn_array_sim._simulator import Simulator
from tests.sim.ascend_c import PRELUDE, Binary, compiled, entry
from tests.sim.raw import CannError, ffi

ADD = """InitSocState(); auto a = at<int32_t>(0); load(a, x, 16); ALL; Adds(a, a, int32_t(n), 4);
    ALL; store(y, a, 16); ALL;"""
ENTRIES = entry("add", ADD) + entry("packed", "", "int32_t a, int32_t b")
X = np.int32([1, 2, 3, 4])


@pytest.fixture
def binary(cann):
    return Binary(cann, ENTRIES)


def assert_violates(cann, rule, action, *arguments, **keywords):
    with pytest.raises(CannError, match=rule):
        action(*arguments, **keywords)
    assert len(cann.sim.violations) == 1
    cann.sim.violations.clear()


@pytest.mark.parametrize("config", [{"release": "8.1"}, {"chip": "910"}, {"chip": "310p"}])
def test_machines_without_the_compiler(config):
    simulator = Simulator(Config(**config))
    assert "libacl_rtc.so" not in simulator.libraries
    assert simulator.address("libacl_rtc.so", "aclrtcCreateProg") is None


def test_without_a_host_compiler_there_is_no_aclrtc(monkeypatch, tmp_path):
    assert "libacl_rtc.so" in Simulator().libraries
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "libacl_rtc.so" not in Simulator().libraries


def test_compiling_needs_no_device_and_the_right_architecture(start):
    cann = start(start=False)
    assert len(compiled(cann, PRELUDE + ENTRIES))
    assert_violates(cann, "176002.*K2", compiled, cann, PRELUDE, b"--npu-arch=dav-3510")
    assert cann.sim.leaks() == {}


def test_the_older_entry_must_name_its_cores(cann):
    with pytest.raises(CannError, match="K15"):
        Binary(cann, ENTRIES.replace("__vector__", "__aicore__"))


@pytest.mark.parametrize(("chip", "cores"), [("a2", 40), ("a3", 48)])
def test_the_number_of_vector_cores(start, chip, cores):
    cann, value = start(chip=chip), ffi.new("int64_t*")
    cann.ok(cann.aclrtGetDeviceInfo(0, 201, value))
    assert value[0] == cores


def test_a_launch_is_queued_in_order_with_operators(cann, binary):
    x, y, z = cann.put(X), cann.empty((4,), "int32"), cann.empty((4,), "int32")
    binary.launch("add", x, y, 10)
    cann.launch("Mul", y, x, z)
    binary.launch("add", z, z, 1)
    assert not cann.sim.kernel_runs
    assert cann.get(z).tolist() == [12, 25, 40, 57]
    assert cann.sim.units["add", "AI Core"] == 2
    cann.ok(cann.aclrtBinaryUnLoad(binary.handle))
    assert "binaries" not in cann.sim.leaks()


def test_a_graph_keeps_the_arguments_and_needs_the_binary(cann, binary):
    x, function, graph = cann.put(X), binary.function("add"), ffi.new("void**")
    cann.ok(cann.aclmdlRICaptureBegin(cann.stream, 2))
    binary.launch(function, x, x, 10)
    cann.ok(cann.aclmdlRICaptureEnd(cann.stream, graph))
    assert cann.get(x).tolist() == [1, 2, 3, 4]
    for _ in range(2):
        cann.ok(cann.aclmdlRIExecuteAsync(graph[0], cann.stream))
    assert cann.get(x).tolist() == [21, 22, 23, 24]
    cann.ok(cann.aclrtBinaryUnLoad(binary.handle))
    cann.ok(cann.aclmdlRIExecuteAsync(graph[0], cann.stream))
    assert_violates(cann, "K10: its binary has been unloaded", cann.sync)


def test_rules_of_loading(cann, binary):
    assert_violates(cann, "K9", Binary, cann, ENTRIES, magic=0x41494343)
    with pytest.raises(CannError, match="no kernel of that name"):
        binary.function("absent")
    function, x = binary.function("add"), cann.put(X)
    binary.launch(function, x, x, 1)
    assert_violates(cann, "K10: unloads", cann.ok, cann.aclrtBinaryUnLoad(binary.handle))
    cann.sync()
    binary.data[0] = b"?"
    assert_violates(cann, "K10: .* not kept", binary.function, "add")
    cann.ok(cann.aclrtSetDevice(1))
    cann.stream = cann.make("aclrtCreateStream")
    assert_violates(cann, "K10: .* another context", binary.function, "add")
    assert_violates(cann, "K10: .* of this context", binary.launch, function, x, x, 1)


def test_rules_of_launching(cann, binary):
    x, freed = cann.put(X), cann.put(X)
    cann.ok(cann.aclrtFree(freed.data))
    assert_violates(cann, "K13", binary.launch, "add", x, x, 1, blocks=0)
    assert_violates(cann, "K13", binary.launch, "add", x, x, 1, blocks=65536)
    assert_violates(cann, "K12: add takes 24 bytes", binary.launch, "add", x, x)
    assert_violates(cann, "K12", binary.launch, "packed", 1, 2)
    assert_violates(cann, "R18", binary.launch, "add", freed, x, 1)
    assert_violates(cann, "R19", binary.launch, "add", X.ctypes.data, x, 1)
    binary.launch("add", x, x, 1)
    assert_violates(cann, "R19|R23", cann.read, x)
