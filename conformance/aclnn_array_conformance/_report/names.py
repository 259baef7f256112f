"""What users call the operations that are not named after a public function."""

from __future__ import annotations

from aclnn_array_conformance._conformance.cases import public_name

# Result files and `--ops` keep the names on the left, so that old runs line up with new ones.
_KNOWN_AS = {
    "assign": "x[a:b] = y",
    "back substitution": "linalg.solve (triangular step)",
    "fill_where": "x[mask] = y",
    "fmod": "remainder (truncating step)",
    "gather": "take, x[indices]",
    "gather_along": "take_along_axis",
    "inverse of regular matrices": "linalg.inv (checked matrices)",
    "ramp": "arange (in steps)",
    "repeat_each": "repeat (array of counts)",
    "scatter": "x[indices] = y",
    **{
        f"screened {name}": f"linalg.{name} (all steps)"
        for name in ("cholesky", "det", "eigh", "eigvalsh", "qr", "slogdet", "svd", "svdvals")
    },
    "singular values as complex numbers": "linalg.svdvals (complex matrices)",
    "slogdet of finite matrices": "linalg.slogdet (finite matrices)",
    "sort with indices": "sort and argsort together",
    "tally": "bincount",
}


def known_as(operation: str) -> str:
    """One that this release does not know, as from a later one's file, keeps its name."""
    return _KNOWN_AS.get(operation) or public_name(operation) or operation
