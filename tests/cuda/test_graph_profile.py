"""What a profile says of a CUDA graph."""

import re

import aclnn_array as xp
from tests.cuda.test_graphs import REPLAY, smooth, start


def test_a_profile_lists_the_kernels_inside_a_graph(gpu):
    compiled, x = xp.compile(lambda u: smooth(xp, u, 2.0), strict=True), xp.asarray(start(0))
    (count,) = re.findall(r"(\d+) fused kernels.* replayed as one CUDA graph", compiled.explain(x))
    with xp.profile() as seen:
        compiled(x)
    assert seen.launches == REPLAY
    assert seen.kernels == [(REPLAY[0], None), *[("cuda.fused", None)] * int(count)]
