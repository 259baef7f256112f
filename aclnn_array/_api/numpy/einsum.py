"""Einstein summation, as a series of matrix products."""

from __future__ import annotations

import math
import operator
import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from aclnn_array._api.arguments import together, unhalved
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.linear_algebra import vecdot
from aclnn_array._api.standard.manipulation import permute_dims
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, as_scalar, view
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import cast, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.views import reshape

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")
# The axes under an ellipsis are labelled from the last one on, with characters from here up.
_FIRST_UNNAMED = 0x100


class _Term(NamedTuple):
    """An array with a distinct label, one character, for each axis."""

    array: Array
    labels: str

    def arranged(self, *groups: Sequence[str]) -> Array:
        """The array with one axis for each group of labels."""
        order, shape = _arrangement(self.array.shape, self.labels, *map("".join, groups))
        return reshape(permute_dims(self.array, order), shape)

    def summed_to(self, needed: str) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        if not axes:
            return self
        total = statistics.sum(self.array, axes, self.array.dtype)
        return _Term(total, "".join(label for label in self.labels if label in needed))


@lru_cache(maxsize=1024)
def _arrangement(shape: Shape, labels: str, *groups: str) -> tuple[Shape, Shape]:
    """The order of the axes that puts each group's side by side, and the groups' lengths."""
    axes = [[labels.index(label) for label in group] for group in groups]
    lengths = tuple(math.prod(shape[axis] for axis in group) for group in axes)
    return tuple(axis for group in axes for axis in group), lengths


