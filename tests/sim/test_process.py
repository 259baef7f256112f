"""Loading, initialisation, contexts and company (R3 to R14)."""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

from aclnn_array_sim._config import Config, Fault
from aclnn_array_sim._simulator import Simulator
from tests.sim.raw import NULL, PROTOTYPES, TO_DEVICE, breaks, fails, ffi, on_a_thread


def homes(sim, symbol):
    return {library for library in sim.libraries if sim.address(library, symbol)}


@pytest.mark.parametrize(
    ("symbol", "old", "new"),
    [
        ("aclInit", {"libascendcl.so"}, {"libacl_rt.so"}),
        ("aclCreateTensor", {"libnnopbase.so"}, {"libnnopbase.so"}),
        ("aclnnAdd", {"libopapi.so"}, {"libopapi_math.so"}),
        ("aclnnInverseGetWorkspaceSize", {"libopapi.so"}, {"libopapi_nn.so"}),
        ("aclFinalizeReference", set(), {"libacl_rt.so"}),
        ("aclsysGetVersionStr", set(), {"libacl_rt.so"}),
        ("aclnnNoSuchThing", set(), set()),
    ],
)
def test_a_symbol_is_only_in_its_own_library(symbol, old, new):
    assert homes(Simulator(Config(release="8.1")), symbol) == old
    assert homes(Simulator(Config(release="9.1")), symbol) == new


def test_every_runtime_call_is_offered(cann):
    assert all(homes(cann.sim, symbol) for symbol in PROTOTYPES)


def test_symbols_can_be_hidden():
    sim = Simulator(
        Config(operators={"Add", "aclnnMul", "Sub"}, missing={"Mul", "aclrtGetSocName"})
    )
    for symbol in ("aclnnMul", "aclnnMulGetWorkspaceSize", "aclnnDiv", "aclrtGetSocName"):
        assert not homes(sim, symbol)
    for symbol in ("aclnnAdd", "aclnnSubGetWorkspaceSize", "aclInit"):
        assert homes(sim, symbol)


