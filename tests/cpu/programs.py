"""Programs that reach each way of walking memory. On whole numbers they give NumPy's bits."""

from functools import partial

import numpy as np

import aclnn_array as xp
from aclnn_array_numpy._codegen.processor import Processor

OLDER = {
    "AVX2": Processor("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma,+f16c"),
    "SSE4": Processor("x86_64-unknown-linux-gnu", "nehalem", "+sse4.2"),
}
ARM = Processor("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")


def whole_numbers(*shape, dtype="float32"):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def strides(xp, x, y):
    y[::-1] += x
    y[1::3] = x[:-1:3] * 2
    return x[::2] + 1, x[::-1] - y, x[::4] * x[::-4], x[::7] + 1


def stencil(xp, u, v):
    v[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] * u[1:-1, :-2]
    u[:, 0] -= v[:, -1]
    return (u.T + 1,)


def wrapping(xp, x, y):
    y[...] = xp.roll(x, (1, -2), (0, 1)) + xp.roll(x[:, ::-1], 3, 1)
    padded = xp.zeros((x.shape[0] + 2, x.shape[1] + 5), dtype=x.dtype)
    padded[1:-1, 2:-3] = x
    return padded, xp.concat([x, y[:, ::2]], axis=1) + 1, xp.reshape(x.T + 1, (-1,)) * 2


def flattened(xp, x, y):
    line = xp.reshape(xp.permute_dims(x, (2, 0, 1)) + 1, (-1,))
    y[...] = xp.reshape(line[::-1], y.shape) * y
    return line[1:] * 2, xp.argmax(xp.reshape(x.T * 2, (-1,)))


def totals(xp, x):
    axes = [None, *range(x.ndim)]
    sums = [xp.sum(x * 2 + 1, axis=axis) - 1 for axis in axes]
    return *sums, *(xp.argmin(x[::-1], axis=axis) for axis in axes), xp.any(x[1:, 1:] > 8)


def matrices(xp, x, y):
    y[...] = x @ y.mT
    return x @ x, xp.linalg.trace(x)


def pairs(xp, p):
    gaps = p[:, None] - p[None]
    return (xp.sum(gaps * xp.sum(gaps * gaps, axis=-1)[..., None], axis=1),)


#: Each with the shapes of its arguments.
CASES = [
    *((strides, [(n,)] * 2) for n in (5, 131)),
    *((stencil, [shape] * 2) for shape in [(4, 5), (37, 70), (48, 40)]),
    *((wrapping, [shape] * 2) for shape in [(3, 7), (19, 67)]),
    (flattened, [(5, 6, 20)] * 2),
    *((totals, [shape]) for shape in [(67, 131), (300, 3), (5, 19, 37)]),
    *((matrices, [shape] * 2) for shape in [(37, 2, 2), (5, 3, 3), (35, 4, 4)]),
    (pairs, [(45, 3)]),
]


def assert_like_numpy(function, *values, place=np.copy):
    """In results and in writes. `place` gives the memory of each argument."""
    compiled = xp.compile(partial(function, xp), strict=True)
    ours, theirs = [xp.asarray(place(x)) for x in values], [x.copy() for x in values]
    with xp.profile() as seen:
        results = compiled(*ours)
    for result, expected in zip([*results, *ours], [*function(np, *theirs), *theirs], strict=True):
        np.testing.assert_array_equal(xp.asnumpy(result), expected, strict=True)
    assert set(seen.launches) == {"fused kernel"}, compiled.explain(*ours)
