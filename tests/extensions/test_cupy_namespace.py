"""`aclnn_array.cupy`. The expected values are NumPy's and SciPy's."""

import pickle
import threading

import numpy as np
import pytest
import scipy.ndimage
import scipy.special

import aclnn_array as xp
import aclnn_array.cupy as cp
from aclnn_array._api.cupy import devices
from aclnn_array.cupy import cupyx

pytestmark = pytest.mark.usefixtures("unchecked")
HOST = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["cpu", "sim:a2"])
def card(request):
    with xp.use_device(request.param) as device:
        yield device


def test_data_moves_by_copies(card):
    host = HOST.copy()
    uploads = [f(host) for f in (cp.asarray, cp.array, cp.asanyarray, cp.ascontiguousarray)]
    uploads.append(cp.array(obj=host, copy=None, blocking=True))
    host[0, 0] = 9
    for x in uploads:
        assert x.device is card
        np.testing.assert_array_equal(x.get(), HOST, strict=True)
    assert cp.asarray(x) is x
    x.get()[...] = -1
    x.T.set(host.T)
    out = np.empty_like(host)
    assert cp.asnumpy(x, out=out) is out
    np.testing.assert_array_equal(out, host)
    assert x.get(order="F").flags.f_contiguous
    assert x.T.get().flags.c_contiguous
    assert x.T.get(order="A").flags.f_contiguous
    assert cp.asnumpy(host) is host
    assert cp.asnumpy([x[0, 0], x[0, 1]]).tolist() == [9, 1]


@pytest.mark.parametrize(
    ("other", "error", "cause"),
    [
        (HOST.astype(float), TypeError, "float32, not of float64"),
        (HOST[0], ValueError, r"shape \(2, 3\), not \(3,\)"),
        (HOST.tolist(), TypeError, "NumPy array, not list"),
    ],
)
def test_get_and_set_neither_cast_nor_broadcast(card, other, error, cause):
    x = cp.asarray(HOST)
    for call in (x.set, lambda out: x.get(out=out)):
        with pytest.raises(error, match=cause):
            call(other)


def test_host_arrays_are_told_from_ours(card):
    x = cp.ndarray((2, 3), cp.float32, order="F")
    assert (x.shape, x.dtype, x.strides) == ((2, 3), np.float32, (4, 8))
    assert isinstance(x, cp.ndarray)
    assert not isinstance(HOST, cp.ndarray)
    assert cp.get_array_module(HOST, x) is cp
    assert cp.get_array_module(HOST, 1) is np
    assert not cp.isscalar(cp.ones(2).sum())
    assert cp.sqrt(4.0).get() == 2
    assert cp.add.reduce(cp.asarray(HOST), 1).tolist() == [3, 12]
    for function in (cp.sqrt, cp.asarray, cp.random.rand):
        assert pickle.loads(pickle.dumps(function)) is function


def test_scalars_are_mutable_unless_both_namespaces_are_imported(run_python):
    script = """
        import sys, warnings
        import aclnn_array.cupy as cp
        from aclnn_array.cupy import *
        from aclnn_array.cupy.linalg import norm
        warnings.simplefilter("error")
        s = t = norm(cp.array([3.0, 4.0]))
        s += 1
        assert t == 6 and not {"cupy", "aclnn_array.numpy"} & sys.modules.keys()
        import aclnn_array.numpy
        try:
            s += 1
        except RuntimeWarning:
            sys.exit()
        sys.exit(1)
    """
    run_python(script, ACLNN_ARRAY_DEVICE="cpu")


def test_random_functions_take_a_dtype_and_have_their_own_seed(card):
    np.random.seed(1)
    cp.random.seed(5)
    expected = np.random.RandomState(5)
    for name, args in [("rand", (3,)), ("randn", (2, 2)), ("uniform", (1, 2, 4))]:
        drawn = getattr(cp.random, name)(*args, dtype=cp.float32).get()
        wanted = getattr(expected, name)(*args).astype(np.float32)
        np.testing.assert_array_equal(drawn, wanted, strict=True)
    assert cp.random.rand().get() == expected.rand()
    drawn = cp.random.randint(0, 9, 3, dtype=cp.int32).get()
    np.testing.assert_array_equal(drawn, expected.randint(0, 9, 3, np.int32), strict=True)
    assert np.random.rand() == np.random.RandomState(1).rand()


def test_cards_are_numbered_from_the_default_one(monkeypatch):
    first, second = xp.Device("sim:a2:1"), xp.Device("sim:a2")
    monkeypatch.setattr(type(devices.provider_of("sim")), "present", lambda _: [second, first])
    monkeypatch.setattr(devices, "_starting_at", devices._starting_at.__wrapped__)
    with xp.use_device(first):
        x, other = cp.ones(2, cp.float32), cp.cuda.Device(1)
        with other:
            y = cp.asarray(x)
            assert (x.device.id, y.device.id, cp.cuda.runtime.getDevice()) == (0, 1, 1)
            with x.device, other, cp.cuda.Device(0):
                assert cp.zeros(1).device is first
            assert cp.zeros(1).device is second
        assert y.device == other
        assert cp.cuda.Device().id == 0
        assert cp.cuda.runtime.getDeviceCount() == 2
        with pytest.raises(cp.cuda.runtime.CUDARuntimeError, match="0 is sim:a2:1, 1 is sim:a2"):
            cp.cuda.Device(2)
        worker = threading.Thread(target=other.use)
        worker.start()
        worker.join()
        assert cp.zeros(1).device is first
        other.use()
        assert cp.zeros(1).device is second


