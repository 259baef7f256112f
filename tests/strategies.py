"""Hypothesis strategies that the tests share."""

from hypothesis import strategies as st

from aclnn_array._records.arrangements import ARRANGEMENTS
from tests.support import DTYPES

dtypes = st.sampled_from(DTYPES)
real_dtypes = st.sampled_from([dtype for dtype in DTYPES if dtype.kind != "c"])
layouts = st.sampled_from(ARRANGEMENTS)
seeds = st.integers(0, 2**16)
# With a matrix's two axes, the last of these makes rank 9.
batches = st.sampled_from([(), (1,), (3,), (0,), (2, 3), (2, 1, 2, 1, 2, 1, 2)])
shapes = st.sampled_from([(), (1,), (0,), (7,), (3, 4), (2, 0, 3), (2, 3, 4), (2,) * 9, (1, 2) * 5])
