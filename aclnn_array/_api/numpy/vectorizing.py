"""`vectorize`: a function of numbers, applied to each element."""

from __future__ import annotations

import dis
import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.protocols.on_host import call_on_host, with_arrays_replaced
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.manipulation import broadcast_arrays, concat
from aclnn_array._api.standard.searching import argmax, argmin
from aclnn_array._core import dtypes as dt
from aclnn_array._core import tracing
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import use_device
from aclnn_array._core.errors import DeviceError, UnsupportedDtypeError, UnsupportedError
from aclnn_array._core.movement import ASTYPE
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.transfer import as_operand, default_dtype
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.views import broadcast_to, reshape

# NumPy hands the function Python's numbers, which are this wide.
_AS_PYTHON = {"b": dt.int64, "i": dt.int64, "u": dt.int64, "f": dt.float64, "c": dt.complex128}
_OTHER_FOR_BOOLS = ("add", "bitwise_invert")


class _NotElementwiseError(Exception):
    pass


def _is_bool(x: Any) -> bool:
    return isinstance(x, bool) or getattr(x, "dtype", None) == dt.bool_


class _ElementwiseOnly:
    """Watches one thread's operations, and stops any that could let one element affect another."""

    def __init__(self, vectors: Sequence[Array]) -> None:
        self._thread: int | None = threading.get_ident()
        self._shape = vectors[0].shape
        self._varying = {id(x._buffer) for x in vectors}

    def __call__(self, operands: Sequence[Any]) -> _ElementwiseOnly | None:
        return self if threading.get_ident() == self._thread else None

    def interrupt(self, reason: str) -> None:
        """There is no trace to end."""

    def require_own_element(self, x: Array) -> None:
        is_constant = not x.ndim and id(x._buffer) not in self._varying
        if not is_constant and (x.shape != self._shape or not x._layout.forward):
            raise _NotElementwiseError("the function rearranges its argument")

    def call(self, op: Op, operands: Sequence[Any], params: Any, out: Array | None = None) -> Any:
        if not op.elementwise and op is not ASTYPE:
            raise _NotElementwiseError(f"the function calls {op.name}, which is not elementwise")
        if op.name in _OTHER_FOR_BOOLS and all(map(_is_bool, operands)):
            raise _NotElementwiseError(f"{op.name} of Python's booleans is that of integers")
        for x in arrays_within([*operands, out]):
            self.require_own_element(x)
        thread, self._thread = self._thread, None  # The operation's own steps are its business.
        try:
            result = op(*operands, *params) if out is None else op.into(out, *operands, *params)
        finally:
            self._thread = thread
        (self._varying.add if result.ndim else self._varying.discard)(id(result._buffer))
        return result


def _in_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _on_whole_arrays(function: Callable[..., Any], vectors: list[Array]) -> list[Array]:
    """The function's results, or an exception if it does not treat each element alone."""
    wide = [
        astype(x, x.dtype if x.dtype == dt.uint64 else _working_dtype(x.dtype)) for x in vectors
    ]
    watch = _ElementwiseOnly(wide)
    with tracing.observing(watch), np.errstate(all="ignore"), use_device(wide[0].device):
        results = [as_operand(x, wide[0].device) for x in _in_tuple(function(*wide))]
    for x in results:
        watch.require_own_element(x)
    return [broadcast_to(x, wide[0].shape) for x in results]


def _working_dtype(dtype: dt.DType) -> dt.DType:
    return dt.promote(dtype, default_dtype(_AS_PYTHON[dt.kind(dtype)]))


def _trial_places(vectors: Sequence[Array]) -> Array:
    """The ends, the extremes, and the first zero: there Python's numbers raise, or outgrow ours."""
    places = [as_operand(np.array([0, vectors[0].size - 1]), vectors[0].device)]
    for x in vectors:
        places.append(argmax(x == 0, keepdims=True))
        if x.dtype.kind in "iuf":
            places += [argmin(x, keepdims=True), argmax(x, keepdims=True)]
    return concat(places)


