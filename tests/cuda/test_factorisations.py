"""Our one launch before a call to cuSOLVER or cuBLAS, and our one after it."""

import ctypes
import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array.backend import ops
from aclnn_array_cupy._routes import linalg
from tests.support import assert_same, placed

# CuPy 14.2's own launches for one matrix and for a batch, outside cuSOLVER and cuBLAS.
CUPY_LAUNCHES = {
    "cholesky": (2, 4),
    "solve": (2, 4),
    "qr": (2, 2),
    "svd": (1, 1),
    "svdvals": (1, 1),
    "eigh": (1, 1),
    "det": (20, 20),
    "slogdet": (18, 18),
    "inv": (2, 3),
}
# The functions of CuPy that each may call, with the most launches that one call makes.
CALLS = {"arange": 1, "linalg.qr": 2, "linalg.eigh": 3}


def matrices(dtype, *shape):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def definite(dtype, *shape):
    x = matrices(dtype, *shape)
    return x @ x.mT.conj() + shape[-1] * np.eye(shape[-1], dtype=dtype)


def called(name, x, **keywords):
    result = getattr(xp.linalg, name)(*[x] * (1 + (name == "solve")), **keywords)
    return result if isinstance(result, tuple) else (result,)


def assert_as_on_the_cpu(name, x, ulp=4096, **keywords):
    """The CPU takes the portable steps, over NumPy. So the signs and the NaNs must agree too."""
    expected = called(name, xp.asarray(xp.asnumpy(x), device="cpu"), **keywords)
    for ours, theirs in zip(called(name, x, **keywords), expected, strict=True):
        assert_same(ours, xp.asnumpy(theirs), ulp=ulp, normwise=True)


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("name", CUPY_LAUNCHES)
def test_launches(emulated, monkeypatch, name, batch):
    cupy, order = emulated._backend.cupy, 70 if name == "inv" else 6
    launches = cupy.cuda.entries

    def counting(function, path):
        return lambda *args, **keywords: (
            launches.extend([path] * CALLS[path]) or function(*args, **keywords)
        )

    for path in CALLS:
        module, attribute = cupy.linalg if "." in path else cupy, path.rpartition(".")[2]
        monkeypatch.setattr(module, attribute, counting(getattr(module, attribute), path))
    x = xp.asarray(definite("float64", *batch, order, order))
    before = len(launches)
    with xp.profile() as seen:
        called(name, x)
    # CuPy's `eigh` takes two launches more when it is asked to report a failure.
    assert len(launches) - before <= CUPY_LAUNCHES[name][bool(batch)] + 2 + 2 * (name == "eigh")
    assert {k for k in seen.launches if k.startswith("cupy.")} <= {f"cupy.{path}" for path in CALLS}
    assert seen.bytes_to_device == 0


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (2, 3, 2, 5), (2, 40, 33), (2, 33, 40)])
@pytest.mark.parametrize("name", ["qr", "svd", "svdvals"])
def test_oblong_matrices(gpu, name, shape, dtype):
    x = placed(matrices(dtype, *shape), gpu, "reversed")
    assert_as_on_the_cpu(name, x, **({"full_matrices": False} if name == "svd" else {}))


@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (4, 3, 7), (2, 40, 33)])
def test_full_factors_are_unitary(gpu, shape):
    values = matrices("complex128", *shape)
    u, s, vh = map(xp.asnumpy, xp.linalg.svd(xp.asarray(values)))
    q, r = map(xp.asnumpy, xp.linalg.qr(xp.asarray(values), mode="complete"))
    pairs = min(shape[-2:])
    assert np.allclose(u[..., :pairs] * s[..., None, :] @ vh[..., :pairs, :], values)
    assert np.allclose(q @ r, values)
    assert all(np.allclose(m @ m.mT.conj(), np.eye(m.shape[-1])) for m in (u, vh, q))


@pytest.mark.parametrize("name", [*CUPY_LAUNCHES, "eigvalsh"])
def test_a_bad_element_in_any_part_spoils_only_its_matrix(gpu, name):
    """Twenty warps share each of these matrices."""
    values = definite("float64", 4, 70, 70) / 70
    values[0, 0, 0], values[1, -1, 33], values[2, 3, -1] = np.nan, np.inf, -np.inf
    assert_as_on_the_cpu(name, xp.asarray(values), ulp=2**16)


@pytest.mark.parametrize("dtype", ["float16", "int32"])
@pytest.mark.parametrize("name", ["cholesky", "qr", "svd", "eigh", "det", "slogdet"])
def test_other_dtypes_are_widened(gpu, name, dtype):
    assert_as_on_the_cpu(name, xp.asarray([[5, 1], [1, 3]], dtype), ulp=8)


def test_a_bad_right_side_spoils_only_its_column(gpu):
    a, b = definite("float64", 300, 300), matrices("float64", 300, 3)
    expected = np.linalg.solve(a, b)
    b[-1, 1], expected[:, 1] = np.inf, np.nan
    assert_same(xp.linalg.solve(xp.asarray(a), xp.asarray(b)), expected, ulp=256, normwise=True)


def test_a_broadcast_singular_matrix_is_named_by_its_own_index(gpu):
    a = definite("float64", 3, 1, 4, 4)
    a[2] = 0
    with pytest.raises(xp.linalg.LinAlgError, match=r"index \(2, 0\)$"):
        xp.linalg.solve(xp.asarray(a), xp.ones((2, 1, 5, 4, 2)))


@pytest.mark.parametrize("name", ["qr", "svd", "eigh"])
def test_long_vectors_take_the_portable_steps(gpu, monkeypatch, name):
    (row,) = linalg.TABLE[getattr(ops, f"SCREENED_{name.upper()}")]
    monkeypatch.setattr(row, "longest", 4)
    x = xp.asarray(definite("float64", 2, 5, 5))
    with xp.profile() as seen:
        assert_as_on_the_cpu(name, x)
    assert "cuda.finish_vectors" not in seen.launches


def test_an_svd_that_does_not_converge_raises(emulated, monkeypatch):
    cusolver = emulated._backend.cupy.cuda.cusolver
    factorise = cusolver.dgesvdjBatched

    def failing(*args):
        factorise(*args)
        (ctypes.c_int * 3).from_address(args[-3])[1:] = [1, 1]

    monkeypatch.setattr(cusolver, "dgesvdjBatched", failing)
    values = matrices("float64", 3, 4, 4)
    values[1, 0, 0] = np.nan
    with pytest.raises(xp.linalg.LinAlgError, match=r"converge at batch index \(2,\)$"):
        xp.linalg.svd(xp.asarray(values))


def test_factors_of_a_wrong_shape_are_not_read(new_gpu, unchecked):
    device, values = new_gpu(), matrices("float64", 5, 3)
    qr = device._backend.cupy.linalg.qr
    device._backend.cupy.linalg.qr = lambda x, mode: qr(x, "complete")
    with pytest.warns(xp.DeviceWarning, match="shape"), xp.options(fallback="allow"):
        q, r = xp.linalg.qr(xp.asarray(values, device=device))
    assert np.allclose(xp.asnumpy(q) @ xp.asnumpy(r), values)


@pytest.mark.parametrize("name", ["qr", "svdvals", "eigh", "eigvalsh", "slogdet"])
def test_first_use_checks_pass(new_gpu, name):
    x = xp.asarray([[4, 1], [1, 3]], xp.complex64, device=new_gpu())
    with warnings.catch_warnings(action="error"), xp.profile() as seen:  # A failed check warns.
        called(name, x)
    assert "cuda.screen" in seen.launches
