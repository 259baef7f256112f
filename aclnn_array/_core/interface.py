"""The methods that `_api/array/` adds to `Array`, declared for type checkers and editors.

Nothing imports this at run time. mypy and tests/test_array_interface.py keep the two in step.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from aclnn_array._core.array import Array, Operand
    from aclnn_array._core.device import DeviceLike
    from aclnn_array._core.dtypes import DTypeLike
    from aclnn_array._core.shapes import Axes

Out: TypeAlias = "Array | tuple[Array] | None"
Kind: TypeAlias = Literal["quicksort", "mergesort", "heapsort", "stable"] | None


class Flat(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Array]: ...
    def __getitem__(self, key: Any) -> Array: ...
    def __setitem__(self, key: Any, values: Operand) -> None: ...
    def __lt__(self, other: Any, /) -> Array: ...
    def __le__(self, other: Any, /) -> Array: ...
    def __gt__(self, other: Any, /) -> Array: ...
    def __ge__(self, other: Any, /) -> Array: ...
    def __eq__(self, other: Any, /) -> Array: ...  # type: ignore[override]
    def __ne__(self, other: Any, /) -> Array: ...  # type: ignore[override]


class ArrayInterface:
    __slots__ = ()

    def __getitem__(self, key: Any, /) -> Array: ...
    def __setitem__(self, key: Any, value: Any, /) -> None: ...
    def __neg__(self) -> Array: ...
    def __add__(self, other: Operand, /) -> Array: ...

    __pos__ = __abs__ = __invert__ = __neg__
    __radd__ = __iadd__ = __sub__ = __rsub__ = __isub__ = __mul__ = __rmul__ = __imul__ = __add__
    __truediv__ = __rtruediv__ = __itruediv__ = __mod__ = __rmod__ = __imod__ = __add__
    __floordiv__ = __rfloordiv__ = __ifloordiv__ = __pow__ = __rpow__ = __ipow__ = __add__
    __matmul__ = __rmatmul__ = __imatmul__ = __and__ = __rand__ = __iand__ = __add__
    __or__ = __ror__ = __ior__ = __xor__ = __rxor__ = __ixor__ = __add__
    __lshift__ = __rlshift__ = __ilshift__ = __rshift__ = __rrshift__ = __irshift__ = __add__
    __lt__ = __le__ = __gt__ = __ge__ = __add__
    __eq__ = __ne__ = __add__  # type: ignore[assignment]

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __bool__(self) -> bool: ...
    def __index__(self) -> int: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __copy__(self) -> Array: ...
    def __deepcopy__(self, memo: Any) -> Array: ...
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any
    ) -> Any: ...
    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any: ...
    def __round__(self, decimals: int | None = None) -> Any: ...
    def __contains__(self, value: Operand) -> bool: ...
    @property
    def real(self) -> Array: ...
    @real.setter
    def real(self, values: Operand) -> None: ...
    @property
    def imag(self) -> Array: ...
    @imag.setter
    def imag(self, values: Operand) -> None: ...
    def fill(self, value: Operand) -> None: ...
    def astype(self, dtype: DTypeLike, *rest: Any, copy: bool = True, **more: Any) -> Array: ...
    def copy(self, order: str | None = "C") -> Array: ...
    def reshape(
        self, *shape: int | Sequence[int], order: str | None = "C", copy: bool | None = None
    ) -> Array: ...
    def ravel(self, order: str | None = "C") -> Array: ...
    def flatten(self, order: str | None = "C") -> Array: ...
    def squeeze(self, axis: Axes = None) -> Array: ...
    def transpose(self, *axes: int | Sequence[int] | None) -> Array: ...
    def swapaxes(self, axis1: int, axis2: int) -> Array: ...
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array: ...
    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **more: Any,
    ) -> Array: ...
    def dot(self, other: Operand, *rest: Any, **more: Any) -> Array: ...
    def conj(self) -> Array: ...
    def round(self, decimals: int = 0, out: Out = None) -> Array: ...
    def clip(
        self, min: Operand | None = None, max: Operand | None = None, out: Out = None, **more: Any
    ) -> Array: ...
    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array: ...
    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array: ...
    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array: ...
    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Array: ...
    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Array: ...
    def max(
        self,
        axis: Axes = None,
        *rest: Any,
        keepdims: bool = False,
        initial: Operand | None = None,
        **more: Any,
    ) -> Array: ...
    def min(
        self,
        axis: Axes = None,
        *rest: Any,
        keepdims: bool = False,
        initial: Operand | None = None,
        **more: Any,
    ) -> Array: ...
    def argmax(
        self, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
    ) -> Array: ...
    def argmin(
        self, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
    ) -> Array: ...
    def all(self, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array: ...
    def any(self, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array: ...
    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
    ) -> Array: ...
    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
    ) -> Array: ...
    def argsort(
        self,
        axis: int | None = -1,
        kind: Kind = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Array: ...
    def searchsorted(
        self,
        values: Operand,
        side: Literal["left", "right"] = "left",
        sorter: Operand | None = None,
    ) -> Array: ...
    def nonzero(self) -> tuple[Array, ...]: ...
    def take(self, indices: Operand, axis: int | None = None, *rest: Any, **more: Any) -> Array: ...
    def repeat(self, repeats: Operand, axis: int | None = None) -> Array: ...

    conjugate = conj

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """This array on `device`: itself if it is there already, else a copy."""

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule. On every device, `dl_device=(1, 0)` gives one on the host."""

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, to index, assign to or iterate over."""

    @flat.setter
    def flat(self, values: Operand) -> None: ...

    def item(self, *index: int | tuple[int, ...]) -> Any:
        """One element as a Python number, by default the only one. It waits."""

    def tolist(self) -> Any:
        """Nested lists of Python numbers. It waits."""

    def get(
        self, stream: Any = None, order: str = "C", out: Any = None, blocking: bool = True
    ) -> NDArray[Any]:
        """A copy in NumPy, as in CuPy. It always waits, which is right for any stream."""

    def set(self, arr: NDArray[Any], stream: Any = None) -> None:
        """Store a NumPy array of the same shape and dtype, as in CuPy."""

    def tobytes(self, order: str | None = "C") -> bytes:
        """The elements' bytes, by default in row-major order. It waits."""

    def view(self, dtype: DTypeLike | None = None, type: Any = None) -> Array:
        """The same memory, read as `dtype`. Another width changes the length of the last axis."""

    def sort(
        self, axis: int = -1, kind: Kind = None, order: None = None, *, stable: bool | None = None
    ) -> None:
        """Sort in place."""

    def __dask_tokenize__(self) -> str:
        """A name for Dask, which would otherwise download the values to hash them."""

    @property
    def flags(self) -> Any:
        """How it lies in memory, under NumPy's names, such as `c_contiguous`."""

    def setflags(
        self, write: bool | None = None, align: bool | None = None, uic: bool | None = None
    ) -> None:
        """The flags follow from the strides, so asking for a change is an error."""

    def choose(self, *choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
        """The choices are one sequence, or several arguments."""

    def compress(
        self, condition: Operand, axis: int | None = None, out: Array | None = None
    ) -> Array: ...

    def put(self, indices: Operand, values: Operand, mode: str = "raise") -> None: ...

    def partition(self, kth: Any, axis: int = -1, *rest: Any, **more: Any) -> None:
        """Partition in place."""

    def argpartition(self, kth: Any, axis: int | None = -1, *rest: Any, **more: Any) -> Array: ...

    def byteswap(self, inplace: bool = False) -> Array:
        """Each number with its bytes in reverse order."""

    def tofile(self, fid: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements as `numpy.ndarray.tofile` does. It waits."""

    def dumps(self) -> bytes:
        """A pickle. It waits."""

    def dump(self, file: Any) -> None:
        """Write a pickle to a stream or a path. It waits."""
