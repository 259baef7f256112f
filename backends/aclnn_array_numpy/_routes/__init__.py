"""The CPU's kernels. Each module of this package contributes its `TABLE`."""
