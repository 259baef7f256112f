"""More axes than aclnn takes, in layouts whose axes cannot be merged."""

import numpy as np
import pytest

import aclnn_array as xp
from tests.standard.drawn import COMMON
from tests.support import assert_same

LAYOUTS = {
    "dense": lambda m, x: x,
    "transposed and reversed": lambda m, x: x.T[::-1],
    "broadcast": lambda m, x: m.broadcast_to(x[(slice(None), slice(1)) * 4], x.shape),
}
EVEN_AXES = (0, 2, 4, 6, 8)


def overwritten(m, x):
    target = m.zeros_like(x)
    target.T[..., ::-1] = x
    return target


CALLS = [
    lambda m, x: x * x.T,
    lambda m, x: m.where(x > 1, x, x[:1]),
    lambda m, x: m.astype(x, m.int8),
    lambda m, x: m.concat([x, x], axis=4),
    lambda m, x: m.sort(x, axis=3),
    lambda m, x: m.argmax(x, axis=-1),
    lambda m, x: m.sum(x, axis=EVEN_AXES),
    lambda m, x: m.mean(x, axis=EVEN_AXES),
    lambda m, x: m.max(x, axis=EVEN_AXES, keepdims=True),
    lambda m, x: m.all(x, axis=EVEN_AXES),
    lambda m, x: x[x > 1],
    overwritten,
]


@pytest.mark.parametrize("dtype", COMMON)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rank_nine_stays_on_the_device(layout, dtype, a2):
    values = np.random.default_rng(0).integers(0, 40, (2,) * 9)
    values, arranged = values.astype(dtype), LAYOUTS[layout]
    x = arranged(xp, xp.asarray(values))
    with xp.options(fallback="error"):
        for call in CALLS:
            assert_same(call(xp, x), call(np, arranged(np, values)), a2)


@pytest.mark.parametrize(("rank", "launches", "fallbacks"), [(8, 1, 0), (12, 16, 0), (13, 0, 1)])
def test_a_copy_takes_few_launches_or_the_host(rank, launches, fallbacks, a2):
    shape = (3, *[2] * (rank - 1))
    values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    x = xp.asarray(values).T
    with xp.profile() as profile:
        result = xp.asarray(x, copy=True)
    assert (len(profile.launches), len(profile.host_fallbacks)) == (launches, fallbacks)
    assert_same(result, values.T)
