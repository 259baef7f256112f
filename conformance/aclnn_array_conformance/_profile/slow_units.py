"""Why a call's kernels ran on a slow unit, told from the dtypes that they take and give."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from itertools import takewhile

from aclnn_array._api.examples import public_functions
from aclnn_array._core.profiling import Work
from aclnn_array_conformance._profile.counting import Origin

_DOUBLE = ("float64", "complex128")
_WHOLE = ("bool", "int", "uint")
#: As in NumPy, these give float64 for float32 arrays too.
ALWAYS_DOUBLE = ("corrcoef", "cov", "float_power", "interp", "polyder", "polyint", "vander")

_FROM_INTEGERS = (
    "This line promotes an integer array to float64, which runs on the slow {unit}, as does all "
    "that is computed from it. The default float has no say in that. If single precision is "
    "enough, convert the integers first: xp.astype(i, xp.float32)."
)
_FROM_SINGLE = (
    "This line promotes single precision to double, which runs on the slow {unit}, as does all "
    "that is computed from it. If single is enough, convert the other operand: a NumPy scalar "
    "with float(), and an array with xp.astype(y, xp.float32)."
)
_GIVEN_DOUBLE = (
    "Double precision runs on the slow {unit}. If single is enough, change where the arrays come "
    "from: ACLNN_ARRAY_DEFAULT_FLOAT=float32 for those made without a dtype, dtype=xp.float32 for "
    "NumPy's data, and any line that promotes."
)
_WIDENED = (
    "It computes in double precision on the slow {unit} and converts back, so a narrower dtype "
    "will not help. Move it out of loops."
)
_ALWAYS_DOUBLE = (
    "It gives float64 for any input, and so runs on the slow {unit}. Move it out of loops, and "
    "convert its result with xp.astype(y, xp.float32) so that what follows stays off that unit."
)
_OTHER = (
    "{name} of {dtype} runs on the slow {unit}. xp.route(name, dtype).unit shows whether another "
    "dtype avoids that; if none does, keep it small and out of loops. A write to a view with gaps "
    "along several axes, such as z[::2, ::2], goes there in any dtype: choose with xp.where and a "
    "mask over the whole array instead."
)


def _is_double(kernel: Work) -> bool:
    return kernel.dtype in _DOUBLE or kernel.result_dtype in _DOUBLE


def _takes_arrays(function: str) -> bool:
    """As against one that makes an array on a given device, as `linspace` does from integers."""
    found = public_functions().get(function)
    return found is not None and "device" not in inspect.signature(found).parameters


def _for_double(origin: Origin, kernels: Sequence[Work]) -> Iterator[tuple[int, str]]:
    traced, double = origin.instruction is None, [*filter(_is_double, kernels)]
    sources = [x.dtype for x in takewhile(lambda x: x.dtype not in _DOUBLE, double)]
    whole = any(dtype.startswith(_WHOLE) for dtype in sources)
    promotion = _FROM_INTEGERS if whole else _FROM_SINGLE
    if origin.function in ALWAYS_DOUBLE:
        yield 2, _ALWAYS_DOUBLE
    elif not sources:
        # A traced line may hold several calls, of which a later one promotes.
        if traced and any(x.dtype.startswith(_WHOLE) for x in double):
            yield 0, _FROM_INTEGERS
        yield 1, _GIVEN_DOUBLE
    elif kernels[-1].result_dtype not in (*_DOUBLE, "bool") and not (whole and traced):
        yield 2, _WIDENED
    elif kernels[0] is double[0] or _takes_arrays(origin.function):
        yield 0, promotion
    else:  # It made the narrower values itself, or in a traced line, an earlier call did.
        if traced:
            yield 0, promotion
        yield 1, _GIVEN_DOUBLE


def advice_on_slow_units(origin: Origin, kernels: Sequence[Work]) -> Iterator[tuple[int, str]]:
    """Ranked texts for an origin's kernels, given in order. Causes rank before their effects."""
    slow = [kernel for kernel in kernels if kernel.unit]
    if any(map(_is_double, slow)):
        for rank, text in _for_double(origin, kernels):
            yield rank, text.format(unit=slow[0].unit)
    yield from ((2, _OTHER.format_map(x._asdict())) for x in slow if not _is_double(x))
