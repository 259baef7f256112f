"""A stand-in for the `cupy` module, with the functions of `cupy_functions` and no others.

It flushes float32 subnormals to zero and takes no host array, like CuPy.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np

from tests.cuda.emulation import cupy_functions as offered
from tests.cuda.emulation.fake_cuda import FakeCuda


class ndarray:
    def __init__(self, shape, dtype, memptr, strides=None):
        self.data = memptr
        interface = {"data": (memptr.ptr, False), "shape": shape, "strides": strides}
        interface["typestr"] = f"V{np.dtype(dtype).itemsize}"
        holder = SimpleNamespace(__array_interface__=interface, memory=memptr.mem)
        self.values = np.asarray(holder).view(dtype)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert (dl_device, copy) == (None, None)
        cuda = self.data.mem.cuda
        cuda.exports.append((cuda.get_current_stream(cuda.current.device), stream))
        return self.values.__dlpack__(max_version=max_version)

    def __dlpack_device__(self):
        return 2, self.data.device_id

    @property
    def __cuda_array_interface__(self):
        return self.values.__array_interface__

    def __getitem__(self, key):
        view, memory = self.values[key], self.data.mem
        memptr = type(self.data)(memory, view.ctypes.data - memory.ptr)
        return ndarray(view.shape, view.dtype, memptr, view.strides)

    @property
    def T(self):
        return ndarray(self.shape[::-1], self.dtype, self.data, self.strides[::-1])

    def __getattr__(self, name):
        if name in offered.METHODS:
            return partial(_call, self.data.mem.cuda, offered.METHODS[name], self)
        if name in offered.ATTRIBUTES:
            return getattr(self.values, name)
        raise AttributeError(name)


def _flushed(values):
    if values.dtype != np.float32:
        return values
    return np.where(abs(values) < np.finfo(np.float32).smallest_normal, values * 0, values)


def _stored(cuda, result, flushes):
    if isinstance(result, tuple):
        return tuple(_stored(cuda, item, flushes) for item in result)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    array = ndarray(result.shape, result.dtype, cuda.get_allocator()(result.nbytes))
    array.values[...] = _flushed(result) if flushes else result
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

    if not cuda.has_headers:
        raise RuntimeError("Failed to find CUDA headers.")
    with np.errstate(all="ignore"):
        result = function(*unwrapped(args), **{k: unwrapped(v) for k, v in keywords.items()})
        written = [x for x in args if isinstance(x, ndarray) and x.values is result]
        return written[0] if written else _stored(cuda, result, function not in offered.EXACT)


class FakeCupy:
    __version__ = "14.0.0"
    ndarray = ndarray

    def __init__(self, compiler, cards=1, capacity=1 << 30):
        self.cuda = FakeCuda(compiler, cards, capacity)
        self.linalg, self.fft = SimpleNamespace(), SimpleNamespace()
        for path, function in {**offered.UFUNCS, **offered.FUNCTIONS}.items():
            module, _, name = path.rpartition(".")
            setattr(vars(self).get(module, self), name, partial(_call, self.cuda, function))
        for name, transform in vars(self.fft).items():
            setattr(self.fft, name, partial(self._with_plan, transform))
        self.fft.config = SimpleNamespace(get_plan_cache=self._plan_cache)

    def _plan_cache(self):
        current = self.cuda.current
        return current.plan_caches.setdefault(current.device, {})

    def _with_plan(self, transform, a, *args):
        """Each thread keeps its plans, and with each a work area as large as the operand."""
        if a.shape not in self._plan_cache():
            self._plan_cache()[a.shape] = self.cuda.get_allocator()(a.values.nbytes)
        return transform(a, *args)

    def get_default_memory_pool(self):
        return self.cuda.pool

    def get_default_pinned_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: None)

    def empty(self, shape, dtype=float):
        return _stored(self.cuda, np.empty(shape, dtype), False)

    def from_dlpack(self, array):
        """Takes a capsule. Like CuPy's, its memory starts at the first element."""
        values = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **keywords: array))
        start, device = values.ctypes.data, self.cuda.current.device
        memory = self.cuda.UnownedMemory(start, values.nbytes, values, device)
        return ndarray(
            values.shape, values.dtype, self.cuda.MemoryPointer(memory, 0), values.strides
        )

    def asarray(self, a, dtype=None, order=None):
        if not isinstance(a, ndarray) and hasattr(a, "__cuda_array_interface__"):
            facts, device = a.__cuda_array_interface__, self.cuda.current.device
            memory = self.cuda.UnownedMemory(facts["data"][0], 0, a, device)
            pointer = self.cuda.MemoryPointer(memory, 0)
            return ndarray(facts["shape"], facts["typestr"], pointer, facts["strides"])
        if not isinstance(a, ndarray):
            return _stored(self.cuda, np.asarray(a, dtype), False)
        if (a.dtype, order) == (dtype, "C"):
            return a if a.values.flags.c_contiguous else _stored(self.cuda, a.values, False)
        return _call(self.cuda, np.asarray, a, dtype, order)