def test_a_config_reads_the_same_in_another_process():
    config = Config(missing={"Add", "Mul", "Sub", "Div"}, faults=[Fault("Neg", "swap", np.int8)])
    program = "import pickle, sys; print(repr(pickle.load(sys.stdin.buffer)))"
    shown = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(config))
    assert shown.decode().strip() == repr(config)
    assert hash(config) == hash(pickle.loads(pickle.dumps(config)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Config(chip="950"), "unknown chip"),
        (lambda: Config(release="7"), "unknown CANN release"),
        (lambda: Config(cards=-1), "cards"),
        (lambda: Config(memory=0), "memory"),
        (lambda: Config(missing="aclnnAdd"), "set of names"),
        (lambda: Fault("Add", "melt"), "unknown fault kind"),
        (lambda: Fault("Addd", "swap"), "no operator"),
        (lambda: Fault("Add", "swap", "float128"), "unknown dtype"),
    ],
)
def test_a_bad_config_says_why(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(
    ("release", "level", "text"), [("8.1", [1, 13, 0], b"8.1.RC1"), ("9.1", [1, 17, 0], b"9.1.0")]
)
def test_versions(start, release, level, text):
    cann = start(start=False, release=release)
    parts, struct = ffi.new("int32_t[3]"), ffi.new("char[512]")
    cann.ok(cann.aclrtGetVersion(parts, parts + 1, parts + 2))
    cann.ok(cann.aclsysGetCANNVersion(0, struct))
    assert list(parts) == level
    assert [ffi.string(struct + at) for at in (0, 128, 192, 256)] == [text, *text.split(b".")]
    if release == "9.1":
        out = ffi.new("char[128]")
        cann.ok(cann.aclsysGetVersionStr(ffi.new("char[]", b"runtime"), out))
        assert ffi.string(out) == text


@pytest.mark.parametrize(
    ("config", "name", "mode"),
    [
        ({"chip": "a2"}, b"Ascend910B3", 1),
        ({"chip": "a3"}, b"Ascend910_9382", 1),
        ({"chip": "910"}, b"Ascend910B", 0),
        ({"chip": "310p"}, b"Ascend310P3", 0),
        ({"chip": "a2", "saturate": True}, b"Ascend910B3", 0),
    ],
)
def test_a_chip_describes_itself(start, config, name, mode):
    cann, found, count = start(cards=3, **config), ffi.new("int*"), ffi.new("uint32_t*")
    cann.ok(cann.aclrtGetDeviceSatMode(found))
    cann.ok(cann.aclrtGetDeviceCount(count))
    assert (ffi.string(cann.aclrtGetSocName()), found[0], count[0]) == (name, mode, 3)


def test_a_device_call_before_init(start):
    cann = start(start=False)
    with breaks(cann, 8, 100001):
        cann.ok(cann.aclrtSetDevice(0))


def test_a_second_init_is_told_so_and_breaks_nothing(cann):
    assert cann.aclInit(NULL) == 100002
    assert cann.malloc(8)


@pytest.mark.parametrize("card", [-1, 8])
def test_a_bad_card(cann, card):
    with breaks(cann, 9, 107001):
        cann.ok(cann.aclrtSetDevice(card))


def test_a_new_thread_has_no_context(cann):
    context, x = cann.make("aclrtGetCurrentContext"), cann.put([1.0])

    def work():
        with fails(107002):
            cann.make("aclrtGetCurrentContext")
        with breaks(cann, 10, 107002):
            cann.malloc(8)
        with breaks(cann, 10, 107002):
            cann.launch("Neg", x, x)
        cann.ok(cann.aclrtSetCurrentContext(context))
        return cann.map("Neg", x)

    assert on_a_thread(work) == [-1]


def test_a_stream_of_another_context(cann):
    card = ffi.new("int32_t*")
    cann.ok(cann.aclrtSetDevice(1))
    cann.ok(cann.aclrtGetDevice(card))
    assert card[0] == 1
    with breaks(cann, 10, 107003):
        cann.sync()


def test_null_and_dead_contexts_cannot_be_set(cann):
    with breaks(cann, 11):
        cann.ok(cann.aclrtSetCurrentContext(NULL))
    context = cann.make("aclrtCreateContext", 0)
    assert cann.sim.leaks()["contexts"] == 1
    cann.ok(cann.aclrtDestroyContext(context))
    assert cann.sim.current_context() is None
    with breaks(cann, 10):
        cann.ok(cann.aclrtSetCurrentContext(context))


def test_the_last_reset_destroys_the_default_context(cann):
    cann.ok(cann.aclrtSetDevice(0))
    cann.ok(cann.aclrtResetDevice(0))
    cann.sync()
    cann.ok(cann.aclrtResetDevice(0))
    assert cann.sim.leaks() == {}
    with breaks(cann, 10, 107002):
        cann.sync()


def test_calls_after_finalize(cann):
    cann.ok(cann.aclFinalize())
    with breaks(cann, 12, 100001):
        cann.malloc(8)
    with breaks(cann, 12, 100037):
        cann.ok(cann.aclFinalize())


def test_tearing_down_with_work_queued(cann):
    x = cann.put([1.0])
    cann.launch("Neg", x, x)
    with breaks(cann, 13):
        cann.ok(cann.aclrtDestroyStream(cann.stream))
    with breaks(cann, 13):
        cann.ok(cann.aclFinalize())


def test_what_an_earlier_client_owns_is_not_ours(start):
    cann = start(start=False)
    other = cann.sim.other_client()
    assert other.init() == 0
    other.set_device(0)
    context = ffi.cast("void*", other.create_context(0))
    assert cann.aclInit(NULL) == 100002
    for call in (
        cann.aclFinalize,
        lambda: cann.aclFinalizeReference(NULL),
        lambda: cann.aclrtResetDevice(0),
        lambda: cann.aclrtDestroyContext(context),
    ):
        with breaks(cann, 12):
            cann.ok(call())


def test_a_later_client_survives_only_a_counted_finalize(cann):
    other, left = cann.sim.other_client(), ffi.new("uint64_t*")
    assert other.init() == 100002
    with breaks(cann, 12):
        cann.ok(cann.aclFinalize())
    cann.ok(cann.aclFinalizeReference(left))
    assert left[0] == 1
    assert other.set_device(0) == cann.sim.current_context()


def test_errors_after_another_clients_finalize_are_not_our_fault(cann):
    cann.sim.other_client().finalize()
    with fails(100001):
        cann.sync()


def test_leaving_another_clients_thread_on_our_context(cann):
    ours, other = cann.make("aclrtGetCurrentContext"), cann.sim.other_client()
    theirs = ffi.cast("void*", other.set_device(1))
    cann.ok(cann.aclrtSetCurrentContext(ours))
    other.work()
    assert cann.sim.violations.pop().startswith("R11")
    cann.ok(cann.aclrtSetCurrentContext(theirs))
    other.work()


def test_a_forked_child(cann):
    block = cann.malloc(8)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        os._exit(14 if cann.aclrtFree(block) and "R14" in cann.sim.violations[0] else 0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 14
    cann.ok(cann.aclrtFree(block))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_must_not_meet_a_copy(cann):
    def fork():
        os.waitpid(os.fork() or os._exit(0), 0)

    cann.ok(cann.aclrtMemcpyAsync(cann.malloc(8), 8, cann.pinned(8), 8, TO_DEVICE, cann.stream))
    fork()
    assert "R14" in cann.sim.violations.pop()
    cann.sync()
    fork()
    assert not cann.sim.violations


def test_messages_pile_up_on_their_thread_and_clear_on_read(cann):
    out = ffi.new("void**")
    assert cann.aclrtMalloc(out, 1 << 50, 0) == cann.aclrtMallocHost(out, 1 << 50) == 207001
    assert on_a_thread(cann.message) is None
    assert len(cann.message().splitlines()) == 2
    assert cann.message() is None


def test_a_null_message(start):
    cann = start(null_messages=True)
    assert cann.aclrtMalloc(ffi.new("void**"), 1 << 50, 0) == 207001
    assert cann.message() is None
