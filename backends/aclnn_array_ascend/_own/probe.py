"""A small kernel that tests what all the others take for granted (K21, K28, K31, K32)."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Device
from aclnn_array_ascend._own import trust
from aclnn_array_ascend._own.runtime import Function, backend_on

NAME = "probe"
LANES = 64
RESULTS = ("sum", "product", "quotient", "square root", "int32 product")
# Each block takes a row of `x` and of `y`, and gives a row for each of the results.
_SOURCE = """
#include "kernel_operator.h"
namespace aclnn_array {
using namespace AscendC;

template <typename T> __aicore__ inline LocalTensor<T> row(uint32_t first, uint32_t count = 1) {
  return LocalTensor<T>(TPosition::VECCALC, 256 * first, 64 * count);
}

__aicore__ inline GlobalTensor<float> at(__gm__ uint8_t *array, int64_t rows) {
  GlobalTensor<float> tensor;
  tensor.SetGlobalBuffer((__gm__ float *)array + 64 * rows);
  return tensor;
}

__aicore__ inline void run(__gm__ uint8_t *x, __gm__ uint8_t *y, __gm__ uint8_t *results) {
  InitSocState();
  int64_t block = GetBlockIdx();
  DataCopyExtParams one{1, 256, 0, 0, 0}, five{1, 1280, 0, 0, 0};
  DataCopyPadExtParams<float> unpadded{false, 0, 0, 0};
  LocalTensor<float> a = row<float>(5), b = row<float>(6);
  DataCopyPad(a, at(x, block), one, unpadded);
  DataCopyPad(b, at(y, block), one, unpadded);
  SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
  WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
  Add(row<float>(0), a, b, 64);
  Mul(row<float>(1), a, b, 64);
  Div(row<float>(2), a, b, 64);
  Sqrt(row<float>(3), a, 64);
  Mul(row<int32_t>(4), row<int32_t>(5), row<int32_t>(6), 64);
  SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
  WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
  DataCopyPad(at(results, 5 * block), row<float>(0, 5), five);
  PipeBarrier<PIPE_ALL>();
}
}  // namespace aclnn_array

extern "C" __global__ __vector__ void probe(__gm__ uint8_t *x, __gm__ uint8_t *y,
                                            __gm__ uint8_t *results) {
  aclnn_array::run(x, y, results);
}
"""
_EDGES = (0.0, -0.0, 1e-45, 1e-39, 1.5, 3e38, np.inf, np.nan)
_INEXACT, _ULP = ("quotient", "square root"), 2


def operands(blocks: int, seed: int) -> list[NDArray[np.float32]]:
    """`x` and `y`. Their first rows hold every pair of the edge values."""
    generator, shape = np.random.default_rng(seed), (2, blocks, LANES)
    values = generator.normal(size=shape) * 2.0 ** generator.integers(-12, 12, shape)
    values[:, 0] = np.reshape(np.meshgrid(_EDGES, _EDGES), (2, LANES))
    return list(values.astype(np.float32))


def problem(x: NDArray[Any], y: NDArray[Any], results: NDArray[Any]) -> str | None:
    """What is wrong with the kernel's results, if anything."""
    with np.errstate(all="ignore"):
        expected = x + y, x * y, x / y, np.sqrt(x), x.view(np.int32) * y.view(np.int32)
        for name, right, found in zip(RESULTS, expected, results.swapaxes(0, 1), strict=True):
            got = found.view(right.dtype)
            good = (got == right) | (np.isnan(got) & np.isnan(right))
            if name in _INEXACT:
                good |= abs(got - right) <= _ULP * abs(np.spacing(right))
            if not good.all():
                a, b, got, right = (values[~good][0] for values in (x, y, got, right))
                return f"the {name} for {a!s} and {b!s} is {got!s}, not {right!s}"
    return None


def blank_results(blocks: int) -> NDArray[np.float32]:
    return np.zeros((blocks, len(RESULTS), LANES), np.float32)


def load(device: Device) -> Function:
    """As `trust.load`. Its trial uses every vector core."""

    def trials() -> list[trust.Trial]:
        blocks = backend_on(device).own.cores
        x, y = operands(blocks, 0)
        results = blank_results(blocks)
        # One element further on, neighbouring cores store to the same 32 bytes, as tiles often do.
        shifted = np.zeros(1 + results.size, results.dtype), results.itemsize

        def judge(arrays: list[NDArray[Any]]) -> str | None:
            return problem(x, y, arrays[2][1:].reshape(results.shape))

        return [trust.Trial(blocks, (x, y, shifted), judge)]

    return trust.load(device, NAME, _SOURCE, trials)