def _handles_errors(function: Any) -> bool:
    """Whether it has an `except`. Arrays do not raise where numbers do, as for `1 / 0`."""
    code = getattr(function, "__code__", None)
    names = [step.opname for step in dis.get_instructions(code)] if code else []
    return names.count("PUSH_EXC_INFO") > names.count("WITH_EXCEPT_START")


def _agree(ours: Any, theirs: Any) -> bool:
    if theirs.dtype.kind not in "fc":
        return np.array_equal(ours, theirs)
    tolerance = float(np.finfo(theirs.dtype).eps) ** 0.5
    return np.allclose(ours, theirs, tolerance, tolerance**2, equal_nan=True)


@public
class vectorize:
    """`numpy.vectorize`. The function runs once, on whole arrays, if it works on them elementwise.

    It is first called on a few single elements, which is a wait: that gives the dtype, and
    must agree. Any other function is called for each element, as a counted host fallback.
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError(f"vectorize needs a function, not {type(pyfunc).__name__}")
        self.pyfunc, self.otypes, self.cache, self.signature = pyfunc, otypes, cache, signature
        self.excluded, self._doc = set(excluded or ()), doc
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = doc or self.__doc__

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if (pyfunc := self.pyfunc) is None:  # As a decorator with options.
            (given,) = args
            return vectorize(
                given, self.otypes, self._doc, self.excluded, self.cache, self.signature
            )
        arguments: dict[Any, Any] = dict(enumerate(args)) | keywords
        keys = [key for key in arguments if key not in self.excluded]
        if not keys:
            return pyfunc(*args, **keywords)

        def function(*values: Any) -> Any:
            filled = arguments | dict(zip(keys, values, strict=True))
            return pyfunc(*[filled.pop(i) for i in range(len(args))], **filled)

        def for_numpy(*values: Any) -> Any:
            return with_arrays_replaced(function(*values), lambda x: asnumpy(x)[()])

        theirs = np.vectorize(for_numpy, self.otypes, cache=self.cache, signature=self.signature)
        operands = [arguments[key] for key in keys]
        try:
            arrays = on_one_device("vectorize", operands)
        except UnsupportedDtypeError:  # Text or objects.
            return theirs(*with_arrays_replaced(operands, asnumpy))
        if self.signature or _handles_errors(pyfunc):
            found = "it has a signature" if self.signature else "the function handles exceptions"
        else:
            found = _on_device(function, theirs, arrays)
        if not isinstance(found, str):
            return found
        return call_on_host("vectorize", found, arrays[0], theirs, arrays, {})


def _on_device(function: Callable[..., Any], theirs: Any, arrays: list[Array]) -> Any:
    """The results, or else why the function must be called for each element."""
    arrays = list(broadcast_arrays(*arrays))
    shape, vectors = arrays[0].shape, [reshape(x, -1) for x in arrays]
    if not arrays[0].size:
        return "there are no elements"
    places = _trial_places(vectors)

    def samples(arrays: Sequence[Array]) -> list[Any]:
        return [asnumpy(gather(x, places)) for x in arrays]

    expected = _in_tuple(theirs(*samples(vectors)))
    if not all(dt.can_hold(x.dtype) for x in expected):
        return "the function gives other things than numbers"
    try:
        wide = _on_whole_arrays(function, vectors)
    except (DeviceError, UnsupportedError, MemoryError):
        raise
    except Exception as error:  # If the function itself is at fault, the host raises it again.
        return f"the function does not work on whole arrays ({error})"
    results = [astype(x, like.dtype) for x, like in zip(wide, expected, strict=False)]
    if len(wide) != len(expected) or not all(map(_agree, samples(results), expected)):
        return "the function gives other values on whole arrays"
    shaped = tuple(reshape(x, shape) for x in results)
    return shaped if len(shaped) > 1 else shaped[0]
