"""What users call the operations that are not named after a public function."""

from __future__ import annotations

from aclnn_array_conformance._conformance.cases import public_name

# Result files and `--ops` keep the names on the left, so that old runs line up with new ones.
_KNOWN_AS = {
    "assign": "x[a:b] = y",
    "back substitution": "linalg.solve (triangular step)",
    "blocked cholesky": "linalg.cholesky (in blocks)",
    "blocked determinant": "linalg.det and slogdet (in blocks)",
    "blocked solve": "linalg.solve and inv (in blocks)",
    "fft in steps": "fft (from shorter transforms)",
    "fill_where": "x[mask] = y",
    "fmod": "remainder (truncating step)",
    "gather": "take, x[indices]",
    "gather_along": "take_along_axis",
    "int8 matmul": "matmul (products of int8 slices)",
    "inverse of regular matrices": "linalg.inv (checked matrices)",
    "keys for slices": "matmul (scales of int8 slices)",
    "merge slices": "matmul (merging int8 slices)",
    "ramp": "arange (in steps)",
    "redo product": "matmul (values that int8 slices cannot hold)",
    "repeat_each": "repeat (array of counts)",
    "scatter": "x[indices] = y",
    **{
        f"screened {name}": f"linalg.{name} (all steps)"
        for name in ("cholesky", "det", "eigh", "eigvalsh", "qr", "slogdet", "svd", "svdvals")
    },
    "singular values as complex numbers": "linalg.svdvals (complex matrices)",
    "sliced matmul": "matmul (in int8 slices, all steps)",
    "slogdet of finite matrices": "linalg.slogdet (finite matrices)",
    "sort with indices": "sort and argsort together",
    "split into slices": "matmul (cutting int8 slices)",
    "tally": "bincount",
}


def known_as(operation: str) -> str:
    """One that this release does not know, as from a later one's file, keeps its name."""
    return _KNOWN_AS.get(operation) or public_name(operation) or operation
