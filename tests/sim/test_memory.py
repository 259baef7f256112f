"""Memory, copies, streams and events (R16 to R24)."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from aclnn_array_sim._queue import QUEUE_DEPTH
from tests.sim.raw import NULL, ON_DEVICE, TO_DEVICE, TO_HOST, breaks, fails, ffi, same

SYNC, TIME_LINE = 1, 8


def host_view(pointer, count):
    return np.frombuffer(ffi.buffer(pointer, 4 * count), "float32")


def test_the_host_cannot_read_device_memory():
    program = """if True:
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        from tests.sim.raw import Cann
        pointer = Cann().malloc(8)
        print("allocated", flush=True)
        pointer[0]
    """
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert child.stdout == "allocated\n"
    assert child.returncode < 0


def test_new_memory_holds_junk_and_is_backed_lazily(cann):
    huge = cann.empty((7 << 30,))
    far_end = huge.but(data=huge.data + (27 << 30), shape=(64,))
    assert cann.read(far_end).view("uint8").all()
    assert host_view(cann.pinned(256), 64).view("uint8").all()
    assert int(ffi.cast("uintptr_t", huge.data)) % 64 == 0


def test_memory_runs_out_and_comes_back(start):
    cann, free, total = start(memory=4096), ffi.new("size_t*"), ffi.new("size_t*")
    block = cann.malloc(3000)
    cann.ok(cann.aclrtGetMemInfo(1, free, total))
    assert (cann.sim.reserved(), cann.sim.reserved(1)) == (3040, 0)
    assert (free[0], total[0]) == (4096 - 3040, 4096)
    with fails(207001):
        cann.malloc(3000)
    cann.ok(cann.aclrtFree(block))
    assert cann.malloc(3000)


def test_leaks_are_counted_by_kind(cann):
    x = cann.put([1.0])
    cann.pinned(8)
    cann.make("aclrtCreateEvent")
    cann.plan("Neg", cann.tensor(x), cann.tensor(x))
    kinds = ("executors", "device blocks", "pinned blocks", "streams", "events")
    assert cann.sim.leaks() == {"descriptors": 2, **dict.fromkeys(kinds, 1)}


@pytest.mark.parametrize(
    ("rule", "misuse"),
    [
        (17, lambda c, d, p: c.malloc(0)),
        (17, lambda c, d, p: c.pinned(0)),
        (16, lambda c, d, p: c.make("aclrtMalloc", 8, 8)),
        (17, lambda c, d, p: c.aclrtFree(NULL)),
        (17, lambda c, d, p: c.aclrtFreeHost(NULL)),
        (18, lambda c, d, p: c.aclrtFree(d + 64)),
        (18, lambda c, d, p: c.aclrtFreeHost(p + 64)),
        (18, lambda c, d, p: c.aclrtFree(d) or c.aclrtFree(d)),
        (18, lambda c, d, p: c.aclrtFreeHost(p) or c.aclrtFreeHost(p)),
        (18, lambda c, d, p: c.aclrtFreeHost(d)),
        (19, lambda c, d, p: c.aclrtFree(p)),
        (18, lambda c, d, p: c.aclrtFree(d) or c.aclrtMemcpy(p, 8, d, 8, TO_HOST)),
        (17, lambda c, d, p: c.aclrtMemcpy(d, 8, p, 0, TO_DEVICE)),
        (17, lambda c, d, p: c.aclrtMemcpyAsync(d, 8, p, 0, TO_DEVICE, NULL)),
        (17, lambda c, d, p: c.aclrtMemcpy(d, 8, NULL, 8, TO_DEVICE)),
        (19, lambda c, d, p: c.aclrtMemcpy(d, 8, p, 9, TO_DEVICE)),
        (19, lambda c, d, p: c.aclrtMemcpy(d, 8, p, 8, TO_HOST)),
        (19, lambda c, d, p: c.aclrtMemcpy(d + 250, 8, p, 8, TO_DEVICE)),
        (19, lambda c, d, p: c.aclrtMemcpy(d, 8, p + 250, 8, TO_DEVICE)),
        (19, lambda c, d, p: c.aclrtMemcpy(d + 64, 128, d, 128, ON_DEVICE)),
        (19, lambda c, d, p: c.aclrtGetDevice(ffi.cast("int32_t*", d))),
        (19, lambda c, d, p: not c.aclCreateScalar(d, 0)),
        (20, lambda c, d, p: c.aclrtMemcpyAsync(d, 8, bytes(8), 8, TO_DEVICE, NULL)),
        (20, lambda c, d, p: c.aclrtMemcpyAsync(p + 64, 8, p, 8, 0, NULL)),
        (21, lambda c, d, p: c.aclrtMemcpyAsync(d + 96, 8, d, 8, ON_DEVICE, NULL)),
        (22, lambda c, d, p: c.aclrtSetDevice(1) or c.aclrtMemcpy(c.malloc(8), 8, d, 8, 3)),
        (23, lambda c, d, p: c.aclrtDestroyStream(c.stream) or c.sync()),
        (23, lambda c, d, p: c.aclrtDestroyStream(NULL)),
        (24, lambda c, d, p: c.aclrtSynchronizeEvent(c.stream)),
        (24, lambda c, d, p: c.make("aclrtCreateEventExWithFlag", 4)),
    ],
)
def test_misuse_is_caught(cann, rule, misuse):
    device, pinned = cann.malloc(256), cann.pinned(256)
    with breaks(cann, rule):
        cann.ok(misuse(cann, device, pinned))


def test_queued_work_guards_its_own_bytes_only(cann):
    segment = cann.put(np.arange(512), "float32")
    x, out, bystander = (
        segment.but(data=segment.data + at, shape=(4,), storage=4) for at in (0, 512, 1024)
    )
    cann.launch("Neg", x, out)
    same(cann.read(bystander), [256, 257, 258, 259])
    same(cann.read(x), [0, 1, 2, 3])
    with breaks(cann, 19):
        cann.read(out)
    with breaks(cann, 19):
        cann.ok(cann.aclrtMemcpy(x.data, 4, bytes(4), 4, TO_DEVICE))
    with breaks(cann, 18):
        cann.ok(cann.aclrtFree(segment.data))
    same(cann.get(out), [-0.0, -1, -2, -3])
    cann.ok(cann.aclrtFree(segment.data))


def test_a_long_queue_runs_early_but_still_needs_its_wait(cann):
    first, x, one = cann.put([1.0]), cann.put([0.0]), cann.put([1.0])
    cann.launch("Neg", first, first)
    for _ in range(QUEUE_DEPTH + 5):
        cann.launch("Add", x, one, 1, x)
    with breaks(cann, 19):
        cann.read(first)
    same(cann.get(x), [QUEUE_DEPTH + 5])


def test_asynchronous_copies_run_at_the_wait(cann):
    up, down, first, second = cann.pinned(8), cann.pinned(8), cann.malloc(8), cann.malloc(8)
    host_view(up, 2)[:] = 1, 2
    for target, source, kind in ((first, up, 1), (second, first, 3), (down, second, 2)):
        cann.ok(cann.aclrtMemcpyAsync(target, 8, source, 8, kind, cann.stream))
    assert list(host_view(down, 2)) != [1, 2]
    with breaks(cann, 18):
        cann.ok(cann.aclrtFreeHost(up))
    cann.sync()
    assert list(host_view(down, 2)) == [1, 2]


def test_a_pinned_buffer_changed_too_early(cann):
    staging = cann.pinned(8)
    cann.ok(cann.aclrtMemcpyAsync(cann.malloc(8), 8, staging, 8, TO_DEVICE, cann.stream))
    host_view(staging, 2)[0] = 1
    with breaks(cann, 20):
        cann.sync()


def test_a_queued_download_may_feed_a_queued_upload(cann):
    staging, x, y = cann.pinned(8), cann.put([3.0]), cann.put([0.0])
    cann.ok(cann.aclrtMemcpyAsync(staging, 8, x.data, 8, TO_HOST, cann.stream))
    cann.ok(cann.aclrtMemcpyAsync(y.data, 8, staging, 8, TO_DEVICE, cann.stream))
    same(cann.get(y), [3])


def test_two_streams_need_an_event(cann):
    second, event = cann.make("aclrtCreateStream"), cann.make("aclrtCreateEventExWithFlag", SYNC)
    x, y, z = cann.put([1.0]), cann.put([0.0]), cann.put([0.0])
    cann.launch("Neg", x, y)
    for stream in (second, NULL):
        with breaks(cann, 23):
            cann.launch("Add", y, y, 1, z, stream=stream)
    cann.ok(cann.aclrtRecordEvent(event, cann.stream))
    cann.ok(cann.aclrtStreamWaitEvent(second, event))
    cann.launch("Add", y, y, 1, z, stream=second)
    cann.ok(cann.aclrtSynchronizeStream(second))
    same(cann.read(z), [-2])
    same(cann.read(y), [-1])


def test_an_event_waits_only_for_the_work_before_it(cann):
    event, x, y = cann.make("aclrtCreateEvent"), cann.put([1.0]), cann.put([2.0])
    cann.launch("Neg", x, x)
    cann.ok(cann.aclrtRecordEvent(event, cann.stream))
    cann.launch("Neg", y, y)
    cann.ok(cann.aclrtSynchronizeEvent(event))
    same(cann.read(x), [-1])
    with breaks(cann, 19):
        cann.read(y)
    cann.ok(cann.aclrtSynchronizeDevice())
    same(cann.read(y), [-2])


def test_polling_an_event_ends(cann):
    event, x, status = cann.make("aclrtCreateEvent"), cann.put([1.0]), ffi.new("int[2]")
    cann.launch("Neg", x, x)
    cann.ok(cann.aclrtRecordEvent(event, cann.stream))
    for look in range(2):
        cann.ok(cann.aclrtQueryEventStatus(event, status + look))
    assert list(status) == [0, 1]
    same(cann.read(x), [-1])
    cann.ok(cann.aclrtDestroyEvent(event))


def test_events_do_only_what_their_kind_allows(cann):
    plain, timing = (
        cann.make("aclrtCreateEvent"),
        cann.make("aclrtCreateEventExWithFlag", TIME_LINE),
    )
    for event in (plain, timing, timing):
        cann.ok(cann.aclrtRecordEvent(event, cann.stream))
    with breaks(cann, 24):
        cann.ok(cann.aclrtRecordEvent(plain, cann.stream))
    with breaks(cann, 24):
        cann.ok(cann.aclrtStreamWaitEvent(cann.stream, timing))


def test_a_device_wait_covers_only_the_current_context(cann):
    x = cann.put([1.0])
    cann.launch("Neg", x, x)
    cann.make("aclrtCreateContext", 0)
    cann.ok(cann.aclrtSynchronizeDevice())
    with breaks(cann, 19):
        cann.read(x)


def test_threads_share_a_stream(cann):
    context, total, one = cann.make("aclrtGetCurrentContext"), cann.put([0]), cann.put([1])

    def work(_):
        cann.ok(cann.aclrtSetCurrentContext(context))
        for _ in range(10):
            for _ in range(10):
                cann.launch("Add", total, one, 1, total)
            cann.sync()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    same(cann.get(total), [800])
    assert cann.sim.calls["aclnnAdd"] == 800


@pytest.mark.parametrize("chip", ["a2", "a3", "910", "310p"])
@pytest.mark.parametrize("storage", [5, 16])
def test_old_chips_spill_past_a_view_that_ends_its_storage(chip, storage, start):
    cann = start(chip=chip)
    whole = cann.put(np.zeros(16, "float32"))
    cann.launch("Neg", np.ones(3, "float32"), whole.but(shape=(3,), offset=2, storage=storage))
    spilt = 5 if chip in ("910", "310p") and storage == 5 else 0
    assert np.flatnonzero(cann.get(whole)).tolist() == list(range(2, 5 + spilt))
