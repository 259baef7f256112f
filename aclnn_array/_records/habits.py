"""Small calls of the helpers that NumPy programs use for indices, sets and signals."""

from __future__ import annotations

import aclnn_array as xp
from aclnn_array._records.examples import Example

EXAMPLES = {
    **dict.fromkeys(("bartlett", "blackman", "hamming", "hanning"), Example(lambda x: (len(x),))),
    **dict.fromkeys(("partition", "argpartition", "delete"), Example(lambda x: (x, 1))),
    "apply_along_axis": Example(lambda x: (xp.flip, 0, x)),
    "indices": Example(lambda x: (x.shape, x.dtype)),
    "insert": Example(lambda x, y: (x, 1, y), (16,)),
    "ix_": Example(lambda x: (x,), (16,)),
    "linalg.multi_dot": Example(lambda x, y: ([x, y, y],)),
    "unravel_index": Example(lambda x: (x, (4, 4))),
}
