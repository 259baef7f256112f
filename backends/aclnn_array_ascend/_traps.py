"""One bare launch for each known trap, to learn which of them an installation has."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Device
from aclnn_array.backend import KernelRefusedError, Trap, layout_of
from aclnn_array.backend.movement import from_host, read
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._launch import AclScalar, IntArray, Launch, Tensor
from aclnn_array_ascend._launcher import launcher

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

# The first integer that float32 cannot hold.
_ODD = 2**24 + 1


class _Out(NamedTuple):
    dtype: str
    shape: tuple[int, ...] = (1,)


def _launch(operator: str, arguments: tuple[Any, ...], device: Device) -> NDArray[Any]:
    """The operator's first output. NumPy arrays are its inputs, and come before every `_Out`."""
    backend = cast("AscendBackend", device._backend)
    if backend.cann.operator(operator) is None:
        raise KernelRefusedError(f"{operator} is missing from this installation")
    inputs = [from_host(x, device) for x in arguments if isinstance(x, np.ndarray)]
    outputs = [
        layout_of(device, np.dtype(x.dtype), x.shape) for x in arguments if isinstance(x, _Out)
    ]
    layouts = [*(x._layout for x in inputs), *outputs]
    tensors = (Tensor(n, x.dtype, x.shape, x.strides) for n, x in enumerate(layouts))
    described = [next(tensors) if isinstance(x, np.ndarray | _Out) else x for x in arguments]
    results = launcher(backend, backend.lane, Launch(operator, operator, described, outputs))(
        *inputs
    )
    return read(results[0] if len(outputs) > 1 else results)


def _trap(name: str, summary: str, right: Any, operator: str, *arguments: Any) -> Trap:
    kernel = f"aclnn{operator}"
    return Trap(name, kernel, summary, partial(_launch, kernel, arguments), right)


def _inexact(name: str, summary: str, right: float, operator: str, *operands: float) -> Trap:
    """A float32 function that has no exact answer. One within 8 epsilons is taken for right."""
    trap = _trap(name, summary, [right], operator, *map(_f32, operands), _FLOAT)

    def probe(device: Device) -> NDArray[Any]:
        answer = trap.probe(device)
        return _f32(right) if math.isclose(answer[0], right, rel_tol=2**-20) else answer

    return trap._replace(probe=probe)


def _of(dtype: str, *values: Any) -> NDArray[Any]:
    return np.array(values, dtype)


def _scalar(value: float) -> AclScalar:
    return AclScalar(value, np.asarray(value).dtype)


_f32, _f64 = partial(_of, "float32"), partial(_of, "float64")
_i32, _i64 = partial(_of, "int32"), partial(_of, "int64")
_FLAG, _FLOAT, _DOUBLE = _Out("bool"), _Out("float32"), _Out("float64")
_INT, _LONG = _Out("int32"), _Out("int64")
_NEARLY_ONE = 1 + 1e-10
# A float32 whose square lies halfway between two others.
_IN_THE_TAIL = 8 + 2**-9
_TIES = np.arange(64) % 2
_PRODUCT = _f32([2049]), _f32([1]), _Out("float32", (1, 1))
_SORTED = _Out("float32", (2,)), _Out("int64", (2,))

