"""What compiled functions launch and allocate, and what `explain` says of it."""

from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from tests.cuda.targets import PROGRAMS, covariances
from tests.support import assert_same


@pytest.fixture
def reserved(gpu, monkeypatch):
    """The bytes of each allocation. It must be asked for before a function is compiled."""
    card, sizes = gpu._backend, []
    reserve = card.reserve
    monkeypatch.setattr(card, "reserve", lambda nbytes: sizes.append(nbytes) or reserve(nbytes))
    return sizes


def launches_of(function, *args):
    compiled = xp.compile(function, strict=True)
    compiled(*args)
    with xp.profile() as seen:
        compiled(*args)
    assert (seen.syncs, seen.bytes_to_device, seen.bytes_to_host) == (0, 0, 0)
    return seen.launches


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("haversine", [(4099,)] * 4),
        ("heat_step", [(260, 256)]),
        ("n_body", [(300, 3)]),
        ("covariance_update", [(300, 4, 4)] * 2),
    ],
)
def test_each_target_is_one_kernel_with_no_temporary(name, shapes, reserved):
    draw, program = np.random.default_rng(0), PROGRAMS[name]
    values = [draw.uniform(-1, 1, shape).astype(np.float32) for shape in shapes]
    flags = []
    if name == "covariance_update":
        values, flags = [*map(covariances, values)], [300]
    arrays, compiled = [*map(xp.asarray, values)], xp.compile(partial(program, xp), strict=True)
    assert "16-byte loads" in compiled.explain(*arrays)
    reserved.clear()
    with xp.profile() as seen:
        result = compiled(*arrays)
    assert (seen.launches, seen.syncs, seen.bytes_to_device) == (["cuda.fused"], 0, 0)
    assert sorted(reserved) == [*flags, result.nbytes]
    expected = program(np, *(x.astype(np.float64) for x in values))
    assert_same(result, expected.astype(np.float32), ulp=16, normwise=True)


def test_a_stencil_takes_a_second_pass_only_to_write_in_place(gpu):
    def with_border(u):
        v = u.copy()
        v[1:-1, 1:-1] = PROGRAMS["heat_step"](xp, u)
        return v

    def in_place(u):
        u[1:-1, 1:-1] = PROGRAMS["heat_step"](xp, u)

    u = xp.ones((20, 20), xp.float32)
    assert len(launches_of(with_border, u)) == 1
    assert len(launches_of(in_place, u)) == 2
    assert "made from memory that it is then written to" in xp.compile(in_place).explain(u)


def test_updates_in_place_share_a_kernel_and_allocate_nothing(reserved):
    def leapfrog(x, v, dt):
        v -= x * dt
        x += v * dt

    x, v = xp.ones((50, 3), xp.float32), xp.zeros((50, 3), xp.float32)
    reserved.clear()
    assert launches_of(leapfrog, x, v, 0.5) == ["cuda.fused"]
    assert reserved == []
    assert_same(x, np.full((50, 3), 0.3125, np.float32))


def test_a_total_is_not_repeated_along_many_short_axes(gpu):
    def normalised(state):
        scale = xp.sum(state)
        for rank in (4, 8, 12):
            scale = scale + xp.zeros((2,) * rank, state.dtype)
        return state / scale

    state = xp.ones((2,) * 12, xp.float32)
    assert len(launches_of(normalised, state)) == 2
    assert_same(xp.compile(normalised)(state), np.full(state.shape, 2**-12, np.float32))


def test_turns_of_a_periodic_stencil_are_not_computed_again_for_each_neighbour(gpu):
    def advect(u):
        for _ in range(12):
            u = u + 0.5 * (xp.roll(u, 1) - u)
        return u

    # The first turn of each pair is cheap enough to be computed twice.
    assert "6 fused kernels, and 0" in xp.compile(advect).explain(xp.ones(100, xp.float32))


def test_small_traces_and_products_share_a_kernel(gpu):
    values = np.arange(30 * 9.0).reshape(30, 3, 3)

    def invariants(x):
        return xp.linalg.trace(x) ** 2 - xp.linalg.trace(x @ x)

    assert launches_of(invariants, xp.asarray(values)) == ["cuda.fused"]
    expected = np.linalg.trace(values) ** 2 - np.linalg.trace(values @ values)
    assert_same(xp.compile(invariants)(xp.asarray(values)), expected)


# Above 65,536 matrices, `inv` also asks whether any flag is set.
@pytest.mark.parametrize("count", [5, 65_537])
def test_a_singular_matrix_raises_at_the_next_wait(gpu, count):
    compiled = xp.compile(lambda x: xp.linalg.inv(x * 2) + 1, strict=True)
    x = xp.asarray(np.tile(np.eye(2, dtype=np.float32), (count, 1, 1)))
    x[-2] = 1
    with xp.profile() as seen:
        result = compiled(x)
    assert (seen.launches, seen.syncs) == (["cuda.fused"], 0)
    with pytest.raises(xp.linalg.LinAlgError, match=rf"batch index \({count - 2},\)"):
        xp.synchronize()
    assert np.isnan(xp.asnumpy(result)).any(axis=(1, 2)).nonzero()[0].tolist() == [count - 2]
    assert_same(compiled(x + xp.eye(2, dtype=xp.float32))[0], np.eye(2, dtype=np.float32) / 4 + 1)


def test_a_bad_index_raises_at_the_next_wait(gpu):
    compiled = xp.compile(lambda x, i: x[i * 2] + 1, strict=True)
    x = xp.arange(6.0)
    compiled(x, xp.asarray([1, 3]))
    with pytest.raises(IndexError, match="6"):
        xp.synchronize()
    assert_same(compiled(x, xp.asarray([1, -1])), np.array([3.0, 5.0]))


def test_what_cannot_be_fused_keeps_its_kernel_and_is_explained(gpu):
    def ranked(x):
        y = xp.cumulative_sum(x * 2 + 1, axis=1)
        return xp.exp(y - xp.max(y, axis=1, keepdims=True)) @ x.T

    x = xp.ones((12, 40), xp.float32)
    kinds = ["cuda.fused", "cuda.cumulative_sum", "cuda.fused", "cuda.fused", "cublas.gemm"]
    assert launches_of(ranked, x) == kinds
    text = xp.compile(ranked).explain(x)
    for part in (
        "3 fused kernels, and 2 operations not fused",
        "fused: multiply, add",
        "stored because cumulative_sum needs it",
        "stored because each element is used several times",
        f"not fused: matmul (cublas.gemm) -> float32[12, 12] at {__file__}",
        "its sums have more than 8 terms",
        "2 fused kernels in a row are launched one by one",
    ):
        assert part in text


def test_a_long_chain_is_cut_into_kernels_that_share_their_source(emulated, host_compiler):
    def chain(x):
        for _ in range(500):
            x = x * -1 + 1
        return x

    x, before = xp.asarray(np.arange(7, dtype=np.float32)), len(host_compiler.sources)
    assert_same(xp.compile(chain)(x), np.arange(7, dtype=np.float32))
    assert len(host_compiler.sources) - before <= 4
