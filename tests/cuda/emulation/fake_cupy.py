"""A stand-in for the `cupy` module. Any function that it does not define is NumPy's.

It copies two habits of CuPy's: float32 subnormals are flushed to zero, and no host array is taken.
It cannot show where else CuPy departs from NumPy: read CuPy's source for each new row.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np

from tests.cuda.emulation.fake_cuda import FakeCuda


class ndarray:
    def __init__(self, shape, dtype, memptr, strides=None):
        start = memptr.ptr - memptr.mem.ptr
        self.data, self.values = memptr, np.ndarray(shape, dtype, memptr.mem.bytes, start, strides)

    def __getitem__(self, key):
        view, memory = self.values[key], self.data.mem
        memptr = type(self.data)(memory, view.ctypes.data - memory.ptr)
        return ndarray(view.shape, view.dtype, memptr, view.strides)

    def __getattr__(self, name):
        found = getattr(np.ndarray, name)
        if callable(found):
            return partial(_call, self.data.mem.cuda, found, self)
        return getattr(self.values, name)


def _flushed(values):
    if values.dtype != np.float32:
        return values
    return np.where(abs(values) < np.finfo(np.float32).smallest_normal, values * 0, values)


def _stored(cuda, result):
    if isinstance(result, tuple):
        return tuple(_stored(cuda, item) for item in result)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    array = ndarray(result.shape, result.dtype, cuda.pool.malloc(result.nbytes))
    array.values[...] = _flushed(result)
    return array


def _call(cuda, function, *args, **keywords):
    def unwrapped(x):
        if isinstance(x, np.ndarray):
            raise TypeError("Unsupported type <class 'numpy.ndarray'>")
        if isinstance(x, list | tuple):
            return type(x)(map(unwrapped, x))
        if not isinstance(x, ndarray):
            return x
        cuda.queue(x.data.device_id)
        return x.values

    with np.errstate(all="ignore"):
        result = function(*unwrapped(args), **{k: unwrapped(v) for k, v in keywords.items()})
        written = [x for x in args if isinstance(x, ndarray) and x.values is result]
        return written[0] if written else _stored(cuda, result)


class _Functions:
    def __init__(self, cuda, module):
        self.cuda, self._module = cuda, module

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._module, name)
        return partial(_call, self.cuda, found) if callable(found) else _Functions(self.cuda, found)


class FakeCupy(_Functions):
    __version__ = "14.0.0"
    ndarray = ndarray

    def __init__(self, compiler, cards=1, capacity=1 << 30):
        super().__init__(FakeCuda(compiler, cards, capacity), np)

    def get_default_memory_pool(self):
        return self.cuda.pool

    def get_default_pinned_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: None)

    def asarray(self, a, dtype=None, order=None):
        if not isinstance(a, ndarray):
            return _stored(self.cuda, np.asarray(a, dtype))
        return _call(self.cuda, np.asarray, a, dtype, order)

    def power(self, *args):
        def by_pow(base, exponent, out=None):
            # NumPy takes a square root for one exponent of 0.5, where CuPy always calls pow.
            operands = np.broadcast_arrays(np.atleast_1d(base), np.atleast_1d(exponent))
            result = np.power(*map(np.copy, operands)).reshape(np.broadcast(base, exponent).shape)
            return np.positive(result, out)

        return _call(self.cuda, by_pow, *args)
