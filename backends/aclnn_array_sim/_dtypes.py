"""CANN's dtypes, by name: their codes, PyTorch's promotion, and conversions of values."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend.dtypes import bfloat16
from aclnn_array_sim._status import Refusal

Values = NDArray[Any]

BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)

_TABLE = (
    ("bool", 12, 1, BOOLEAN),
    ("int8", 2, 1, INTEGER),
    ("int16", 6, 2, INTEGER),
    ("int32", 3, 4, INTEGER),
    ("int64", 9, 8, INTEGER),
    ("uint8", 4, 1, INTEGER),
    ("uint16", 7, 2, INTEGER),
    ("uint32", 8, 4, INTEGER),
    ("uint64", 10, 8, INTEGER),
    ("float16", 1, 2, FLOATING),
    ("bfloat16", 27, 2, FLOATING),
    ("float32", 0, 4, FLOATING),
    ("float64", 11, 8, FLOATING),
    ("complex64", 16, 8, COMPLEX),
    ("complex128", 17, 16, COMPLEX),
)
NAME_OF_CODE = {code: name for name, code, _, _ in _TABLE}
ITEMSIZE = {name: itemsize for name, _, itemsize, _ in _TABLE}
CATEGORY = {name: category for name, _, _, category in _TABLE}
WIDE_UNSIGNED = frozenset({"uint16", "uint32", "uint64"})
HALVES = frozenset({"float16", "bfloat16"})


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return bfloat16() if name == "bfloat16" else np.dtype(name)


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


def category(values: Values) -> int:
    return CATEGORY[name_of(values.dtype)]


@cache
def float_limits(name: str) -> tuple[float, float]:
    """The smallest normal and the largest finite value of a floating or complex dtype."""
    if name == "bfloat16":
        return 2.0**-126, (2 - 2.0**-7) * 2.0**127
    info = np.finfo(name)
    return float(info.smallest_normal), float(info.max)


@cache
def promote(first: str, second: str) -> str:
    """PyTorch's rule: the higher category wins, however narrow it is (trap 5)."""
    pair = {first, second}
    if len(pair) == 1:
        return first
    if pair & WIDE_UNSIGNED:
        raise Refusal(f"{first} and {second} have no common dtype")
    if pair == HALVES:
        return "float32"
    if pair == {"float64", "complex64"}:
        return "complex128"
    if pair == {"int8", "uint8"}:
        return "int16"
    return max(pair, key=lambda name: (CATEGORY[name], ITEMSIZE[name]))


def widen(values: Values) -> Values:
    """16-bit floats as float32, anything else as it is."""
    return values.astype(np.float32) if name_of(values.dtype) in HALVES else values


def convert(values: Values, name: str) -> Values:
    """NumPy's cast, but NaN becomes the integer 0."""
    source = name_of(values.dtype)
    if source == name:
        return values
    values = widen(values)
    if CATEGORY[source] == COMPLEX and CATEGORY[name] in (INTEGER, FLOATING):
        values = values.real
    if CATEGORY[source] >= FLOATING and CATEGORY[name] == INTEGER:
        values = np.where(np.isnan(values), 0, values)
    return values.astype(numpy_dtype(name))


def cast_on_chip(values: Values, target: str, chip: str) -> Values:
    """The Cast kernel, which also stores other kernels' results: wrong where its docs allow."""
    source = name_of(values.dtype)
    if CATEGORY[source] == COMPLEX and CATEGORY[target] != COMPLEX:
        values = values.real
    if (source, target) == ("int32", "int8"):
        values = np.where((values > -2048) & (values < 1920), values, values.clip(-128, 127))
    elif target == "uint8" and source in ("float64", "complex64", "complex128"):
        values = np.where(values < 0, 0, values)
    elif chip == "310p" and {source, target} == {"int64", "float32"}:
        values = np.asarray(values.clip(-(2**31), 2**31 - 1))
    return convert(values, target)


def replace_specials(values: Values, *, nan: bool, inf: bool) -> Values:
    """NaN as 0 and infinities as the largest finite value, as a saturating chip has them."""
    if category(values) < FLOATING or np.isfinite(values).all():
        return values
    name = name_of(values.dtype)
    largest = float_limits(name)[1] if inf else np.inf
    replaced = np.nan_to_num(
        widen(values), nan=0 if nan else np.nan, posinf=largest, neginf=-largest
    )
    return convert(np.asarray(replaced), name)


def drop_low_bits(values: Values, count: int) -> Values:
    """Real floats with a shorter mantissa."""
    bits = values.view(f"i{values.itemsize}")
    return np.where(np.isnan(values), values, np.asarray(bits & (-1 << count)).view(values.dtype))