# Each has its name, the fault, the right answer, then the operator and its arguments.
# fmt: off
TRAPS = (
    _trap("1", "float64 equality allows a relative error", [False],
          "EqTensor", _f64(1), _f64(_NEARLY_ONE), _FLAG),
    _trap("1", "float64 infinity is unequal to itself", [False],
          "NeTensor", _f64(np.inf), _f64(np.inf), _FLAG),
    _trap("2", "float64 is divided in float32", [_NEARLY_ONE],
          "DivMod", _f64(_NEARLY_ONE), _f64(1), 0, _DOUBLE),
    _trap("3", "int64 is truncated in float32", [_ODD],
          "DivMod", _i64(_ODD), _i64(1), 1, _LONG),
    _trap("3", "int32 is truncated in float32", [_ODD],
          "DivMod", _i32(_ODD), _i32(1), 1, _INT),
    _trap("3", "int32 by a scalar is truncated in float32", [_ODD],
          "DivMods", _i32(_ODD), _scalar(1), 1, _INT),
    _trap("4", "a float64 output does not widen the arithmetic", [_ODD],
          "Div", _i64(_ODD), _i64(1), _DOUBLE),
    _trap("5", "int64 with float32 is computed in float32", [_ODD],
          "Add", _i64(_ODD), _f32(0), _scalar(1), _DOUBLE),
    _trap("6", "the sign of -0.0 is missed", [True],
          "Signbit", _f32(-0.0), _FLAG),
    _trap("7", "booleans along a negative axis are counted in float32", [_ODD],
          "ReduceSum", np.broadcast_to(True, _ODD), IntArray((-1,)), True,
          abi.DATA_TYPES["int64"], _LONG),
    _trap("8", "float32 is sorted in float16", _f32(1.0001, 1.0002),
          "Sort", _f32(1.0002, 1.0001), True, 0, False, *_SORTED),
    _trap("8", "equal elements change places", np.argsort(_TIES, stable=True),
          "Argsort", _f32(*_TIES), 0, False, _Out("int64", _TIES.shape)),
    _trap("9", "cubeMathType 0 lowers float32", [[2049]],
          "Matmul", *_PRODUCT, 0),
    _trap("9", "cubeMathType 1 lowers float32", [[2049]],
          "Matmul", *_PRODUCT, 1),
    _trap("10", "int64 passes through float32", [_ODD],
          "MaxDim", _i64(_ODD, 0), 0, True, _LONG, _INT),
    _trap("11", "int64 is computed in float32", [_ODD, _ODD + 2],
          "Linspace", _scalar(_ODD), _scalar(_ODD + 2), 2, _Out("int64", (2,))),
    _trap("12", "a float64 just below a half is taken for a tie", [1],
          "Round", _f64(1.4999999999999998), _DOUBLE),
    _trap("12", "a float64 that rounds to zero loses its sign", [-0.0],
          "Round", _f64(-0.3), _DOUBLE),
    _trap("13", "a shift by the width leaves a bit", [0],
          "RightShift", _of("uint8", 200), _of("uint8", 8), _Out("uint8")),
    _trap("14", "NaN is not ordered last", [2],
          "SearchSorted", _f32(1, 2, np.nan), _f32(3), False, False, abi.ffi.NULL, _LONG),
    _trap("15", "a correction of n does not give NaN for constant data", [np.nan],
          "VarCorrection", _f32(1, 1), IntArray((0,)), 2, True, _FLOAT),
    _trap("16", "a float32 square is not exact", [49, 169, 361],
          "PowTensorTensor", _f32(7, 13, 19), _f32(2, 2, 2), _Out("float32", (3,))),
    _trap("16", "a whole power of two is not exact", [8192],
          "Exp2", _f32(13), _FLOAT),
    _trap("17", "the logarithm of a power of two is not whole", [13, 15, 26],
          "Log2", _f32(2**13, 2**15, 2**26), _Out("float32", (3,))),
    _trap("18", "int32 is divided in float32", [_ODD],
          "FloorDivide", _i32(_ODD), _i32(1), _INT),
    _trap("18", "int32 is divided in float32", [_ODD],
          "DivMod", _i32(_ODD), _i32(1), 2, _INT),
    _inexact("19", "the series is too short", math.atan(1e9), "Atan", 1e9),
    _inexact("19", "the series is too short", math.atan2(13, 32), "Atan2", 13, 32),
    _inexact("20", "the series is too short", math.asin(45 / 64), "Asin", 45 / 64),
    _inexact("20", "the series is too short", math.acos(45 / 64), "Acos", 45 / 64),
    _inexact("21", "the series is too short", math.expm1(15 / 32), "Expm1", 15 / 32),
    _inexact("22", "a small result loses digits", math.log1p(math.exp(-12)), "LogAddExp", 0, -12),
    _inexact("23", "the tail loses digits", math.erfc(_IN_THE_TAIL), "Erfc", _IN_THE_TAIL),
    _trap("scalar", "a scalar wraps to the tensor's dtype", [False],
          "EqScalar", _of("int8", 44), _scalar(300), _FLAG),
    _trap("scalar", "int64 is compared with a float in float32", [True],
          "LtScalar", _i64(_ODD - 1), _scalar(float(_ODD)), _FLAG),
    _trap("scalar", "float32 is compared with a scalar in float64", [True],
          "GeScalar", _f32(1000.1), _scalar(1000.1), _FLAG),
    _trap("scalar", "float32 is divided by a scalar in float64", [1],
          "FloorDivides", _f32(0.7), _scalar(0.7), _FLOAT),
    _trap("scalar", "an exponent close to 1 is taken for 1", [0],
          "PowTensorScalar", _f64(-0.0), _scalar(1 + 1e-9), _DOUBLE),
    _trap("scalar", "an alpha close to 1 is taken for 1", [_NEARLY_ONE],
          "Add", _f64(0), _f64(1), _scalar(_NEARLY_ONE), _DOUBLE),
    _trap("limit", "int64 times a scalar passes through float32", [_ODD],
          "Muls", _i64(_ODD), _scalar(1), _LONG),
    _trap("limit", "an int32 remainder is wrong above 2**24", [1],
          "RemainderTensorTensor", _i32(_ODD), _i32(2), _INT),
    _trap("limit", "a large int32 does not wrap to int8", [-48],
          "Cast", _i32(2000), abi.DATA_TYPES["int8"], _Out("int8")),
    _trap("limit", "NaN is dropped", [np.nan],
          "Maximum", _f32(np.nan), _f32(0), _FLOAT),
    _trap("R47", "overflow gives a finite number", [np.inf],
          "Mul", _of("float16", 6e4), _of("float16", 2), _Out("float16")),
)
# fmt: on
