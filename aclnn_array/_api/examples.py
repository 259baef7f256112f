"""A small call of each public function, which `route` runs without data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from aclnn_array._api.extensions import PUBLIC
from aclnn_array._api.standard.creation import empty
from aclnn_array._api.standard.elementwise import maximum
from aclnn_array._api.standard.manipulation import flip
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape

_SMALL = (4, 4)
_NOT_ROUTED = (".routes", ".io.", ".random.", ".testing", ".stride_tricks", ".ufunc")


class Example(NamedTuple):
    """How to call a function that needs more than a small matrix for each required parameter."""

    #: Takes one array for each dtype that can be asked about, and gives the arguments.
    arguments: Callable[..., tuple[Any, ...]]
    shape: Shape = _SMALL
    #: Takes the same arrays, and gives keyword arguments.
    keywords: Callable[..., dict[str, Any]] = lambda *arrays: {}


EXAMPLES = {
    "arange": Example(lambda x: (0, x.size, 1, x.dtype)),
    "astype": Example(lambda x, like: (x, like.dtype)),
    "broadcast_to": Example(lambda x: (x, (2, *x.shape))),
    "empty": Example(lambda x: (x.shape, x.dtype)),
    "eye": Example(lambda x: (len(x), None, 0, x.dtype)),
    "full": Example(lambda x: (x.shape, 1, x.dtype)),
    "full_like": Example(lambda x: (x, 1)),
    "ones": Example(lambda x: (x.shape, x.dtype)),
    "permute_dims": Example(lambda x: (x, range(x.ndim)[::-1])),
    "reshape": Example(lambda x: (x, -1)),
    "zeros": Example(lambda x: (x.shape, x.dtype)),
    "__array_namespace_info__": Example(lambda x: ()),
    "broadcast_shapes": Example(lambda x: (x.shape,)),
    "concat": Example(lambda x, y: ([x, y],)),
    "iinfo": Example(lambda x: (dt.int64,)),
    "finfo": Example(lambda x: (dt.float64,)),
    "isdtype": Example(lambda x: (x.dtype, "numeric")),
    "linspace": Example(lambda x: (0, 1, x.size), keywords=lambda x: {"dtype": x.dtype}),
    "meshgrid": Example(lambda x, y: (x, y), (4,)),
    "moveaxis": Example(lambda x: (x, 0, -1)),
    "repeat": Example(lambda x: (x, 2)),
    "roll": Example(lambda x: (x, 1)),
    "stack": Example(lambda x, y: ([x, y],)),
    "tile": Example(lambda x: (x, (2, 2))),
    "where": Example(lambda x1, x2: (empty(x1.shape, dt.bool_), x1, x2)),
    "clip": Example(lambda x, low, high: (x, low, high)),
    "take": Example(lambda x: (x, empty(x.size, dt.int64))),
    "take_along_axis": Example(lambda x: (x, empty(x.shape, dt.int64))),
    "cumulative_sum": Example(lambda x: (x, -1)),
    "cumulative_prod": Example(lambda x: (x, -1)),
    "searchsorted": Example(lambda x1, x2: (x1, x2), (16,)),
    "linalg.cross": Example(lambda x1, x2: (x1, x2), (4, 3)),
    "linalg.outer": Example(lambda x1, x2: (x1, x2), (4,)),
    "linalg.matrix_power": Example(lambda x: (x, 3)),
    **dict.fromkeys(("fft.fftfreq", "fft.rfftfreq"), Example(lambda x: (x.size, 1.0, x.dtype))),
    "einsum": Example(lambda x, y: ("ij,jk", x, y)),
    "pad": Example(lambda x: (x, 1)),
    **dict.fromkeys(
        ("hstack", "vstack", "dstack", "column_stack"), Example(lambda x, y: ([x, y],))
    ),
    **dict.fromkeys(
        ("split", "array_split", "hsplit", "vsplit", "dsplit"), Example(lambda x: (x, 1), (4, 4, 4))
    ),
    **dict.fromkeys(
        ("quantile", "percentile", "nanquantile", "nanpercentile"), Example(lambda x: (x, 0.5))
    ),
    **dict.fromkeys(
        ("logspace", "geomspace"), Example(lambda x: (1, 2), keywords=lambda x: {"dtype": x.dtype})
    ),
    **dict.fromkeys(("triu_indices", "tril_indices", "diag_indices"), Example(lambda x: (len(x),))),
    **dict.fromkeys(
        ("convolve", "correlate", "digitize", "polyval"), Example(lambda x, y: (x, y), (16,))
    ),
    "identity": Example(lambda x: (len(x), x.dtype)),
    "fill_diagonal": Example(lambda x: (x, 1)),
    "bincount": Example(lambda x: (x,), (16,)),
    "interp": Example(lambda x, knots, values: (x, knots, values), (16,)),
    "gradient": Example(lambda x: (x,)),
    "cross": Example(lambda x, y: (x, y), (4, 3)),
    **dict.fromkeys(("bartlett", "blackman", "hamming", "hanning"), Example(lambda x: (len(x),))),
    **dict.fromkeys(("partition", "argpartition", "delete"), Example(lambda x: (x, 1))),
    "apply_along_axis": Example(lambda x: (flip, 0, x)),
    "indices": Example(lambda x: (x.shape, x.dtype)),
    "insert": Example(lambda x, y: (x, 1, y), (16,)),
    "ix_": Example(lambda x: (x,), (16,)),
    "linalg.multi_dot": Example(lambda x, y: ([x, y, y],)),
    "unravel_index": Example(lambda x: (x, (4, 4))),
    "swapaxes": Example(lambda x: (x, 0, 1)),
    **dict.fromkeys(("rollaxis", "resize", "unpackbits"), Example(lambda x: (x, 1))),
    **dict.fromkeys(("block", "lexsort"), Example(lambda x, y: ([x, y],))),
    **dict.fromkeys(
        ("vander", "poly", "polyder", "polyint", "roots"), Example(lambda x: (x,), (4,))
    ),
    **dict.fromkeys(
        ("polyadd", "polysub", "polymul", "polydiv", "histogram2d"),
        Example(lambda x, y: (x, y), (4,)),
    ),
    **dict.fromkeys(("place", "putmask"), Example(lambda x, y: (x, empty(x.shape, dt.bool_), y))),
    "choose": Example(lambda x, y: (empty(x.shape, dt.int64), [x, y])),
    **dict.fromkeys(("compress", "extract"), Example(lambda x: (empty(4, dt.bool_), x))),
    "fromfunction": Example(lambda x: (maximum, x.shape), keywords=lambda x: {"dtype": x.dtype}),
    "histogramdd": Example(lambda x: (x, 2), (4, 2)),
    "ldexp": Example(lambda x: (x, empty(x.shape, dt.int32))),
    "piecewise": Example(lambda x: (x, [empty(x.shape, dt.bool_)], [1, 0])),
    "polyfit": Example(lambda x, y: (x, y, 1, None, True), (4,)),
    "put": Example(lambda x, y: (x, empty(y.shape, dt.int64), y)),
    "put_along_axis": Example(lambda x, y: (x, empty(y.shape, dt.int64), y, 0)),
    "ravel_multi_index": Example(lambda x, y: ((x, y), (16, 16))),
    "select": Example(lambda x, y: ([empty(x.shape, dt.bool_)], [x], y)),
    "tri": Example(lambda x: (len(x), None, 0, x.dtype)),
}


def public_functions() -> dict[str, Callable[..., Any]]:
    """Every function that works on arrays, by the name that `route` takes."""
    named = sorted(item for item in PUBLIC.items() if not item[0].startswith("_pickles."))
    return {name: function for name, function in named if _is_routed(function)}


def _is_routed(function: Any) -> bool:
    source = function.__globals__["__name__"] if inspect.isfunction(function) else ""
    return source.startswith(("aclnn_array._api.", "aclnn_array._ops.")) and not any(
        part in source for part in _NOT_ROUTED
    )


def _required(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(
        p.default is p.empty and p.kind is not p.VAR_KEYWORD and p.name != "rest"
        for p in parameters
    )


def example_call(name: str, dtypes: Sequence[DType], shape: Shape | None) -> Callable[..., Any]:
    """The function, bound to uninitialised arrays on the default device."""
    function = public_functions().get(name)
    if function is None:
        raise ValueError(f"{name!r} is no function that has a route: try 'add' or 'linalg.inv'")
    build, small, keywords = EXAMPLES.get(name, (None, _SMALL, None))
    count = _required(build or function)
    if name == "where" and len(dtypes) == 3:
        dtypes = dtypes[1:]
    if len(dtypes) > count:
        raise TypeError(f"{name} takes at most {count} dtypes, not {len(dtypes)}")
    padded = [*dtypes, *[dtypes[-1]] * (count - len(dtypes))]
    arrays = [empty(small if shape is None else shape, d) for d in padded]
    return partial(
        function, *(build(*arrays) if build else arrays), **(keywords(*arrays) if keywords else {})
    )
