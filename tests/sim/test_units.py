"""Work that moves to the AI CPU whatever the table of its dtype says."""

import numpy as np
import pytest

CORE, CPU = "AI Core", "AI CPU"


@pytest.mark.parametrize(
    ("shape", "dtype", "count", "unit"),
    [
        ((200,), "int64", 100, CORE),
        ((200,), "int64", 101, CPU),
        ((200,), "uint8", 101, CPU),
        ((200, 2), "int32", 101, CORE),
        ((200,), "int8", 101, CORE),
    ],
)
def test_index_put(shape, dtype, count, unit, cann):
    values = np.ones((count, *shape[1:]), dtype)
    cann.launch("IndexPutImpl", cann.empty(shape, dtype), [np.arange(count)], values, False, False)
    assert cann.sim.units == {("aclnnIndexPutImpl", unit): 1}


@pytest.mark.parametrize(
    ("shape", "strides", "unit"),
    [
        ((32, 32), (128, 2), CPU),
        ((64, 22), (64, 3), CPU),
        ((4, 4, 31), (400, 40, 1), CPU),
        ((4, 4, 32), (400, 40, 1), CORE),
        ((64, 1), (64, 0), CPU),
        ((64,), (64,), CORE),
        ((62, 62), (64, 1), CORE),
        ((62, 62), (1, 64), CPU),
        ((64, 64), (1, 64), CORE),
    ],
)
def test_strided_writes(shape, strides, unit, cann):
    target = cann.empty((4096,)).but(shape=shape, strides=strides)
    cann.launch("InplaceCopy", target, np.ones(shape, "float32"))
    assert cann.sim.units == {("aclnnInplaceCopy", unit): 1}


@pytest.mark.parametrize(("step", "unit"), [(1, CORE), (2, CPU)])
def test_a_strided_complex_operand(step, unit, cann):
    x = cann.put(np.ones(8, "complex64")).but(shape=(4,), strides=(step,))
    cann.map("Abs", x, dtype="float32")
    assert cann.sim.units == {("aclnnAbs", unit): 1}
