"""What goes wrong between us and CuPy or NVIDIA's libraries, and how it reaches the user."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api import conversion
from aclnn_array.backend import DeviceFaultError
from tests.cuda.emulation import fake_cuda
from tests.support import assert_same

VALUES = np.arange(24.0).reshape(4, 6)


def raising(error):
    def function(*args, **keywords):
        raise error

    return function


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize(("s", "axes"), [((4, 6), (1, 0)), ((4, 6), (0, 1)), ((6, 4), (1, 0))])
def test_a_transform_resizes_along_its_own_axes(gpu, name, s, axes):
    values = VALUES if name == "rfftn" else VALUES + 0j
    result = getattr(xp.fft, name)(xp.asarray(values), s=s, axes=axes)
    assert_same(result, getattr(np.fft, name)(values, s, axes), ulp=8, normwise=True)


@pytest.mark.parametrize("spoil", [lambda x: x.T, lambda x: x.astype(np.complex64)])
def test_a_result_of_another_shape_or_dtype_is_not_adopted(new_gpu, unchecked, spoil):
    device = new_gpu()
    fft = device._backend.cupy.fft
    right, fft.fftn = fft.fftn, lambda *args: spoil(right(*args))
    with pytest.warns(xp.DeviceWarning, match=r"CuPy gave .* not complex128 of shape \(4, 6\)"):
        result = xp.fft.fftn(xp.asarray(VALUES + 0j, device=device))
    assert_same(result, np.fft.fftn(VALUES), ulp=8, normwise=True)


def test_without_headers_our_kernels_work_and_cupys_name_the_fix(new_gpu, unchecked):
    x = xp.asarray(VALUES, device=new_gpu())
    x.device._backend.cupy.cuda.has_headers = False
    assert_same(xp.sum(x + x), 2 * VALUES.sum())
    with pytest.warns(xp.DeviceWarning, match=r"no CUDA headers: .*\[ctk\]"):
        assert_same(xp.roll(x, 1, axis=0), np.roll(VALUES, 1, 0))


def transform_several_lengths(device):
    for length in range(100, 105):
        xp.fft.fft(xp.zeros(length, xp.complex128, device=device))


def test_empty_cache_releases_the_plans_of_every_thread(gpu):
    xp.empty_cache()
    before = xp.memory_info().in_use
    with ThreadPoolExecutor(1) as other:
        other.submit(transform_several_lengths, gpu).result()
        transform_several_lengths(gpu)
        assert xp.memory_info().in_use > before
        xp.empty_cache()
        assert xp.memory_info().in_use <= before


@pytest.mark.parametrize("large", [lambda x: xp.empty_like(x), lambda x: xp.concat([x[1:], x[:1]])])
def test_plans_are_released_before_memory_runs_out(new_gpu, unchecked, large):
    x = xp.empty(1000, device=new_gpu(capacity=20_000))
    transform_several_lengths(x.device)
    assert xp.memory_info(x.device).in_use > 12_000
    assert large(x).shape == (1000,)


@pytest.mark.parametrize(
    ("error", "expected", "text"),
    [
        (fake_cuda.CuFFTError("CUFFT_ALLOC_FAILED"), xp.OutOfMemoryError, "no room"),
        (fake_cuda.CUBLASError("CUBLAS_STATUS_ALLOC_FAILED"), xp.OutOfMemoryError, "no room"),
        (fake_cuda.CUSOLVERError("CUSOLVER_STATUS_ALLOC_FAILED"), xp.OutOfMemoryError, "no room"),
        (fake_cuda.CUDARuntimeError(2), xp.OutOfMemoryError, "no room"),
        (MemoryError("std::bad_alloc"), xp.OutOfMemoryError, "no room"),
        (fake_cuda.CuFFTError("CUFFT_EXEC_FAILED"), xp.DeviceError, "cuFFT has failed"),
        (fake_cuda.CUBLASError("CUBLAS_STATUS_NOT_INITIALIZED"), xp.DeviceError, "cuBLAS"),
        (fake_cuda.CUSOLVERError("CUSOLVER_STATUS_INTERNAL_ERROR"), xp.DeviceError, "cuSOLVER"),
        (RuntimeError("radix_sort: failed on 2nd step"), xp.DeviceError, "radix_sort"),
        (fake_cuda.CUDARuntimeError(3), xp.DeviceError, "'spawn'"),
        (fake_cuda.CUDADriverError(700), DeviceFaultError, "cuda:0 has failed"),
    ],
)
def test_a_librarys_error_becomes_ours(emulated, error, expected, text):
    emulated._backend.cupy.argsort = raising(error)
    with pytest.raises(expected, match=text) as raised:
        xp.argsort(xp.asarray(VALUES))
    assert raised.type is expected


def test_a_library_is_given_the_memory_that_the_pool_has_cached(emulated):
    cuda = emulated._backend.cupy.cuda

    def handle():
        if cuda.pool.free_bytes():
            raise fake_cuda.CUBLASError("CUBLAS_STATUS_NOT_INITIALIZED")
        return 1

    cuda.device.get_cublas_handle, x = handle, xp.asarray(VALUES)
    xp.empty(1000)
    assert_same(x @ x.T, VALUES @ VALUES.T)


@pytest.mark.parametrize("step", ["load", "get_function"])
@pytest.mark.parametrize("wrap", [lambda f: f, xp.compile], ids=["eager", "compiled"])
def test_a_kernel_with_no_room_to_load_is_not_dropped(emulated, monkeypatch, step, wrap):
    cuda, x, triple = emulated._backend.cupy.cuda, xp.asarray(VALUES), wrap(lambda x: x + x + x)
    usual, is_full = getattr(fake_cuda._Module, step), True

    def needing_room(module, argument):
        if is_full or cuda.pool.free_bytes():
            raise fake_cuda.CUDADriverError(2)
        return usual(module, argument)

    monkeypatch.setattr(fake_cuda._Module, step, needing_room)
    with pytest.raises(xp.OutOfMemoryError):
        triple(x)
    is_full = False
    xp.empty(1000)  # The pool keeps it.
    with xp.profile() as seen:
        assert_same(triple(x), 3 * VALUES)
    assert set(seen.launches) in ({"cuda.add"}, {"cuda.fused"})


def test_plans_are_released_for_an_allocator_with_no_pool(emulated):
    cuda, before = emulated._backend.cupy.cuda, xp.memory_info().in_use
    transform_several_lengths(emulated)

    def allocator(nbytes):
        if cuda.pool.used_bytes() > before:
            raise fake_cuda.CUDARuntimeError(2)
        return cuda.pool.malloc(nbytes)

    with cuda.using_allocator(allocator):
        assert xp.empty(1000).shape == (1000,)


def test_a_refused_launch_takes_the_next_route(new_gpu, unchecked):
    x = xp.asarray(VALUES, device=new_gpu())
    x.device._backend.cupy.cuda.failing = "launch"
    with pytest.warns(xp.DeviceWarning, match="does not take its launch"), xp.profile() as seen:
        assert_same(x + x, 2 * VALUES)
    assert seen.launches == ["cupy.add"]


def test_an_integer_product_with_more_rows_than_cupys_grid(gpu):
    rows, row = 64 * 65535 + 1, np.array([[3, -2]], np.int8)
    assert_same(
        xp.broadcast_to(xp.asarray(row), (rows, 2)) @ xp.asarray(row[0]), np.full(rows, 13, "i1")
    )
    assert xp.route("matmul", "int64", shape=(2**23, 2**23)).kernels == ("cuda.matmul",)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int16"])
def test_products_of_views_take_one_launch(gpu, dtype):
    values = np.arange(64).reshape(8, 8).astype(dtype) - 20

    def pairs(x):
        wide, tall = x[1:4, 2:7], x[2:7, 1:3]
        yield from [(wide, tall), (tall.T, wide.T), (wide, x[:5, 0]), (x[0, :5], tall)]
        yield from [(x[:, :1], x[:1]), (x[:1].T, x[:, 3:4].T), (x.T[:3], x)]

    for (a, b), expected in zip(pairs(xp.asarray(values)), pairs(values), strict=True):
        with xp.profile() as seen:
            assert_same(a @ b + 0, np.matmul(*expected) + 0)
        assert seen.launches[:-1] == ["cuda.matmul" if dtype == "int16" else "cublas.gemm"]


def test_cupys_current_allocator_serves_our_kernels_too(gpu):
    cupy, asked = gpu._backend.cupy, []

    def allocator(nbytes):
        asked.append(nbytes)
        block = cupy.get_default_memory_pool().malloc(nbytes + 512)
        return cupy.cuda.MemoryPointer(block.mem, 512)

    with cupy.cuda.using_allocator(allocator):
        x = xp.asarray(VALUES)
        assert_same(xp.roll(xp.div(x, 2), 1, axis=0)[::-1], np.roll(VALUES / 2, 1, 0)[::-1])
        assert xp.memory_info() == (None, None, None)
    assert asked == [VALUES.nbytes] * 3


def test_cupy_shares_our_arrays_through_the_array_interface(gpu):
    card, x = gpu._backend, xp.asarray(VALUES)
    with xp.profile() as seen:
        theirs = card.cupy.asarray(x[1:, ::-2])
        card.cupy.negative(theirs, theirs)
    expected = VALUES.copy()
    expected[1:, ::-2] *= -1
    assert seen.bytes_to_host == 0
    assert_same(x, expected)
    facts = x.__cuda_array_interface__
    assert (facts["version"], facts["stream"], facts["strides"]) == (3, 1, None)
    assert xp.broadcast_to(x, (2, 4, 6)).__cuda_array_interface__["data"][1]
    assert x[:0].__cuda_array_interface__["data"] == (0, False)
    assert not hasattr(x.to_device("cpu"), "__cuda_array_interface__")


def test_a_cupy_array_is_an_operand(gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", gpu._backend.cupy)
    monkeypatch.setattr(conversion, "opened", lambda name: gpu)
    x, theirs = xp.asarray(VALUES), gpu._backend.cupy.asarray(VALUES)
    with xp.profile() as seen:
        x += theirs
        results = x + theirs, xp.add(theirs, x)
    assert seen.bytes_to_host == seen.bytes_to_device == 0
    for result in results:
        assert_same(result, 3 * VALUES, gpu)
    assert xp.may_share_memory(x, xp.asarray(gpu._backend.cupy.asarray(x[::-1])))


def test_a_deferred_error_follows_cupys_memory_and_does_not_keep_it(gpu):
    pick = xp.compile(lambda x, indices: x[indices], strict=True)
    x, good, bad = xp.arange(3.0), xp.zeros(5000, xp.int64), xp.full(5000, 7)
    pick(x, good).tolist()
    before = xp.memory_info().in_use
    pick(x, good)
    assert xp.memory_info().in_use < before + good.nbytes
    with ThreadPoolExecutor(1) as worker:
        view = worker.submit(lambda: pick(x, bad)[::-1]).result()
        with pytest.raises(IndexError, match="index 7"):
            view.tolist()
        worker.submit(xp.synchronize, gpu).result()
    del view
    xp.synchronize()
    assert xp.memory_info().in_use < before + good.nbytes


@pytest.mark.parametrize("arguments", [(7,), (0.5, 3.0, 0.25), (9, -4, -3)])
def test_arange_is_one_launch(gpu, arguments):
    with xp.profile() as seen:
        assert_same(xp.arange(*arguments), np.arange(*arguments))
    assert seen.launches == ["cuda.arange"]
    fused = xp.compile(lambda x: x + xp.arange(*arguments), strict=True)
    assert_same(fused(xp.asarray(1)), 1 + np.arange(*arguments))
