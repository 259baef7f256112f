"""How `route` calls NumPy's spellings that take more than arrays."""

from aclnn_array._records.examples import Example

EXAMPLES = {"swapaxes": Example(lambda x: (x, 0, 1))}