@public
def einsum(
    *operands: Any,
    dtype: DTypeLike | None = None,
    casting: str = "safe",
    optimize: bool | str = False,
    **more: Any,
) -> Array:
    """The sum of products that subscripts such as "ij,jk->ik" describe.

    Operands are always contracted in pairs, the smallest result first, so every value of `optimize`
    means "greedy". With one operand and nothing to sum, the result is a view.
    """
    if more:
        return with_keywords(einsum, locals())
    if optimize not in (False, True, "greedy", "optimal"):
        raise UnsupportedFormError(f"einsum chooses its own order, not optimize={optimize!r}")
    subscripts, given = _as_text(operands)
    arrays = together("einsum", *given)
    inputs, output = _parse(subscripts, tuple([x.ndim for x in arrays]))
    lengths = _lengths(inputs, arrays)
    result = dt.promote(*(x.dtype for x in arrays)) if dtype is None else dt.as_dtype(dtype)
    for x in arrays:
        if not dt.can_cast(x.dtype, result, casting):
            raise TypeError(f"einsum cannot cast {x.dtype} to {result} by the rule {casting!r}")
    terms = [
        _distinct(x if x.dtype == result else astype(x, result), labels, lengths)
        for x, labels in zip(arrays, inputs, strict=True)
    ]
    if len(terms) == 1 and len(terms[0].labels) == len(output):
        return terms[0].arranged(*output) if output else terms[0].arranged()[()]
    terms = [_Term(unhalved(x), labels) for x, labels in terms]
    terms = [term.summed_to(_needed(terms, output, i)) for i, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = _cheapest_pair(terms, output, lengths) if len(terms) > 2 else (0, 1)
        product = _contract(terms[i], terms[j], _needed(terms, output, i, j), lengths)
        terms = [product, *(term for k, term in enumerate(terms) if k not in (i, j))]
    return as_scalar(dense(cast(terms[0].arranged(*output), result)))


def _as_text(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and operands, also of the form `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]

    def letter(label: Any) -> str:
        if label is ...:
            return "..."
        if not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"einsum takes labels from 0 to {len(_LETTERS) - 1}, not {label}")
        return _LETTERS[operator.index(label)]

    text = ",".join("".join(map(letter, labels)) for labels in arguments[1::2])
    if len(arguments) % 2:
        text += "->" + "".join(map(letter, arguments[-1]))
    return text, arguments[:-1:2]


def _pieces(term: str) -> tuple[str, bool, str]:
    match = _TERM.fullmatch(term)
    if match is None:
        raise ValueError(f"einsum subscripts are letters and at most one '...', not {term!r}")
    return match[1], bool(match[2]), match[3]


def _unnamed(count: int) -> str:
    return "".join(chr(_FIRST_UNNAMED + i) for i in reversed(range(count)))


@lru_cache(maxsize=256)
def _parse(subscripts: str, ranks: tuple[int, ...]) -> tuple[Sequence[str], str]:
    """A label for each axis of each operand, and of the result."""
    left, arrow, right = subscripts.partition("->")
    written = left.split(",")
    if len(written) != len(ranks):
        raise ValueError(f"einsum got {len(ranks)} operands for the subscripts {subscripts!r}")
    inputs, widest = [], 0
    for term, rank in zip(written, ranks, strict=True):
        head, has_ellipsis, tail = _pieces(term)
        spare = rank - len(head + tail)
        if spare < 0 or (spare and not has_ellipsis):
            raise ValueError(f"einsum subscripts {term!r} do not fit an operand of {rank} axes")
        inputs.append(head + _unnamed(spare) + tail)
        widest = max(widest, spare)
    uses = Counter("".join(inputs))
    if not arrow:
        return inputs, _unnamed(widest) + "".join(c for c in _LETTERS if uses[c] == 1)
    head, has_ellipsis, tail = _pieces(right)
    if widest and not has_ellipsis:
        raise ValueError(f"einsum output {right!r} needs '...' for the axes that have no letter")
    output = head + _unnamed(widest) + tail
    if len(set(output)) < len(output) or not set(output) <= set(uses):
        raise ValueError(f"einsum output {right!r} must use letters of the inputs, each once")
    return inputs, output


def _lengths(inputs: Sequence[str], arrays: Sequence[Array]) -> dict[str, int]:
    """The length of each label. One of 1 broadcasts between operands, but not along a diagonal."""
    lengths: dict[str, int] = {}
    for labels, x in zip(inputs, arrays, strict=True):
        for label, length in zip(labels, x.shape, strict=True):
            if lengths.get(label, 1) == 1:
                lengths[label] = length
            if length not in (1, lengths[label]) or length != x.shape[labels.index(label)]:
                shapes = " and ".join(str(x.shape) for x in arrays)
                name = label if label in _LETTERS else "..."
                raise ValueError(f"einsum got different lengths for {name!r} in shapes {shapes}")
    return lengths


def _distinct(x: Array, labels: str, lengths: dict[str, int]) -> _Term:
    """A view along the diagonal of repeated labels, and without the axes that broadcast."""
    if 1 not in x.shape and len(set(labels)) == len(labels) > 0:
        return _Term(x, labels)
    steps: dict[str, int] = {}
    for label, length, stride in zip(labels, x.shape, x._layout.strides, strict=True):
        if length == lengths[label]:
            steps[label] = steps.get(label, 0) + stride
    shape = tuple(lengths[label] for label in steps)
    return _Term(view(x, shape, tuple(steps.values())), "".join(steps))


def _needed(terms: Sequence[_Term], output: str, *without: int) -> str:
    return output + "".join(term.labels for i, term in enumerate(terms) if i not in without)


def _cheapest_pair(terms: Sequence[_Term], output: str, lengths: dict[str, int]) -> tuple[int, int]:
    def growth(pair: tuple[int, int]) -> int:
        first, second = (terms[i] for i in pair)
        kept = set(first.labels + second.labels) & set(_needed(terms, output, *pair))
        return math.prod(lengths[label] for label in kept) - first.array.size - second.array.size

    return min(combinations(range(len(terms)), 2), key=growth)


def _contract(first: _Term, second: _Term, needed: str, lengths: dict[str, int]) -> _Term:
    """The product of two terms, summed over the labels that they share and nothing else needs."""
    shared = [label for label in first.labels if label in second.labels]
    batch = sorted((label for label in shared if label in needed), key=needed.index)
    inner = [label for label in shared if label not in needed]
    rows = [label for label in first.labels if label not in shared]
    columns = [label for label in second.labels if label not in shared]
    left, right = first.arranged(batch, rows, inner), second.arranged(batch, inner, columns)
    if not inner:
        product = left * right
    elif rows or columns or left.dtype.kind == "c":
        product = left @ right
    else:
        product = vecdot(left, right.mT)
    labels = "".join(batch + rows + columns)
    return _Term(reshape(product, [lengths[label] for label in labels]), labels)
