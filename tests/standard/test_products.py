"""matmul, tensordot, vecdot, outer and cross."""

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import aclnn_array as xp
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_same, placed

layouts = st.sampled_from(ARRANGEMENTS)
dtypes = st.sampled_from([xp.int32, xp.uint64, xp.float32, xp.float64, xp.complex64])


def shapes_for(signature):
    return mutually_broadcastable_shapes(signature=signature, min_side=0, max_side=3, max_dims=2)


def assert_like_numpy(name, device, dtype, shapes, how="dense", **keywords):
    values = [Samples(dtype).ordinary(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    result = getattr(xp.linalg, name)(*(placed(x, device, how) for x in values), **keywords)
    assert (result.device, result._layout.dense) == (device, True)
    for library in (np, strict):
        expected = getattr(library.linalg, name)(*map(library.asarray, values), **keywords)
        assert_same(result, np.from_dlpack(library.asarray(expected)), ulp=32, normwise=True)


@given(shapes_for(np.matmul.signature), dtypes, layouts)
def test_matmul(device, shapes, dtype, how):
    assert_like_numpy("matmul", device, dtype, shapes.input_shapes, how)


@given(shapes_for("(n),(n)->()"), dtypes, layouts)
def test_vecdot(device, shapes, dtype, how):
    assert_like_numpy("vecdot", device, dtype, shapes.input_shapes, how)


@pytest.mark.parametrize(
    ("name", "shapes", "keywords"),
    [
        ("tensordot", [(2, 3, 4), (3, 4, 2)], {}),
        ("tensordot", [(2, 3, 4), (4, 5, 2)], {"axes": ((0, -1), (2, 0))}),
        ("tensordot", [(), (2,)], {"axes": 0}),
        ("tensordot", [(2, 0), (0, 3)], {"axes": 1}),
        ("vecdot", [(2, 3, 4), (3, 1)], {"axis": -2}),
        ("outer", [(3,), (4,)], {}),
        ("outer", [(0,), (4,)], {}),
        ("cross", [(2, 1, 3), (4, 3)], {}),
        ("cross", [(2, 3, 4), (3, 1)], {"axis": -2}),
        ("matmul", [(2, 1, 2, 1, 3, 1, 2, 2, 3), (2, 2, 3, 1, 1, 2, 3, 2)], {}),
        ("matmul", [(3,), (2, 1, 2, 1, 2, 3, 2)], {}),
    ],
)
def test_products(device, name, shapes, keywords):
    for dtype, how in zip([xp.int32, xp.float32, xp.complex128], ARRANGEMENTS[1:], strict=True):
        assert_like_numpy(name, device, dtype, shapes, how, **keywords)


def test_an_empty_inner_axis_gives_zeros(device):
    assert_same(xp.ones((2, 0)) @ xp.ones((0, 2)), np.zeros((2, 2)))


def test_float32_keeps_every_bit(device):
    """Trap 9: HF32 and float16 would lose the low bits."""
    values = np.array([[2049, 1 + 2**-23], [2**24 - 1, 1e5 / 3]], np.float32)
    with xp.options(fallback="error"):
        assert_same(xp.asarray(values) @ xp.eye(2, dtype=xp.float32), values)


def test_operators_promote_and_take_host_operands(device):
    values = np.arange(4, dtype=np.float32).reshape(2, 2)
    x = xp.asarray(values, copy=True)
    assert_same(values.astype(np.int32) @ x, values.astype(np.int32) @ values)
    assert_same(xp.broadcast_to(x[0], (3, 2)) @ x, np.tile(values[0] @ values, (3, 1)))
    alias = x
    x @= x.T
    assert_same(alias, values @ values.T)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_small_products_stay_on_the_device(a2, dtype):
    assert xp.route("matmul", dtype).kind != "host"


@pytest.mark.parametrize(
    ("chip", "dtype", "largest"),
    [("a2", "float64", 128), ("910", "float32", 512)],
)
def test_large_products_without_the_matrix_unit_go_to_the_host(chip, dtype, largest):
    small, large = (
        xp.route("matmul", dtype, device=f"sim:{chip}", shape=(n, n))
        for n in (largest, largest + 1)
    )
    assert (small.kind, large.kind) == ("composed", "host")
    assert f"{largest**3:,} multiply-adds" in large.reason
    assert xp.route("matmul", dtype, device=f"sim:{chip}", shape=(10**8, 3, 3)).kind == "composed"


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64", "bool"])
def test_the_matrix_unit_takes_any_size(a2, dtype):
    assert "aclnnMatmul" in xp.route("matmul", dtype, shape=(4096, 4096)).kernels


def test_sums_of_products_use_bounded_memory(new_card):
    card, values = new_card("910"), Samples(xp.int32).ordinary(256, 256)
    x = xp.asarray(values, device=card)
    with xp.options(fallback="error"):
        assert_same(x @ x, values @ values)
    assert xp.memory_info(card).peak < 256**3 * 4 // 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ 2, "at least one axis"),
        (lambda x: x @ x, "rows of 3 elements meet columns of 2"),
        (lambda x: x.__imatmul__(x.T), "output has"),
        (lambda x: xp.vecdot(x, x[:, :1]), "one length"),
        (lambda x: xp.vecdot(x, x[0], axis=-2), "out of bounds"),
        (lambda x: xp.tensordot(x, x.T), "cannot pair"),
        (lambda x: xp.tensordot(x, x, axes=-1), "cannot contract"),
        (lambda x: xp.linalg.outer(x, x), "two vectors"),
        (lambda x: xp.linalg.cross(x.T, x.T), "length 3"),
    ],
)
def test_bad_shapes_are_refused_before_any_kernel(device, call, message):
    x = xp.ones((2, 3))
    with xp.profile() as seen, pytest.raises(ValueError, match=message):
        call(x)
    assert not seen.launches
