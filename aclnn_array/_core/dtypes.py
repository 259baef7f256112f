"""The fifteen dtypes, and how they promote."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from aclnn_array._core.errors import UnsupportedDtypeError
from aclnn_array._core.lazy import lazy_module

if TYPE_CHECKING:
    import ml_dtypes
else:
    ml_dtypes = lazy_module("ml_dtypes")

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = DType | type | str
# A dtype, or `int`, `float` or `complex` for a Python scalar, which adapts to the other operands.
Promotable: TypeAlias = DType | type

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

STANDARD = (
    *(bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64),
    *(float32, float64, complex64, complex128),
)
_CANONICAL = {dtype: dtype for dtype in (*STANDARD, float16)}
_CANONICAL_IDS = frozenset(map(id, _CANONICAL))
_USUAL_IDS = _CANONICAL_IDS.union(map(id, (bool, int, float, *(x.type for x in _CANONICAL))))
_WEAK_VALUES: dict[type, Any] = {int: 0, float: 0.0, complex: 0j}


@cache
def bfloat16() -> DType:
    """A function, because importing ml_dtypes is slow."""
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def all_dtypes() -> tuple[DType, ...]:
    return (*STANDARD, float16, bfloat16())


def is_bfloat16(dtype: object) -> bool:
    """Whether this is bfloat16, without importing ml_dtypes."""
    return isinstance(dtype, np.dtype) and dtype.type.__name__ == "bfloat16"


def is_half(dtype: object) -> bool:
    """Whether this is one of the two 16-bit floats."""
    return dtype is float16 or (id(dtype) not in _CANONICAL_IDS and is_bfloat16(dtype))


def widened(dtype: DType) -> DType:
    """The dtype that arithmetic on this one is done in: float32 for a 16-bit float."""
    return float32 if is_half(dtype) else dtype


@cache
def name_of(dtype: DType) -> str:
    """`dtype.name`, which NumPy works out in Python each time."""
    return dtype.name


def kind(dtype: DType) -> str:
    """NumPy's letter (b, i, u, f or c), with bfloat16 counted as a float."""
    return "f" if dtype.kind == "V" else dtype.kind


@cache
def signed(dtype: DType) -> DType:
    """The signed integer of the same width."""
    return as_dtype(f"i{dtype.itemsize}")


@cache
def real_part(dtype: DType) -> DType:
    """The dtype of a complex number's parts. Any other dtype is unchanged."""
    return as_dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def float_limits(dtype: DType) -> Any:
    """`np.finfo`, for bfloat16 too."""
    if is_bfloat16(dtype):
        return ml_dtypes.finfo(dtype)
    return np.finfo(dtype)


def as_dtype(like: Any) -> DType:
    """Our dtype for anything that NumPy reads as one, in native byte order."""
    if id(like) in _CANONICAL_IDS:
        return like  # type: ignore[no-any-return]
    if isinstance(like, str) and like == "bfloat16":
        return bfloat16()
    dtype = np.dtype(like)
    found = _CANONICAL.get(dtype if dtype.isnative else dtype.newbyteorder())
    if found is not None:
        return found
    if is_bfloat16(dtype):
        return bfloat16()
    raise UnsupportedDtypeError(
        f"dtype {dtype} is not supported: arrays hold booleans, integers, floats of 16 to 64 bits "
        "and complex numbers of 64 or 128 bits"
    )


def can_hold(like: Any) -> bool:
    """Text, objects or another byte order, say, can only stay in NumPy."""
    if id(like) in _USUAL_IDS or (type(like) is str and like == "bfloat16"):
        return True
    dtype = np.dtype(like)
    return dtype in _CANONICAL or (dtype.isnative and is_bfloat16(dtype))


def optional_dtype(like: Any) -> DType | None:
    return None if like is None else as_dtype(like)


def _for_numpy(operands: Sequence[Promotable]) -> tuple[list[Promotable], DType]:
    """Stand-ins that NumPy promotes rightly, and the dtype that float16 then stands for."""
    if not any(map(is_bfloat16, operands)):
        return list(operands), float16
    if any(operand is float16 for operand in operands):
        return [float32 if is_half(operand) else operand for operand in operands], float16
    return [float16 if is_half(operand) else operand for operand in operands], bfloat16()


def promote(*operands: Promotable) -> DType:
    """The common dtype: NumPy 2's, with bfloat16 promoting like float16."""
    stand_ins, half = _for_numpy(operands)
    result = np.result_type(*(_WEAK_VALUES[o] if isinstance(o, type) else o for o in stand_ins))
    return half if result == float16 else as_dtype(result)


if not TYPE_CHECKING:  # The cache would hide its signature.
    promote = lru_cache(maxsize=4096, typed=True)(promote)


def ufunc_loop(name: str, ufunc: np.ufunc, operands: Sequence[Promotable]) -> tuple[DType, ...]:
    """The dtypes in which NumPy's `ufunc` would take these operands, and last its result's."""
    return _loop(name, ufunc, *operands)


@lru_cache(maxsize=4096, typed=True)
def _loop(name: str, ufunc: np.ufunc, *operands: Promotable) -> tuple[DType, ...]:
    stand_ins, half = _for_numpy(operands)
    try:
        loop = ufunc.resolve_dtypes((*stand_ins, None))
    except TypeError:
        names = " and ".join(o.__name__ if isinstance(o, type) else o.name for o in operands)
        raise TypeError(f"{name} is not defined for {names}") from None
    return tuple(half if dtype == float16 else as_dtype(dtype) for dtype in loop)


def can_cast(source: DType, target: DType, casting: Any) -> bool:
    """`np.can_cast`, with bfloat16 ranked like float16."""
    if id(source) in _CANONICAL_IDS and id(target) in _CANONICAL_IDS:
        return np.can_cast(source, target, casting)
    if casting == "safe" and is_half(source) and is_half(target):
        return source is target
    source, target = (float16 if is_half(dtype) else dtype for dtype in (source, target))
    return np.can_cast(source, target, casting)