def test_streams_and_events_wait(a2):
    x = cp.asarray(HOST)
    start, end, stream = cp.cuda.Event(), cp.cuda.Event(), cp.cuda.Stream(non_blocking=True)
    with pytest.raises(ValueError, match="recorded"):
        cp.cuda.get_elapsed_time(start, end)
    waits = [start.record, end.record, stream.synchronize, cp.cuda.Stream.null.synchronize]
    for wait in [*waits, cp.cuda.Device().synchronize, lambda: stream.record().synchronize()]:
        with xp.profile() as profile, stream:
            assert cp.cuda.get_current_stream() is stream
            x += x
            stream.wait_event(stream.record())
            assert profile.syncs == 0
            wait()
        assert profile.syncs == 1
    assert cp.cuda.get_current_stream() is cp.cuda.Stream.null
    assert cp.cuda.get_elapsed_time(start, end) > 0
    with xp.profile() as profile:
        x += x
        stream.launch_host_func(lambda seen: seen.append(profile.syncs), waited := [])
    assert waited == [1]


def test_the_pool_is_the_device_s(new_card):
    pool = cp.get_default_memory_pool()
    cp.cuda.set_allocator(cp.cuda.MemoryPool().malloc)
    with xp.use_device(new_card()):
        x = cp.empty(1 << 20, cp.uint8)
        assert pool.total_bytes() >= pool.used_bytes() >= x.nbytes
        free, total = cp.cuda.runtime.memGetInfo()
        assert total - free == pool.total_bytes()
        del x
        assert pool.free_bytes() >= 1 << 20
        pool.free_all_blocks()
        assert pool.total_bytes() == 0


def test_fuse_compiles(card):
    traces = []

    def norm(x, y):
        return cp.get_array_module(x).sqrt(x * x + y * y)

    for decorator in (cp.fuse, cp.fuse(), cp.fuse(kernel_name="norm")):
        fused, x = decorator(norm), cp.asarray(HOST)
        np.testing.assert_allclose(fused(x, x + 1).get(), np.hypot(HOST, HOST + 1), rtol=1e-6)
        traces.append(type(fused))
    assert set(traces) == {type(xp.compile(norm))}


@pytest.mark.parametrize(
    ("code", "error", "advice"),
    [
        ("cp.ElementwiseKernel('T x', 'T y', 'y = x')", xp.UnsupportedError, "@cupy.fuse"),
        ("cp.RawKernel(code='', name='k')", xp.UnsupportedError, "aclnn_array.compile"),
        ("cupyx.jit.rawkernel()", xp.UnsupportedError, "CUDA C"),
        ("cp.get_default_memory_pool().set_limit(size=1)", xp.UnsupportedError, "no limit"),
        ("cp.cuda.set_allocator(None)", xp.UnsupportedError, "own pool"),
        ("cp.cuda.Device().compute_capability", AttributeError, "needs CUDA itself"),
        ("cp.cuda.Stream().ptr", AttributeError, "needs CUDA itself"),
        ("cp.cuda.Event(interprocess=True)", xp.UnsupportedError, "multiprocessing.Event"),
        ("cp.empty(1).data.ptr", AttributeError, "DLPack"),
        ("cp.memoize", AttributeError, "functools.cache"),
        ("cp.cuda.cublas", AttributeError, "needs CUDA itself"),
        ("from aclnn_array.cupy.cuda import nccl", ImportError, "needs CUDA itself"),
        ("from aclnn_array.cupy.cupyx.scipy import sparse", ImportError, "Use SciPy itself"),
        ("cp.asarray(HOST, stream=1)", TypeError, "stream"),
    ],
)
def test_what_we_lack_says_what_to_use(code, error, advice):
    with pytest.raises(error, match=advice):
        exec(code, {**globals()})


def test_cupyx_is_on_the_device_or_counted(a2):
    x = cp.asarray(HOST)
    with xp.profile() as profile:
        blurred = cupyx.scipy.ndimage.gaussian_filter(x, 1)
        spectrum, errors = cupyx.scipy.fft.fft(x, axis=0, workers=2), cupyx.scipy.special.erf(x)
        cupyx.scatter_add(x[0], cp.array([1, 1]), 2)
    assert profile.host_fallbacks == ["scipy.ndimage.gaussian_filter"]
    np.testing.assert_array_equal(blurred.get(), scipy.ndimage.gaussian_filter(HOST, 1))
    np.testing.assert_allclose(spectrum.get(), np.fft.fft(HOST, axis=0), rtol=1e-6)
    np.testing.assert_allclose(errors.get(), scipy.special.erf(HOST), rtol=1e-5)
    assert x[0].tolist() == [0, 5, 2]
    timings = cupyx.profiler.benchmark(cp.negative, (x,), n_repeat=3, n_warmup=0)
    assert timings.gpu_times.shape == (1, 3)
    assert "sim:a2 (simulated)" in str(timings)


def test_hidden_copies_are_counted_by_library(a2):
    x = cp.asarray(HOST)
    with xp.options(implicit_transfer="allow"), xp.profile() as profile:
        scipy.ndimage.gaussian_filter(x, 1)
        np.asarray(x)
        x.get()
    assert profile.hidden_copies == ["scipy", "numpy"]
    assert "1 by scipy" in repr(profile)
    with pytest.raises(xp.UnsupportedError, match="implicitly, by scipy"):
        scipy.ndimage.gaussian_filter(x, 1)
